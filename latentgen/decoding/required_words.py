"""The constraint that each reply contain a given word."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from latentgen.decoding.constraints import BeamState
from latentgen.text.tokenizer import END, PAD, Tokens

_ANY = -1  # matches every token
_WOULD_END = 0.5  # the probability of END from which the word is written instead


class RequiredWords:
    """A `Constraint`: a reply cannot end without its word, writes it where it would end, and finishes it once begun."""

    def __init__(self, spellings: Sequence[Sequence[Tokens]], device: torch.device, closing: Tokens = ()) -> None:
        """`spellings` has those of each request's word, the usual one first. A request with none is left free."""
        self.endings = torch.tensor([END, *closing], device=device)  # a closing token, such as ".\n", ends it too
        spellings = [each or [()] for each in spellings]
        # Each beginning of a spelling with the token that follows it, longest first.
        beginnings = [
            sorted((word[:end] for word in each for end in range(1, len(word) + 1)), key=len, reverse=True) or [(PAD,)]
            for each in spellings
        ]
        self.words, self.beginnings = _table(spellings, device), _table(beginnings, device)

    def __call__(self, probs: Tensor, beams: BeamState) -> None:
        words, beginnings = self.words[beams.request], self.beginnings[beams.request]
        length = words.shape[-1]
        windows = F.pad(beams.history, (length, 0)).unfold(1, length, 1)[:, :, None]  # [R, steps, 1, length]
        missing = ~_match(windows, words[:, None]).flatten(1).any(1)
        longest = _match(windows[:, -1, :, 1:], beginnings[..., :-1]).int().argmax(1)
        begun, token = beginnings[torch.arange(len(longest), device=longest.device), longest, -2:].unbind(1)
        forced = missing & ((begun != _ANY) | (probs[:, self.endings].sum(1) > _WOULD_END))
        probs[:, self.endings] *= ~missing[:, None]
        probs.masked_fill_(forced[:, None] & (torch.arange(probs.shape[1], device=probs.device) != token[:, None]), 0.0)


def _match(windows: Tensor, table: Tensor) -> Tensor:
    return ((windows == table) | (table == _ANY)).all(-1)


def _table(groups: Sequence[Sequence[Tokens]], device: torch.device) -> Tensor:
    """[groups, most in a group, longest + 1], aligned to the right. A short group repeats its last."""
    most, length = max(map(len, groups)), 1 + max(len(row) for group in groups for row in group)
    rows = [[group[min(i, len(group) - 1)] for i in range(most)] for group in groups]
    return torch.tensor([[[_ANY] * (length - len(row)) + list(row) for row in group] for group in rows], device=device)
