"""Systems and controls, scored side by side."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from latentgen.candidate import Candidate
from latentgen.corpus.bags import Bag
from latentgen.errors import UserError
from latentgen.metrics.measures import Candidates, Scorer
from latentgen.metrics.significance import Comparison, Interval, Resampled, bootstrap
from latentgen.metrics.tally import Tally, nest_orders
from latentgen.reports import controls
from latentgen.reports.verdicts import judge, judge_unit
from latentgen.text.language import Language


@dataclass
class Entry:
    """One line of a scorecard."""

    name: str
    tally: Tally
    intervals: dict[str, Interval]
    comparisons: dict[str, Comparison]  # with the first system
    candidates: Candidates | None = None  # a control has none

    @property
    def is_control(self) -> bool:
        return self.candidates is None


@dataclass
class Scorecard:
    bags: Sequence[Bag]
    scorer: Scorer
    systems: list[Entry]
    controls: list[Entry]
    warnings: list[str]  # what is wrong with a system or with the test
    notes: list[str]  # what a reader should know about the table

    def __repr__(self) -> str:
        return f"<Scorecard of {', '.join(entry.name for entry in self.entries)} on {len(self.bags):,} posts>"

    @property
    def entries(self) -> list[Entry]:
        return self.systems + self.controls

    @property
    def rows(self) -> list[dict[str, Any]]:
        """The JSON form: a row for each system, then for each control."""
        return [self._row(entry) for entry in self.entries]

    def _row(self, entry: Entry) -> dict[str, Any]:
        row = {"system": entry.name, "control": entry.is_control} | self.scorer.describe(entry.tally)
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
) -> Scorecard:
    """Score each system, which has a list of candidates for each bag, beside the controls."""
    if not systems:
        raise UserError("There are no replies to score.")
    scorer = Scorer(bags, language, unit)
    tallies = _control_tallies(scorer, bags, training or ())
    resampled = bootstrap([*map(scorer.tally, systems.values()), *tallies.values()])
    first, by_control = resampled[0], dict(zip(tallies, resampled[len(systems) :], strict=True))
    if human := controls.human_tally(scorer.references):
        (by_control["human"],) = bootstrap([human])

    def entry(name: str, system: Resampled, candidates: Candidates | None = None) -> Entry:
        # The human control has one reference fewer for each post, so no paired test with it would be fair.
        comparisons = {} if system is first or system.tally is human else system.compare(first)
        return Entry(name, system.tally, system.intervals(), comparisons, candidates)

    card = Scorecard(bags, scorer, [], [entry(*control) for control in by_control.items()], [], [])
    for (name, candidates), system in zip(systems.items(), resampled, strict=False):
        card.systems.append(entry(name, system, candidates))
        card.warnings += judge(name, candidates, system, scorer.references, by_control)
    card.warnings += judge_unit(scorer)
    card.notes += _notes(card)
    return card


def _control_tallies(scorer: Scorer, bags: Sequence[Bag], training: Sequence[Bag]) -> dict[str, Tally]:
    references = scorer.references
    replies = {"constant": [controls.constant_reply(references)] * len(bags)}
    if any(references.posts):
        replies["parrot"] = list(references.posts)
        if answered := [bag for bag in training if bag.post.strip() and bag.responses]:
            replies["retrieval"] = scorer.splitter.split(controls.retrieved_replies([b.post for b in bags], answered))
    return {name: references.tally([[reply] for reply in words]) for name, words in replies.items()}


def _notes(card: Scorecard) -> Iterator[str]:
    by_name = {control.name: control.tally for control in card.controls}
    wins = [
        f"the {name} control beats {'every system' if all(beaten) else 'a system'} on {label}"
        for name, measure, label in (("constant", "bleu_1", "BLEU-1"), ("parrot", "bleu_2", "BLEU-2"))
        if name in by_name
        and any(beaten := [system.tally.scores[measure] < by_name[name].scores[measure] for system in card.systems])
    ]
    if wins:
        yield f"BLEU alone does not show that replies are good: {', and '.join(wins)}. Read it with lift and echo."
    if "parrot" not in by_name:
        yield "The posts are not known, so echo and the controls that need them are left out (see --posts)."
    if "human" not in by_name:
        yield "No post has a second reference, so there is no human control."
    elif (posts := len(by_name["human"].replies)) < len(card.bags):
        yield f"The human control covers the {posts:,} of {len(card.bags):,} posts that have a second reference."
