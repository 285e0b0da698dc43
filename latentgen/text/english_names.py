"""Finding what looks like a person's name in Latin letters."""

import re
from collections.abc import Iterator
from importlib import import_module
from typing import NamedTuple

from latentgen.text.english import tagger_lexicon
from latentgen.text.once import once

TITLE = r"(?:(?:Mr|Mrs|Ms|Mx|Dr|Prof)(?: ?\.)?|Miss)"
GREETING = r"(?:hi|hello|hey|dear|thanks|thank you|sorry|welcome|bye|goodbye|good (?:morning|afternoon|evening))"

_LETTERS = "A-Za-zÀ-ÖØ-öø-ɏ"
_WORD = re.compile(rf"[{_LETTERS}]+(?:-[A-Z][{_LETTERS}]+|(?<=\b[OD])['’][A-Z][{_LETTERS}]+)*")
_TITLED = re.compile(rf"\b{TITLE} $|\b(?:mr|mrs|MR|MRS)\.? $")
_NAMED = re.compile(r"(?i)\b(?:(?:my|full|first|last|sur) ?name(?: is|'s|’s)|name ?:|under the name(?: of)?) ?$")
_INTRODUCED = re.compile(r"(?i)\b(?:i['’]?m|i am|this is|call me) $")
_ADDRESSED = re.compile(rf"(?i)\b(?:{GREETING}|regards|sincerely|cheers|named|called|ask for|speak (?:to|with)),? $")
_BEFORE_A_THING = re.compile(r"(?i)\b(?:an?|the|some|any|in|on|at|into|near|New|San|Los|Las|St\.?) $")
_OPENS_SENTENCE = re.compile(r"(?:^|[.!?:…])[\W_]*$")
_AS_A_PERSON = re.compile(r"(?: (?:here|speaking|will|has|said|says|told|from|called)\b|['’]s )")
_CALENDAR = re.compile(r"(?i)january|april|may|june|august|\w+day|christmas|easter|summer|autumn|god|jesus|christ")
_NOT_NAMES = {"dear", "love", "honey", "baby", "buddy", "sunshine", "man", "guy", "fine", "happy", "doctor", "all"}
_LOOK_BACK = 24  # characters
# Lists of common names, which are safe to match in any case, and wider ones, which need a capital.
_COMMON_LOCALES = ["en_US", "en_GB"]
_OTHER_LOCALES = "en en_IN en_IE en_NZ en_NG en_PK es_ES de_DE fr_FR it_IT pl_PL pt_BR tr_TR".split()


class _Names(NamedTuple):
    common: set[str]
    given: set[str]
    family: set[str]
    places: set[str]


@once
def _names() -> _Names:
    def listed(locales: list[str], kind: str) -> set[str]:
        providers = (import_module(f"faker.providers.person.{locale}").Provider for locale in locales)
        return {name.lower() for provider in providers for name in getattr(provider, kind)}

    every = _COMMON_LOCALES + _OTHER_LOCALES
    family = listed(_COMMON_LOCALES, "last_names") | listed(["zh_CN"], "last_romanized_names")
    addresses, cities = import_module("faker.providers.address.en_US").Provider, import_module("faker.providers.geo")
    places = [*addresses.countries, *addresses.states, *(zone for *_, zone in cities.Provider.land_coords)]
    words = {word.lower() for place in places for word in _WORD.findall(place)}
    return _Names(listed(_COMMON_LOCALES, "first_names"), listed(every, "first_names"), family, words)


def is_ordinary(word: str) -> bool:
    """Whether English has the word in lower case, other than as a name."""
    return not tagger_lexicon().get(word.lower(), "NNP").startswith(("NNP", "FW"))


def find_latin_names(text: str, is_english: bool) -> Iterator[tuple[int, int, bool]]:
    """Each word of each name: its start, its end, and whether someone introduces themselves by it.

    In English, a capitalised word that the language does not have counts as a name too.
    """
    words, common = list(_WORD.finditer(text)), _names().common
    last_end, introduced, length = -2, False, 0
    for place, match in enumerate(words):
        word, (start, end) = match[0], match.span()
        before = text[max(0, start - _LOOK_BACK) : start]
        if text.startswith(("'t", "’t"), end):
            continue
        if start - last_end < 3 and length < 4 and _continues_name(word, words[place - 1][0], text[last_end:start]):
            length += 1
        elif word.islower() and word not in common and not before.endswith(("is ", "s ", ": ", "r ", ". ", "m ")):
            continue  # the usual case, which no rule below can make a name
        else:
            following = words[place + 1] if place + 1 < len(words) and words[place + 1].start() == end + 1 else None
            if not _opens_name(
                word, before, text[end : end + _LOOK_BACK], following[0] if following else "", is_english
            ):
                continue
            introduced, length = bool(_NAMED.search(before) or _INTRODUCED.search(before)), 1
        last_end = end
        yield start, end, introduced


def _opens_name(word: str, before: str, after: str, following: str, is_english: bool) -> bool:
    names, lower, ordinary = _names(), word.lower(), is_ordinary(word)
    given = lower in names.given
    if len(word) < 2 or re.fullmatch(TITLE, word.capitalize()):
        return False
    if _NAMED.search(before):
        return not ordinary or lower in names.common or word.istitle()
    if _TITLED.search(before):
        return not word.islower() or not ordinary
    if word.islower() or word.isupper():
        return not ordinary and (lower in names.common or (given and bool(_INTRODUCED.search(before))))
    if not word[0].isupper():
        return False
    unknown = is_english and not ordinary and word not in tagger_lexicon() and len(word) > 2
    if given and following.istitle() and (following.lower() in names.family or not is_ordinary(following)):
        return not ordinary or lower in names.common
    if _CALENDAR.fullmatch(word) and not _INTRODUCED.search(before):
        return False
    if _INTRODUCED.search(before) or _ADDRESSED.search(before):
        if ordinary:
            return lower in names.common or (given and not following and lower not in _NOT_NAMES)
        return unknown or given or lower in names.family
    if _BEFORE_A_THING.search(before) or lower in names.places:
        return not ordinary and lower in names.common and lower not in names.places
    if tagger_lexicon().get(word) == "JJ" and lower not in names.common:  # as in German
        return False
    if _OPENS_SENTENCE.search(before):  # where any word has a capital
        if ordinary:
            return lower in names.common and bool(_AS_A_PERSON.match(after))
        surname_follows = following.istitle() and len(following) > 1 and not _CALENDAR.fullmatch(following)
        return given or (unknown and (surname_follows or bool(_AS_A_PERSON.match(after))))
    return unknown or lower in names.common or (not ordinary and (given or lower in names.family))


def _continues_name(word: str, previous: str, gap: str) -> bool:
    """Whether a word that follows part of a name is its next part."""
    if gap != " " and not (gap == ". " and len(previous) == 1):
        return False
    if word.islower():
        return previous.islower() and len(word) > 2 and not is_ordinary(word)
    is_noun = tagger_lexicon().get(word.lower(), "NN").startswith(("NN", "JJ", "FW"))
    return (
        word != "I" and not _CALENDAR.fullmatch(word) and (len(word) == 1 or is_noun or word.lower() in _names().family)
    )
