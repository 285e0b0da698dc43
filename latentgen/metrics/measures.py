"""Every measure of a system's replies, against references that are prepared once."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from math import nan
from statistics import fmean
from typing import Any

import numpy as np

from latentgen.candidate import Candidate
from latentgen.corpus.bags import Bag
from latentgen.errors import UserError
from latentgen.metrics import diversity, faithfulness, overlap
from latentgen.metrics.bleu import bleu_counts
from latentgen.metrics.signature import signature
from latentgen.metrics.tally import Tally, nest_orders
from latentgen.metrics.units import Splitter, Words
from latentgen.text.language import Language

Candidates = Sequence[Sequence[Candidate]]  # for each post, best first; none at all is an empty reply


def best_candidates(candidates: Candidates) -> list[Candidate]:
    return [group[0] if group else Candidate("") for group in candidates]


class References:
    """Posts and their references, split into units. A post with no words is one that is not known."""

    def __init__(self, posts: Sequence[Words], bags: Sequence[Sequence[Words]]) -> None:
        self.posts = posts
        self.bags = bags
        self._sets = [[frozenset(reference) for reference in bag] for bag in bags]
        self._others = overlap.draw_other_posts(len(bags))

    def tally(self, candidates: Sequence[Sequence[Words]]) -> Tally:
        """The measures that need nothing but the replies' words."""
        replies = [group[0] if group else () for group in candidates]
        sets = [frozenset(reply) for reply in replies]
        own = np.array(list(map(overlap.max_f1, sets, self._sets)))
        means: dict[str, Any] = {
            "max_f1": own,
            "lift": own - np.array(list(map(self._by_chance, sets, self._others))),
            "echo": self.echoes(replies),
            "stutter": list(map(diversity.stutters, replies)),
        }
        if any(len(group) > 1 for group in candidates):
            groups = [[frozenset(reply) for reply in group] for group in candidates]
            means["coverage"] = list(map(overlap.coverage, groups, self._sets))
            means["self_f1"] = [overlap.self_f1(group) if len(group) > 1 else nan for group in groups]
        return Tally(replies, bleu_counts(replies, self.bags), _applicable(means))

    def echoes(self, replies: Iterable[Words]) -> list[float]:
        return [
            overlap.echo(reply, set(post)) if post else nan for reply, post in zip(replies, self.posts, strict=True)
        ]

    def _by_chance(self, reply: frozenset[str], others: list[int]) -> float:
        return fmean([overlap.max_f1(reply, self._sets[other]) for other in others]) if others else nan


class Scorer:
    def __init__(self, bags: Sequence[Bag], language: Language, unit: str = "word") -> None:
        if not bags:
            raise UserError("There are no references to score against.")
        for number, bag in enumerate(bags, start=1):
            if not bag.responses:
                raise UserError(f"Post {number} has no reference.")
        self.splitter = Splitter(language, unit)
        groups = self.splitter.split_groups([(bag.post, *bag.responses) for bag in bags])
        self.references = References([group[0] for group in groups], [group[1:] for group in groups])

    @cached_property
    def signature(self) -> str:
        return signature(self.splitter, self.references.bags)

    def measure(self, candidates: Candidates) -> dict[str, Any]:
        """One system's scores, under their JSON keys."""
        return self.describe(self.tally(candidates))

    def describe(self, tally: Tally) -> dict[str, Any]:
        scores = nest_orders(tally.scores)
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
        tally.means |= self._faithfulness(best_candidates(candidates), tally.replies)
        return tally

    def _faithfulness(self, best: list[Candidate], replies: list[Words]) -> dict[str, np.ndarray]:
        distances, overlaps = [nan] * len(best), [nan] * len(best)
        if self.splitter.language.tagger != "given":
            patterns = {post: reply.pattern for post, reply in enumerate(best) if reply.pattern and not reply.sketch}
            for post, tagged in zip(patterns, self.splitter.tag(best[post].text for post in patterns), strict=True):
                distances[post] = faithfulness.pos_edit_distance(patterns[post], tagged.tags)
        sentences = {post: candidate.sentence for post, candidate in enumerate(best) if candidate.sentence}
        for post, sentence in zip(sentences, self.splitter.split(sentences.values()), strict=True):
            overlaps[post] = faithfulness.latent_overlap(replies[post], sentence)
        return _applicable({"pos_edit_distance": distances, "latent_overlap": overlaps})

    def _check_count(self, candidates: Candidates) -> None:
        if len(candidates) != len(self.references.bags):
            raise UserError(
                f"There are replies to {len(candidates)} posts, and references for {len(self.references.bags)}."
            )


def _applicable(means: dict[str, Any]) -> dict[str, np.ndarray]:
    """The measures that apply to at least one post."""
    arrays = {name: np.asarray(values, dtype=float) for name, values in means.items()}
    return {name: values for name, values in arrays.items() if not np.isnan(values).all()}
