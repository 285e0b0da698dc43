"""What a runtime needs from a model, and what a search needs from a runtime."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

from torch import Tensor

from latentgen.nn.packing import pad


class Distribution(Protocol):
    """The next-token distribution of each row."""

    @property
    def common(self) -> int:
        """How many tokens, from the first id on, are quick to work out."""

    def common_probs(self) -> tuple[Tensor, Tensor] | None:
        """Their probabilities [R, common], and that of all the others together [R, 1]. None if nothing is spared."""

    def probs(self, rows: Tensor | None) -> Tensor:
        """[R, V], or only these rows. The caller may change it."""


class FullDistribution(NamedTuple):
    """A `Distribution` that has been worked out in full."""

    table: Tensor

    @property
    def common(self) -> int:
        return self.table.shape[1]

    def common_probs(self) -> None:
        return None

    def probs(self, rows: Tensor | None) -> Tensor:
        return self.table if rows is None else self.table[rows]


class Decoder(Protocol):
    """Tensors in and tensors out, perhaps nested in tuples, and no state: each of the first two can be exported.

    A KV cache is [steps, layers, R, 2, H, D/H]. `memory` is whatever else the model keeps, such as encoded posts.
    """

    def prefill(self, inputs: Any) -> tuple[Distribution, Tensor, Any]:
        """Read the inputs, with a row for each request. Returns the first distribution, the cache and the memory."""

    def step(self, tokens: Tensor, words: Tensor, cache: Tensor, memory: Any) -> Distribution:
        """Read one token [R] for rows that have finished so many `words` [R], and fill the cache's last step."""

    def select(self, memory: Any, rows: Tensor) -> Any:
        """The memory of these rows, which are in ascending order of request."""


class DecoderState(Protocol):
    """The replies that one search is writing."""

    first: Distribution

    def step(self, tokens: Tensor, words: Tensor) -> Distribution: ...

    def keep(self, rows: Tensor) -> None:
        """Drop or repeat rows. Requests stay in order."""

    def reorder(self, rows: Tensor) -> None:
        """Let each row go on from another of the same request."""


def follow(state: DecoderState, replies: Sequence[Sequence[int]], ends_word: Tensor) -> Iterator[Tensor]:
    """The probabilities [R, V] at each step, as each row is given its reply's tokens. A finished row reads padding."""
    tokens, _ = pad(replies, ends_word.device)
    yield state.first.probs(None)
    for column, words in zip(tokens.T.contiguous(), ends_word[tokens].cumsum(1).T.contiguous(), strict=True):
        yield state.step(column, words).probs(None)
