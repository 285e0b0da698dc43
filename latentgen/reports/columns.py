"""How the measures are named, grouped and written, in the terminal and on the page alike."""

from collections.abc import Sequence
from typing import NamedTuple

from latentgen.metrics.significance import RESAMPLES, SIGNIFICANCE
from latentgen.reports.scorecard import Entry


class Column(NamedTuple):
    measure: str
    label: str
    meaning: str
    digits: int = 3

    def number(self, value: float, sign: str = "") -> str:
        return f"{value:{sign}z.{self.digits}f}"


_GROUPS = {
    "BLEU": [Column(f"bleu_{n}", f"BLEU-{n}", f"Corpus BLEU with n-grams up to {n}", digits=2) for n in range(1, 5)],
    "Relevance": [
        Column("max_f1", "max F1", "Word overlap with the closest reference"),
        Column("lift", "lift", "Max F1, less what the reply scores on other posts' references"),
        Column("echo", "echo", "Share of the reply's words that are in the post"),
    ],
    "Repetition": [
        Column("distinct_1", "distinct-1", "Different words over all words"),
        Column("distinct_2", "distinct-2", "Different word pairs over all word pairs"),
        Column("top_share", "top share", "Share of posts that get the commonest reply"),
        Column("stutter", "stutter", "Share of replies in which a word pair occurs twice"),
    ],
    "Candidates": [
        Column("coverage", "coverage", "How well a post's candidates span its references"),
        Column("self_f1", "self F1", "Word overlap between a post's candidates"),
    ],
    "Faithfulness": [
        Column("pos_edit_distance", "POS edit distance", "Edits from the pattern to the reply's tags, for each tag"),
        Column("latent_overlap", "latent overlap", "Share of the reply's n-grams that are in its latent sentence"),
    ],
}


def column_groups(entries: Sequence[Entry]) -> dict[str, list[Column]]:
    """The columns in which some entry has a score."""
    scored = {measure for entry in entries for measure in entry.tally.scores}
    groups = {title: [column for column in group if column.measure in scored] for title, group in _GROUPS.items()}
    return {title: group for title, group in groups.items() if group}


def method_note(posts: int, first_system: str) -> str:
    return (
        f"Intervals are {1 - SIGNIFICANCE:.0%}, from {RESAMPLES:,} resamples of the {posts:,} posts. "
        f"* differs from {first_system} (paired bootstrap, p < {SIGNIFICANCE})."
    )
