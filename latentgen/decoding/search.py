"""The cached decoder that REINFORCE, `generate` and the tag-writing predictor share."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from latentgen.decoding.rules import Restrictions
from latentgen.models.generator import Writer
from latentgen.text.vocabulary import END, PAD, START


class Hypothesis(NamedTuple):
    pieces: list[int]  # without END
    log_prob: float


@dataclass(frozen=True)
class Beam:
    """Keep the `width` likeliest replies. A width of 1 is greedy."""

    width: int = 1

    def choose(self, probs: Tensor, request: Tensor, step: int) -> Tensor:
        if self.width == 1:
            return probs.max(-1, keepdim=True).indices
        return probs.topk(min(self.width, probs.shape[1])).indices


@dataclass(frozen=True)
class Sample:
    """Draw each piece. Every request has random numbers of its own, so its reply does not depend on the batch."""

    temperature: float
    noise: Tensor  # [requests, any number of steps], uniform
    top_k: int | None = None
    top_p: float = 1.0
    width = 1

    def choose(self, probs: Tensor, request: Tensor, step: int) -> Tensor:
        draw = 1 - self.noise[request, step % self.noise.shape[1], None]  # above 0, so never a piece of probability 0
        if self.top_k is None and self.top_p == 1:
            return self._draw(probs, draw)
        likeliest, pieces = probs.topk(min(self.top_k or probs.shape[1], probs.shape[1]))
        return pieces.gather(1, self._draw(likeliest, draw))

    def _draw(self, probs: Tensor, draw: Tensor) -> Tensor:
        cumulative = (probs / probs.amax(-1, keepdim=True)).pow_(1 / self.temperature).cumsum_(-1)
        total = cumulative[:, -1:]
        if self.top_p < 1:
            total = cumulative.gather(1, _place(cumulative, self.top_p * total))
        return _place(cumulative, draw * total)


def _place(cumulative: Tensor, mass: Tensor) -> Tensor:
    # Clamped for a reply that no piece may continue, which then ends with probability 0.
    return torch.searchsorted(cumulative, mass).clamp_(max=cumulative.shape[1] - 1)


@torch.no_grad()
def search(writer: Writer, restrictions: Restrictions, strategy: Beam | Sample) -> list[list[Hypothesis]]:
    """The hypotheses of each request, best first."""
    requests, width, device = len(restrictions.most_words), strategy.width, restrictions.most_words.device

    # Each request has `width` lanes. Only the live lanes go through the model.
    lanes = torch.arange(requests * width, device=device)
    request = lanes // width
    history = torch.full_like(lanes, START)[:, None]
    words, pieces_in_word, cache_row = (torch.zeros_like(lanes) for _ in range(3))
    score = torch.where(lanes % width == 0, 0.0, -torch.inf)
    live = lanes[::width]

    while len(live):
        step = history.shape[1] - 1
        probs = writer.step(history[live, -1], step, request[live], words[live])
        probs = restrictions.apply(probs, history[live], request[live], words[live], pieces_in_word[live])
        chosen = strategy.choose(probs, request[live], step)
        parent, piece, score = _best_extensions(score, live, chosen, probs.gather(1, chosen).log(), width)

        cache_row[live] = torch.arange(len(live), device=device)
        history = torch.cat([history[parent], piece[:, None]], dim=1)
        ends_word = restrictions.counts_word(piece, step)
        words, pieces_in_word = words[parent] + ends_word, (pieces_in_word[parent] + 1) * ~ends_word
        live = lanes[(piece != PAD) & (piece != END) & ~restrictions.full(request, words) & score.isfinite()]
        writer.keep(cache_row[parent[live]])

    found: list[list[Hypothesis]] = [[] for _ in range(requests)]
    for lane, (pieces, log_prob) in enumerate(zip(history[:, 1:].tolist(), score.tolist(), strict=True)):
        if log_prob > -torch.inf:
            found[lane // width].append(Hypothesis([piece for piece in pieces if piece not in (PAD, END)], log_prob))
    return found


def _best_extensions(
    score: Tensor, live: Tensor, chosen: Tensor, log_probs: Tensor, width: int
) -> tuple[Tensor, Tensor, Tensor]:
    """Each lane's new parent lane, piece and score. A finished lane competes as it stands, extended by PAD."""
    options = chosen.shape[1]
    pieces = chosen.new_full((len(score), options), PAD).index_copy_(0, live, chosen)
    gains = score.new_full((len(score), options), -torch.inf)
    gains[:, 0] = 0.0
    totals = score[:, None] + gains.index_copy_(0, live, log_probs)
    best, option = totals.view(-1, width * options).topk(width)
    option = (option + torch.arange(len(option), device=option.device)[:, None] * width * options).flatten()
    return option // options, pieces.flatten()[option], best.flatten()
