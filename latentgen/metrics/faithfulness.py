"""Measures of how closely a reply follows its latent."""

from collections.abc import Sequence

from rapidfuzz.distance import Levenshtein

from latentgen.metrics.units import ngrams


def pos_edit_distance(pattern: Sequence[str], tags: Sequence[str]) -> float:
    """The edit distance from the pattern to the reply's tags, divided by the pattern's length."""
    return Levenshtein.distance(pattern, tags) / len(pattern)


def latent_overlap(reply: Sequence[str], sentence: Sequence[str]) -> float:
    """The share of the reply's 1- to 4-grams that are in the latent sentence."""
    grams, latent = ([gram for order in range(1, 5) for gram in ngrams(words, order)] for words in (reply, sentence))
    known = set(latent)
    return sum(gram in known for gram in grams) / len(grams) if grams else 0.0
