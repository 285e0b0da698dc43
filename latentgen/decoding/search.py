"""The cached decoder that REINFORCE, `generate` and the tag-writing predictor share."""

from itertools import count
from typing import NamedTuple

import torch
from torch import Tensor

from latentgen.decoding.rules import Lanes, Restrictions
from latentgen.decoding.strategies import Beam, Sample
from latentgen.models.generator import Forecast, Writer
from latentgen.text.vocabulary import END, PAD, RESERVED

# Asking which replies are over makes the host wait for a GPU. In between, finished lanes idle.
STEPS_BETWEEN_LOOKS_ON_GPU = 8
_FEW_LANES = 16  # cost little more than one, so nothing is gained by dropping some or sparing their rare pieces
_IDLE_SHARE = 1 / 8


class Hypothesis(NamedTuple):
    pieces: tuple[int, ...]  # without END
    log_prob: float


@torch.inference_mode()
def search(
    writer: Writer, restrictions: Restrictions, strategy: Beam | Sample, look_every: int | None = None
) -> list[list[Hypothesis]]:
    """The hypotheses of each request, best first. A request starts in one lane, and a beam spreads over several."""
    lanes, width = restrictions.start, 1
    look_every = look_every or (1 if lanes.request.is_cpu else STEPS_BETWEEN_LOOKS_ON_GPU)
    found: list[list[Hypothesis]] = [[] for _ in range(len(lanes.request))]
    previous = lanes.history[:, 0]
    for step in count():
        forecast = writer.step(previous, step, lanes.words)
        lazy = look_every == 1 and len(previous) > _FEW_LANES and strategy.decides_early
        chosen, probs = (_choose_lazily if lazy else _choose)(forecast, restrictions, lanes, strategy, step)
        if strategy.width == 1:
            previous = chosen[:, 0].masked_fill(lanes.done, PAD)
            score = lanes.score + probs[:, 0].log().masked_fill_(lanes.done, 0.0)
        else:
            parent, previous, score, new_width = _best_extensions(lanes, chosen, probs.log(), width, strategy.width)
            (writer.reorder if new_width == width else writer.keep)(parent)
            lanes, width = lanes.take(parent), new_width
        lanes = restrictions.advance(lanes, previous, score)

        if (step + 1) % look_every == 0 or step + 1 == restrictions.most_pieces:
            over = lanes.done.view(-1, width).all(1, keepdim=True).expand(-1, width).flatten()
            idle = int(over.sum())
            if idle == len(over):
                break
            if len(over) > _FEW_LANES and idle > _IDLE_SHARE * len(over):
                going = (~over).nonzero()[:, 0]
                _collect(lanes.take(over.nonzero()[:, 0]), found)
                lanes, previous = lanes.take(going), previous[going]
                writer.keep(going)
    _collect(lanes, found)
    return found


def _choose(
    forecast: Forecast,
    restrictions: Restrictions,
    lanes: Lanes,
    strategy: Beam | Sample,
    step: int,
    rows: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """The options of each lane, or of those in `rows`, and their probabilities."""
    lanes = lanes if rows is None else lanes.take(rows)
    probs = restrictions.apply(forecast.probs(rows), lanes)
    chosen = strategy.choose(probs, lanes.request, step, forecast.common)
    return chosen, probs.gather(1, chosen)


def _choose_lazily(
    forecast: Forecast, restrictions: Restrictions, lanes: Lanes, strategy: Beam | Sample, step: int
) -> tuple[Tensor, Tensor]:
    """What `_choose` gives, with the rare pieces worked out only where they could win.

    A pattern helps here: under the tag of a particle or a mark, the rare pieces have next to no probability.
    """
    if forecast.common < max(RESERVED, strategy.width) or (early := forecast.common_probs()) is None:
        return _choose(forecast, restrictions, lanes, strategy, step)
    probs = restrictions.apply(early[0], lanes)
    chosen, settled = strategy.choose_common(probs, early[1], lanes.request, step)
    probs, rows = probs.gather(1, chosen), (~(settled | lanes.done)).nonzero()[:, 0]
    if len(rows):
        chosen[rows], probs[rows] = _choose(forecast, restrictions, lanes, strategy, step, rows)
    return chosen, probs


def _best_extensions(
    lanes: Lanes, chosen: Tensor, log_probs: Tensor, width: int, widest: int
) -> tuple[Tensor, Tensor, Tensor, int]:
    """Each new lane's parent, piece and score, and the lanes of a request. A finished lane competes as it stands."""
    options, done = chosen.shape[1], lanes.done[:, None]
    log_probs.masked_fill_(done, -torch.inf)[:, :1].masked_fill_(done, 0.0)
    best, option = (lanes.score[:, None] + log_probs).view(-1, width * options).topk(min(widest, width * options))
    option = (option + torch.arange(0, chosen.numel(), width * options, device=option.device)[:, None]).flatten()
    return option // options, chosen.masked_fill(done, PAD).flatten()[option], best.flatten(), best.shape[1]


def _collect(lanes: Lanes, found: list[list[Hypothesis]]) -> None:
    written = lanes.history[:, 1:]
    lengths = ((written != PAD) & (written != END)).sum(1)
    for request, pieces, length, log_prob in zip(
        *(column.tolist() for column in (lanes.request, written, lengths, lanes.score)), strict=True
    ):
        if log_prob > -torch.inf:
            found[request].append(Hypothesis(tuple(pieces[:length]), log_prob))
