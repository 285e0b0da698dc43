"""Extracting the values of an intent's details (slots) from a message."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from latentgen.conversation.policy.details.amounts import find_amounts, mentions_amount, same_amount
from latentgen.conversation.policy.details.mentions import Mention, blank, fold_aligned, is_denied
from latentgen.conversation.policy.details.numbers import with_digits
from latentgen.conversation.policy.details.people import find_people, mentions_person, same_person
from latentgen.conversation.policy.details.times import find_times
from latentgen.conversation.policy.intents import Detail, Intent

LONGEST_SEARCHED = 1000  # characters, so that a careless pattern cannot be kept busy for long


class DetailType(NamedTuple):
    find: Callable[[str, bool], list[Mention]]  # the flag says that the text answers a question
    same: Callable[[str, str], bool]
    is_mentioned: Callable[[str], bool]


TYPES = {
    "amount": DetailType(find_amounts, same_amount, mentions_amount),
    "person": DetailType(find_people, same_person, mentions_person),
}


def find_values(intent: Intent, names: Sequence[str], text: str, answering: bool = False) -> dict[str, list[str]]:
    """Return the distinct values found for each named detail, without those that the user rules out.

    A span of the text fills only one detail. Each detail takes its first mention in turn, and then any that are left.
    """
    found = _find(intent, names, text[:LONGEST_SEARCHED], answering)
    in_digits = _find(intent, names, with_digits(text[:LONGEST_SEARCHED]), answering)  # for patterns such as \d+
    return {name: values for name in names if (values := found[name] or in_digits[name])}


def is_complete_request(intent: Intent, text: str) -> bool:
    """Whether the text has a verb of an intent that asks for confirmation, and every one of its details."""
    if not (intent.confirm and intent.verbs and len(intent.details) > 1):
        return False
    verbs = "|".join(re.escape(fold_aligned(verb)) for verb in intent.verbs)
    has_verb = re.search(f"(?<![a-z])(?:{verbs})", fold_aligned(text[:LONGEST_SEARCHED]))
    return bool(has_verb) and len(find_values(intent, list(intent.details), text)) == len(intent.details)


def same_value(detail: Detail, said: str, known: str) -> bool:
    return TYPES[detail.type].same(said, known) if detail.type else said == known


def _find(intent: Intent, names: Sequence[str], text: str, answering: bool) -> dict[str, list[str]]:
    folded, times = fold_aligned(text), find_times(text)
    mentions = {name: list(_mentions(intent.details[name], text, times, answering)) for name in names}
    taken: list[Mention] = []
    found: dict[str, list[str]] = {name: [] for name in names}
    for first_only in (True, False):
        for name in names:
            for mention in mentions[name]:
                if is_denied(folded, mention) or any(map(mention.overlaps, taken)):
                    continue
                taken.append(mention)
                if not any(same_value(intent.details[name], mention.value, value) for value in found[name]):
                    found[name].append(mention.value)
                if first_only:
                    break
    return found


def _mentions(detail: Detail, text: str, times: Sequence[Mention], answering: bool) -> Iterator[Mention]:
    """Yield the matches of the detail's first pattern that has any, or else the mentions of its type."""
    for pattern in detail.patterns:
        if mentions := _matches(pattern, text, times, answering):
            yield from mentions
            return
    if detail.type:
        yield from TYPES[detail.type].find(text, answering)


def _matches(pattern: re.Pattern[str], text: str, times: Sequence[Mention], answering: bool) -> list[Mention]:
    """Find a pattern's mentions. A bare number inside a date or time is skipped, unless that is the whole answer."""
    whole_answer = answering and len(re.findall(r"\w+", blank(text, times))) <= 1
    mentions = []
    for match in pattern.finditer(text):
        group = match.lastindex or 0
        mention = Mention(match[group].strip(), *match.span(group))
        in_time = match[0].isdigit() and any(mention.overlaps(time) and time.value != match[0] for time in times)
        if mention.value and (whole_answer or not in_time):
            mentions.append(mention)
    return mentions
