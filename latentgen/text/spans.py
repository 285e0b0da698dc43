"""Protected spans: numbers, prices, dates, codes, links, addresses and placeholders. None is ever altered."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple, cast, get_args

from latentgen.text.addresses import find_street_addresses
from latentgen.text.contacts import find_links, find_phones, find_unusual_links

Kind = Literal["number", "price", "date", "placeholder", "code", "phone", "email", "link", "handle", "address", "name"]

# A mask stands for the nth detail of its kind in a post and its context.
MASK = re.compile(rf"\[({'|'.join(get_args(Kind))})(\d{{1,4}})\]")
SPAN_MARK = "\ufffc"  # Unicode's stand-in for an object in text


class Span(NamedTuple):
    start: int
    end: int
    kind: Kind


_ALNUM = r"[\dA-Za-zÀ-ÖØ-öø-ɏＡ-Ｚａ-ｚ]"
_AMOUNT = r"\d+(?:(?:[,.'．]|(?<=[０-９])，(?=[０-９]{3}))\d+)*"
_MASKED_AMOUNT = r"\[(?:code|number)\d{1,4}\]"
_SIGN = rf"(?<!{_ALNUM})(?<![-+\0%)])[-+−]"  # and not a hyphen
_TO = "[-–—~～]"
_CURRENCY = "[$€£¥￥₺₹₩₽₦₱]"
_CURRENCY_CODE = "(?:USD|EUR|GBP|RMB|CNY|CAD|AUD|CHF|INR|JPY|HKD|TL)"
_NUMERAL = "[零〇一二两三四五六七八九十百千万亿]"
_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?|Oct(?:ober)?"
    r"|Nov(?:ember)?|Dec(?:ember)?)"
)
_DAY = r"\d\d?(?:st|nd|rd|th)?"

_CLOCK = r"\d\d?(?:[:.]\d\d){0,2} ?(?:[ap]\.m\.|[AP]\.M\.|[ap]m|[AP]M)|\d\d?(?:[:：]\d\d){1,2}"

_HINT = re.compile(
    rf"[\d@{{\[<%{SPAN_MARK}]|[A-Za-z]\.[A-Za-z]|://|dot\b|{_NUMERAL}{{2}}"
    r"|[市区县區縣].{1,12}[路街巷村]|[一二三四五六七八九十][号號栋幢]"
)
_PLACEHOLDER = re.compile(
    r"\{\{\{[^{}]{1,80}\}\}\}|\{\{[^{}]{1,200}\}\}|\{%[^{}]{1,200}%\}|\$?\{[\w.]{1,40}\}|%(?:\(\w{1,40}\)|\d\$)[sd]"
    r"|\[[A-Z][A-Z_ ]{1,30}\]|<[A-Z][A-Z_]{1,30}>|" + SPAN_MARK
)
_HANDLE = re.compile(rf"(?<!{_ALNUM})(?:@[A-Za-z_](?:[.-]?[A-Za-z\d_])+|(?<![\w/])u/[A-Za-z][A-Za-z\d_-]{{3,}})")
_DATE = re.compile(
    rf"(?<!{_ALNUM})(?<!\d[-/.:])(?:"
    rf"(?:19|20)\d\d([-/.])\d\d?\1\d\d?|[0-3]?\d([-/.])[0-3]?\d\2(?:19|20)?\d\d"
    rf"|{_DAY} (?:of )?(?:(?i:{_MONTH}),? \d{{4}}|{_MONTH})|(?i:{_MONTH})\.? {_DAY},? \d{{4}}|{_MONTH} {_DAY}"
    rf"|(?:(?:{_CLOCK}|\d\d?){_TO})?(?:{_CLOCK})"
    rf")(?!{_ALNUM}|[-/.:]\d)"
    r"|(?<!\d)(?:(?:\d{4}年)?\d\d?月\d\d?[日号]|\d{4}年\d\d?月|\d\d?点\d\d?分)"
)
_SHORT_AMOUNT = r"\d{1,4}(?:[,.]\d{1,3})?"
_CURRENCY_BEFORE = (
    rf"(?:(?<!{_ALNUM})[A-Z]{{1,2}}(?=\$))?{_CURRENCY} ?|(?<!{_ALNUM})(?:{_CURRENCY_CODE}|Rs\.?) ?(?!\d{{7}})"
)
_CURRENCY_AFTER = rf" ?[€₺₽元]|[$£¢](?!\d)|块钱?|万元|[美欧日港]元| ?{_CURRENCY_CODE}\b"
_PRICE = re.compile(
    rf"(?:{_SIGN})?(?:(?:{_CURRENCY_BEFORE})[-.]?{_AMOUNT}(?:[kKmM](?!{_ALNUM}))?"
    rf"(?:{_TO}{_CURRENCY}?{_SHORT_AMOUNT}(?!{_ALNUM}|[-,.]\d))?"
    rf"|(?<![\d,.'．A-Za-z])(?<![０-９]，)(?:{_SHORT_AMOUNT}{_TO}|\d{{1,3}} (?=\d{{3}}(?:,\d\d)? €))?"
    rf"{_AMOUNT}(?:{_CURRENCY_AFTER}))"
    rf"|(?<!{_NUMERAL}){_NUMERAL}{{2,20}}(?:元|块钱?)"
)
_MASKED_PRICE = re.compile(rf"(?:{_CURRENCY_BEFORE}){_MASKED_AMOUNT}|{_MASKED_AMOUNT}(?:{_CURRENCY_AFTER})")
_ANY_AMOUNT = re.compile(f"{_MASKED_AMOUNT}|{_AMOUNT}")
_SPACED_CODE = re.compile(
    r"(?<![A-Za-z\d])(?:[A-Z]{2}\d\d(?: [A-Z\d]{4}){2,7}(?: \d{1,4})?"  # an IBAN
    r"|\d{4}(?:[ -]\d{4}){3}(?:[ -]\d{3})?|\d{4}[ -]\d{6}[ -]\d{5}"  # a card
    r"|(?=[a-fA-F:]{0,12}\d)[\da-fA-F]{2,4}(?:::?[\da-fA-F]{1,4}){3,7}"  # a MAC or IPv6 address
    r"|(?![Oo]rder|[Tt]icket|[Cc]ase|[Ii]nvoice|[Rr]ef)[A-Za-z][A-Za-z\d_.]{2,31}#\d{4}"  # a player's tag
    r")(?![A-Za-z\d]|[ -]\d)"
    r"|[京津沪渝冀豫云辽黑湘皖鲁新苏浙赣鄂桂甘晋蒙陕吉闽贵粤青藏川宁琼]"  # a car's plate
    r"[A-Z][· ]?(?=[A-Z]{0,3}\d)[A-Z\d]{5,6}(?![A-Za-z\d])"
    r"|(?!一二三四五)[零〇幺一二三四五六七八九]{7,}"  # digits that are read out
)
_TOKEN = re.compile(
    rf"(?P<sign>{_SIGN}(?=\d)|(?<![^ (])\.(?=\d))?(?P<body>{_ALNUM}++"
    rf"(?:(?:[-_/+]++|\.(?![A-Z][a-z]*\b)|(?<=\d)(?:[,:．：×*]|{_TO})(?=\d)|(?<=[０-９])，(?=[０-９]{{3}})){_ALNUM}++)*+"
    r"(?:[%％‰℃]|°[CF]?)?)"
)
_DIGIT = re.compile(r"\d")
_ROUND = r"[1-9]\d?0{2,8}|(?:19|20)\d\d"  # or a year
_NOT_AN_IDENTIFIER = re.compile(
    rf"""
    (?:\d{{1,3}}(?:,\d{{3}})+ | \d{{1,3}}(?:\.\d{{3}}){{1,2}} | \d{{1,3}} | {_ROUND}) (?:[.,]\d{{1,2}})?  # a quantity,
        (?:(?:[/:x+]|{_TO}{{1,2}}) (?:\d{{1,3}}(?:,\d{{3}})* | {_ROUND}) (?:\.\d\d?)?)?     # perhaps a range,
        [a-z]{{0,5}} (?:[-/][a-z]+)*                                                     # perhaps with a unit
    | \d+[.,]\d+ | .*(?:[%‰]|°[CF]?)
    | \d{{3,4}}(?:p|px|[kmc]?m|[km]?g|ml|mAh|[kmg]?Hz|rpm|[mg]b)
    | \d{{1,4}}(?:\.\d)?(?:[x×*]\d{{1,4}}(?:\.\d)?){{1,2}}[a-z]{{0,2}}                      # dimensions
    | \d\d?(?:,\d\d?)+ | \d(?:-\d){{2,3}} | no\.\d\d? | \d_+\d                            # lists, ranks and faces
    | (?:v|iOS)?\d\d?(?:\.\d\d?){{1,2}}                                                  # a version
    | [a-z]{{1,4}}-?\d{{1,2}}[a-z]? | [a-z]\d[a-z]{{1,2}} | (?:iPhone|iPad|Windows|COVID-)\d\d?[a-z]*  # a product
    | 23{{3,9}} | ([2356])\1{{3,9}}                                                      # laughter in Chinese chat
    """,
    re.IGNORECASE | re.VERBOSE,
)


def find_spans(text: str) -> Sequence[Span]:
    """The text's protected spans, in order. Every digit is in one."""
    return _find_spans(text) if _HINT.search(text) else ()


def kind_of(word: str) -> Kind | None:
    """The kind of span that the whole word is, if it is one."""
    spans = find_spans(word := word.strip())
    return spans[0].kind if spans and spans[0][:2] == (0, len(word)) else None


def amount_of(span: str) -> str | None:
    """The number in a price, or the mask that stands for it."""
    amounts = _ANY_AMOUNT.findall(span) if kind_of(span) == "price" else []
    return amounts[0] if len(amounts) == 1 else None


def price_form(price: str) -> str:
    """The price with a blank for its amount, so that $5 and $70 have one form."""
    return _ANY_AMOUNT.sub("[number0]", price)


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


def apply_outside_spans(change: Callable[[str], str], text: str) -> str:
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
        if not _DIGIT.search(token[0]):
            continue
        if _NOT_AN_IDENTIFIER.fullmatch(unicodedata.normalize("NFKC", token["body"][:100])):
            yield *token.span(), "number"
        else:
            yield *token.span("body"), "code"


# In order of precedence: a link may hold a placeholder, and a date looks like a phone number.
_FINDERS = [
    find_unusual_links,
    find_links,
    _matches(_MASKED_PRICE, "price"),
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
