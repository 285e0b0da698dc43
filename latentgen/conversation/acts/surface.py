"""What can be read off an utterance without any model: its words, and the paper's side features."""

import math
import re
import unicodedata

HAN = r"\u3040-\u30ff\u3400-\u9fff"  # scripts without spaces, in which each character counts as a word
_WORD = re.compile(rf"[{HAN}]|[^\W{HAN}]+|\S")
_ACCENT = re.compile(r"[\u0300-\u036f]")
_LIKE_ASCII = str.maketrans("ı。、’“”", 'i.,\'""')
_MARKS = "?!.,:;-\"'"
SIDE_FEATURES = 2 * len(_MARKS) + 3


def fold(text: str) -> str:
    """Without case, width or accents. Turkish İ, I, ı and i all become i, as they do on a foreign keyboard."""
    if text.isascii():
        return text.lower()
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare).casefold().translate(_LIKE_ASCII)


def words_of(text: str) -> list[str]:
    return _WORD.findall(fold(text))


def side_features(text: str, pieces: int) -> list[float]:
    """Length in characters and in tokens, which punctuation marks occur and which ends it, and a capital start."""
    folded = fold(text)
    return [
        math.log1p(len(text)) / 2 - 1.5,
        math.log1p(pieces) / 2 - 1,
        float(text[:1].isupper()),
        *(float(mark in folded) for mark in _MARKS),
        *(float(folded.endswith(mark)) for mark in _MARKS),
    ]
