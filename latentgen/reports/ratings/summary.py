"""Summarising ratings: each system's means with intervals, and the raters' agreement."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from latentgen.errors import UserError
from latentgen.files.text import StrPath, name_of
from latentgen.metrics.agreement import exact_agreement, krippendorff_alpha
from latentgen.metrics.significance import (
    SIGNIFICANCE,
    Comparison,
    count_unequal,
    paired_test,
    percentile_interval,
    resampled_sums,
)
from latentgen.reports.columns import method_note
from latentgen.reports.console import new_table, open_console, plain, print_json_lines, print_warnings
from latentgen.reports.ratings.key import CRITERIA, Key, read_key
from latentgen.reports.ratings.sheets import read_sheet

_WEAK_AGREEMENT = 0.4


@dataclass
class Summary:
    systems: list[dict[str, Any]]  # `system`, `posts`, and each criterion's `mean`, `interval` and `p_value`
    agreement: dict[str, dict[str, float | None]]  # each criterion's `alpha` and `exact`
    raters: int
    posts: int
    warnings: list[str]

    @property
    def rows(self) -> list[dict[str, Any]]:
        return [*self.systems, {"raters": self.raters, "agreement": self.agreement}]


def summarize(sheets: Sequence[StrPath], key_file: StrPath, encoding: str | None = None) -> Summary:
    """Summarise the filled-in sheets, one from each rater."""
    refuse_repeats(sheets)
    key = read_key(key_file)
    ratings = np.stack([read_sheet(sheet, key, encoding) for sheet in sheets], axis=-1)  # item, criterion, rater
    by_post = totals_by_post(np.ma.masked_invalid(ratings).mean(axis=-1).filled(np.nan), key)

    systems: list[dict[str, Any]] = [
        {"system": system, "posts": int(totals[..., 1].any(axis=1).sum())}
        for system, totals in zip(key.systems, by_post, strict=True)
    ]
    agreement = {}
    for column, criterion in enumerate(CRITERIA):
        for place, row in enumerate(systems):
            row[criterion] = _estimate(by_post[place, :, column], by_post[0, :, column] if place else None)
        agreement[criterion] = agreement_of(ratings[:, column])

    warnings = [
        f"{name_of(sheet)} leaves {blanks} of {ratings[..., 0].size} ratings blank."
        for sheet, blanks in zip(sheets, np.isnan(ratings).sum(axis=(0, 1)), strict=True)
        if blanks
    ]
    warnings += [
        f"The raters agree little on {criterion} (alpha {alpha:.2f}), so other raters may give other means."
        for criterion, measures in agreement.items()
        if (alpha := measures["alpha"]) is not None and alpha < _WEAK_AGREEMENT
    ]
    return Summary(systems, agreement, len(sheets), by_post.shape[1], warnings)


def print_summary(summary: Summary, *, as_json: bool = False) -> None:
    if as_json:
        print_json_lines(summary.rows, summary.warnings)
        return
    means = new_table("Mean rating", ["posts", *CRITERIA])
    for row in summary.systems:
        means.add_row(plain(row["system"]), str(row["posts"]), *(_cell(row[criterion]) for criterion in CRITERIA))
    agreement = new_table(f"Agreement of {summary.raters} raters", CRITERIA)
    for measure, label in (("alpha", "Krippendorff's alpha (ordinal)"), ("exact", "the very same rating")):
        values = (summary.agreement[criterion][measure] for criterion in CRITERIA)
        agreement.add_row(label, *("-" if value is None else f"{value:z.2f}" for value in values))

    console = open_console()
    console.print(means, "")
    console.print(agreement if summary.raters > 1 else "Agreement needs a second rater's sheet.", "")
    console.print(plain(method_note(summary.posts, summary.systems[0]["system"]), "dim"))
    print_warnings(summary.warnings)


def refuse_repeats(sheets: Sequence[StrPath]) -> None:
    if len({Path(sheet).resolve() for sheet in sheets}) < len(sheets):
        raise UserError("The same sheet is given twice, which would pass for two raters who always agree.")


def agreement_of(ratings: np.ndarray) -> dict[str, float | None]:
    """Return Krippendorff's alpha and exact agreement, from a row for each item and a column for each rater."""
    return {"alpha": krippendorff_alpha(ratings), "exact": exact_agreement(ratings)}


def totals_by_post(item_values: np.ndarray, key: Key) -> np.ndarray:
    """The sum and the count of the items' values, as (system, post, criterion, 2). A NaN counts for nothing.

    Posts are what is resampled, since a post's ratings go together.
    """
    posts = {post: place for place, post in enumerate(sorted({item.post for item in key.items.values()}))}
    table = np.zeros((len(key.systems), len(posts), item_values.shape[1], 2))
    for item, values in zip(key.items.values(), item_values, strict=True):
        systems = [key.systems.index(system) for system in item.systems]
        table[systems, posts[item.post]] += np.stack([np.nan_to_num(values), ~np.isnan(values)], axis=-1)
    return table


def mean_with_interval(totals: np.ndarray) -> dict[str, Any]:
    """The `mean` and its `interval`, from each post's sum and count."""
    mean, draws = _resampled_mean(totals[totals[:, 1] > 0])
    return {"mean": mean, "interval": list(percentile_interval(draws))}


def paired_difference(totals: np.ndarray, baseline: np.ndarray) -> Comparison | None:
    """One system's mean less another's, on the posts that were rated for both. None if there are none."""
    shared = (totals[:, 1] > 0) & (baseline[:, 1] > 0)
    if not shared.any():
        return None
    a, b = totals[shared], baseline[shared]
    (mean_a, draws_a), (mean_b, draws_b) = _resampled_mean(a), _resampled_mean(b)  # on the same resamples
    return paired_test(mean_a - mean_b, draws_a - draws_b, count_unequal(a[:, :1] / a[:, 1:], b[:, :1] / b[:, 1:]))


def _resampled_mean(totals: np.ndarray) -> tuple[float, np.ndarray]:
    (total, count), (totals_drawn, counts_drawn) = totals.sum(axis=0), resampled_sums([totals])[0].T
    return float(total / count), totals_drawn / counts_drawn


def _estimate(totals: np.ndarray, baseline: np.ndarray | None) -> dict[str, Any] | None:
    if not totals[:, 1].any():
        return None
    estimate = mean_with_interval(totals)
    if baseline is not None and (comparison := paired_difference(totals, baseline)):
        estimate["p_value"] = comparison.p_value
    return estimate


def _cell(estimate: dict[str, Any] | None) -> str:
    if estimate is None:
        return "-"
    low, high = estimate["interval"]
    return f"{estimate['mean']:.2f} ±{(high - low) / 2:.2f}" + "*" * (estimate.get("p_value", 1) < SIGNIFICANCE)
