"""The interface of a generator's tokenizer, and the ids that every tokenizer reserves."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Protocol

from latentgen.errors import UserError

PAD, START, END, TURN, UNKNOWN = range(5)
SLOTS = range(5, 21)  # each stands for a rare character of one post, so that a reply can copy it
RESERVED = SLOTS.stop
LONGEST_TOKEN = 16  # characters
MOST_SPANS_PAST_LIMIT = 8  # of a post that is cut
_MOST_LOST_CHARACTERS = 0.1
_MOST_TOKENS_PER_CHARACTER = 1.5  # more, and the tokenizer is spelling this script out in bytes
_REPLIES_CHECKED = 2000

Tokens = Sequence[int]
Slots = Mapping[int, str]  # the text that each slot stands for in one post


class Tokenizer(Hashable, Protocol):
    """Turns words into ids and back, and says how tokens align with words. Its class takes `to_json` as keywords."""

    marks_word_ends: bool  # if not, a word is counted at its first token

    @property
    def tokens(self) -> list[str]:
        """The text of each id from RESERVED on; empty for one that is never written."""

    def __len__(self) -> int: ...

    def to_json(self) -> dict[str, object]: ...

    def ends_word(self) -> list[bool]:
        """For each id, whether it adds one to a reply's count of words."""

    def span_tokens(self, spans: Iterable[str]) -> set[int]:
        """The ids that these protected spans are written with."""

    def encode_post(self, turns: Sequence[Sequence[str]], limit: int) -> tuple[list[int], Slots]:
        """At most `limit` ids for a post and then its context, latest turn first, and what fills its slots."""

    def encode_reply(self, words: Sequence[str], slots: Slots) -> list[int]: ...

    def decode(self, ids: Iterable[int], slots: Slots) -> str: ...

    def decode_words(self, ids: Iterable[int], slots: Slots) -> list[str] | None:
        """The words that the ids spell, or None if tokens do not mark them."""


def check_coverage(
    tokenizer: Tokenizer, replies: Sequence[str], owner: str, hint: str, most_cost: float = _MOST_TOKENS_PER_CHARACTER
) -> None:
    """Refuse a tokenizer that cannot write these replies, or only at great length."""
    sample = replies[:: max(1, len(replies) // _REPLIES_CHECKED)]
    encoded = [tokenizer.encode_reply([text], {}) for text in sample]
    characters = sum(len("".join(text.split())) for text in sample)
    lost = 1 - sum(len("".join(tokenizer.decode(ids, {}).split())) for ids in encoded) / characters
    if lost > _MOST_LOST_CHARACTERS:
        raise UserError(f"The tokeniser of {owner} cannot write {lost:.0%} of this corpus's characters. {hint}")
    if not tokenizer.marks_word_ends and (cost := sum(map(len, encoded)) / characters) > most_cost:
        raise UserError(f"The tokeniser of {owner} needs {cost:.1f} tokens for a character of this corpus. {hint}")
