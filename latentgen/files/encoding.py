"""Bytes to text. chardet names the encoding, and an answer that cannot be trusted is refused."""

import codecs
import io
import re
from itertools import islice

import chardet

from latentgen.errors import UserError

# Not all that chardet knows: chat such as "~{^o^~}" would pass for HZ, and near twins would tie.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("gb18030", "big5", "cp932", "euc-jp", "iso2022-jp", "cp949", "mac-roman", "iso8859-2", "koi8-r"),
    *("cp850", "cp866", "cp874", "cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257"),
)
# These decide close calls on very short files, where a few words of GBK pass for Korean.
_PRIORS = {"gb18030": 1.5, "cp1252": 1.15, "mac-roman": 1.15}
_LEAST_CONFIDENCE = 0.005  # below this, the bytes decode but are not language
_LEAST_LEAD = 1.1  # over the best encoding that gives another text
_SAMPLE_LINES = 1000
_TERMINAL_CODE = re.compile(rb"\x1b(?=[\[\]])|[\x07\x08\x1a]")
_MOJIBAKE = re.compile("â€|Ã[¡-¼]|‚Ä[ôúù]|вЂ")  # UTF-8 quote marks and accents, read as a code page
_ADVICE = "Name the encoding with --encoding, or save the file as UTF-8"
_DAMAGED = f"Is the file cut short, or in mixed encodings? {_ADVICE}"


def decode(data: bytes, name: str, encoding: str | None = None) -> str:
    """The text of the file `name`. A given encoding is used unless the file is plainly Unicode."""
    given = checked_encoding(encoding)
    sample = _sample(data)
    guesses = _guesses(sample)
    best = guesses[0][1] if guesses else ""
    if given and (given.startswith("utf") or not best.startswith("utf")):
        return _strictly(data, name, given, "Check --encoding")
    if best.startswith(("utf", "ascii")):
        return _strictly(data, name, best, _DAMAGED)
    if _is_mostly_utf8(sample):
        _strictly(data, name, "utf-8", _DAMAGED)  # names the line that is not
    if not guesses or guesses[0][0] < _LEAST_CONFIDENCE:
        raise UserError(f"{name}: its encoding cannot be told, or it is not a text file. {_ADVICE}.")
    for confidence, rival in guesses[1:]:
        # Mac Roman is rare, and always a close second to a Windows file with few accents.
        close = confidence * _LEAST_LEAD > guesses[0][0] and (best, rival) != ("cp1252", "mac-roman")
        if close and sample.decode(rival, "replace") != sample.decode(best, "replace"):
            raise UserError(f"{name}: its encoding could be {best} or {rival}. {_ADVICE}.")
    text = _strictly(data, name, best, _ADVICE)
    if garbled := _MOJIBAKE.search(text):
        line = text.count("\n", 0, garbled.start()) + 1
        raise UserError(f"{name}, line {line}: this line is UTF-8, but others are not. {_ADVICE}.")
    return text


def checked_encoding(encoding: str | None) -> str | None:
    """Validate an encoding, and return Python's name for it."""
    if encoding is None:
        return None
    try:
        "".encode(encoding)  # also refuses codecs that are not for text, such as zip
        return codecs.lookup(encoding).name
    except (LookupError, ValueError):
        raise UserError(f"--encoding: '{encoding}' is unknown. Give a name such as utf-8, gbk or cp1250.") from None


def _sample(data: bytes) -> bytes:
    """Return the lines that are not ASCII, for chardet, which scores only the start of its input."""
    if b"\0" in data:  # UTF-16 and UTF-32 cannot be cut at line feeds
        return data
    lines = (line for number, line in enumerate(io.BytesIO(data)) if not (number and line.isascii()))
    # chardet takes a short file with terminal colours for binary.
    return _TERMINAL_CODE.sub(b" ", data[: 1 << 16] if data.isascii() else b"".join(islice(lines, _SAMPLE_LINES)))


def _guesses(sample: bytes) -> list[tuple[float, str]]:
    """Confidences and encodings, best first."""
    found = chardet.detect_all(
        sample,
        ignore_threshold=True,
        max_bytes=len(sample) + 1,
        compat_names=False,
        include_encodings=_ENCODINGS,
        no_match_encoding=None,
    )
    weighed = [(x["confidence"] * _PRIORS.get(name, 1), name) for x in found if (name := x["encoding"])]
    return sorted(weighed, key=lambda guess: -guess[0])


def _is_mostly_utf8(sample: bytes) -> bool:
    text = sample.decode("utf-8", "replace")
    return 0 < 2 * text.count("\ufffd") <= len(text) - len(text.encode("ascii", "ignore"))


def _strictly(data: bytes, name: str, encoding: str, advice: str) -> str:
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except UnicodeError as error:
        line = data[: getattr(error, "start", 0)].decode(encoding, "ignore").count("\n") + 1
        raise UserError(f"{name}, line {line}: the text is not valid {encoding}. {advice}.") from None
