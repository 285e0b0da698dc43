"""ROUGE-L as rouge-score gives it, with rapidfuzz's much quicker longest common subsequence."""

import re
from collections.abc import Iterable, Sequence

from rapidfuzz.distance import LCSseq

from latentgen.metrics.units import Splitter, Words

_TOKENS = {
    "en": re.compile("[a-z0-9]+"),  # rouge-score's own, which finds nothing in Chinese
    "zh": re.compile(r"[\u3400-\u9fff]|[^\W_\u3400-\u9fff]+"),
}


def rouge_tokens(texts: Iterable[str], splitter: Splitter) -> list[Words]:
    """English words or Chinese characters, without punctuation. Other languages keep the splitter's units."""
    if pattern := _TOKENS.get(splitter.language.name):
        return [tuple(pattern.findall(text.lower())) for text in texts]
    return splitter.split(texts)


def rouge_l(reply: Words, references: Sequence[Words]) -> float:
    """The F-measure of the longest common subsequence, against the reference that matches best."""
    if not reply:
        return 0.0
    return max(2 * LCSseq.similarity(reply, reference) / (len(reply) + len(reference)) for reference in references)
