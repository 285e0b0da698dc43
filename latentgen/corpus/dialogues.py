"""Splitting a dialogue into exchanges: a post, its reply and its context."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from latentgen.corpus.messages import (
    ASSISTANT_ROLES,
    USER_ROLES,
    is_trained_on,
    is_unspoken_role,
    speaker_of,
    uses_tool,
)
from latentgen.corpus.row_log import RowLog
from latentgen.corpus.turns import Exchange, check_turn_count, clean_text, clean_texts

_USER, _ASSISTANT = "user", "assistant"


@dataclass(slots=True)
class _Turn:
    """One speaker's run of messages."""

    speaker: str
    said: list[str] = field(default_factory=list)
    answer: list[str] = field(default_factory=list)  # what was said after the last use of a tool, and is trained on


def dialogue_exchanges(dialogue: Sequence[Any], log: RowLog) -> Iterator[Exchange]:
    """Yield each turn as a reply to the one before. Where roles are given, only the assistant's are replies."""
    check_turn_count(len(dialogue), log)
    if any(not isinstance(turn, str) and isinstance(turn, Mapping) for turn in dialogue):  # the first test is faster
        turns = _turns(dialogue, log)
        texts, answers = [" ".join(turn.said) for turn in turns], [" ".join(turn.answer) for turn in turns]
        replies = [
            place
            for place, turn in enumerate(turns)
            if place and turn.speaker != _USER and (turn.answer or not turn.said)
        ]
        awaits_reply = not replies or turns[-1].speaker == _USER
    else:
        texts = answers = [clean_text(turn, log) for turn in dialogue]
        replies = list(range(1, len(texts)))
        turns, awaits_reply = [], not replies
    for place in replies:
        if len(replies) > 1 and not (texts[place - 1] and answers[place]):
            log.cut("at an empty turn")
        else:
            yield texts[place - 1], [answers[place]] if answers[place] else [], tuple(filter(None, texts[: place - 1]))
    if awaits_reply:
        asked = texts[:-1] if turns and turns[-1].speaker == _ASSISTANT else texts
        yield asked[-1] if asked else "", [], tuple(filter(None, asked[:-1]))


def prompt_texts(prompt: Any, log: RowLog) -> list[str]:
    """Return a prompt's turns. Where roles are given, they end with the user's."""
    if not isinstance(prompt, list | tuple) or USER_ROLES.isdisjoint(map(speaker_of, prompt)):
        return clean_texts(prompt, log)
    turns = _turns(prompt, log)
    asked = turns[:-1] if turns and turns[-1].speaker == _ASSISTANT else turns
    return [" ".join(turn.said) for turn in asked if turn.said]


def _turns(dialogue: Sequence[Any], log: RowLog) -> list[_Turn]:
    roles = [speaker_of(message) for message in dialogue]
    has_user, has_assistant = not USER_ROLES.isdisjoint(roles), not ASSISTANT_ROLES.isdisjoint(roles)
    turns: list[_Turn] = []
    for message, role in zip(dialogue, roles, strict=True):
        is_mapping = isinstance(message, Mapping)
        tool = is_mapping and uses_tool(message, role)
        speaker = _side(role, has_user, has_assistant)
        if speaker is None and role and not is_unspoken_role(role):
            log.cut(f"by leaving out the speaker {role[:40]!r}, who is neither the user nor the assistant")
        text = "" if speaker is None else clean_text(message, log)
        if speaker is not None and (text or not tool):
            if not (speaker and turns and turns[-1].speaker == speaker):
                turns.append(_Turn(speaker))
            if text:
                turns[-1].said.append(text)
                turns[-1].answer += [text] if not is_mapping or is_trained_on(message) else []
        if tool and turns:  # "Let me check" is not the answer
            turns[-1].answer.clear()
    return turns


def _side(role: str, has_user: bool, has_assistant: bool) -> str | None:
    """Map a role to user or assistant if possible, or else keep it. Return None for a message to leave out."""
    if role in USER_ROLES:
        return _USER
    if role in ASSISTANT_ROLES:
        return _ASSISTANT
    if is_unspoken_role(role) or (has_user and has_assistant):
        return None
    return _USER if has_assistant else _ASSISTANT if has_user else role
