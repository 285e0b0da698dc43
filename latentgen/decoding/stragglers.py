"""Dropping a draft that runs on long after the others of its post have ended. It is seldom a good one."""

from collections.abc import Sequence

import torch
from torch import Tensor

from latentgen.decoding.constraints import BeamState
from latentgen.nn.packing import owners

_FEW = 0.25  # of a post's rows
_GRACE = 4  # steps


class Stragglers:
    """A `Constraint`. If few of a post's drafts are going at some step, they must end by about twice that step."""

    def __init__(self, counts: Sequence[int], width: int, device: torch.device) -> None:
        """Each post has so many requests, of `width` rows each."""
        self.post = owners(counts, device)
        self.few = _FEW * width * torch.tensor(counts, device=device)
        self.deadline = torch.full_like(self.few, torch.inf)

    def __call__(self, probs: Tensor, beams: BeamState) -> None:
        if not (step := beams.history.shape[1] - 1):  # a request has not spread over its rows yet
            return
        post = self.post[beams.request]
        going = torch.zeros_like(self.few).index_add_(0, post, (~beams.done).float())
        self.deadline = self.deadline.where(going > self.few, self.deadline.clamp(max=2 * step + _GRACE))
        probs.mul_((step <= self.deadline)[post, None])
