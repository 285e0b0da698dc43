"""Systems and controls, scored side by side."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from latentgen.candidate import Candidate
from latentgen.corpus.bags import Bag
from latentgen.errors import UserError
from latentgen.metrics.judge import Judge, Judgement
from latentgen.metrics.judged import Answers, Judging, post_numbers
from latentgen.metrics.measures import Candidates, Scorer, best_candidates
from latentgen.metrics.significance import Comparison, Interval, bootstrap
from latentgen.metrics.tally import Tally, nest_orders
from latentgen.metrics.text_measures import add_text_measures
from latentgen.reports.controls import control_tallies
from latentgen.reports.faults import system_faults, unit_faults
from latentgen.reports.verdict import is_weak, verdict
from latentgen.text.language import Language


@dataclass
class Entry:
    """One line of a scorecard."""

    name: str
    tally: Tally
    intervals: dict[str, Interval]
    comparisons: dict[str, Comparison]  # with the first system; a measure that is not here was not tested
    candidates: Candidates | None = None  # a control has none
    caveats: dict[str, str] = field(default_factory=dict)  # by measure: a few words to show beside its name

    @property
    def is_control(self) -> bool:
        return self.candidates is None

    def per_post(self, measure: str) -> np.ndarray:
        """The best reply's score for each post. NaN where it has none, as outside the judge's sample."""
        scores = self.tally.means if measure in self.tally.means else self.tally.reply_scores
        return scores.get(measure, np.full(len(self.tally.replies), np.nan))


@dataclass
class Scorecard:
    bags: Sequence[Bag]  # their posts may be empty, and so may their references
    scorer: Scorer
    systems: list[Entry]
    controls: list[Entry]
    warnings: list[str]  # what is wrong with a system or with the test
    notes: list[str]  # what a reader should know about the table
    verdict: str  # one sentence on which system is better, by what, and how surely
    judge: Judge | None = None

    def __repr__(self) -> str:
        return f"<Scorecard of {', '.join(entry.name for entry in self.entries)} on {len(self.bags):,} posts>"

    @property
    def entries(self) -> list[Entry]:
        return self.systems + self.controls

    @property
    def has_references(self) -> bool:
        return any(bag.responses for bag in self.bags)

    @property
    def rows(self) -> list[dict[str, Any]]:
        """The JSON form: a row for each system, then for each control."""
        return [self._row(entry) for entry in self.entries]

    def _row(self, entry: Entry) -> dict[str, Any]:
        row = {"system": entry.name, "control": entry.is_control} | self.scorer.describe(entry.tally)
        if self.judge and "sense" in row:
            row["judge_agreement"] = self.judge.agreement
        row["intervals"] = nest_orders({name: list(interval) for name, interval in entry.intervals.items()})
        if tests := entry.comparisons.items():
            row["p_values"] = nest_orders({name: test.p_value for name, test in tests})
            row["difference_intervals"] = nest_orders({name: list(test.interval) for name, test in tests})
        return row


def build_scorecard(
    systems: Mapping[str, Sequence[Sequence[Candidate]]],
    bags: Sequence[Bag],
    language: Language,
    *,
    training: Sequence[Bag] | None = None,
    unit: str = "word",
    judging: Judging | None = None,
) -> Scorecard:
    """Score each system, which has a list of candidates for each bag, beside the controls. No judge is the default."""
    if not systems:
        raise UserError("There are no replies to score.")
    judging = judging or Judging()
    scorer = Scorer(bags, language, unit, judging.signature_fields(len(bags)))
    controls = control_tallies(scorer, bags, training or (), judged=judging.judge is not None)
    tallied = [
        (scorer.tally(each), Answers([best.text for best in best_candidates(each)])) for each in systems.values()
    ]
    tallied += controls.values()
    add_text_measures(tallied, bags, scorer.splitter, judging)
    posts = None if any(bag.responses for bag in bags) else post_numbers(bags)
    resampled = bootstrap([tally for tally, _ in tallied], posts)
    by_system = dict(zip(systems, resampled, strict=False))
    by_control = dict(zip(controls, resampled[len(systems) :], strict=True))

    first = resampled[0]
    entries: list[Entry] = []
    for name, system, (tally, answers) in zip([*systems, *controls], resampled, tallied, strict=True):
        # A control made from a reference has one fewer to match, so only the judge's measures can be compared fairly.
        comparisons = {} if system is first else system.compare(first, Judgement._fields if answers.held_out else None)
        candidates = systems[name] if len(entries) < len(systems) else None
        entries.append(Entry(name, tally, system.intervals(), comparisons, candidates, _caveats(judging.judge)))

    faults = {
        name: system_faults(name, systems[name], system, scorer.references, by_control)
        for name, system in by_system.items()
    }
    card = Scorecard(
        bags,
        scorer,
        systems=entries[: len(systems)],
        controls=entries[len(systems) :],
        warnings=[*(fault for found in faults.values() for fault in found), *unit_faults(scorer)],
        notes=[],
        verdict=verdict(by_system, by_control.get("human"), judging, [name for name in faults if faults[name]]),
        judge=judging.judge,
    )
    card.notes += [*_judge_notes(card, judging), *_notes(card)]
    return card


def _caveats(judge: Judge | None) -> dict[str, str]:
    if judge and judge.agreement is None:
        return {"sense": "agreement not measured"}
    return {"sense": f"agreement {judge.agreement:.2f}"} if judge and is_weak(judge) else {}


def _judge_notes(card: Scorecard, judging: Judging) -> Iterator[str]:
    if judging.judge and (sampled := len(judging.sample(len(card.bags)))) < len(card.bags):
        yield (
            f"The judge{' and BERTScore' if judging.bertscore else ''} read the same {sampled:,} of the "
            f"{len(card.bags):,} posts for every system and control. --per-post has them all read."
        )


def _notes(card: Scorecard) -> Iterator[str]:
    by_name = {control.name: control.tally for control in card.controls}
    if "parrot" not in by_name:
        yield "The posts are not known, so echo and the controls that need them are left out (see --posts)."
    if not card.has_references:
        yield "There are no references, so the measures and controls that need them are left out (see --refs)."
        return
    wins = [
        f"the {name} control beats {'every system' if all(beaten) else 'a system'} on {label}"
        for name, measure, label in (("constant", "bleu_1", "BLEU-1"), ("parrot", "bleu_2", "BLEU-2"))
        if name in by_name
        and any(beaten := [system.tally.scores[measure] < by_name[name].scores[measure] for system in card.systems])
    ]
    if wins:
        yield f"BLEU alone does not show that replies are good: {', and '.join(wins)}. Read it with lift and echo."
    posts = sum(len(bag.responses) > 1 for bag in card.bags)
    if "human" not in by_name:
        yield "No post has a second reference, so there is no human control, and no shuffled one."
    elif not posts:
        yield "No post has a second reference, so the human and shuffled controls lack the measures that need one."
    elif posts < len(card.bags):
        yield (
            f"On the measures that need references, the human and shuffled controls cover the {posts:,} of "
            f"{len(card.bags):,} posts that have a second one."
        )
