from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Latent = Sequence[str]  # a pattern's tags, or a sentence's words with their spacing
FREE: Latent = ()  # no pattern, for a generator that has also learned to write without one
LatentForm = Literal["tags", "sentence"]


@dataclass(frozen=True)
class Candidate:
    """One reply to a post, with the latent that it was asked to follow."""

    text: str
    pattern: list[str] | None = None
    sentence: str | None = None
    score: float = 0.0  # what a post's candidates were ranked by; higher is better
    sketch: bool = False  # written freely: its pattern was read off it, and not asked for
