"""Slot tracking: which details a message gives, corrects or leaves in doubt."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from latentgen.conversation.policy.courtesies import classify_courtesy
from latentgen.conversation.policy.details.extraction import LONGEST_SEARCHED, TYPES, find_values, same_value
from latentgen.conversation.policy.details.mentions import HAN, any_of, blank, fold_aligned, is_denied
from latentgen.conversation.policy.details.names import NEVER_NAMES, english_tag
from latentgen.conversation.policy.details.numbers import with_digits
from latentgen.conversation.policy.details.people import find_people, same_person
from latentgen.conversation.policy.details.times import find_times
from latentgen.conversation.policy.intents import Intent

# These words never decide consent. They only choose which question the bot asks next.
_CHANGE = any_of(
    r"actually|instead|rather|change\w*|make (?:it|that)|meant?|should be|wrong|other|another|different|else"
    r"|aslinda|yerine|degil|degis\w*|yanlis|baska\w*|diger\w*|obur\w*",
    "改|换|不是|错了|应该是|说的是|别人|别的|另",
)
_OTHER_SUM = any_of(
    r"half|double|twice|triple|less|more|lower|higher|extra|add|minus|plus"
    r"|ekle\w*|yari\w*(?<!yarin)|kati\w*|az|fazla\w*|eksi\w*",
    "一半|减半|倍|[多少][转给一点些了]|加|减",
)
_ADDITION = any_of(
    r"also|too|as well|another|then send|^(?:\w+,? )?and|ayrica|bir de|^(?:\w+,? )?ve|'y?[ae] d[ae]",
    "再[给向转]|也|还[要有]|另外|顺便",
)
_REFUSAL = re.compile(r"(?:no|nope|nah|hayir|yok)\b\W+\w|不对.")
_WORD = re.compile(rf"[a-z']+|[{HAN}]")
_FILLERS = NEVER_NAMES | set("change meant mean should want it's that's 改 成 为 换 不 对 是 吧 的 好 要 个".split())


@dataclass(frozen=True)
class DetailUpdate:
    values: dict[str, str] = field(default_factory=dict)  # new or changed
    doubted: tuple[str, ...] = ()  # known details that must be asked for again
    several: bool = False  # it has more than one request, or more than one value for a detail
    corrects: bool = False  # its words say that it is a correction

    def __bool__(self) -> bool:
        return bool(self.values or self.doubted or self.several)

    def apply(self, known: Mapping[str, str]) -> dict[str, str]:
        return {name: value for name, value in known.items() if name not in self.doubted} | self.values


def parse_update(intent: Intent, known: Mapping[str, str], text: str, answering: bool = False) -> DetailUpdate:
    """Return the message's update to the known details. A change that cannot be parsed is doubted, never guessed."""
    text = text[:LONGEST_SEARCHED]
    folded, missing = fold_aligned(text), intent.missing(known)
    names = [*missing, *(name for name in intent.details if name in known)]
    found = find_values(intent, names, text, answering or bool(known))
    found = _with_bare_names(intent, known, text, found)
    new = {
        name: others
        for name, values in found.items()
        if (others := [x for x in values if name not in known or not same_value(intent.details[name], x, known[name])])
    }
    corrects = bool(known and _CHANGE.search(folded))
    changes = new.keys() & known.keys()
    second_request = _ADDITION.search(folded) or sum(len(values) > 1 for values in found.values()) > 1
    if changes and not missing and second_request and not corrects:
        return DetailUpdate(several=True)
    if any(len(values) > 1 for values in new.values()):
        return DetailUpdate(doubted=tuple(known), several=True, corrects=corrects)  # keeping any could mix two requests
    values = {name: value for name, (value,) in new.items()}
    has_free_text = any(detail.is_free_text and name not in values for name, detail in intent.details.items())
    if changes and has_free_text and _has_other_nouns(intent, {**known, **values}, text):
        return DetailUpdate(doubted=tuple(known))  # the 12 of "make it 12 Oak Road" is no new count
    doubted = _doubted(intent, known, text, found, unread=bool(corrects or _REFUSAL.match(folded)) and not values)
    return DetailUpdate(
        {name: value for name, value in values.items() if name not in doubted}, doubted, False, corrects
    )


def _with_bare_names(
    intent: Intent, known: Mapping[str, str], text: str, found: dict[str, list[str]]
) -> dict[str, list[str]]:
    """Add corrections of a name to `found`, if exactly one untyped detail takes any answer and holds a name."""
    untyped = [name for name in known if name in intent.details and not intent.details[name].type]
    holders = [name for name in untyped if intent.details[name].any_answer and _is_name(known[name])]
    if len(holders) != 1 or holders[0] in found or intent.missing(known):
        return found
    people = [
        mention.value for mention in find_people(text, answering=True) if not is_denied(fold_aligned(text), mention)
    ]
    others = [person for person in dict.fromkeys(people) if not same_person(person, known[holders[0]])]
    return found | {holders[0]: others or [known[holders[0]]]} if people else found


def _is_name(value: str) -> bool:
    return any(mention.value == value for mention in find_people(value, answering=True))


def _has_other_nouns(intent: Intent, known: Mapping[str, str], text: str) -> bool:
    """Whether the text has nouns or adjectives that neither the details nor the intent's examples have."""
    usual = _WORD.findall(fold_aligned(" ".join([*intent.examples, *known.values()])))
    words = set(_WORD.findall(fold_aligned(with_digits(text)))) - _FILLERS - set(usual)
    return any((english_tag(word) or "NN").startswith(("NN", "JJ")) and word.rstrip("s") not in usual for word in words)


def _doubted(
    intent: Intent, known: Mapping[str, str], text: str, found: Mapping[str, list[str]], unread: bool
) -> tuple[str, ...]:
    """Return the known details that the text refers to with no value. `unread` means a change was not parsed."""
    times = find_times(text)
    folded = blank(fold_aligned(text), times)
    sums = tuple(name for name, value in known.items() if re.search(r"\d|[十百千万元块]", value))
    if sums and _OTHER_SUM.search(folded):  # "10 more" is not 10
        return sums
    if intent.missing(known) and not unread:  # it is an answer about something else
        return ()

    def is_mentioned(name: str) -> bool:
        if kind := intent.details[name].type:
            return TYPES[kind].is_mentioned(text)
        if find_times(known[name]):
            return any(fold_aligned(time.value) not in fold_aligned(known[name]) for time in times)
        if intent.details[name].is_free_text:
            is_remark = "?" in folded or classify_courtesy(text, under_way=True)
            return not is_remark and not found and _has_other_nouns(intent, known, blank(text, times))
        if name in sums:
            return TYPES["amount"].is_mentioned(text)
        return _is_name(known[name]) and TYPES["person"].is_mentioned(text)

    mentioned = tuple(name for name in intent.details if name in known and not found.get(name) and is_mentioned(name))
    return mentioned or (tuple(known) if unread and not times else ())
