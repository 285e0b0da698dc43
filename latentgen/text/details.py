"""Finding the details that could be private: identifiers, names and addresses."""

import re
import unicodedata
from typing import NamedTuple

from latentgen.text.chinese_names import find_chinese_names
from latentgen.text.english_names import MOST_WORDS_IN_NAME, find_latin_names
from latentgen.text.keyword_details import find_cued_addresses, find_cued_identifiers
from latentgen.text.spans import MASK, Kind, blank_out, find_spans
from latentgen.text.speaker_names import NO_SPEAKERS, SpeakerNames

_IDENTIFIERS = {"code", "phone", "email", "link", "handle", "address"}


class Detail(NamedTuple):
    start: int
    end: int
    kind: Kind
    key: str  # the same however the detail is spaced or capitalised
    introduced: bool = False  # a name that a speaker gives as their own
    full_name: str = ""  # the key of the longer name that it is a word of: two common words can make a rare name

    @property
    def keys(self) -> set[str]:
        return {self.key, self.full_name or self.key}


_LATIN, _HAN = re.compile("[A-Za-z]{2}"), re.compile("[\u4e00-\u9fff]")
_HAN_HANDLE = re.compile(r"(?<![A-Za-z\d])@[\w-]{0,30}[\u4e00-\u9fff][\w-]{0,30}")
_MIXED_CASE_TOKEN = re.compile(r"(?<![\w-])(?=(?:[A-Za-z_-]{0,50}?[a-z][A-Z]){3})[A-Za-z_-]{12,}")


def find_details(text: str, is_english: bool, speakers: SpeakerNames = NO_SPEAKERS) -> list[Detail]:
    """The text's identifiers, names and addresses, in order. A mask counts as a detail of its kind."""
    spans = find_spans(text)
    unread = blank_out(text, [span for span in spans if span.kind not in ("number", "code")]) if spans else text
    found: list[tuple[int, int, Kind, bool]] = [(*cued, "address", False) for cued in find_cued_addresses(unread)]
    found += [(*cued, "code", False) for cued in find_cued_identifiers(text, spans)]
    found += [(*match.span(), "handle", False) for match in _HAN_HANDLE.finditer(text)] if "@" in text else []
    found += [(*span, False) for span in spans if span.kind in _IDENTIFIERS or MASK.fullmatch(text, *span[:2])]
    words = blank_out(text, spans)
    if _LATIN.search(words):
        found += [(*match.span(), "code", False) for match in _MIXED_CASE_TOKEN.finditer(words)]
        found += [(start, end, "name", own) for start, end, own in find_latin_names(words, is_english)]
    if _HAN.search(words):
        found += [(start, end, "name", own) for start, end, own in find_chinese_names(words)]
    found += [(start, end, "name", False) for start, end in speakers.find(unread)]

    details, taken = [], bytearray(len(text) if found else 0)
    for start, end, kind, introduced in found:  # where two overlap, the first found wins
        if not any(taken[start:end]):
            taken[start:end] = b"\1" * (end - start)
            details.append(Detail(start, end, kind, _key(text[start:end], kind), introduced))
    return _with_full_names(sorted(details), text)


def _with_full_names(details: list[Detail], text: str) -> list[Detail]:
    groups: list[list[Detail]] = []
    for detail in details:
        last = groups[-1][-1] if groups else None
        adjoins = last and last.kind == detail.kind == "name" and text[last.end : detail.start] == " "
        if adjoins and len(groups[-1]) < MOST_WORDS_IN_NAME:
            groups[-1].append(detail)
        else:
            groups.append([detail])
    named = []
    for group in groups:
        full_name = " ".join(word.key for word in group)
        named += [word._replace(full_name=full_name) for word in group] if len(group) > 1 else group
    return named


def _key(detail: str, kind: Kind) -> str:
    if kind == "address":  # a reply often gives the street without the town
        detail = re.sub(r"(?<=[A-Za-z]), [A-Z][a-z]+\b(?! \d).*", "", detail)
    detail = unicodedata.normalize("NFKC", detail).casefold()
    return detail if kind in ("email", "link") else re.sub(r"[ ().+!-]", "", detail)
