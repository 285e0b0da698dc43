"""Replies, from a draft to a candidate, and the latents that they follow."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    import numpy as np

Latent = Sequence[str]  # a pattern's tags, or a sentence's words with their spacing
FREE: Latent = ()  # no latent
LatentForm = Literal["tags", "sentence"]  # how a generator reads a latent: a tag for each word, or words to draw on
Source = Literal["written", "selected"]  # by the generator, or from the training replies as it stands


@dataclass(frozen=True)
class Candidate:
    """One reply to a post, with the latent that it was asked to follow."""

    text: str
    pattern: list[str] | None = None
    sentence: str | None = None
    score: float = 0.0  # what a post's candidates were ranked by; higher is better
    sketch: bool = False  # written freely: its pattern was read off it, and not asked for
    source: Source = "written"


class Pair(NamedTuple):
    """A training pair that the selector has picked for a post."""

    post: str
    reply: str
    similarity: float  # of the two posts
    vector: "np.ndarray"  # of the reply; empty unless the latent is a sentence


class Reply(NamedTuple):
    text: str
    words: list[str]  # found afresh in the text, as the measures find them
    tags: list[str] | None


class Draft(NamedTuple):
    """A reply that has been written and not yet ranked."""

    reply: Reply
    log_prob: float
    latent: Latent = FREE
    latent_log_prob: float = 0.0
    behind: float = 0.0  # in log-probability, the best reply of its beam
    prior: float = 0.0  # its log-probability without the post, where the ranking reads that
    source: Source = "written"

    @property
    def likelihood(self) -> float:
        """The log-probability of the latent and the reply, for each word."""
        return (self.latent_log_prob + self.log_prob) / len(self.reply.words)
