"""Each measure's correlation with one file's ratings, or their mean over files, and how that is printed."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from latentgen.candidate import Candidate
from latentgen.metrics.correlation import Correlation, correlate, mean_correlation
from latentgen.metrics.judged import Answers, Judging, post_numbers
from latentgen.metrics.measures import Scorer
from latentgen.metrics.significance import SIGNIFICANCE
from latentgen.metrics.tally import nest_orders
from latentgen.metrics.text_measures import add_text_measures
from latentgen.reports.columns import COLUMNS
from latentgen.reports.console import new_table, open_console, plain, print_json_lines
from latentgen.reports.ratings.rated import Rated
from latentgen.text.language import Language


class Correlations(NamedTuple):
    title: str
    facts: dict[str, Any]  # for the JSON line
    measures: dict[str, Correlation | None]  # None for one that is the same for every reply
    remarks: dict[str, str]  # by measure

    @property
    def row(self) -> dict[str, Any]:
        found = self.measures.items()
        return self.facts | {
            "spearman": nest_orders({name: each.spearman if each else None for name, each in found}),
            "intervals": nest_orders({name: list(each.interval) if each else None for name, each in found}),
        }


def file_correlations(rated: Rated, language: Language, judging: Judging) -> Correlations:
    scorer = Scorer(rated.bags, language, models=judging.signature_fields(len(rated.bags)))
    tally = scorer.tally([[Candidate(reply)] for reply in rated.replies])
    add_text_measures([(tally, Answers(rated.replies))], rated.bags, scorer.splitter, judging)
    scores = {name: tally.reply_scores[name] for name in COLUMNS if name in tally.reply_scores}
    posts, ratings = post_numbers(rated.bags), np.array(rated.ratings)
    facts = {"file": rated.name, "replies": len(ratings), "posts": int(posts.max()) + 1, "signature": scorer.signature}
    covered = {name: np.count_nonzero(~np.isnan(values)) for name, values in scores.items()}
    return Correlations(
        f"{rated.name}: {facts['replies']:,} replies to {facts['posts']:,} posts",
        facts,
        {name: correlate(values, ratings, posts) for name, values in scores.items()},
        {name: f"{count:,} of the replies" for name, count in covered.items() if count < len(ratings)},
    )


def mean_correlations(files: Sequence[Correlations]) -> Correlations:
    """Each measure's mean over the files that have it."""
    names = [name for name in COLUMNS if any(name in file.measures for file in files)]
    found = {name: [each for file in files if (each := file.measures.get(name))] for name in names}
    return Correlations(
        f"Mean of {len(files)} files",
        {"file": "mean", "files": nest_orders({name: len(each) for name, each in found.items()})},
        {name: mean_correlation(each) if each else None for name, each in found.items()},
        {name: f"{len(each)} of the files" for name, each in found.items() if len(each) < len(files)},
    )


def print_correlations(result: Correlations, *, as_json: bool = False) -> None:
    if as_json:
        print_json_lines([result.row], [])
        return
    table = new_table("Measure", ["Spearman", f"{1 - SIGNIFICANCE:.0%} interval", *["Over"] * bool(result.remarks)])
    for name, each in result.measures.items():
        figures = [f"{each.spearman: z.3f}", "{: z.3f} to {: z.3f}".format(*each.interval)] if each else [" -", ""]
        table.add_row(COLUMNS[name].label, *figures, *[result.remarks.get(name, "")] * bool(result.remarks))
    console = open_console()
    console.print(plain(result.title, "bold"), soft_wrap=True)
    console.print(table)
    if signature := result.facts.get("signature"):
        console.print(plain(f"Signature: {signature}", "dim"), soft_wrap=True)
    console.print()
