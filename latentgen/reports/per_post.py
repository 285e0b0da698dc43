"""Each reply's own scores, as JSON Lines."""

import json
from collections.abc import Iterator, Mapping, Sequence
from math import isnan

from latentgen.metrics.measures import best_candidates
from latentgen.metrics.tally import nest_orders
from latentgen.reports.scorecard import Scorecard


def per_post_lines(scorecard: Scorecard, orders: Mapping[str, Sequence[int]]) -> Iterator[str]:
    """A line for each system and best reply. `orders` has the posts of any system whose file had another order."""
    for system in scorecard.systems:
        best = best_candidates(system.candidates or ())
        scores = {name: values.tolist() for name, values in system.tally.reply_scores.items()}
        for place in orders.get(system.name, range(len(best))):
            bag = scorecard.bags[place]
            context = {"context": bag.context} if bag.context else {}
            measures = {name: None if isnan(values[place]) else values[place] for name, values in scores.items()}
            row = {"system": system.name, **context, "post": bag.post, "response": best[place].text}
            yield json.dumps(row | nest_orders(measures), ensure_ascii=False) + "\n"
