"""The HTML report: one page that needs no other file."""

from collections.abc import Iterator, Mapping, Sequence
from math import isnan
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from latentgen.candidate import Candidate
from latentgen.files.text import StrPath, write_text
from latentgen.metrics.measures import best_candidates
from latentgen.metrics.units import Splitter
from latentgen.reports import curves
from latentgen.reports.columns import COLUMNS, Column, column_groups, method_note
from latentgen.reports.controls import DESCRIPTIONS
from latentgen.reports.patterns import align, asked_pattern, latent_usage, pattern_note
from latentgen.reports.scorecard import Entry, Scorecard
from latentgen.text.spans import MASK

DEV_CAVEAT = "Scorecard on dev. These posts also chose the checkpoint, so quote figures from a test set instead."
_REPLY_MEASURES = ("sense", "fluency", "max_f1")  # shown beside each best reply
_MOST_COLUMNS = 12  # in one table of scores, so that it fits a laptop's screen


def write_report(path: StrPath, scorecard: Scorecard, logs: curves.Logs | None = None, *, on_dev: bool = False) -> None:
    """Write the page.

    `logs` maps a system's name to its run's log records, and adds the training curves. `on_dev` says that the posts
    are those that chose the checkpoint.
    """
    templates = Environment(
        loader=PackageLoader("latentgen.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    groups = column_groups(scorecard.entries)
    measures = [column for group in groups.values() for column in group if column.measure in _REPLY_MEASURES]
    page = templates.get_template("report.html").render(
        card=scorecard,
        caveats=list(_caveats(scorecard, on_dev)),
        groups=groups,
        tables=_tables(groups),
        method=method_note(len(scorecard.bags), scorecard.systems[0].name),
        controls=DESCRIPTIONS,
        runs=list(logs or ()),
        charts=list(curves.charts(logs or {})),
        plot=curves,
        usage={system.name: used for system in scorecard.systems if (used := latent_usage(system))},
        sketches={
            system.name: sum(best.sketch for best in best_candidates(system.candidates or ()))
            for system in scorecard.systems
        },
        data={
            "systems": [system.name for system in scorecard.systems],
            "measures": [COLUMNS[column.measure].label for column in measures],
            "hasReferences": scorecard.has_references,
            "posts": _posts(scorecard, measures),
        },
    )
    write_text(path, page)


def _caveats(scorecard: Scorecard, on_dev: bool) -> Iterator[str]:
    if on_dev:
        yield DEV_CAVEAT
    texts = (text for bag in scorecard.bags for text in (bag.post, *bag.context, *bag.responses))
    if mask := next(filter(None, map(MASK.search, texts)), None):
        yield f"Private details are masked: {mask[0]} and the like stand for them, here and in what was scored."


def _tables(groups: Mapping[str, list[Column]]) -> list[dict[str, list[Column]]]:
    """The groups of columns, shared among as many tables as they need."""
    tables: list[dict[str, list[Column]]] = [{}]
    for title, group in groups.items():
        if sum(map(len, tables[-1].values())) + len(group) > _MOST_COLUMNS:
            tables.append({})
        tables[-1][title] = group
    return tables


def _posts(scorecard: Scorecard, measures: Sequence[Column]) -> list[dict[str, Any]]:
    """The table of posts. The page draws it a screenful at a time, so that a large test set stays quick."""
    answers = zip(*(_answers(system, scorecard.scorer.splitter, measures) for system in scorecard.systems), strict=True)
    return [
        {"post": bag.post, "context": bag.context, "references": bag.responses, "answers": by_system}
        for bag, by_system in zip(scorecard.bags, answers, strict=True)
    ]


def _answers(system: Entry, splitter: Splitter, measures: Sequence[Column]) -> list[dict[str, Any]]:
    groups: list[Sequence[Candidate]] = [group or [Candidate("")] for group in system.candidates or ()]
    has_tagger = splitter.language.tagger != "given"
    tagged = iter(splitter.tag(candidate.text for group in groups for candidate in group))

    def describe(candidate: Candidate) -> dict[str, Any]:
        reply, pattern = next(tagged), asked_pattern(candidate)
        return {
            "text": candidate.text,
            "pattern": " ".join(pattern),
            "sentence": candidate.sentence,
            "sketch": candidate.sketch,
            "note": pattern_note(candidate, reply.words),
            "slots": align(reply, pattern) if has_tagger else [],
        }

    by_measure = [system.per_post(column.measure).tolist() for column in measures]
    return [
        {
            "scores": [None if isnan(score) else round(score, 4) for score in scores],
            "candidates": [describe(candidate) for candidate in group],
        }
        for group, *scores in zip(groups, *by_measure, strict=True)
    ]
