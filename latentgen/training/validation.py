"""Judging a model on held-out posts."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property

from latentgen.candidate import Candidate, Draft
from latentgen.corpus.bags import Bag
from latentgen.corpus.examples import Example
from latentgen.corpus.stored import evenly_sampled, spread
from latentgen.metrics.measures import Scorer, best_candidates
from latentgen.responder import Responder
from latentgen.text.spans import MASK
from latentgen.training.engine.distributed import DistributedContext
from latentgen.training.engine.task import Validation

_POSTS_ANSWERED = 200  # decoding is paid for out of the training budget
_POSTS_IN_LOSS, _PAIRS_IN_LOSS = 2000, 10_000
_LEAST_IN_LOSS = 20  # posts
_POSTS_IN_BATCH = 32
_SAMPLES_SHOWN = 3
_GREEDY_FOR_ANSWERED = 8  # posts that get one greedy reply at about the cost of answering one in full

Measure = Callable[[Sequence[Example]], tuple[float, float]]  # a batch's total loss, and what to divide that by


def samples_to_show(bags: Sequence[Bag], replies: Sequence[Sequence[Candidate]], most: int) -> list[int]:
    """Posts from all through the set. Those with no mask in them or in their replies, if there are any."""
    plain = [
        place
        for place, (bag, candidates) in enumerate(zip(bags, replies, strict=True))
        if not any(MASK.search(text) for text in (bag.post, *(candidate.text for candidate in candidates)))
    ]
    return evenly_sampled(plain or range(len(bags)), most)


class DevSet:
    def __init__(
        self,
        bags: Sequence[Bag],
        examples: Sequence[Sequence[Example]],
        responder: Responder,
        processes: DistributedContext,
    ) -> None:
        """`examples` has those of each bag."""
        self.processes, scale = processes, responder.model.workload_scale
        answered = spread(len(bags), max(_SAMPLES_SHOWN, round(_POSTS_ANSWERED * scale)))
        self.bags = [bags[i] for i in answered]
        self.prompts = [examples[i][0] for i in answered]
        widely = spread(len(bags), _GREEDY_FOR_ANSWERED * len(answered))
        self.more = [(bags[i], examples[i][0]) for i in widely]
        self.model, self._examples = responder.model, examples
        pairs = sum(len(bag.responses) for bag in bags)
        in_loss = min(_POSTS_IN_LOSS, max(_LEAST_IN_LOSS, math.ceil(len(bags) * _PAIRS_IN_LOSS * scale**1.5 / pairs)))
        self.examples = [example for i in spread(len(bags), in_loss) for example in examples[i]]
        self.scorer = Scorer(self.bags, responder.language)

    @cached_property
    def nearest_similarities(self) -> list[float]:
        """For some of the posts, the cosine to the nearest training post. Empty without a selector."""
        if self.model.selector is None:
            return []
        texts = [self._examples[i][0].bag.text for i in spread(len(self._examples), _POSTS_ANSWERED)]
        _, shortlists = self.model.selector.select(texts, self.model.device)
        return [pairs[0].similarity if pairs else -1.0 for pairs in shortlists]

    def replies(self, responder: Responder) -> list[list[Candidate]]:
        return self.processes.share(lambda bags: list(responder.generate_many(bags)), self.bags)

    def greedy_replies(self, responder: Responder) -> tuple[list[Example], list[list[Candidate]]]:
        """More posts, each with the greedy reply under its likeliest latent."""

        def answer(own: Sequence[Bag]) -> list[list[Candidate]]:
            return list(responder.generate_many(own, settings={"method": "greedy"}))

        return [prompt for _, prompt in self.more], self.processes.share(answer, [bag for bag, _ in self.more])

    def guided_replies(self, responder: Responder) -> list[list[Candidate]]:
        """Replies under the latent of each post's first reference, for while there is no trained predictor."""

        def answer(prompts: Sequence[Example]) -> list[list[Candidate]]:
            posts = responder.model.encode([each.post for each in prompts], (each.bag.text for each in prompts))
            latents = [each.latents[0] for each in prompts]
            if posts.shortlists:
                latents = list(map(responder.blueprint.latent.on_shortlist, latents, posts.shortlists))
            written = responder.writer.greedy(posts, [each.slots for each in prompts], [[each] for each in latents])
            drafts = (Draft(reply, 0.0, latent) for (reply,), latent in zip(written, latents, strict=True))
            return [[responder.blueprint.latent.candidate(draft, 0.0)] for draft in drafts]

        return self.processes.share(answer, self.prompts)

    def mean_loss(self, measure: Measure) -> float:
        batches = [self.examples[i : i + _POSTS_IN_BATCH] for i in range(0, len(self.examples), _POSTS_IN_BATCH)]
        total, count = map(sum, zip(*self.processes.share(lambda own: list(map(measure, own)), batches), strict=True))
        return total / count

    def judge_by_loss(self, measure: Measure, replies: list[list[Candidate]]) -> Validation:
        loss = self.mean_loss(measure)
        return self.judge(replies, -loss, {"dev_loss": loss})

    def judge(self, replies: list[list[Candidate]], score: float, measures: dict[str, float]) -> Validation:
        scores = self.scorer.measure(replies)
        scores["bleu_2"] = scores["bleu"][1]
        names = ("max_f1", "bleu_2", "lift", "top_share", "pos_edit_distance", "latent_overlap")
        measures = measures | {f"dev_{name}": scores[name] for name in names if scores.get(name) is not None}
        best = best_candidates(replies)
        shown = samples_to_show(self.bags, [[reply] for reply in best], _SAMPLES_SHOWN)
        samples = [(self.bags[i].post, best[i]) for i in shown]
        return Validation(score, measures, self.scorer.collapsed(replies), samples)
