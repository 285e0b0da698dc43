"""Finding what looks like a person's name in Latin letters."""

import re
from collections.abc import Iterator
from importlib import import_module
from typing import Any, NamedTuple

from latentgen.text.english import tagger_lexicon
from latentgen.text.once import once

TITLE = r"(?:(?:Mr|Mrs|Ms|Mx|Dr|Prof)(?: ?\.)?|Miss)"
GREETING = r"(?:hi|hello|hey|dear|thanks|thank you|sorry|welcome|bye|goodbye|good (?:morning|afternoon|evening))"

MOST_WORDS_IN_NAME = 6

_LETTERS = "A-Za-zÀ-ÖØ-öø-ɏḀ-ỿ"
_WORD = re.compile(rf"[{_LETTERS}]+(?:-[A-Z][{_LETTERS}]+|(?<=\b[ODo])['’](?!clock)[{_LETTERS}]{{3,}})*")
_PARTICLES = {"van", "von", "der", "den", "de", "del", "da", "di", "dos", "la", "bin", "binti", "ibn", "al", "el"}
_LOOK_AROUND = 32  # characters

# What the words before a name say of it.
_CUES = re.compile(
    rf"\b(?:(?P<title>{TITLE}|(?i:mrs?|ms|dr)\.?) "
    r"|(?i:(?P<label>(?:(?:my|full|first|last|sur) ?name(?: is|['’]s)|name ?:|under the name(?: of)?) ?)"
    r"|(?P<role>(?:name|card ?holder|account holder|recipient|passenger|attn|signed(?: for)? by)(?: is| was| ?[:,]) "
    r"|my (?:wife|husband|partner|son|daughter|mother|mum|mom|father|dad|sister|brother|colleague),? )"
    r"|(?P<introduction>(?:i['’]?m|i am|this is|call me) )"
    rf"|(?P<greeting>(?:{GREETING}|thx|best|regards|sincerely|cheers|named|called|ask for"
    r"|(?:speak|spoke|talk|talked) (?:to|with)),? )))$"
)
_BEFORE_A_PLACE = re.compile(r"(?i)\b(?:an?|the|some|any|in|on|at|into|near|New|San|Los|Las|St\.?|Pro) $")
_BEFORE_A_THING = re.compile(
    r"(?i)\b(?:(?:like|love|prefer|enjoy|play|watch|read|eat|drink|use|buy|visit|tr(?:y|ied))(?:s|d|ed|ing)?"
    r"|bought|pa(?:y|id) (?:with|by)|(?:listen|listening|go|going|went|been) to|fan of|my|your|more|much|than) $"
)
_OPENS_SENTENCE = re.compile(r"(?:^|[.!?:…])[\W_]*$")
_ACTS_AS_A_PERSON = re.compile(r"(?: (?:here|speaking|will|has|said|says|told|from|called)\b|['’]s )")
_ENDS_MESSAGE = re.compile(r"[\W_]*$")
_BRAND_SPELLING = re.compile(r"(?!Ma?c|[DL][aei][A-Z]|Van)[A-Za-z]*[A-Za-z][A-Z]")  # AirBnB and DVDs, but not McPhee
_CALENDAR = re.compile(r"(?i)january|april|may|june|august|\w+day|christmas|easter|summer|autumn|god|jesus|christ")
_NOT_NAMES = {"dear", "love", "honey", "baby", "buddy", "sunshine", "man", "guy", "fine", "happy", "doctor", "all"}
_SELDOM_WORDS = {"john", "maria", "harry", "peter", "smith", "lee", "ken", "matt", "josh", "laura", "anna"}
# Lists of common names, which are safe to match in any case, and wider ones, which need more evidence.
_COMMON_LOCALES = ["en_US", "en_GB"]
_OTHER_LOCALES = "en en_IN en_IE en_NZ en_NG en_PK es_ES de_DE fr_FR it_IT pl_PL pt_BR tr_TR".split()


class _Names(NamedTuple):
    common: set[str]
    given: set[str]
    family: set[str]
    places: set[str]  # and languages


class _Candidate(NamedTuple):
    """A word that may open a name."""

    word: str
    before: str
    after: str
    following: str  # the next word, if only a space comes between


@once
def _names() -> _Names:
    def provider(name: str) -> Any:
        return import_module(f"faker.providers.{name}").Provider

    def listed(locales: list[str], kind: str) -> set[str]:
        return {name.lower() for locale in locales for name in getattr(provider(f"person.{locale}"), kind)}

    family = listed(_COMMON_LOCALES, "last_names") | listed(["zh_CN"], "last_romanized_names")
    addresses, zones = provider("address.en_US"), (zone for *_, zone in provider("geo").land_coords)
    places = [*addresses.countries, *addresses.states, *zones, *provider("person").language_names]
    words = {word.lower() for place in places for word in _WORD.findall(place)}
    given = listed(_COMMON_LOCALES + _OTHER_LOCALES, "first_names")
    return _Names(listed(_COMMON_LOCALES, "first_names"), given, family, words)


def is_ordinary(word: str) -> bool:
    """Whether English has the word in lower case, other than as a name."""
    lower = word.lower()
    return lower not in _SELDOM_WORDS and not tagger_lexicon().get(lower, "NNP").startswith(("NNP", "FW"))


def is_listed(word: str) -> bool:
    """Whether the lists have the lower-case word as a given or family name."""
    return word in _names().given or word in _names().family


def find_latin_names(text: str, is_english: bool) -> Iterator[tuple[int, int, bool]]:
    """Each word of each name: its start, its end, and whether someone introduces themselves by it.

    In English, a capitalised word that the language does not have counts as a name too.
    """
    words, common = list(_WORD.finditer(text)), _names().common
    last_end, introduced, length = -9, False, 0
    for place, match in enumerate(words):
        word, (start, end) = match[0], match.span()
        if text.startswith(("'t", "’t"), end):
            continue
        adjoins = place + 1 < len(words) and text[end : words[place + 1].start()] == " "
        following = words[place + 1][0] if adjoins else ""
        may_continue = start - last_end < 3 and length < MOST_WORDS_IN_NAME
        if may_continue and _continues_name(word, words[place - 1][0], text[last_end:start], following):
            length += 1
        elif word.islower() and word not in common and is_ordinary(word):
            continue  # the usual case, which no rule makes a name
        else:
            before = text[max(0, start - _LOOK_AROUND) : start]
            cue = found.lastgroup if (found := _CUES.search(before)) else None
            if not _opens_name(_Candidate(word, before, text[end : end + _LOOK_AROUND], following), cue, is_english):
                continue
            introduced, length = cue in ("label", "introduction"), 1
        last_end = end
        yield start, end, introduced


def _opens_name(candidate: _Candidate, cue: str | None, is_english: bool) -> bool:
    word = candidate.word
    if len(word) < 2 or re.fullmatch(TITLE, word.capitalize()):
        return False
    if cue == "title":
        return not word.islower() or not is_ordinary(word)
    if cue in ("label", "role") and "'" not in candidate.after[:1]:
        could_be_a_word = word.lower() in _names().common and (cue == "label" or not word.islower())
        return not is_ordinary(word) or could_be_a_word or (cue == "label" and word.istitle())
    if word.islower() or word.isupper():
        return _is_name_without_case(candidate, cue, is_english)
    if not word[0].isupper():
        return False
    if _opens_full_name(candidate, is_english):
        return True
    if _CALENDAR.fullmatch(word) and cue != "introduction":
        return False
    return _is_name_after_cue(candidate, is_english) if cue else _is_name_alone(candidate, is_english)


def _is_name_without_case(candidate: _Candidate, cue: str | None, is_english: bool) -> bool:
    """Whether an all-lower or all-upper word is a name. It takes two signs, as an unknown word is often a typo."""
    names, word, following = _names(), candidate.word.lower(), candidate.following.lower()
    surname_follows = len(following) > 2 and not is_ordinary(following) and following not in names.places
    if is_ordinary(word):
        is_noun = tagger_lexicon()[word] == "NN"
        return word in names.common and is_noun and surname_follows and following in names.family
    if word in names.common:
        return True
    if word in names.given and len(word) > 2 and word not in names.places:
        return bool(cue) or (is_english and surname_follows)
    signs_off = _ENDS_MESSAGE.fullmatch(candidate.after, len(following) + 1)
    stands_as_name = cue == "introduction" or (cue and signs_off) or following in names.family
    return bool(is_english and len(word) > 2 and word not in names.places and surname_follows and stands_as_name)


def _opens_full_name(candidate: _Candidate, is_english: bool) -> bool:
    names, word, following = _names(), candidate.word.lower(), candidate.following
    if not following.istitle() or (is_ordinary(following) and following.lower() not in names.family):
        return False
    if word in names.given:
        return word in names.common or not is_ordinary(word)
    is_place = word in names.places or following.lower() in names.places or _BEFORE_A_PLACE.search(candidate.before)
    is_proper = tagger_lexicon().get(candidate.word) == "NNP" and not (is_ordinary(word) or is_ordinary(following))
    return is_english and is_proper and not is_place and not _BEFORE_A_THING.search(candidate.before)


def _is_name_after_cue(candidate: _Candidate, is_english: bool) -> bool:
    """Whether a capitalised word after a greeting, or after words such as "I'm", is a name."""
    names, word = _names(), candidate.word.lower()
    if is_ordinary(word):
        return word in names.common or (word in names.given and not candidate.following and word not in _NOT_NAMES)
    is_listed = word in names.given or (word in names.family and word not in names.places)
    return is_listed or (is_english and _is_unknown(candidate.word))


def _is_name_alone(candidate: _Candidate, is_english: bool) -> bool:
    """Whether a capitalised word with no cue before it is a name."""
    word, before, after, following = candidate
    names, lower, ordinary = _names(), word.lower(), is_ordinary(word)
    common, given = lower in names.common, lower.partition("-")[0] in names.given
    if lower in names.places or (tagger_lexicon().get(word) == "JJ" and not common):  # as in German
        return False
    if _BEFORE_A_PLACE.search(before):
        return common and not ordinary
    unknown = is_english and _is_unknown(word) and not _BRAND_SPELLING.match(word)
    surname_follows = following.istitle() and len(following) > 1 and not _CALENDAR.fullmatch(following)
    if _OPENS_SENTENCE.search(before):  # where any word has a capital
        acts = bool(_ACTS_AS_A_PERSON.match(after))
        signs = before.endswith(("-", "- ", "~")) and bool(_ENDS_MESSAGE.fullmatch(after))
        return (common and (acts or signs)) if ordinary else given or (unknown and (surname_follows or acts or signs))
    if _BEFORE_A_THING.search(before) and not (surname_follows and not is_ordinary(following)):
        unknown = False
    return unknown or common or (not ordinary and (given or lower in names.family))


def _is_unknown(word: str) -> bool:
    return len(word) > 2 and not is_ordinary(word) and word not in tagger_lexicon()


def _continues_name(word: str, previous: str, gap: str, following: str) -> bool:
    """Whether a word that follows part of a name is its next part."""
    if gap == "/" and previous.isupper() and word.isupper():  # as on a ticket
        return True
    if gap != " " and not (gap == ". " and len(previous) == 1):
        return False
    if word in _PARTICLES:
        return following in _PARTICLES or following[:1].isupper() or (len(following) > 2 and not is_ordinary(following))
    if word.islower():
        is_surname = not is_ordinary(word) or (word in _names().family and not following)
        return previous.islower() and is_surname and (len(word) > 2 or word in _names().family)
    is_noun = tagger_lexicon().get(word.lower(), "NN").startswith(("NN", "JJ", "FW"))
    return (
        word != "I" and not _CALENDAR.fullmatch(word) and (len(word) == 1 or is_noun or word.lower() in _names().family)
    )
