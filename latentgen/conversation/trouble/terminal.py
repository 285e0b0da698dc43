"""Printing studies, validation scores and verdicts."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

from latentgen.conversation.trouble.detector import TroubleDetector, Verdict
from latentgen.conversation.trouble.turns import Turn
from latentgen.reports.console import new_table, open_console, plain

if TYPE_CHECKING:
    from latentgen.conversation.trouble.study import Study

_TITLES = {"current": "Will turn t go wrong?", "previous": "Did turn t-1 go wrong?"}
_SCORES = {"accuracy": "Accuracy", "precision": "Precision", "recall": "Recall", "f1": "F1"}
_LONGEST_TEXT = 60


def print_study(study: "Study") -> None:
    console = open_console()
    console.print(f"{study.turns:,} turns in {study.dialogues:,} dialogues; {study.problems:,} are problems.\n")
    for target, results in groupby(study.results, lambda result: result.target):
        table = new_table(_TITLES[target], ["Learner", *_SCORES.values()])
        for result in results:
            task = f"{result.task} {', '.join(result.features)}" if result.task else "baseline"
            cells = map(_percent, result.mean, result.spread)
            table.add_row(task, result.learner, *cells, style="" if result.task else "dim")
        console.print(table, "")
    console.print(
        "Per cent: the mean ± the standard deviation over folds of whole dialogues. BoW is the bag of the user's "
        "words, and 6Q the last six question types. Precision is undefined (-) where no turn is called a problem.",
        style="dim",
    )
    for number, rules in study.rules.items():
        console.print(f"\nRIPPER's rules for task {number}, from the whole log (turns right/wrong):", style="bold")
        for rule in rules:
            console.print(plain(f"  {rule}"), soft_wrap=True)


def study_rows(study: "Study") -> list[dict[str, Any]]:
    return [
        {
            **result._asdict(),
            "mean": _defined(result.mean._asdict()),
            "spread": _defined(result.spread._asdict()),
            "rules": study.rules[result.task] if result.task and result.learner == "RIPPER" else None,
        }
        for result in study.results
    ]


def print_validation(detector: TroubleDetector) -> None:
    table = new_table("On held-out dialogues", [*_SCORES.values(), "Brier", "Threshold"])
    for view, judge in detector.judges.items():
        figures = [*(judge.validation[name] for name in (*_SCORES, "brier")), judge.threshold]
        table.add_row(view, *(f"{figure:.3f}" for figure in figures))
    open_console().print(table)


def print_verdicts(turns: Sequence[Turn], verdicts: Sequence[Verdict]) -> None:
    """Print a plain line for each turn, and no table, as a log may have millions of turns."""
    width = max(len(dialogue) for dialogue in ("dialogue", *(turn.dialogue for turn in turns)))
    print(f"{'dialogue':{width}}  turn  probability  verdict  user")
    for turn, verdict in zip(turns, verdicts, strict=True):
        text = turn.user[0] if len(turn.user[0]) <= _LONGEST_TEXT else turn.user[0][:_LONGEST_TEXT] + "…"
        judged = f"{verdict.probability:11.3f}  {'problem' if verdict.problem else 'ok':7}"
        print(plain(f"{turn.dialogue:{width}}  {turn.turn:4}  {judged}  {text}").plain)


def _percent(mean: float, spread: float) -> str:
    if math.isnan(mean):
        return "   -"
    return f"{100 * mean:4.1f}" + ("" if math.isnan(spread) else f" ±{100 * spread:.1f}")


def _defined(scores: dict[str, float]) -> dict[str, float | None]:
    return {name: None if math.isnan(score) else score for name, score in scores.items()}
