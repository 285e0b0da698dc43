"""The HTML report: one page that needs no other file."""

from collections.abc import Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from latentgen.candidate import Candidate
from latentgen.errors import UserError
from latentgen.files.text import StrPath, local_path
from latentgen.metrics.units import Splitter
from latentgen.reports import curves
from latentgen.reports.columns import column_groups, method_note
from latentgen.reports.controls import DESCRIPTIONS
from latentgen.reports.patterns import align, latent_usage
from latentgen.reports.scorecard import Entry, Scorecard


def write_report(path: StrPath, scorecard: Scorecard, logs: curves.Logs | None = None) -> None:
    """Write the page. `logs` maps a system's name to its run's log records, and adds the training curves."""
    templates = Environment(
        loader=PackageLoader("latentgen.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    page = templates.get_template("report.html").render(
        card=scorecard,
        groups=column_groups(scorecard.entries),
        method=method_note(len(scorecard.bags), scorecard.systems[0].name),
        controls=DESCRIPTIONS,
        runs=list(logs or ()),
        charts=list(curves.charts(logs or {})),
        plot=curves,
        usage={system.name: used for system in scorecard.systems if (used := latent_usage(system))},
        data={"systems": [system.name for system in scorecard.systems], "posts": _posts(scorecard)},
    )
    target = local_path(path)
    if target.is_file() and target.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"The report would overwrite {path}. Give --report a name that ends in .html.")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(page, encoding="utf-8", errors="replace")
    except OSError as error:
        raise UserError(f"{path}: the report cannot be written ({error.strerror}).") from None


def _posts(scorecard: Scorecard) -> list[dict[str, Any]]:
    """The table of posts. The page draws it a screenful at a time, so that a large test set stays quick."""
    answers = zip(*(_answers(system, scorecard.scorer.splitter) for system in scorecard.systems), strict=True)
    return [
        {"post": bag.post, "context": bag.context, "references": bag.responses, "answers": by_system}
        for bag, by_system in zip(scorecard.bags, answers, strict=True)
    ]


def _answers(system: Entry, splitter: Splitter) -> list[dict[str, Any]]:
    groups: list[Sequence[Candidate]] = [group or [Candidate("")] for group in system.candidates or ()]
    has_tagger = splitter.language.tagger != "given"
    tagged = iter(splitter.tag(candidate.text for group in groups for candidate in group))

    def describe(candidate: Candidate) -> dict[str, Any]:
        slots = align(next(tagged), candidate.pattern) if has_tagger else []
        pattern = " ".join(candidate.pattern or ())
        return {"text": candidate.text, "pattern": pattern, "sentence": candidate.sentence, "slots": slots}

    return [
        {"maxF1": round(max_f1, 2), "candidates": [describe(candidate) for candidate in group]}
        for group, max_f1 in zip(groups, system.tally.means["max_f1"].tolist(), strict=True)
    ]
