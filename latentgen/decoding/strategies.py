"""How the next token is picked.

A beam or a sample can often decide from the common tokens and a bound on the rest, and so spare most of the vocabulary.
"""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from latentgen.nn.packing import places_in_runs
from latentgen.text.tokenizer import PAD

NOISE = 256  # the numbers that a sample needs; a very long one uses them again
_NEGLIGIBLE = 1e-35  # the logarithm of 0 is several times slower


@dataclass(frozen=True)
class Beam:
    """Keep the `width` likeliest replies. A width of 1 is greedy."""

    width: int = 1
    decides_early = True

    def choose(self, probs: Tensor, request: Tensor, step: int, common: int) -> Tensor:
        if self.width == 1:
            return probs.max(-1, keepdim=True).indices
        return probs.topk(min(self.width, probs.shape[1])).indices

    def choose_common(self, probs: Tensor, rest: Tensor, request: Tensor, step: int) -> tuple[Tensor, Tensor]:
        """The choice among the common tokens, and where it stands however the `rest` [R, 1] is spread."""
        chosen = self.choose(probs, request, step, probs.shape[1])
        return chosen, (probs.gather(1, chosen[:, -1:]) > rest)[:, 0] & (self.width <= probs.shape[1])


@dataclass(frozen=True)
class Sample:
    """Draw each token. Every request has random numbers of its own, so its reply does not depend on the batch.

    One number decides between the common tokens and the others, and a second picks among them.
    """

    temperature: float
    noise: Tensor  # [requests, any even number], uniform
    top_k: int | None = None
    top_p: float = 1.0
    min_p: float = 0.0
    width = 1

    @property
    def decides_early(self) -> bool:
        return self.temperature <= 1 and not self._truncates and not self.min_p

    @property
    def _truncates(self) -> bool:
        return self.top_k is not None or self.top_p < 1

    def choose(self, probs: Tensor, request: Tensor, step: int, common: int) -> Tensor:
        if not self.min_p:
            return self._draw(probs, request, step, common)
        kept = probs >= (self.min_p * probs.amax(-1, keepdim=True)).clamp_(min=_NEGLIGIBLE)
        if not probs.is_cpu:
            return self._draw(probs * kept, request, step, common)
        kept[:, PAD] = True  # which has no probability, so that there is always a common token
        tokens = kept.view(torch.uint8).amax(0).nonzero()[:, 0]  # a small part of the vocabulary
        few = probs.index_select(1, tokens) * kept.index_select(1, tokens)
        return tokens[self._draw(few, request, step, int((tokens < common).sum()))]

    def _draw(self, probs: Tensor, request: Tensor, step: int, common: int) -> Tensor:
        side, draw = self._draws(request, step)
        if self._truncates:
            likeliest, tokens = probs.topk(min(self.top_k or probs.shape[1], probs.shape[1]))
            cumulative = self._temper(likeliest, likeliest[:, :1]).cumsum_(-1)
            kept = cumulative.gather(1, _place(cumulative, self.top_p * cumulative[:, -1:]))
            return tokens.gather(1, _place(cumulative, draw * kept))
        cumulative = self._temper(probs, probs.amax(-1, keepdim=True)).cumsum_(-1)
        among_common, total = cumulative[:, common - 1, None], cumulative[:, -1:]
        mass = torch.where(side * total <= among_common, draw * among_common, among_common.lerp(total, draw))
        return _place(cumulative, mass)

    def choose_common(self, probs: Tensor, rest: Tensor, request: Tensor, step: int) -> tuple[Tensor, Tensor]:
        """Below a temperature of 1, the `rest` [R, 1] would weigh most if one token had it all."""
        side, draw = self._draws(request, step)
        peak = probs.amax(-1, keepdim=True).maximum(rest)
        cumulative = self._temper(probs, peak).cumsum_(-1)
        among_common = cumulative[:, -1:]
        settled = side * (among_common + self._temper(rest, peak)) < among_common
        return _place(cumulative, draw * among_common), settled[:, 0]

    @cached_property
    def _by_step(self) -> Tensor:
        """[steps, 2, requests, 1]. Above 0, so that no token of probability 0 is drawn."""
        return (1 - self.noise).T.unflatten(0, (-1, 2)).unsqueeze(-1)

    def _draws(self, request: Tensor, step: int) -> tuple[Tensor, ...]:
        return self._by_step[step % self._by_step.shape[0]].index_select(1, request).unbind()

    def _temper(self, probs: Tensor, peak: Tensor) -> Tensor:
        """`(probs / peak) ** (1 / temperature)`, at a third of the cost of `pow`."""
        ratios = probs / peak
        if self.temperature == 1:
            return ratios
        return ratios.clamp(min=_NEGLIGIBLE).log2_().mul_(1 / self.temperature - 1).exp2_().mul_(ratios)


@dataclass(frozen=True)
class BeamsAndSamples:
    """One search for both, so that they share a large model's steps. A request is a beam, or `width` samples."""

    width: int
    sample: Sample  # with `width` rows of noise for each request
    is_sampled: Tensor  # [requests]

    def choose(self, probs: Tensor, request: Tensor, step: int, common: int) -> Tensor:
        """A sampled request's first row has an option for each sample. Later rows have one, and PAD for the rest."""
        first = request * self.width + places_in_runs(request)
        drawn = request.new_full((len(request), self.width), PAD)
        for option in range(1 if step else self.width):
            drawn[:, option] = self.sample.choose(probs, first + option, step, common)[:, 0]
        return torch.where(self.is_sampled[request, None], drawn, probs.topk(self.width).indices)


Strategy = Beam | Sample | BeamsAndSamples


def _place(cumulative: Tensor, mass: Tensor) -> Tensor:
    # Clamped for a reply that no token may continue, which then ends with probability 0.
    return torch.searchsorted(cumulative, mass).clamp_(max=cumulative.shape[1] - 1)
