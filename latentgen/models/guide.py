"""How a tag pattern reaches the decoder."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from latentgen.candidate import Latent

_NO_WORD, _ANY_TAG = 0, 1
_LOOKAHEAD = 3
_FURTHEST_END = 24


class Guides(NamedTuple):
    tags: Tensor  # [R, longest + lookahead]
    lengths: Tensor  # [R], in words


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

    def encode(self, patterns: Sequence[Latent]) -> Guides:
        lengths = [len(pattern) for pattern in patterns]
        columns = max(lengths) + _LOOKAHEAD
        rows = [[self.ids.get(tag, _ANY_TAG) for tag in tags] + [_NO_WORD] * (columns - len(tags)) for tags in patterns]
        device = self.upcoming.weight.device
        return Guides(torch.tensor(rows, device=device), torch.tensor(lengths, device=device))

    def forward(self, guides: Guides, reply: Tensor, word: Tensor) -> Tensor:
        """[T, D] for tokens in the given word of the given reply."""
        word = word.minimum(guides.lengths[reply])  # a reply may outlast a pattern that is not its own
        ahead = torch.arange(_LOOKAHEAD, device=word.device)
        upcoming = guides.tags[reply[:, None], word[:, None] + ahead] + ahead * self.tag_count
        remaining = (guides.lengths[reply] - word).clamp(max=_FURTHEST_END)
        return self.upcoming(upcoming).sum(1) + self.remaining(remaining)
