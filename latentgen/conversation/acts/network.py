"""The paper's classifier: embeddings, an encoder, and an output layer that also sees the side features."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from latentgen.conversation.acts.embeddings import Embedding
from latentgen.conversation.acts.encoders import ENCODERS
from latentgen.conversation.acts.settings import ActsConfig
from latentgen.conversation.acts.surface import SIDE_FEATURES, side_features
from latentgen.conversation.acts.utterances import Utterance

_MOST_IN_PASS = 128


class Encoded(NamedTuple):
    tokens: list[int]
    turns: list[int]  # of each token, counted back from the utterance itself
    side: list[float]


class Network(nn.Module):
    def __init__(self, embedding: Embedding, classes: int, config: ActsConfig) -> None:
        super().__init__()
        self.embedding, self.max_pieces, self.window = embedding, config.max_pieces, config.window
        self.encoder = ENCODERS[config.architecture](embedding.size, config.width)
        self.dropout = nn.Dropout(config.dropout)
        self.output = nn.Linear(self.encoder.size + SIDE_FEATURES, classes)

    def prepare(self, utterances: Sequence[Utterance]) -> list[Encoded]:
        windows = [(*utterance.context, utterance.text)[-self.window :] for utterance in utterances]
        texts = list(dict.fromkeys(text for window in windows for text in window))
        split = dict(zip(texts, self.embedding.split(texts), strict=True))
        encoded = []
        for window in windows:
            parts = [self._ends(split[text]) for text in window]
            turns = [len(parts) - number for number, part in enumerate(parts, 1) for _ in part]
            side = side_features(window[-1], len(split[window[-1]]))
            encoded.append(Encoded([token for part in parts for token in part], turns, side))
        return encoded

    def forward(self, batch: Sequence[Encoded]) -> Tensor:
        """Logits [B, classes]. Utterances of one length go through together, so no work is spent on padding."""
        by_length = defaultdict(list)
        for number, encoded in enumerate(batch):
            by_length[len(encoded.tokens)].append(number)
        passes = [
            numbers[start : start + _MOST_IN_PASS]
            for numbers in by_length.values()
            for start in range(0, len(numbers), _MOST_IN_PASS)
        ]
        logits = torch.cat([self._logits([batch[number] for number in numbers]) for numbers in passes])
        return logits[torch.tensor([number for numbers in passes for number in numbers]).argsort()]

    def _logits(self, batch: Sequence[Encoded]) -> Tensor:
        device = self.output.weight.device
        tokens, turns, side = (torch.tensor(column, device=device) for column in zip(*batch, strict=True))
        encoded = self.encoder(self.dropout(self.embedding(tokens)), turns)
        return self.output(torch.cat([self.dropout(encoded), side], -1))

    def _ends(self, tokens: list[int]) -> list[int]:
        """An act shows most in how an utterance begins, and then in how it ends."""
        if len(tokens) <= self.max_pieces:
            return tokens or [0]
        tail = self.max_pieces // 3
        return tokens[: self.max_pieces - tail] + tokens[-tail:]
