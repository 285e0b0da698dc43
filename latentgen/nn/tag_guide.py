"""How a tag pattern reaches the decoder."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor, nn
from torch.compiler import is_exporting
from torch.nn import functional as F

from latentgen.candidate import Latent

_NO_WORD, _ANY_TAG = 0, 1
_LOOKAHEAD = 3
_FURTHEST_END = 24


class Guides(NamedTuple):
    table: Tensor  # [tags at each distance, then numbers of words left, D]
    cues: Tensor  # [R, longest + 1, lookahead + 1]: the rows of the table that each word of each reply adds up

    def at(self, reply: Tensor, word: Tensor) -> Tensor:
        """[T, D] for tokens in the given word of the given reply, which may outlast a pattern that is not its own."""
        words = self.cues.shape[1]
        cues = self.cues.flatten(0, 1).index_select(0, word.clamp(max=words - 1) + reply * words)
        if is_exporting():  # ONNX would loop over the bags
            return F.embedding(cues, self.table).sum(1)
        return F.embedding_bag(cues, self.table, mode="sum")


class TagGuide(nn.Module):
    """Adds to each decoder input the tag of its word, the next two tags and the number of words left.

    An empty pattern gives no word and none left, which no guided token sees: the reply is free.
    """

    def __init__(self, tags: Sequence[str], width: int) -> None:
        super().__init__()
        self.ids = {tag: place for place, tag in enumerate(tags, start=_ANY_TAG + 1)}
        self.tag_count = len(tags) + 2
        self.upcoming = nn.Embedding(_LOOKAHEAD * self.tag_count, width)
        self.remaining = nn.Embedding(_FURTHEST_END + 1, width)

    def forward(self, cues: Tensor) -> Guides:
        return Guides(torch.cat([self.upcoming.weight, self.remaining.weight]), cues)

    def cues(self, patterns: Sequence[Latent]) -> Tensor:
        lengths = np.array([len(pattern) for pattern in patterns])[:, None]
        words = np.arange(lengths.max() + _LOOKAHEAD)
        tags = np.full((len(patterns), len(words)), _NO_WORD)
        tags[words < lengths] = [self.ids.get(tag, _ANY_TAG) for pattern in patterns for tag in pattern]
        upcoming = sliding_window_view(tags, _LOOKAHEAD, axis=1) + np.arange(_LOOKAHEAD) * self.tag_count
        remaining = (lengths - words[: upcoming.shape[1]]).clip(0, _FURTHEST_END) + _LOOKAHEAD * self.tag_count
        return torch.as_tensor(np.dstack([upcoming, remaining]), device=self.upcoming.weight.device)
