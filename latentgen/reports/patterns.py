"""Which latents a system used, and where a reply departs from its pattern."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from latentgen.candidate import Candidate
from latentgen.metrics.measures import best_candidates
from latentgen.reports.scorecard import Entry
from latentgen.text.language import Tagged


class Slot(NamedTuple):
    """A word and its tag. `wanted` is the pattern's tag where that differs, and "" for a word too many."""

    word: str
    tag: str
    wanted: str | None = None


class Usage(NamedTuple):
    latent: str
    posts: int
    max_f1: float | None  # None without references
    example: str


def asked_pattern(candidate: Candidate) -> list[str]:
    """The pattern that the reply was asked to follow. A sketch has none: its pattern was read off it."""
    return [] if candidate.sketch else candidate.pattern or []


def pattern_note(candidate: Candidate, words: Sequence[str] | None) -> str:
    """Return a note that the reply was selected or written freely, or is not as long as its pattern; or else ""."""
    if candidate.source == "selected":
        return "a training reply"
    if candidate.sketch:
        return "written freely"
    if words is None or not candidate.pattern or not (extra := len(words) - len(candidate.pattern)):
        return ""
    return f"{abs(extra)} word{'s' * (abs(extra) > 1)} {'longer' if extra > 0 else 'shorter'} than its pattern"


def align(tagged: Tagged, pattern: Sequence[str] | None) -> list[Slot]:
    """Align the reply with its pattern, with one mismatch for each edit that POS edit distance counts."""
    slots = [Slot(word.strip(), tag) for word, tag in zip(*tagged, strict=True)]
    if pattern:
        # From the end, so that a slot added for a missing word does not move those still to be marked.
        for edit in reversed(list(Levenshtein.editops(tagged.tags, pattern))):
            wanted = "" if edit.tag == "delete" else pattern[edit.dest_pos]
            if edit.tag == "insert":
                slots.insert(edit.src_pos, Slot("", "", wanted))
            else:
                slots[edit.src_pos] = slots[edit.src_pos]._replace(wanted=wanted)
    return slots


def latent_usage(system: Entry) -> list[Usage]:
    """The patterns or latent sentences of the best replies, commonest first. Sketches are left out."""
    best = best_candidates(system.candidates or ())
    posts = defaultdict(list)
    for post, candidate in enumerate(best):
        if latent := candidate.sentence or " ".join(asked_pattern(candidate)):
            posts[latent].append(post)
    max_f1 = system.tally.means.get("max_f1")
    usage = [
        Usage(latent, len(places), None if max_f1 is None else fmean(max_f1[places]), best[places[0]].text)
        for latent, places in posts.items()
    ]
    return sorted(usage, key=lambda used: -used.posts)
