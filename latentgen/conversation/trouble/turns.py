"""A logged turn, its words, and its neighbours in the dialogue."""

import re
from collections.abc import Sequence
from typing import NamedTuple

# Open, implicit verification, explicit verification, yes/no and meta-question. R marks a repeated question.
QUESTIONS = ("O", "I", "E", "Y", "M", "OR", "IR", "ER", "YR", "MR")

# Recognisers write no punctuation and no case, so neither may count. Chinese goes by characters.
_LETTERS = r"[^\W\u3400-\u9fff]+"
_WORD = re.compile(rf"{_LETTERS}(?:'{_LETTERS})*|[\u3400-\u9fff]")
_PLAIN = str.maketrans("’İı", "'ii")  # Turkish has two i's, which `lower` mixes up


class Turn(NamedTuple):
    """What the system said, and the user's answer to it."""

    dialogue: str
    turn: int
    question: str  # one of QUESTIONS
    system: str
    user: tuple[str, ...]  # the recogniser's n-best list, best first, or one typed text
    problem: bool | None = None  # whether the system misunderstood this answer

    @property
    def system_knows(self) -> bool:
        """Whether the system showed that it had missed the answer before, by repeating itself or asking again."""
        return self.question == "M" or self.question.endswith("R")


def words(text: str) -> list[str]:
    return _WORD.findall(text.translate(_PLAIN).lower())


def neighbours(turns: Sequence[Turn]) -> tuple[list[int | None], list[int | None]]:
    """The position of each turn's previous turn, and of its next. Dialogues may be interleaved."""
    previous: list[int | None] = []
    following: list[int | None] = [None] * len(turns)
    latest: dict[str, int] = {}
    for position, turn in enumerate(turns):
        previous.append(before := latest.get(turn.dialogue))
        if before is not None:
            following[before] = position
        latest[turn.dialogue] = position
    return previous, following
