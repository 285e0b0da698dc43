"""Exchanges from the messages of a source's chats, and an account of what was dropped."""

import logging
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from latentgen.corpus.chat_logs import message_of
from latentgen.corpus.columns import plain_name
from latentgen.corpus.log_layout import LogLayout, layout_of
from latentgen.corpus.messages import speaker_of
from latentgen.corpus.row_log import RowLog
from latentgen.corpus.speakers import Side, Speaker, choose_sides, is_role, is_unspoken
from latentgen.corpus.timeline import LATEST_ANSWER, LONG_SILENCE, Chat, Timeline, timelines
from latentgen.corpus.turns import Exchange, clean_text, legible
from latentgen.files.chat_message import Message, is_placeholder

logger = logging.getLogger(__name__)

CONTEXT_TURNS = 20  # a chat can go on for years, and a model reads only its last few turns
# Keys of a message in the export of a chat app, where either speaker may be the one to learn from.
_EXPORT_KEYS = ({"from", "text"}, {"from_id"}, {"sender_name"})
_REASONS = {
    "notice": "notices",
    "media": "media",
    "deleted": "deleted",
    "forwarded": "forwarded",
    "note": "internal notes",
    "tool": "tool use",
    "text": "empty",
}

_plain = lru_cache(maxsize=4096)(plain_name)


@dataclass(frozen=True)
class SpeakerCount:
    name: str
    messages: int
    replies: bool  # whether the speaker's turns are the replies


@dataclass
class ChatSummary:
    messages: int = 0
    conversations: int = 0
    speakers: list[SpeakerCount] = field(default_factory=list)
    dropped: dict[str, int] = field(default_factory=dict)  # messages, by reason

    def losses(self) -> str:
        reasons = ", ".join(f"{reason} {count:,}" for reason, count in self.dropped.items())
        counts = f"{sum(self.dropped.values()):,} of {self.messages:,} messages"
        return f"dropped {counts}" + (f" ({reasons})" if reasons else "")

    def drop(self, reason: str, count: int = 1) -> None:
        if count:
            self.dropped[reason] = self.dropped.get(reason, 0) + count


@dataclass(slots=True)
class _Turn:
    speaker: str | None  # None for the side that replies
    said: list[str] = field(default_factory=list)
    answer: list[str] = field(default_factory=list)  # the part of it that is learned


class Chats:
    """Gathers a source's messages. Their order and their speakers' sides are known only once all are read."""

    def __init__(self, reply_as: Sequence[str], needs_replies: bool) -> None:
        self.reply_as, self.needs_replies = reply_as, needs_replies
        self.summary = ChatSummary()
        self.customer: int | None = None  # of the exchange that was given last
        self._chats: list[Chat] = []
        self._counts: Counter[tuple[str, str, tuple[str, ...]]] = Counter()
        self._names: set[str] = set()

    @property
    def takes_names(self) -> bool:
        """Whether a table whose speakers have names is a log. If not, its texts can still be posts."""
        return self.needs_replies or bool(self.reply_as)

    @property
    def names(self) -> set[str]:
        """The names of everyone in the chats."""
        names = self._names.union(*((name, *aliases) for name, _, aliases in self._counts))
        return {name for name in map(legible, names) if name and not is_role(name)}

    def add(self, messages: Iterable[Message], log: RowLog, is_export: bool = False, tickets: bool = False) -> None:
        chats: dict[str, Chat] = {}
        for message in messages:
            self.summary.messages += 1
            if message.kind == "text" and is_unspoken(message.role or message.speaker) and not is_export:
                message = message._replace(kind="notice")
            elif message.kind == "text" and is_placeholder(message.text):
                message = message._replace(kind="media")
            self._names.update(message.others)
            if message.kind == "text" and message.text:
                self._counts[message.speaker, message.role, message.aliases] += 1
            else:
                self.summary.drop(_REASONS[message.kind])
                if message.kind not in ("notice", "tool"):
                    self._names.add(message.speaker)
                if message.kind not in ("media", "forwarded", "tool"):  # which show that a turn was taken
                    continue
            if (chat := chats.get(message.chat)) is None:
                chat = chats[message.chat] = Chat(log.place.rpartition(" ")[0], is_export, tickets)
            chat.messages.append(message)
            chat.numbers.append(log.number)
        self._chats += chats.values()

    def add_export(self, messages: Iterable[Message], log: RowLog) -> None:
        cleaned = (x._replace(speaker=clean_text(x.speaker, log), text=clean_text(x.text, log)) for x in messages)
        self.add(cleaned, log, is_export=True)

    def takes(self, dialogue: Sequence[Any], log: RowLog) -> bool:
        """Add a list of messages as a chat if a speaker must be chosen in it, and say whether it was added."""
        if not dialogue or isinstance(dialogue[0], str) or not all(isinstance(x, dict | Mapping) for x in dialogue):
            return False
        keys = dict.fromkeys(key for message in dialogue for key in message)
        layout = _dialogue_layout(tuple(keys))
        if layout.text is None or not layout.speakers:
            return False
        is_export = any(each <= keys.keys() for each in _EXPORT_KEYS)
        if not self.reply_as and not (is_export and not any(map(is_role, map(speaker_of, dialogue)))):
            people = (x for x in dialogue if layout.role is None or not is_unspoken(speaker_of(x)))  # tools have names
            self._names.update(str(x.get(layout.speakers[0]) or "") for x in people)
            return False
        self.add(filter(None, (message_of(message, layout, "", log) for message in dialogue)), log)
        return True

    def exchanges(self, source: str) -> Iterator[Exchange]:
        counts = Counter({Speaker(*speaker): count for speaker, count in self._counts.items()})
        sides = choose_sides(counts, self.reply_as, source) if counts else {}
        by_label: Counter[tuple[str, bool]] = Counter()
        for speaker, count in counts.items():
            by_label[speaker.label, sides[speaker] == "reply"] += count
        self.summary.speakers = [SpeakerCount(x, count, replies) for (x, replies), count in by_label.most_common()]
        for place, timeline in enumerate(timelines(self._chats, source)):
            for turns in _conversations(timeline, sides):
                self.summary.conversations += 1
                yield from self._pairs(turns, f"{source} {place}" if len(self._chats) > 1 else None)
        self._chats = []

    def report(self, source: str) -> None:
        if self.summary.dropped:
            logger.warning("Note: in %s, %s.", source, self.summary.losses())

    def _pairs(self, turns: list[_Turn], chat: str | None) -> Iterator[Exchange]:
        """A customer is known by name, or else by the `chat`, if the source has several."""
        texts: list[str] = []
        unanswered = 0  # messages since the last reply
        for place, turn in enumerate(turns):
            if turn.answer and place and turns[place - 1].said:
                name = turns[place - 1].speaker
                known_as = name if name and not is_role(name) else chat
                self.customer = None if known_as is None else zlib.crc32(known_as.encode(errors="replace"))
                yield texts[-1], [" ".join(turn.answer)], tuple(texts[-CONTEXT_TURNS - 1 : -1])
                unanswered = 0
            elif turn.answer:
                self.summary.drop("replies to no text", len(turn.answer))
            else:
                unanswered += len(turn.said)
            if turn.said:
                texts.append(" ".join(turn.said))
        if not self.needs_replies and turns[-1].speaker is not None and turns[-1].said:
            yield texts[-1], [], tuple(texts[-CONTEXT_TURNS - 1 : -1])
        else:
            self.summary.drop("unanswered", unanswered)


def _conversations(timeline: Timeline, sides: Mapping[Any, Side]) -> Iterator[list[_Turn]]:
    """Part a chat at its long silences, and join each speaker's run of messages."""
    turns: list[_Turn] = []
    silence = 0.0
    for message, gap in timeline:
        side, silence = sides.get((message.speaker, message.role, message.aliases), "post"), silence + gap
        if message.kind == "tool":  # "Let me check" is not the answer
            for turn in turns[-1:]:
                turn.answer.clear()
            continue
        is_text, is_waiting = message.kind == "text", bool(turns) and turns[-1].speaker is not None
        if not is_text and side != "post":
            continue
        if silence > (LATEST_ANSWER if is_waiting and side != "post" else LONG_SILENCE):
            if any(turn.said for turn in turns):
                yield turns
            turns, is_waiting = [], False
        speaker, silence = _plain(message.speaker) if side == "post" else None, 0.0
        # Media alone is a turn with no text, so that its answer is not taken for part of the reply before.
        if not turns or (turns[-1].speaker != speaker and (is_text or not is_waiting)):
            turns.append(_Turn(speaker))
        if is_text:
            turns[-1].said.append(message.text)
            if side == "reply" and message.trained_on:
                turns[-1].answer.append(message.text)
    if any(turn.said for turn in turns):
        yield turns


@lru_cache(maxsize=256)
def _dialogue_layout(keys: tuple[Any, ...]) -> LogLayout:
    names = {plain_name(key): key for key in keys}
    layout = layout_of(names)
    return layout_of(names, names["role"]) if "role" in names and len(layout.speakers) > 1 else layout
