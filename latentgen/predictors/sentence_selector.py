"""A classifier over K training replies."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from latentgen.candidate import Latent
from latentgen.predictors.classifier import Classifier

_TRAITS = 96  # principal components of the embeddings


class SentenceSelector(Classifier):
    """A candidate is scored through its embedding: with a few replies for each, weights of its own would not learn."""

    traits: Tensor  # [K, traits]

    def __init__(self, candidates: Sequence[Latent], width: int) -> None:
        super().__init__(candidates, width)
        self.register_buffer("traits", torch.zeros(len(candidates), _TRAITS))
        self.by_trait = nn.Linear(width, _TRAITS)
        self.bias = nn.Parameter(torch.zeros(len(candidates)))
        for parameter in self.by_trait.parameters():
            nn.init.zeros_(parameter)

    def set_embeddings(self, embeddings: np.ndarray) -> None:
        vectors = torch.from_numpy(embeddings).double()  # fp32 can fail to converge
        centred = vectors - vectors.mean(0)
        traits = centred @ torch.linalg.eigh(centred.T @ centred).eigenvectors[:, -_TRAITS:]
        self.traits[:, : traits.shape[1]] = 0.3 * traits / traits.std().nan_to_num().clamp(min=1e-6)

    def logits(self, summary: Tensor) -> Tensor:
        return self.by_trait(summary) @ self.traits.T + self.bias
