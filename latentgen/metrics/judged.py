"""The measures that need pretrained models, taken on one sample of the posts for all systems."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from latentgen.corpus.bags import Bag
from latentgen.metrics.judge import Judge, Judgement
from latentgen.text.language import Language

SAMPLE = 200
LEAST_AGREEMENT = 0.30  # with people's ratings, for sense to name a winner
_SAMPLE_SEED = 0

Values = dict[str, np.ndarray]  # for each measure, a value for each post, or NaN


class Similarity(Protocol):
    name: str  # for the signature

    def compare(self, replies: Sequence[Sequence[str]], references: Sequence[Sequence[str]]) -> list[np.ndarray]:
        """For each post, a matrix of scores with a row for each reply and a column for each reference."""


class Answers(NamedTuple):
    """One system's best reply to each post."""

    texts: Sequence[str]
    held_out: bool = False  # they were made from the first references, and so are compared only with the others


@dataclass(frozen=True)
class Judging:
    """The models that judge a scorecard. By default there are none."""

    judge: Judge | None = None
    bertscore: Similarity | None = None
    every_post: bool = False
    why_not: str = "no judge was used"

    def sample(self, posts: int) -> list[int]:
        if self.every_post or posts <= SAMPLE:
            return list(range(posts))
        return sorted(np.random.default_rng(_SAMPLE_SEED).choice(posts, SAMPLE, replace=False).tolist())

    def signature_fields(self, posts: int) -> dict[str, str]:
        if self.judge is None:
            return {"judge": "none"}
        fields = {"judge": self.judge.name, "judged": str(len(self.sample(posts)))}
        return fields | ({"bertscore": self.bertscore.name} if self.bertscore else {})

    def measure(self, bags: Sequence[Bag], systems: Sequence[Answers], language: Language) -> list[Values]:
        """Each system's sense, fluency and BERTScore, as far as they can be had."""
        if self.judge is None:
            return [{} for _ in systems]
        sample = self.sample(len(bags))
        values = _judgements(self.judge, bags, systems, sample, language)
        if self.bertscore:
            values["bertscore"] = _similarities(self.bertscore, bags, systems, sample)
        return [{name: rows[system] for name, rows in values.items()} for system in range(len(systems))]


def post_numbers(bags: Sequence[Bag]) -> np.ndarray:
    """The same number for bags with the same post and context. Posts that are not known each have their own."""
    numbers: dict[object, int] = {}
    keys = ((bag.post, bag.context) if bag.post.strip() else place for place, bag in enumerate(bags))
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])


def _judgements(
    judge: Judge, bags: Sequence[Bag], systems: Sequence[Answers], sample: Sequence[int], language: Language
) -> Values:
    """One call of the judge, with each distinct post once and each of its distinct replies once."""
    numbers, clean = post_numbers(bags), language.normalize
    posts: dict[int, Bag] = {}
    askers: dict[int, dict[str, list[tuple[int, int]]]] = {}  # by post and reply: the systems and places that have it
    for place in sample:
        bag, number = bags[place], numbers[place]
        posts[number] = Bag(clean(bag.post), context=tuple(map(clean, bag.context)))
        for system, answers in enumerate(systems):
            askers.setdefault(number, {}).setdefault(clean(answers.texts[place]), []).append((system, place))

    values = np.full((len(systems), len(bags), len(Judgement._fields)), np.nan)
    judged = judge.judge(list(posts.values()), [list(replies) for replies in askers.values()])
    for replies, judgements in zip(askers.values(), judged, strict=True):
        for cells, judgement in zip(replies.values(), judgements, strict=True):
            for cell in cells:
                values[cell] = judgement
    measures = {name: values[:, :, column] for column, name in enumerate(Judgement._fields)}
    measures["sense"][:, [not bag.post.strip() for bag in bags]] = np.nan
    return measures


def _similarities(
    similarity: Similarity, bags: Sequence[Bag], systems: Sequence[Answers], sample: Sequence[int]
) -> np.ndarray:
    """A row for each system, with each reply's score against the reference that matches best."""
    places = [place for place in sample if bags[place].responses]
    replies = [[answers.texts[place] for answers in systems] for place in places]
    values = np.full((len(systems), len(bags)), np.nan)
    for place, matrix in zip(places, similarity.compare(replies, [bags[p].responses for p in places]), strict=True):
        for system, answers in enumerate(systems):
            if len(scores := matrix[system, int(answers.held_out) :]):
                values[system, place] = scores.max()
    return values
