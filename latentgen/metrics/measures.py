"""Every measure of a system's replies that needs no model, against references that are prepared once."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from math import nan
from statistics import fmean
from typing import Any, TypeVar

import numpy as np

from latentgen.candidate import Candidate
from latentgen.corpus.bags import Bag
from latentgen.errors import UserError
from latentgen.metrics import diversity, faithfulness, overlap
from latentgen.metrics.bleu import bleu_counts
from latentgen.metrics.chrf import chrf_counts
from latentgen.metrics.rouge import rouge_l, rouge_tokens
from latentgen.metrics.signature import signature
from latentgen.metrics.tally import Tally, nest_orders
from latentgen.metrics.units import Splitter, Words
from latentgen.text.language import Language

Candidates = Sequence[Sequence[Candidate]]  # for each post, best first; none at all is an empty reply
Item = TypeVar("Item")


def best_candidates(candidates: Candidates) -> list[Candidate]:
    return [group[0] if group else Candidate("") for group in candidates]


def require_references(bags: Sequence[Bag]) -> None:
    if not bags:
        raise UserError("There are no references to score against.")
    for number, bag in enumerate(bags, start=1):
        if not bag.responses:
            raise UserError(f"Post {number} has no reference.")


class _PostsWithReferences:
    """The posts that have references."""

    def __init__(self, bags: Sequence[Sequence[object]]) -> None:
        self.places, self._posts = [place for place, bag in enumerate(bags) if bag], len(bags)

    def pick(self, items: Sequence[Item]) -> list[Item]:
        return [items[place] for place in self.places]

    def scatter(self, values: Any, fill: float = nan) -> np.ndarray:
        """Scatter these posts' values into an array over all the posts."""
        scatter = np.full((self._posts, *np.shape(values)[1:]), fill)
        scatter[self.places] = values
        return scatter


class References:
    """Posts and their references, split into units. A post with no words is not known, and a bag may be empty."""

    def __init__(self, posts: Sequence[Words], bags: Sequence[Sequence[Words]]) -> None:
        self.posts = posts
        self.bags = bags
        self._answered = _PostsWithReferences(bags)
        self._sets = [[frozenset(reference) for reference in bag] for bag in bags if bag]
        self._others = overlap.draw_other_posts(len(self._sets))

    def tally(self, candidates: Sequence[Sequence[Words]]) -> Tally:
        """Compute for each post the metrics that need nothing but the replies' words."""
        pick, scatter = self._answered.pick, self._answered.scatter
        replies = [group[0] if group else () for group in candidates]
        tally = Tally(replies)
        if self._sets:
            tally.counts["bleu"] = scatter(bleu_counts(pick(replies), pick(self.bags)), fill=0.0)
        sets = [frozenset(reply) for reply in pick(replies)]
        own = np.array(list(map(overlap.max_f1, sets, self._sets)))
        means: dict[str, Any] = {
            "max_f1": scatter(own),
            "lift": scatter(own - np.array(list(map(self._by_chance, sets, self._others)))),
            "echo": self.echoes(replies),
            "stutter": list(map(diversity.stutters, replies)),
        }
        if any(len(group) > 1 for group in candidates):
            groups = [[frozenset(reply) for reply in group] for group in candidates]
            means["coverage"] = scatter(list(map(overlap.coverage, pick(groups), self._sets)))
            means["self_f1"] = [overlap.self_f1(group) if len(group) > 1 else nan for group in groups]
        tally.add_means(means)
        return tally

    def echoes(self, replies: Iterable[Words]) -> list[float]:
        return [
            overlap.echo(reply, set(post)) if post else nan for reply, post in zip(replies, self.posts, strict=True)
        ]

    def _by_chance(self, reply: frozenset[str], others: list[int]) -> float:
        return fmean([overlap.max_f1(reply, self._sets[other]) for other in others]) if others else nan


class ReferenceTexts:
    """References as they were written, for chrF and ROUGE-L, which split texts in their own ways."""

    def __init__(self, bags: Sequence[Sequence[str]], splitter: Splitter) -> None:
        self._splitter = splitter
        self._answered = _PostsWithReferences(bags)
        self._bags = self._answered.pick(bags)
        self._tokens = [rouge_tokens(bag, splitter) for bag in self._bags]

    def add_measures(self, tally: Tally, replies: Sequence[str]) -> None:
        if replies := self._answered.pick(replies):
            tally.counts["chrf"] = self._answered.scatter(chrf_counts(replies, self._bags), fill=0.0)
            rouge = list(map(rouge_l, rouge_tokens(replies, self._splitter), self._tokens))
            tally.add_means({"rouge_l": self._answered.scatter(rouge)})


class Scorer:
    """Computes the metrics that count words or characters, which are all that training's validation needs."""

    def __init__(
        self, bags: Sequence[Bag], language: Language, unit: str = "word", models: Mapping[str, str] | None = None
    ) -> None:
        """`models` names, for the signature, those that judge the same replies."""
        if not bags:
            raise UserError("There are no posts to score.")
        self.splitter = Splitter(language, unit)
        self._models = models or {}
        groups = self.splitter.split_groups([(bag.post, *bag.responses) for bag in bags])
        self.references = References([group[0] for group in groups], [group[1:] for group in groups])

    @cached_property
    def signature(self) -> str:
        return signature(self.splitter, self.references.posts, self.references.bags, self._models)

    def measure(self, candidates: Candidates) -> dict[str, Any]:
        """One system's scores, under their JSON keys."""
        return self.describe(self.tally(candidates))

    def describe(self, tally: Tally) -> dict[str, Any]:
        scores = nest_orders(tally.scores)
        if "max_f1" in scores:
            scores.setdefault("lift", None)  # a single post has no others to compare with
        return scores | {"signature": self.signature}

    def collapsed(self, candidates: Candidates) -> bool:
        """Whether the best replies have collapsed onto a few."""
        self._check_count(candidates)
        replies = self.splitter.split(best.text for best in best_candidates(candidates))
        return diversity.collapsed(replies, self.references.bags)

    def tally(self, candidates: Candidates) -> Tally:
        self._check_count(candidates)
        tally = self.references.tally(self.splitter.split_groups([[c.text for c in group] for group in candidates]))
        tally.add_means(self._faithfulness(best_candidates(candidates), tally.replies))
        return tally

    def _faithfulness(self, best: list[Candidate], replies: list[Words]) -> dict[str, list[float]]:
        distances, overlaps = [nan] * len(best), [nan] * len(best)
        if self.splitter.language.tagger != "given":
            patterns = {post: reply.pattern for post, reply in enumerate(best) if reply.pattern and not reply.sketch}
            for post, tagged in zip(patterns, self.splitter.tag(best[post].text for post in patterns), strict=True):
                distances[post] = faithfulness.pos_edit_distance(patterns[post], tagged.tags)
        sentences = {post: candidate.sentence for post, candidate in enumerate(best) if candidate.sentence}
        for post, sentence in zip(sentences, self.splitter.split(sentences.values()), strict=True):
            overlaps[post] = faithfulness.latent_overlap(replies[post], sentence)
        return {"pos_edit_distance": distances, "latent_overlap": overlaps}

    def _check_count(self, candidates: Candidates) -> None:
        if len(candidates) != len(self.references.bags):
            raise UserError(
                f"There are replies to {len(candidates)} posts, and references for {len(self.references.bags)}."
            )
