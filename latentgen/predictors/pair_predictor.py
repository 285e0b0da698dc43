"""A predictor that chooses among the pairs on the selector's shortlist."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import torch
from rapidfuzz import fuzz, process
from torch import Tensor, nn

from latentgen.candidate import FREE, Latent, Pair
from latentgen.generators.base import EncodedPosts
from latentgen.nn.packing import IMPOSSIBLE, owners
from latentgen.predictors.base import Exploration, Predictor, Proposals, draw_choices

_SHARPNESS = 10.0  # cosines differ by tenths


def nearest_pair(shortlist: Sequence[Pair], latent: Latent) -> int:
    """The place of the pair whose reply is spelled most like the latent; 0 if there is none."""
    found = process.extractOne("".join(latent), [pair.reply for pair in shortlist], scorer=fuzz.ratio)
    return found[2] if found else 0


class PairPredictor(Predictor):
    """Untrained, it is the sentence encoder's own choice: the replies to the nearest posts."""

    def __init__(self, width: int) -> None:
        super().__init__([])
        # For the similarity of the posts, that of the reply to the post, and that of the reply to the other replies.
        self.similarities = nn.Parameter(torch.tensor([1.0, 0.0, 0.0]))
        self.wanted = nn.Linear(width, width)  # from a post to the direction of the replies that suit it
        for parameter in self.wanted.parameters():
            nn.init.zeros_(parameter)

    def forward(self, posts: EncodedPosts) -> Tensor:
        """Log-probabilities [P, longest shortlist]. A post with no shortlist has one choice, which is no latent."""
        most, (count, width) = max(1, *map(len, posts.shortlists)), posts.states.shape
        vectors, nearness = np.zeros((count, most, width), np.float32), np.zeros((count, most), np.float32)
        for row, shortlist in enumerate(posts.shortlists):
            for place, pair in enumerate(shortlist):
                vectors[row, place], nearness[row, place] = pair.vector, pair.similarity
        replies, sizes = posts.states.new_tensor(vectors), posts.states.new_tensor(list(map(len, posts.shortlists)))
        post, centre = posts.states / width**0.5, replies.sum(1) / sizes.clamp(min=1)[:, None]
        direction = self.wanted(post) + _SHARPNESS * (self.similarities[1] * post + self.similarities[2] * centre)
        logits = _SHARPNESS * self.similarities[0] * replies.new_tensor(nearness) + (replies * direction[:, None]).sum(
            2
        )
        real = torch.arange(most, device=sizes.device) < sizes.clamp(min=1)[:, None]
        return logits.float().masked_fill(~real, IMPOSSIBLE).log_softmax(-1)

    def loss(self, posts: EncodedPosts, latents: Sequence[Sequence[Latent]]) -> Tensor:
        labels = [nearest_pair(own, each) for own, bag in zip(posts.shortlists, latents, strict=True) for each in bag]
        return -self(posts)[owners(map(len, latents), posts.states.device), labels]

    def likeliest(self, posts: EncodedPosts, count: int, lengths: range) -> Proposals:
        """A short shortlist is gone through again, so that every post has `count`."""
        log_probs = self(posts)
        turns = [[i % max(1, len(shortlist)) for i in range(count)] for shortlist in posts.shortlists]
        order = log_probs.argsort(dim=1, descending=True, stable=True)
        return _proposals(posts, log_probs, order.gather(1, order.new_tensor(turns)))

    def explore(self, posts: EncodedPosts, noise: Tensor, reference: Self) -> Exploration:
        log_probs = self(posts)
        choices, entropy, kl = draw_choices(log_probs, reference(posts), noise)
        return Exploration(_proposals(posts, log_probs, choices), entropy, kl)


def _proposals(posts: EncodedPosts, log_probs: Tensor, choices: Tensor) -> Proposals:
    rows = zip(posts.shortlists, choices.tolist(), strict=True)
    latents = [(shortlist[i].reply,) if shortlist else FREE for shortlist, row in rows for i in row]
    return Proposals(latents, log_probs.gather(1, choices))
