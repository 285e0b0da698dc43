"""The cached decoder that REINFORCE and `generate` share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from latentgen.decoding.rules import Rules
from latentgen.models.generator import Generator, Posts
from latentgen.models.guide import Pattern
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
    width = 1

    def choose(self, probs: Tensor, request: Tensor, step: int) -> Tensor:
        cumulative = (probs / probs.amax(-1, keepdim=True)).pow_(1 / self.temperature).cumsum_(-1)
        draw = 1 - self.noise[request, step % self.noise.shape[1]]  # above 0, so never a piece of probability 0
        return torch.searchsorted(cumulative, draw[:, None] * cumulative[:, -1:])


@torch.no_grad()
def search(
    generator: Generator,
    rules: Rules,
    posts: Posts,
    per_post: int,
    patterns: Sequence[Pattern] | None,
    strategy: Beam | Sample,
    max_words: int,
    repeat_penalty: float = 0.0,
) -> list[list[Hypothesis]]:
    """Answer `per_post` requests for each post, one for each pattern. Each gets its hypotheses, best first."""
    device, width, requests = generator.device, strategy.width, len(posts.sequences) * per_post
    guides, slots, caches = generator.guides(patterns), rules.filled_slots(posts), generator.new_caches()

    # Each request has `width` lanes. Only the live lanes go through the model.
    lanes = torch.arange(requests * width, device=device)
    request = lanes // width
    word_limit = torch.full_like(lanes, max_words) if guides is None else guides.lengths[request]
    history = torch.full_like(lanes, START)[:, None]
    words, pieces_in_word, cache_row = (torch.zeros_like(lanes) for _ in range(3))
    score = torch.where(lanes % width == 0, 0.0, -torch.inf)
    live = lanes[::width]

    while len(live):
        step, post = history.shape[1] - 1, request[live] // per_post
        inputs = generator.embed(history[live, -1], torch.full_like(live, step), guides, request[live], words[live])
        probs = generator.decode(inputs, posts, post, caches).probs()
        probs = rules.restrict(probs, history[live], pieces_in_word[live], slots[post], repeat_penalty)
        chosen = strategy.choose(probs, request[live], step)
        parent, piece, score = _best_extensions(score, live, chosen, probs.gather(1, chosen).log(), width)

        cache_row[live] = torch.arange(len(live), device=device)
        history = torch.cat([history[parent], piece[:, None]], dim=1)
        ends_word = generator.ends_word[piece]
        words, pieces_in_word = words[parent] + ends_word, (pieces_in_word[parent] + 1) * ~ends_word
        live = lanes[(piece != PAD) & (piece != END) & (words < word_limit) & score.isfinite()]
        for cache in caches:
            cache.keep(cache_row[parent[live]])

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
