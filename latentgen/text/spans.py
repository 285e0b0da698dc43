"""Protected spans: numbers, prices, dates, codes, links, addresses and placeholders. None is ever altered."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple, cast, get_args

from latentgen.text.contacts import find_links, find_phones, find_street_addresses

Kind = Literal["number", "price", "date", "placeholder", "code", "phone", "email", "link", "handle", "address", "name"]

# A mask stands for the nth detail of its kind in a post and its context.
MASK = re.compile(rf"\[({'|'.join(get_args(Kind))})(\d{{1,4}})\]")
SPAN_MARK = "\ufffc"  # Unicode's stand-in for an object in text


class Span(NamedTuple):
    start: int
    end: int
    kind: Kind


_ALNUM = r"[\dA-Za-zÀ-ÖØ-öø-ɏＡ-Ｚａ-ｚ]"
_AMOUNT = r"\d+(?:[,.']\d+)*"
_NUMERAL = "[零〇一二两三四五六七八九十百千万亿]"
_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?|Oct(?:ober)?"
    r"|Nov(?:ember)?|Dec(?:ember)?)"
)
_DAY = r"\d\d?(?:st|nd|rd|th)?"

_HINT = re.compile(rf"[\d@{{\[<%{SPAN_MARK}]|[A-Za-z]\.[A-Za-z]|://|{_NUMERAL}{{2}}|[市区县].{{1,12}}[路街巷]")
_PLACEHOLDER = re.compile(
    r"\{\{[^{}]{1,80}\}\}|\$?\{[\w.]{1,40}\}|%\(\w{1,40}\)[sd]|\[[A-Z][A-Z_ ]{1,30}\]|<[A-Z][A-Z_]{1,30}>|" + SPAN_MARK
)
_HANDLE = re.compile(rf"(?<!{_ALNUM})@[A-Za-z_](?:[.-]?[A-Za-z\d_])+")
_DATE = re.compile(
    rf"(?<!{_ALNUM})(?<!\d[-/.:])(?:"
    rf"(?:19|20)\d\d([-/.])\d\d?\1\d\d?|[0-3]?\d([-/.])[0-3]?\d\2(?:19|20)?\d\d"
    rf"|{_DAY} (?:of )?{_MONTH}(?:,? \d{{4}})?|{_MONTH} {_DAY}(?:,? \d{{4}})?"
    r"|\d\d?(?:[:.]\d\d){0,2} ?(?:[ap]\.m\.|[AP]\.M\.|[ap]m|[AP]M)|\d\d?(?::\d\d){1,2}"
    rf")(?!{_ALNUM}|[-/.:]\d)"
    r"|(?<!\d)(?:(?:\d{4}年)?\d\d?月\d\d?[日号]|\d{4}年\d\d?月|\d\d?点\d\d?分)"
)
_PRICE = re.compile(
    rf"(?:(?<!{_ALNUM})[A-Z]{{1,2}}(?=\$))?[$€£¥￥₺₹] ?{_AMOUNT}(?:[kKmM](?!{_ALNUM}))?"
    rf"|(?<![\d,.'A-Za-z]){_AMOUNT}(?: ?[€₺元]|块钱?|万元| ?(?:USD|EUR|GBP|RMB|CNY|TL)\b)"
    rf"|(?<!{_NUMERAL}){_NUMERAL}{{2,20}}(?:元|块钱?)"
)
_SPACED_CODE = re.compile(
    r"(?<![A-Za-z\d])(?:[A-Z]{2}\d\d(?: [A-Z\d]{4}){2,7}(?: \d{1,4})?"  # an IBAN
    r"|\d{4}(?:[ -]\d{4}){3}(?:[ -]\d{3})?|\d{4}[ -]\d{6}[ -]\d{5})(?![A-Za-z\d]|[ -]\d)"  # a card
)
_TOKEN = re.compile(rf"{_ALNUM}++(?:(?:[-_/+]++|\.(?![A-Z][a-z]*\b)|(?<=\d)[,:](?=\d)){_ALNUM}++)*+[%％]?")
_DIGIT = re.compile(r"\d")
# Quantities, years, ranges, versions, short product names and the digits that Chinese chat uses for laughter.
_NOT_AN_IDENTIFIER = re.compile(
    r"(?:\d{1,3}(?:,\d{3})+|\d{1,3}(?:\.\d{3}){1,2}|\d{1,3}|[1-9]\d?0{2,8}|(?:19|20)\d\d)(?:[.,]\d{1,2})?"
    r"(?:[-/:x+](?:\d{1,3}(?:,\d{3})*|[1-9]\d?0{2,6}|(?:19|20)\d\d)(?:\.\d\d?)?)?(?:[A-Za-z]{1,5})?(?:[-/][a-z]+)*"
    r"|\d+[.,]\d+|.*[%％]|v?\d\d?(?:\.\d\d?){1,2}|\d{3,4}(?:p|px|[kmc]?m|[km]?g|ml|mAh)"
    r"|[A-Za-z]{1,4}-?\d{1,2}[A-Za-z]?|[A-Za-z]\d[A-Za-z]{1,2}|(?:iPhone|iPad|Windows|COVID-)\d\d?[A-Za-z]*"
    r"|23{3,9}|([2356])\1{3,9}",
    re.IGNORECASE,
)


def find_spans(text: str) -> Sequence[Span]:
    """The text's protected spans, in order. Every digit is in one."""
    return _find_spans(text) if _HINT.search(text) else ()


def kind_of(word: str) -> Kind | None:
    """The kind of span that the whole word is, if it is one."""
    spans = find_spans(word := word.strip())
    return spans[0].kind if spans and spans[0][:2] == (0, len(word)) else None


def span_texts(text: str) -> list[str]:
    return [text[start:end] for start, end, _ in find_spans(text)]


def replace_spans(text: str, spans: Sequence[tuple], replacements: Sequence[str]) -> str:
    """`spans` are in order, and each begins with its start and end."""
    parts, done = [], 0
    for (start, end, *_), replacement in zip(spans, replacements, strict=True):
        parts += [text[done:start], replacement]
        done = end
    return "".join(parts) + text[done:]


def blank_out(text: str, spans: Sequence[Span], filler: str = "\0") -> str:
    """The text with every character of the spans replaced, so that places in it stay the same."""
    return replace_spans(text, spans, [filler * (end - start) for start, end, _ in spans]) if spans else text


def sparing_spans(change: Callable[[str], str], text: str) -> str:
    """Apply `change` to the text around its spans, each of which it sees as `SPAN_MARK`."""
    if not (spans := find_spans(text)):
        return change(text)
    kept = (text[start:end] for start, end, _ in spans)
    return re.sub(SPAN_MARK, lambda _: next(kept), change(replace_spans(text, spans, SPAN_MARK * len(spans))))


def _matches(pattern: re.Pattern[str], kind: Kind) -> Callable[[str], Iterator[tuple[int, int, str]]]:
    return lambda text: ((*match.span(), kind) for match in pattern.finditer(text))


def _masks(text: str) -> Iterator[tuple[int, int, str]]:
    return ((*match.span(), match[1]) for match in MASK.finditer(text))


def _numbers_and_codes(text: str) -> Iterator[tuple[int, int, str]]:
    for token in _TOKEN.finditer(text):
        if _DIGIT.search(token[0]):
            yield *token.span(), "number" if _NOT_AN_IDENTIFIER.fullmatch(token[0][:100]) else "code"


# In order of precedence: a link may hold a placeholder, and a date looks like a phone number.
_FINDERS = [
    find_links,
    _masks,
    _matches(_PLACEHOLDER, "placeholder"),
    _matches(_HANDLE, "handle"),
    find_street_addresses,
    _matches(_DATE, "date"),
    _matches(_PRICE, "price"),
    _matches(_SPACED_CODE, "code"),
    find_phones,
    _numbers_and_codes,
]


@lru_cache(maxsize=20_000)  # a text is tidied, then tagged, and a turn comes again with each later turn
def _find_spans(text: str) -> Sequence[Span]:
    spans: list[Span] = []
    for find in _FINDERS:
        if found := [Span(start, end, cast(Kind, kind)) for start, end, kind in find(text)]:
            spans += found
            text = blank_out(text, found)
    return tuple(sorted(spans))
