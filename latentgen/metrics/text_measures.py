"""The measures that read whole texts, for several systems that answered the same posts."""

from collections.abc import Sequence
from dataclasses import replace

from latentgen.corpus.bags import Bag
from latentgen.metrics.judged import Answers, Judging
from latentgen.metrics.measures import ReferenceTexts
from latentgen.metrics.tally import Tally
from latentgen.metrics.units import Splitter


def add_text_measures(
    systems: Sequence[tuple[Tally, Answers]], bags: Sequence[Bag], splitter: Splitter, judging: Judging
) -> None:
    """Add chrF, ROUGE-L and the judged measures to each tally."""
    plain = splitter.without_tags
    bags = [replace(bag, post=plain(bag.post), responses=tuple(map(plain, bag.responses))) for bag in bags]
    answers = [Answers(list(map(plain, texts)), held_out) for _, (texts, held_out) in systems]
    references = {
        held_out: ReferenceTexts([bag.responses[int(held_out) :] for bag in bags], splitter)
        for held_out in {each.held_out for each in answers}
    }
    judged = judging.measure(bags, answers, splitter.language)
    for (tally, _), (texts, held_out), values in zip(systems, answers, judged, strict=True):
        references[held_out].add_measures(tally, texts)
        tally.add_means(values)
