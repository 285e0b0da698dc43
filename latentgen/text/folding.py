"""Case, width and accent folding, for comparing words however they were typed."""

import re
import unicodedata

_ACCENT = re.compile(r"[\u0300-\u036f]")
_LIKE_ASCII = str.maketrans("ı。、’“”", 'i.,\'""')


def fold(text: str) -> str:
    """Remove case, width and accents. Turkish İ, I, ı and i all become i, as they do on a foreign keyboard."""
    if text.isascii():
        return text.lower()
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare).casefold().translate(_LIKE_ASCII)
