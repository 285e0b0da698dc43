"""From a post's many drafts to a few candidates that are sound, likely and unlike each other."""

from collections.abc import Sequence
from collections.abc import Set as AbstractSet
from typing import NamedTuple

from latentgen.candidate import Candidate, Latent
from latentgen.config import DecodingConfig
from latentgen.metrics.diversity import stutters
from latentgen.metrics.faithfulness import pos_edit_distance
from latentgen.metrics.overlap import echo, f1
from latentgen.text.lexicon import Lexicon

_PAIRED_MARKS = list(zip("(（[【〔《“「『", ")）]】〕》”」』", strict=True))
_FLAW = 1.0  # outweighs the usual spread of the other terms
_FAIR_ECHO = 0.4  # a reply may share this much with its post for nothing


class Reply(NamedTuple):
    text: str
    words: list[str]  # found afresh in the text, as the measures find them
    tags: list[str] | None


class Draft(NamedTuple):
    reply: Reply
    log_prob: float
    pattern: Latent | None
    latent_log_prob: float
    sentence: str | None = None

    def candidate(self, score: float = 0.0) -> Candidate:
        return Candidate(self.reply.text, list(self.pattern) if self.pattern else None, self.sentence, round(score, 4))


def rank(
    drafts: Sequence[Draft],
    post: AbstractSet[str],
    context: AbstractSet[str],
    lexicon: Lexicon,
    n: int,
    config: DecodingConfig,
) -> list[Candidate]:
    """Up to `n` different candidates, best first. `post` holds the words that the drafts could copy."""
    word_sets = [set(draft.reply.words) for draft in drafts]
    scores = [
        config.pattern_weight * draft.latent_log_prob
        + config.likelihood_weight * draft.log_prob / len(draft.reply.words)
        + config.consensus_weight * sum(f1(own, other) for other in word_sets) / len(drafts)
        - config.generic_weight * lexicon.chance_f1(own)
        - config.echo_weight * max(0.0, echo(draft.reply.words, post) - _FAIR_ECHO)
        - _FLAW * _flaws(draft, lexicon.knows(own - post - context))
        for draft, own in zip(drafts, word_sets, strict=True)
    ]

    # Two drafts that differ only in their marks are one reply to a reader.
    gists = [[word for word in draft.reply.words if word.isalnum()] for draft in drafts]
    chosen: list[int] = []
    likeness = dict.fromkeys(range(len(drafts)), 0.0)  # of each remaining draft to the nearest chosen one
    while likeness and len(chosen) < n:
        best = max(likeness, key=lambda i: scores[i] - config.variety_weight * likeness[i])
        chosen.append(best)
        likeness = {
            i: max(nearest, f1(word_sets[i], word_sets[best]) + (gists[i] == gists[best]))
            for i, nearest in likeness.items()
            if drafts[i].reply.text != drafts[best].reply.text
        }
    return [drafts[i].candidate(scores[i]) for i in sorted(chosen, key=scores.__getitem__, reverse=True)]


def _flaws(draft: Draft, well_spelled: bool) -> float:
    """How much is plainly wrong with a draft, whatever the model thinks of it."""
    text, words, tags = draft.reply
    unpaired = text.count('"') % 2 or any(text.count(left) != text.count(right) for left, right in _PAIRED_MARKS)
    astray = pos_edit_distance(draft.pattern, tags) if draft.pattern and tags else 0.0
    return (not well_spelled) + stutters(words) + unpaired + astray


def first_different(drafts: Sequence[Draft], n: int) -> list[Candidate]:
    """The first `n` different drafts, by their log-probability for each word."""
    different: dict[str, Draft] = {}
    for draft in drafts:
        different.setdefault(draft.reply.text, draft)
    candidates = [draft.candidate(likelihood(draft)) for draft in list(different.values())[:n]]
    return sorted(candidates, key=lambda candidate: -candidate.score)


def likelihood(draft: Draft) -> float:
    return (draft.latent_log_prob + draft.log_prob) / len(draft.reply.words)
