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
    "Judge": [
        Column("sense", "sense", "The judge's estimate of the share of replies that a person would accept"),
        Column("fluency", "fluency", "The judge's estimate of the share of replies that are well formed"),
    ],
    "BLEU": [Column(f"bleu_{n}", f"BLEU-{n}", f"Corpus BLEU with n-grams up to {n}", digits=2) for n in range(1, 5)],
    "Similarity": [
        Column("chrf", "chrF", "Corpus F-score of character n-grams, against the closest reference", digits=2),
        Column("rouge_l", "ROUGE-L", "F-score of the longest common subsequence with the closest reference"),
        Column("bertscore", "BERTScore", "F1 of matched token embeddings, against the closest reference"),
    ],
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
COLUMNS = {column.measure: column for group in _GROUPS.values() for column in group}


def column_groups(entries: Sequence[Entry]) -> dict[str, list[Column]]:
    """The columns in which some entry has a score. A measure's caveat stands in its label."""
    scored = {measure for entry in entries for measure in entry.tally.scores}
    caveats = {measure: f" ({caveat})" for entry in entries for measure, caveat in entry.caveats.items()}
    groups = {
        title: [c._replace(label=c.label + caveats.get(c.measure, "")) for c in group if c.measure in scored]
        for title, group in _GROUPS.items()
    }
    return {title: group for title, group in groups.items() if group}


def cell_text(entry: Entry, column: Column) -> str:
    """The score, half the width of its interval, and a star if it differs from the first system's."""
    if column.measure not in entry.tally.scores:
        return "-"
    cell = column.number(entry.tally.scores[column.measure])
    if interval := entry.intervals.get(column.measure):
        cell += f" ±{column.number((interval.high - interval.low) / 2)}"
    comparison = entry.comparisons.get(column.measure)
    return cell + "*" if comparison and comparison.significant else cell


def method_note(posts: int, first_system: str) -> str:
    return (
        f"Intervals are {1 - SIGNIFICANCE:.0%}, from {RESAMPLES:,} resamples of the {posts:,} posts. "
        f"* differs from {first_system} (paired bootstrap, p < {SIGNIFICANCE})."
    )
