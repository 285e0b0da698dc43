"""Judging a model on held-out posts."""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from latentgen.candidate import Candidate
from latentgen.corpus.bags import Bag
from latentgen.corpus.examples import Example
from latentgen.decoding.strategies import Beam
from latentgen.metrics.measures import Scorer, best_candidates
from latentgen.responder import Responder
from latentgen.training.task import Validation

_POSTS_ANSWERED = 200  # decoding is paid for out of the training budget
_POSTS_IN_LOSS, _PAIRS_IN_LOSS = 2000, 10_000
_POSTS_IN_BATCH = 32
_SAMPLES_SHOWN = 3


class DevSet:
    def __init__(self, bags: Sequence[Bag], examples: Sequence[Sequence[Example]], responder: Responder) -> None:
        """`examples` has those of each bag."""
        answered = spread(len(bags), round(_POSTS_ANSWERED * responder.lightness))
        self.bags = [bags[i] for i in answered]
        self.prompts = [examples[i][0] for i in answered]
        pairs = sum(len(bag.responses) for bag in bags)
        in_loss = min(_POSTS_IN_LOSS, math.ceil(len(bags) * _PAIRS_IN_LOSS * responder.lightness**1.5 / pairs))
        self.examples = [example for i in spread(len(bags), in_loss) for example in examples[i]]
        self.scorer = Scorer(self.bags, responder.language)

    def replies(self, responder: Responder) -> list[list[Candidate]]:
        return list(responder.generate_many(self.bags))

    def guided_replies(self, responder: Responder) -> list[list[Candidate]]:
        """Replies under the latent of each post's first reference, for while there is no trained predictor."""
        posts = responder.generator.encode([example.post for example in self.prompts])
        found = responder.write(posts, 1, [example.latents[0] for example in self.prompts], Beam(1))
        return [
            [
                responder.as_draft(responder.read(pieces, example.rare), 0.0, example.latents[0]).candidate()
                for pieces, _ in hypotheses
            ]
            for hypotheses, example in zip(found, self.prompts, strict=True)
        ]

    def judge_by_loss(
        self, losses: Callable[[Sequence[Example]], Tensor], replies: list[list[Candidate]]
    ) -> Validation:
        starts = range(0, len(self.examples), _POSTS_IN_BATCH)
        loss = float(torch.cat([losses(self.examples[start : start + _POSTS_IN_BATCH]) for start in starts]).mean())
        return self.judge(replies, -loss, {"dev_loss": loss})

    def judge(self, replies: list[list[Candidate]], merit: float, measures: dict[str, float]) -> Validation:
        scores = self.scorer.measure(replies)
        scores["bleu_2"] = scores["bleu"][1]
        names = ("max_f1", "bleu_2", "lift", "top_share", "pos_edit_distance", "latent_overlap")
        measures = measures | {f"dev_{name}": scores[name] for name in names if scores.get(name) is not None}
        best = best_candidates(replies)
        samples = [(self.bags[i].post, best[i]) for i in spread(len(self.bags), _SAMPLES_SHOWN)]
        return Validation(merit, measures, self.scorer.collapsed(replies), samples)


def spread(total: int, most: int) -> list[int]:
    """At most `most` indices, from all through the set, since files are often sorted by topic."""
    count = min(total, most)
    return [i * total // count for i in range(count)]
