"""Finding links, e-mail addresses and phone numbers in text."""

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
# What linkify does not take: accents before the @, and a host in Chinese.
_ACCENTED_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)*\.[A-Za-z]{2,}")
_CHINESE_LINK = re.compile(r"https?://(?:www\.)?[\u4e00-\u9fff][\w./?=&%#-]*[\w/]")
_SPELLED_EMAIL = re.compile(
    r"(?i)(?<![a-z\d._-])[a-z\d._-]{1,40}(?: dot [a-z\d]{1,20}){0,2}"
    r"(?:(?: at |#)(?=[a-z\d]{2,20} dot |(?:gmail|hotmail|outlook|yahoo|icloud|qq|163|126)\.)"
    r"| ?[(\[]at[)\]] ?| @ ?|@ |＠)"
    r"[a-z\d-]{2,30}(?:(?:\.| dot | ?[(\[]dot[)\]] ?)(?:com|net|org|edu|co|uk|cn|de|fr|io)\b){1,2}"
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
    r"|\d{1,2}\.\d\d-\d{1,2}\.\d\d"
)
_REGIONS = ("US", "CN", "GB")


def find_links(text: str) -> Found:
    for run in _RUN.finditer(text) if _LINK_HINT.search(text) else ():
        if len(run[0]) > _LONGEST_LINK:
            yield *run.span(), "link"
        elif _LINK_HINT.search(run[0]):
            yield from ((run.start() + start, run.start() + end, kind) for start, end, kind in _links_in(run[0]))


def find_unusual_links(text: str) -> Found:
    """E-mail addresses that are spelled out, as in "jo at example dot com", and links to a host in Chinese."""
    if _LINK_HINT.search(text) or "dot" in text:
        emails = [(*match.span(), "email") for match in _SPELLED_EMAIL.finditer(text)]
        yield from emails or ((*match.span(), "link") for match in _CHINESE_LINK.finditer(text))


def find_phones(text: str) -> Found:
    """Find seven or more digits in groups, or in a mobile's form. Those that no phone could have are codes."""
    for match in _DIGIT_GROUPS.finditer(text):
        if sum(map(str.isdigit, match[0])) >= 7 and not _QUANTITY.fullmatch(match[0]):
            start = match.start() + (match[0][0] == "(" and ")" not in match[0])
            yield start, match.end(), "phone" if _could_be_dialled(match[0]) else "code"


@once
def _linkify() -> Any:
    from linkify_it import LinkifyIt

    return LinkifyIt(options={"fuzzy_link": True}).tlds("[a-z]{2,24}", keep_old=True)


@lru_cache(maxsize=4096)
def _links_in(run: str) -> list[tuple[int, int, str]]:
    if not run.isascii() and "/" not in run and (email := _ACCENTED_EMAIL.search(run)):
        return [(*email.span(), "email")]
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
