"""Finding links, e-mail addresses, phone numbers and street addresses in text."""

import re
import threading
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from latentgen.text.once import once

Found = Iterator[tuple[int, int, str]]  # start, end and kind, in order

# Chinese puts no space after a link, so a link ends at the first character of such a script.
_RUN = re.compile(r"[^\s\0-\x1f\u2010-\U0010ffff]+")
_LINK_HINT = re.compile(r"\.[A-Za-z]{2}|://")
_LABEL = re.compile(r"""(?:[A-Za-z-]+:(?!//)|['"(<*])*""")  # as in email:jo@example.com
_APP_LINK = re.compile(r"[a-z][a-z\d+-]*://.*[\w/=]")
# Other bare endings are more often a missing space, as in "ok.so what".
_BARE_DOMAIN = re.compile(
    r"www\..*|.*\.(?:com|org|net|edu|gov|io|co|ai|app|dev|info|biz|shop|tv|uk|cn|de|fr|tr|eu|ca|au|jp|example)", re.I
)
_LONGEST_LINK = 4096
_LINKIFY_LOCK = threading.Lock()  # it keeps the last match on itself

_DIGIT_GROUPS = re.compile(
    r"(?<![A-Za-z\d])(?<![A-Za-z\d][-./_,])(?:\+ ?)?\(?\d{1,6}\)?(?:[ .-]?\(\d{1,5}\)|[ .-]\d{1,9}|(?<=\))\d{1,9})+"
    r"(?: ?(?:ext\.?|x|转) ?\d{1,5})?(?![A-Za-z\d]|[-./_,:]\d)"
    r"|\+\d{8,15}(?!\d)|(?<![A-Za-z\d#_-])(?:1[3-9]|0[1-9])\d{9}(?![A-Za-z\d]|[-_/]\w)"
)
_QUANTITY = re.compile(
    r"(?:(?:19|20)\d\d|\d{1,3}0{2,6})[ -](?:(?:19|20)\d\d|\d{1,3}0{2,6})|\d+\.\d+|\d{1,3}(?:[ .]000)+"
)
_REGIONS = ("US", "CN", "GB")

_NAME = r"(?:[A-Z][\w']*\.?|\d+(?:st|nd|rd|th))"
_UNIT = r"(?i:flat|apt\.?|apartment|suite|unit|floor|room) #?[A-Z]?\d{1,5}[A-Za-z]?"
_POSTCODE = r"(?:[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}|[A-Z]\d[A-Z] \d[A-Z]\d)"
_STREETS = (
    "Street|St|Road|Rd|Avenue|Ave|Lane|Ln|Drive|Dr|Boulevard|Blvd|Court|Ct|Way|Place|Pl|Close|Terrace|Square|Crescent"
    "|Gardens|Grove|Highway|Parkway|Circle|Row|Mews|Walk|Hill|Trail|Plaza|Alley|Park|Green|Rise|View|Parade|Loop"
)
_PLAIN_STREETS = "street|st|road|rd|avenue|ave|lane|boulevard|blvd|terrace|crescent"  # even in lower case
_NOT_A_STREET = r"(?:a|an|the|on|in|of|to|at|by|down|up|off|and|or|for|from|my|our|your|miles?|minutes?|hours?|days?)\b"
_ENGLISH_ADDRESS = re.compile(
    rf"(?<![A-Za-z\d$£€.,-])(?<!\d:)(?:(?:{_UNIT},? )?\d{{1,5}}[A-Za-z]?,? "
    rf"(?:(?:{_NAME} ){{1,4}}(?:{_STREETS})"
    rf"|(?i:(?:(?!{_NOT_A_STREET})[a-z']+ ){{1,2}}(?:{_PLAIN_STREETS})))(?![A-Za-z\d])"
    rf"(?:\.?,? {_UNIT})?"
    r"(?:,(?: [A-Z][a-z]+){1,3}(?=[,.!?]|$| [A-Z\d]| (?:and|by|on|please|today|tomorrow|instead)\b)){0,2}"
    rf"(?:,? [A-Z]{{2}} \d{{5}}(?:-\d{{4}})?|,? {_POSTCODE}|,? \d{{5}})?"
    rf"|(?i:P\.? ?O\.? Box) \d+|{_POSTCODE})(?![A-Za-z\d])"
)
# An address starts after a word such as 到 or 地址, which no place's name has.
_PLACE = r"(?:(?![到在是至往的址送寄于为给我你您他她了请把住换改去来有也就都]|(?<=[改换])成)[\u4e00-\u9fff]|(?<=成)都)"
_ROOM = r"[A-Za-z]?[\d一二三四五六七八九十]{1,5}(?:-\d{1,4})*(?:号[楼院]?|栋|幢|座|弄|单元|室|楼|层)"
_CHINESE_STREET = r"(?:路|街|大道|巷|胡同|村|小区|花园|大厦|苑|公寓|广场|家园)"
_CHINESE_ADDRESS_HINT = re.compile(rf"{_CHINESE_STREET}{_ROOM}|[市区县].{{1,12}}[路街巷]")
_CHINESE_ADDRESS = re.compile(
    rf"{_PLACE}{{2,24}}{_CHINESE_STREET}{_ROOM}(?:{_PLACE}{{0,8}}{_ROOM})*(?:\d{{3,4}}(?!\d))?"
    rf"|{_PLACE}{{2,8}}市{_PLACE}{{1,4}}[区县]{_PLACE}{{2,8}}[路街巷]"
)


def find_links(text: str) -> Found:
    for run in _RUN.finditer(text) if _LINK_HINT.search(text) else ():
        if len(run[0]) > _LONGEST_LINK:
            yield *run.span(), "link"
        elif _LINK_HINT.search(run[0]):
            yield from ((run.start() + start, run.start() + end, kind) for start, end, kind in _links_in(run[0]))


def find_phones(text: str) -> Found:
    """Seven or more digits in groups, or written as a mobile's number. Those that no phone could have are codes."""
    for match in _DIGIT_GROUPS.finditer(text):
        if sum(map(str.isdigit, match[0])) >= 7 and not _QUANTITY.fullmatch(match[0]):
            start = match.start() + (match[0][0] == "(" and ")" not in match[0])
            yield start, match.end(), "phone" if _could_be_dialled(match[0]) else "code"


def find_street_addresses(text: str) -> Found:
    matches = list(_CHINESE_ADDRESS.finditer(text)) if _CHINESE_ADDRESS_HINT.search(text) else []
    return ((*match.span(), "address") for match in matches or _ENGLISH_ADDRESS.finditer(text))


@once
def _linkify() -> Any:
    from linkify_it import LinkifyIt

    return LinkifyIt(options={"fuzzy_link": True}).tlds("[a-z]{2,24}", keep_old=True)


@lru_cache(maxsize=4096)
def _links_in(run: str) -> list[tuple[int, int, str]]:
    skipped = label.end() if (label := _LABEL.match(run)) else 0
    with _LINKIFY_LOCK:
        matches = _linkify().match(run[skipped:]) or []
    links = [
        (skipped + match.index, skipped + match.last_index, "email" if match.schema == "mailto:" else "link")
        for match in matches
        if match.schema or "/" in match.raw or _BARE_DOMAIN.fullmatch(match.raw)
    ]
    return links or [(*match.span(), "link") for match in _APP_LINK.finditer(run)]


def _could_be_dialled(number: str) -> bool:
    import phonenumbers

    return any(phonenumbers.is_possible_number_string(number, region) for region in _REGIONS)
