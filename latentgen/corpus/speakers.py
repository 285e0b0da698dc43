"""Whose turns in a chat are the replies: those of `reply_as`, or else those with the assistant's role."""

import hashlib
import logging
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from latentgen.corpus.columns import plain_name
from latentgen.corpus.messages import ASSISTANT_ROLES, USER_ROLES, is_unspoken_role
from latentgen.errors import UserError

logger = logging.getLogger(__name__)

ReplyAs = str | Sequence[str] | None
# A colleague is on the side that replies, but is not learned from.
Side = Literal["post", "reply", "colleague"]

_MOST_LISTED = 12
_ONLY_OPENS_AS_A_TOOL = re.compile("(?:tool|function)(?!s?$|call|re(?:sult|sponse)|output|use|message)")
_HASHED = "sha256:"


class Speaker(NamedTuple):
    name: str
    role: str = ""
    aliases: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        return self.name if self.role in ("", self.name) else f"{self.name} [{self.role}]"

    @property
    def plain_role(self) -> str:
        return plain_name(self.role or self.name)


class NoSuchSpeakerError(UserError):
    """None of a source's speakers is the one to reply as."""


def checked_speakers(reply_as: ReplyAs) -> tuple[str, ...]:
    given = () if reply_as is None else reply_as if isinstance(reply_as, list | tuple | set) else (reply_as,)
    names = tuple(" ".join(str(name).split()) for name in given)
    if not all(names):
        raise UserError("--reply-as needs a speaker's name.")
    return names


def hashed_speaker(name: str) -> str:
    """A form of the name that `reply_as` takes too, and that a run can store."""
    return name if name.startswith(_HASHED) else _HASHED + hashlib.sha256(plain_name(name).encode()).hexdigest()[:16]


@lru_cache(maxsize=4096)
def is_role(name: str) -> bool:
    plain = plain_name(name)
    return plain in USER_ROLES or plain in ASSISTANT_ROLES or is_unspoken(name)


@lru_cache(maxsize=4096)
def is_unspoken(name: str) -> bool:
    """Whether the speaker is the system or a tool, and not someone called Tooley."""
    plain = plain_name(name)
    return is_unspoken_role(plain) and not _ONLY_OPENS_AS_A_TOOL.match(plain)


def choose_sides(counts: Counter[Speaker], reply_as: Sequence[str], source: str) -> dict[Speaker, Side]:
    """The side of each of a source's speakers, given with their numbers of messages."""
    found = {name: _matching(name, counts) for name in reply_as}
    chosen = {speaker for speakers in found.values() for speaker in speakers}
    missing = " or ".join(repr(name) for name in reply_as if not found[name])
    roles = {speaker: speaker.plain_role for speaker in counts}
    for name, speakers in found.items():
        spellings = Counter({x: counts[x] for x in speakers if plain_name(x.name) == plain_name(name)})
        if len({speaker.name for speaker in spellings}) > 1:
            logger.warning("Note: in %s, these are all taken for %r: %s.", source, name, _listed(spellings))
    if chosen:
        if missing:
            logger.warning("Note: %s has no speaker %s. It has: %s.", source, missing, _listed(counts))
        colleagues = ASSISTANT_ROLES if all(roles[speaker] not in USER_ROLES for speaker in chosen) else ()
        return {x: "reply" if x in chosen else "colleague" if roles[x] in colleagues else "post" for x in counts}
    has_roles = all(role in USER_ROLES or role in ASSISTANT_ROLES for role in roles.values())
    if not has_roles and reply_as:
        raise NoSuchSpeakerError(f"{source} has no speaker {missing}. Its speakers are: {_listed(counts)}.")
    if not has_roles:
        raise UserError(
            f"{source}: it is unclear whose turns are the replies. Name the speaker with --reply-as SPEAKER. "
            f"Its speakers are: {_listed(counts)}."
        )
    if reply_as and counts:
        logger.warning(
            "Warning: %s has no speaker %s, so its roles say which turns are the replies. It has: %s.",
            *(source, missing, _listed(counts)),
        )
    return {speaker: "post" if role in USER_ROLES else "reply" for speaker, role in roles.items()}


def _matching(wanted: str, speakers: Iterable[Speaker]) -> list[Speaker]:
    """The speakers with that name, id or role, however it is spelled. A role or an id tells namesakes apart."""
    names = {speaker: (speaker.name, speaker.role, *speaker.aliases) for speaker in speakers}
    key = hashed_speaker if wanted.startswith(_HASHED) else plain_name
    alike = {name for name in {name for each in names.values() for name in each} if key(name) == key(wanted)}
    found = [speaker for speaker, each in names.items() if not alike.isdisjoint(each)]
    found = [speaker for speaker in found if speaker.plain_role not in USER_ROLES] or found
    if ids := {speaker.aliases for speaker in found if wanted == speaker.name and speaker.aliases}:
        return [speaker for speaker in found if wanted in names[speaker] or speaker.aliases in ids]
    return found


def _listed(counts: Counter[Speaker]) -> str:
    labels: Counter[str] = Counter()
    for speaker, count in counts.items():
        labels[speaker.label] += count
    shown = [f"{x[:60]!r} ({n:,} message{'s' * (n != 1)})" for x, n in labels.most_common(_MOST_LISTED)]
    return ", ".join(shown) + (f" and {len(labels) - len(shown):,} more" if len(labels) > len(shown) else "")
