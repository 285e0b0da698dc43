"""From the embeddings of an utterance's tokens to one vector: the paper's model, and the three it is compared with.

Shapes: B utterances, all of L tokens, so that nothing is padded; D the embeddings' size; W the width.
`turns` [B, L] counts back from the utterance to be tagged, which is 0.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from latentgen.conversation.acts.settings import Architecture
from latentgen.conversation.acts.utterances import WINDOW


class Encoder(nn.Module):
    size: int  # of its output


class BiLstmAttention(Encoder):
    """Each direction has its own attention."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.size = 2 * width
        self.lstm = nn.LSTM(inputs, width, batch_first=True, bidirectional=True)
        self.query = nn.Parameter(torch.zeros(2, width))

    def forward(self, embedded: Tensor, turns: Tensor) -> Tensor:
        states = self.lstm(embedded)[0].unflatten(-1, (2, -1))  # [B, L, 2, W]
        attention = (states * self.query).sum(-1, keepdim=True).softmax(1)
        return (attention * states).sum(1).flatten(1)


class Cnn(Encoder):
    """Kim (2014): filters over 3, 4 and 5 tokens, and the maximum of each."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.spans = (3, 4, 5)
        self.filters = nn.ModuleList(nn.Linear(inputs * span, width) for span in self.spans)  # matrices, for Muon
        self.size = width * len(self.filters)

    def forward(self, embedded: Tensor, turns: Tensor) -> Tensor:
        padded = F.pad(embedded, (0, 0, 2, 2))
        windows = [padded.unfold(1, span, 1).mT.flatten(2) for span in self.spans]
        return torch.cat([each(window).amax(1) for each, window in zip(self.filters, windows, strict=True)], -1).relu()


class CnnLstm(Encoder):
    """The CNN's features beside an LSTM's last state."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.cnn, self.lstm = Cnn(inputs, width), nn.LSTM(inputs, width, batch_first=True)
        self.size = self.cnn.size + width

    def forward(self, embedded: Tensor, turns: Tensor) -> Tensor:
        return torch.cat([self.cnn(embedded, turns), self.lstm(embedded)[0][:, -1]], -1)


class ContextualLstm(Encoder):
    """An LSTM over the last few utterances, each as the mean of its embeddings."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.size = width
        self.lstm = nn.LSTM(inputs, width, batch_first=True)

    def forward(self, embedded: Tensor, turns: Tensor) -> Tensor:
        members = F.one_hot(WINDOW - 1 - turns, WINDOW).mT.to(embedded.dtype)  # [B, WINDOW, L], oldest first
        return self.lstm(F.normalize(members, p=1, dim=-1) @ embedded)[0][:, -1]


ENCODERS: dict[Architecture, Callable[[int, int], Encoder]] = {
    "bilstm-attention": BiLstmAttention,
    "cnn": Cnn,
    "cnn-lstm": CnnLstm,
    "contextual-lstm": ContextualLstm,
}
