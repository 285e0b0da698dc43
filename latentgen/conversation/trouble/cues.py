"""The detector's features, called cues. Stored weights go by these names, so a cue must never change its meaning."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple, Self

from latentgen.conversation.trouble.turns import Turn, neighbours, words

Cues = dict[str, float]

MEASURE = "#"  # opens the name of a cue that is a quantity, and means the same whatever the words are
_SHAPE = re.compile(rf"{MEASURE}\w+:(same .+|returns)|(next )?question:(E|M|.R)")
_MOST_HYPOTHESES = 20
_MOST_WORDS = 60  # of one text, so that a long one cannot pile up evidence
_OPENING = 4  # words that stand for the kind of prompt
_ECHO_PRIOR = 3  # a word counts as unechoed this many times more, so that a rare one is not trusted
_WEAK = 0.5  # the value of cues that come many at a time; the penalty then holds their weights tighter


class TokenizedTurn(NamedTuple):
    """A turn split into words, with how far its n-best list agrees on each."""

    question: str
    opening: str
    prompt: frozenset[str]
    hypotheses: list[list[str]]
    best: frozenset[str]
    doubted: dict[str, float]  # words of the best hypothesis, by the share of the list that lacks them
    rivals: dict[str, float]  # other words, by the share that has them

    @classmethod
    def of(cls, turn: Turn, lists: bool) -> Self:
        prompt = words(turn.system)[:_MOST_WORDS]
        hypotheses = [words(text)[:_MOST_WORDS] for text in turn.user[: _MOST_HYPOTHESES if lists else 1]]
        best = frozenset(hypotheses[0])
        total = sum(1 / rank for rank in range(1, len(hypotheses) + 1))  # a hypothesis counts for 1 / rank
        doubted: dict[str, float] = {}
        rivals: dict[str, float] = {}
        for rank, hypothesis in enumerate(hypotheses[1:], 2):
            for word in best.symmetric_difference(hypothesis):
                shares = doubted if word in best else rivals
                shares[word] = shares.get(word, 0) + 1 / (rank * total)
        return cls(turn.question, " ".join(prompt[:_OPENING]), frozenset(prompt), hypotheses, best, doubted, rivals)

    @property
    def bag(self) -> frozenset[str]:
        return self.best.union(self.rivals)


_NOTHING = TokenizedTurn("", "", frozenset(), [[]], frozenset(), {}, {})


class Scene(NamedTuple):
    """A window of three turns: one and its neighbours. It holds no label, and nothing after the next turn."""

    before: TokenizedTurn
    this: TokenizedTurn
    after: TokenizedTurn | None

    @property
    def has_lists(self) -> bool:
        return all(len(tokenized.hypotheses) > 1 for tokenized in (self.this, self.after) if tokenized)


def scenes(turns: Sequence[Turn], lists: bool) -> list[Scene]:
    """Return the window around each turn. Without `lists`, only the best hypotheses are used."""
    tokenized = [TokenizedTurn.of(turn, lists) for turn in turns]
    return [
        Scene(_NOTHING if before is None else tokenized[before], this, None if after is None else tokenized[after])
        for this, before, after in zip(tokenized, *neighbours(turns), strict=True)
    ]


def echo_rates(scenes: Iterable[Scene]) -> dict[str, float]:
    """How often the system says a user's new word back. Slot values score high, in any domain."""
    said: Counter[str] = Counter()
    echoed: Counter[str] = Counter()
    for _, this, after in scenes:
        if after:
            said.update(new := this.best - this.prompt)
            echoed.update(new & after.prompt)
    return {word: round(echoed[word] / (said[word] + _ECHO_PRIOR), 4) for word in sorted(echoed)}


def own_cues(scene: Scene, echo: Mapping[str, float]) -> Cues:
    """Return the features that are known as soon as the user has spoken."""
    before, this, _ = scene
    return {
        f"question:{this.question}": 1.0,
        f"questions:{before.question} {this.question}": 1.0,
        f"opening:{this.opening}": 1.0,
        f"text:{' '.join(this.hypotheses[0])}": 1.0,
        **_each("best", this.best, 1.0),
        **_each("pair", _pairs(this)),
        **_each("prompt", this.prompt),
        **_each("again", this.best & before.best),
        **_each("taken up", this.best & this.prompt),
        **_each(f"answer to {this.opening}", this.best),
        **{f"doubted:{word}": math.sqrt(share) for word, share in this.doubted.items()},
        **{f"rival:{word}": math.sqrt(share) for word, share in this.rivals.items()},
        **_measures("this", _uncertainty(this, echo)),
        **_measures("before", _change(before, this, echo)),
    }


def next_cues(scene: Scene, echo: Mapping[str, float]) -> Cues:
    """Return the features of the next turn: how the system took the answer, and how the user reacted."""
    before, this, after = scene
    if after is None:
        return {}
    return {
        f"next question:{after.question}": 1.0,
        f"next questions:{this.question} {after.question}": 1.0,
        f"next opening:{after.opening}": 1.0,
        f"next openings:{this.opening}/{after.opening}": 1.0,
        f"next text:{' '.join(after.hypotheses[0])}": 1.0,
        **{f"next:{word}": 1 - after.doubted.get(word, 0.0) for word in after.best},
        **{f"next:{word}": share for word, share in after.rivals.items()},
        **_each("next pair", _pairs(after)),
        **_each("next prompt", after.prompt),
        **_each("echoed", this.best & after.prompt, 1.0),
        **_each("ignored", this.best - after.prompt),
        **_each("assumed", after.prompt - this.prompt - this.best),
        **_each("repeated", this.bag & after.best),
        **_measures("next", _uncertainty(after, echo)),
        **_measures("after", _change(this, after, echo) | {"returns": _overlap(before.best, after.best)}),
    }


def structure_cues(cues: Cues) -> Cues:
    """Keep the features of repetition and verification, which hold in any system. Lengths and echoes do not."""
    return {name: value for name, value in cues.items() if _SHAPE.fullmatch(name)}


def _uncertainty(tokenized: TokenizedTurn, echo: Mapping[str, float]) -> Cues:
    """Return measures of the recogniser's uncertainty, above all about likely slot values."""
    return {
        "hypotheses": math.log(len(tokenized.hypotheses)),
        "length": math.log1p(len(tokenized.hypotheses[0])),
        "most doubt": max(tokenized.doubted.values(), default=0.0),
        "mean doubt": math.fsum(tokenized.doubted.values()) / max(len(tokenized.best), 1),
        "rivals": math.log1p(len(tokenized.rivals)),
        "all rivalry": math.log1p(math.fsum(tokenized.rivals.values())),
        "most rivalry": max(tokenized.rivals.values(), default=0.0),
        "key doubt": max((echo.get(word, 0.0) * share for word, share in tokenized.doubted.items()), default=0.0),
        "key rivalry": max((echo.get(word, 0.0) * share for word, share in tokenized.rivals.items()), default=0.0),
        "keys": math.log1p(math.fsum(echo.get(word, 0.0) for word in tokenized.best)),
        "key": _max_echo(tokenized.best, echo),
        "key rival": _max_echo(tokenized.rivals, echo),
        "key prompted": _max_echo(tokenized.best & tokenized.prompt, echo),
        "key unprompted": _max_echo(tokenized.best - tokenized.prompt, echo),
    }


def _change(first: TokenizedTurn, second: TokenizedTurn, echo: Mapping[str, float]) -> Cues:
    """Return measures of the overlap between one turn and the next."""
    echoed, repeated = first.best & second.prompt, first.best & second.best
    return {
        "same words": _overlap(first.best, second.best),
        "same bag": _overlap(first.bag, second.bag),
        "same prompt": _overlap(first.prompt, second.prompt),
        "same spelling": _overlap(_trigrams(first), _trigrams(second)),
        "echo": _overlap(first.best, second.prompt),
        "key echoed": _max_echo(echoed, echo),
        "key newly echoed": _max_echo(echoed - first.prompt, echo),
        "key echoed and dropped": _max_echo(echoed - second.best, echo),
        "key ignored": _max_echo(first.best - echoed, echo),
        "key ignored and repeated": _max_echo(repeated - echoed, echo),
        "key repeated": _max_echo(repeated, echo),
        "key dropped": _max_echo(first.best - repeated, echo),
        "key added": _max_echo(second.best - repeated, echo),
        "key assumed": _max_echo(second.prompt - first.prompt - first.best, echo),
        "key rival echoed": _max_echo(second.prompt.intersection(first.rivals), echo),
        "key rival repeated": _max_echo(second.best.intersection(first.rivals), echo),
    }


def _max_echo(group: Iterable[str], echo: Mapping[str, float]) -> float:
    """Return the highest echo rate among the words, which is high if one is a slot value."""
    return max((echo.get(word, 0.0) for word in group), default=0.0)


def _each(kind: str, items: Iterable[str], value: float = _WEAK) -> Cues:
    return {f"{kind}:{item}": value for item in items}


def _measures(kind: str, values: Cues) -> Cues:
    return {f"{MEASURE}{kind}:{name}": value for name, value in values.items()}


def _pairs(tokenized: TokenizedTurn) -> Iterator[str]:
    return map(" ".join, pairwise(["^", *tokenized.hypotheses[0], "$"]))


def _trigrams(tokenized: TokenizedTurn) -> frozenset[str]:
    """Return the letter trigrams, which words that were mistaken for each other tend to share."""
    text = " ".join(tokenized.hypotheses[0])
    return frozenset(text[start : start + 3] for start in range(len(text) - 2))


def _overlap(one: frozenset[str], other: frozenset[str]) -> float:
    return len(one & other) / max(len(one | other), 1)
