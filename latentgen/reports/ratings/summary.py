"""What the ratings come to: each system's means with intervals, and the raters' agreement."""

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
    count_unequal,
    paired_test,
    percentile_interval,
    resampled_means,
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
    """Each sheet is one rater's."""
    if len({Path(sheet).resolve() for sheet in sheets}) < len(sheets):
        raise UserError("The same sheet is given twice, which would pass for two raters who always agree.")
    key = read_key(key_file)
    ratings = np.stack([read_sheet(sheet, key, encoding) for sheet in sheets], axis=-1)  # item, criterion, rater
    by_post = _by_post(_mean(ratings, axis=-1), key)

    systems: list[dict[str, Any]] = [
        {"system": system, "posts": int((~np.isnan(values)).any(axis=1).sum())}
        for system, values in zip(key.systems, by_post, strict=True)
    ]
    agreement = {}
    for column, criterion in enumerate(CRITERIA):
        for place, row in enumerate(systems):
            row[criterion] = _estimate(by_post[place, :, column], by_post[0, :, column] if place else None)
        given = ratings[:, column]
        agreement[criterion] = {"alpha": krippendorff_alpha(given), "exact": exact_agreement(given)}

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


def _mean(values: np.ndarray, axis: int) -> np.ndarray:
    return np.ma.masked_invalid(values).mean(axis=axis).filled(np.nan)


def _by_post(item_means: np.ndarray, key: Key) -> np.ndarray:
    """Ratings by system, post and criterion. Posts are what is resampled, since a post's ratings go together."""
    posts = {post: place for place, post in enumerate(sorted({item.post for item in key.items.values()}))}
    table = np.full((len(key.systems), len(posts), len(CRITERIA)), np.nan)
    for item, means in zip(key.items.values(), item_means, strict=True):
        table[[key.systems.index(system) for system in item.systems], posts[item.post]] = means
    return table


def _estimate(values: np.ndarray, baseline: np.ndarray | None) -> dict[str, Any] | None:
    rated = values[~np.isnan(values)]
    if not len(rated):
        return None
    estimate = {"mean": float(rated.mean()), "interval": list(percentile_interval(resampled_means(rated)))}
    if baseline is not None and len(gaps := (values - baseline)[~np.isnan(values - baseline)]):
        unequal = count_unequal(gaps[:, None], np.zeros(1))
        estimate["p_value"] = paired_test(float(gaps.mean()), resampled_means(gaps), unequal).p_value
    return estimate


def _cell(estimate: dict[str, Any] | None) -> str:
    if estimate is None:
        return "-"
    low, high = estimate["interval"]
    return f"{estimate['mean']:.2f} ±{(high - low) / 2:.2f}" + "*" * (estimate.get("p_value", 1) < SIGNIFICANCE)
