"""From a post's many drafts to a few candidates that are sound, likely and unlike each other."""

from collections.abc import Sequence
from collections.abc import Set as AbstractSet
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from latentgen.candidate import Candidate
from latentgen.config import DecodingConfig
from latentgen.metrics.diversity import stutters
from latentgen.metrics.overlap import echo, f1
from latentgen.models.guide import Pattern

_PAIRED_MARKS = ("()", "（）", "[]", "【】", "《》", "“”", "「」")
_FLAW = 1.0  # outweighs the usual spread of the other terms
_FAIR_ECHO = 0.4  # a reply may share this much with its post for nothing


class Draft(NamedTuple):
    text: str
    words: list[str]  # found afresh in the text, as the measures find them
    tags: list[str] | None
    log_prob: float
    pattern: Pattern | None
    pattern_log_prob: float


def rank(
    drafts: Sequence[Draft], post: AbstractSet[str], known_words: AbstractSet[str], n: int, config: DecodingConfig
) -> list[Candidate]:
    """Up to `n` different candidates, best first. `post` holds the words that the drafts could copy."""
    word_sets = [set(draft.words) for draft in drafts]
    scores = [
        config.pattern_weight * draft.pattern_log_prob
        + config.likelihood_weight * draft.log_prob / len(draft.words)
        + config.consensus_weight * sum(f1(own, other) for other in word_sets) / len(drafts)
        - config.echo_weight * max(0.0, echo(draft.words, post) - _FAIR_ECHO)
        - _FLAW * _flaws(draft, own - post <= known_words)
        for draft, own in zip(drafts, word_sets, strict=True)
    ]

    chosen: list[int] = []
    likeness = dict.fromkeys(range(len(drafts)), 0.0)  # of each remaining draft to the nearest chosen one
    while likeness and len(chosen) < n:
        best = max(likeness, key=lambda i: scores[i] - config.variety_weight * likeness[i])
        chosen.append(best)
        likeness = {
            i: max(nearest, f1(word_sets[i], word_sets[best]))
            for i, nearest in likeness.items()
            if drafts[i].text != drafts[best].text
        }
    return [_candidate(drafts[i], scores[i]) for i in sorted(chosen, key=scores.__getitem__, reverse=True)]


def _flaws(draft: Draft, well_spelled: bool) -> float:
    """How much is plainly wrong with a draft, whatever the model thinks of it."""
    text = draft.text
    unpaired = text.count('"') % 2 or any(text.count(left) != text.count(right) for left, right in _PAIRED_MARKS)
    astray = Levenshtein.normalized_distance(draft.pattern, draft.tags) if draft.pattern and draft.tags else 0.0
    return (not well_spelled) + stutters(draft.words) + unpaired + astray


def _candidate(draft: Draft, score: float) -> Candidate:
    return Candidate(draft.text, pattern=None if draft.pattern is None else list(draft.pattern), score=round(score, 4))
