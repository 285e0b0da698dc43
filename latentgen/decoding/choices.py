"""Dealing a post's proposed latents among the requests of a search."""

from collections.abc import Sequence
from math import ceil

from latentgen.candidate import FREE, Latent

Choices = Sequence[tuple[Latent, float]]  # latents, each with its log-probability


def in_turn(proposed: Choices, requests: int) -> list[Choices]:
    """The requests go round the latents, so that the first replies are under different ones."""
    return [[proposed[i % len(proposed)]] for i in range(requests)]


def by_length(proposed: Choices, requests: int) -> list[Choices]:
    """Each request may follow any of its share, which are of like length: a beam would settle on the shortest."""
    ordered, size = sorted(proposed, key=lambda choice: len(choice[0])), len(proposed) / requests
    return [ordered[int(i * size) : ceil((i + 1) * size)] for i in range(requests)]


def sketch(proposed: Choices) -> Choices:
    """The predictor has no view of a sketch's pattern, so it counts as the last one proposed."""
    return [(FREE, proposed[-1][1])]
