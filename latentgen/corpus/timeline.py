"""Putting a chat's messages in order, and measuring the silences between them."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from latentgen.files.chat_message import Message
from latentgen.files.times import UnreadableTimeError, read_times

logger = logging.getLogger(__name__)

LONG_SILENCE = 6 * 3600  # seconds
LATEST_ANSWER = 24 * 3600  # a post that came at night is answered in the morning

Timeline = list[tuple[Message, float]]  # each message with the silence before it


@dataclass(slots=True)
class Chat:
    unit: str  # what a place in it starts with, such as "log.csv, line"
    in_order: bool  # as an app's export is, even where the phone's clock was changed
    is_ticket: bool  # about one matter, however long it takes
    messages: list[Message] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)


def timelines(chats: Sequence[Chat], source: str) -> list[Timeline]:
    """Each chat's messages in order. Of the ways to read the dates, the one with the shortest silences is taken."""
    readings = {order: _timelines(chats, times) for order, times in _readings(chats).items()}
    if len(readings) == 1:
        return next(iter(readings.values()))
    best = min(readings, key=lambda order: sum(abs(gap) for line in readings[order] for _, gap in line))
    if any(_outline(other) != _outline(readings[best]) for order, other in readings.items() if order != "year first"):
        logger.warning(
            "Note: the dates in %s can be read in more than one way. They were read %s, which gives the shortest "
            "silences. Dates such as 2026-03-01 leave no doubt.",
            *(source, best),
        )
    return readings[best]


def _readings(chats: Sequence[Chat]) -> dict[str, dict[str, float]]:
    try:
        return read_times(message.time for chat in chats for message in chat.messages if message.time)
    except UnreadableTimeError as error:
        text = error.args[0]
    if any(message.time and _number(message.time) is None for chat in chats for message in chat.messages):
        places = ((chat, number, x) for chat in chats for number, x in zip(chat.numbers, chat.messages, strict=True))
        logger.warning(
            "Warning: %s: cannot read the time %r, so no time is used to order messages or to end conversations. "
            "Write times as 2026-03-01 09:30.",
            next(f"{chat.unit} {number}" for chat, number, message in places if message.time == text),
            text[:40],
        )
    return {"": {}}


def _timelines(chats: Sequence[Chat], seconds: Mapping[str, float]) -> list[Timeline]:
    times = [_times(chat.messages, seconds) for chat in chats]
    steps = [later - earlier for each in times for earlier, later in pairwise(each) if later != earlier]
    newest_first = bool(steps) and max(steps) < 0
    lines = []
    for chat, own in zip(chats, times, strict=True):
        order = range(len(own)) if chat.in_order else _order(chat.messages, own, newest_first)
        gaps = [0.0, *(0.0 if chat.is_ticket else own[b] - own[a] for a, b in pairwise(order))]
        lines.append([(chat.messages[place], gap) for place, gap in zip(order, gaps, strict=True)])
    return lines


def _times(messages: Sequence[Message], seconds: Mapping[str, float]) -> list[float]:
    """Each message's time. One that has none stays with the message before it."""
    times = [seconds.get(message.time) for message in messages]
    last = next((time for time in times if time is not None), 0.0)
    return [last := last if time is None else time for time in times]


def _order(messages: Sequence[Message], times: list[float], newest_first: bool) -> Sequence[int]:
    places = range(len(messages))
    keys = _numbers([x.turn for x in messages]) or _numbers([x.time for x in messages]) or times
    # Messages of the same minute follow their ids, if those run with the times, or else the file's direction.
    if messages[0].time and not newest_first and (ids := _numbers([message.id for message in messages])):
        by_id = sorted(places, key=ids.__getitem__)
        if all(keys[a] <= keys[b] for a, b in pairwise(by_id)):
            return by_id
    return sorted(places[::-1] if newest_first else places, key=keys.__getitem__)


def _numbers(texts: Sequence[str]) -> list[float] | None:
    numbers = []
    for text in texts:
        if not text or (number := _number(text)) is None:
            return None
        numbers.append(number)
    return numbers


def _number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


def _outline(lines: Sequence[Timeline]) -> list[tuple[Message, bool, bool]]:
    """What a reading of the dates decides: the order, and which silences are long."""
    return [(message, gap > LONG_SILENCE, gap > LATEST_ANSWER) for line in lines for message, gap in line]
