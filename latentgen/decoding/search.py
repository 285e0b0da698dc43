"""The search that REINFORCE, `generate` and the tag decoder share."""

from itertools import count
from typing import NamedTuple

import torch
from torch import Tensor

from latentgen.decoding.constraints import BeamState, Constraints
from latentgen.decoding.strategies import BeamsAndSamples, Strategy
from latentgen.runtimes.base import DecoderState, Distribution
from latentgen.text.tokenizer import END, PAD, RESERVED

# Asking which replies are over makes the host wait for a GPU. In between, finished rows idle.
STEPS_BETWEEN_LOOKS_ON_GPU = 8
_FEW_ROWS = 16  # cost little more than one, so nothing is gained by dropping some or sparing their rare tokens
_IDLE_SHARE = 1 / 8


class Hypothesis(NamedTuple):
    tokens: tuple[int, ...]  # without END
    log_prob: float


@torch.inference_mode()
def search(
    state: DecoderState, constraints: Constraints, strategy: Strategy, look_every: int | None = None
) -> list[list[Hypothesis]]:
    """The hypotheses of each request, best first. A request starts in one row, and a beam spreads over several."""
    beams, width = constraints.start, 1
    look_every = look_every or (1 if beams.request.is_cpu else STEPS_BETWEEN_LOOKS_ON_GPU)
    found: list[list[Hypothesis]] = [[] for _ in range(len(beams.request))]
    distribution = state.first
    for step in count():
        lazy = look_every == 1 and beams.request.shape[0] > _FEW_ROWS
        chosen, probs = (_choose_lazily if lazy else _choose)(distribution, constraints, beams, strategy, step)
        if strategy.width == 1:
            previous = chosen.view(-1).masked_fill_(beams.done, PAD)
            score = beams.score + probs.view(-1).log_().masked_fill_(beams.done, 0.0)
        else:
            parent, previous, score, new_width = _best_extensions(beams, chosen, probs.log(), width, strategy.width)
            (state.reorder if new_width == width else state.keep)(parent)
            beams, width = beams.take(parent), new_width
        beams = constraints.advance(beams, previous, score)

        if (step + 1) % look_every == 0 or step + 1 == constraints.most_tokens:
            over = beams.done if width == 1 else beams.done.view(-1, width).all(1, True).expand(-1, width).flatten()
            idle, rows = int(over.count_nonzero()), over.shape[0]
            if idle == rows:
                break
            if rows > _FEW_ROWS and idle > _IDLE_SHARE * rows:
                going = (~over).nonzero()[:, 0]
                _collect(beams.take(over.nonzero()[:, 0]), found)
                beams, previous = beams.take(going), previous[going]
                state.keep(going)
        distribution = state.step(previous, beams.words)
    _collect(beams, found)
    return found


def _choose(
    distribution: Distribution,
    constraints: Constraints,
    beams: BeamState,
    strategy: Strategy,
    step: int,
    rows: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """The options of each row, or of those in `rows`, and their probabilities."""
    beams = beams if rows is None else beams.take(rows)
    probs = constraints.apply(distribution.probs(rows), beams)
    chosen = strategy.choose(probs, beams.request, step, distribution.common)
    return chosen, probs.gather(1, chosen)


def _choose_lazily(
    distribution: Distribution, constraints: Constraints, beams: BeamState, strategy: Strategy, step: int
) -> tuple[Tensor, Tensor]:
    """What `_choose` gives, with the rare tokens worked out only where they could win.

    A pattern helps here: under the tag of a particle or a mark, the rare tokens have next to no probability.
    """
    if isinstance(strategy, BeamsAndSamples) or not strategy.decides_early:
        return _choose(distribution, constraints, beams, strategy, step)
    if distribution.common < max(RESERVED, strategy.width) or (early := distribution.common_probs()) is None:
        return _choose(distribution, constraints, beams, strategy, step)
    probs = constraints.apply(early[0], beams)
    chosen, settled = strategy.choose_common(probs, early[1], beams.request, step)
    probs, rows = probs.gather(1, chosen), (~(settled | beams.done)).nonzero()[:, 0]
    if len(rows):
        chosen[rows], probs[rows] = _choose(distribution, constraints, beams, strategy, step, rows)
    return chosen, probs


def _best_extensions(
    beams: BeamState, chosen: Tensor, log_probs: Tensor, width: int, widest: int
) -> tuple[Tensor, Tensor, Tensor, int]:
    """Each new row's parent, token and score, and the rows of a request. A finished row competes as it stands."""
    options, done = chosen.shape[1], beams.done[:, None]
    log_probs.masked_fill_(done, -torch.inf)[:, :1].masked_fill_(done, 0.0)
    best, option = (beams.score[:, None] + log_probs).view(-1, width * options).topk(min(widest, width * options))
    option = (option + torch.arange(0, chosen.numel(), width * options, device=option.device)[:, None]).flatten()
    return option // options, chosen.masked_fill(done, PAD).flatten()[option], best.flatten(), best.shape[1]


def _collect(beams: BeamState, found: list[list[Hypothesis]]) -> None:
    written = beams.history[:, 1:]
    lengths = ((written != PAD) & (written != END)).sum(1)
    for request, tokens, length, log_prob in zip(
        *(column.tolist() for column in (beams.request, written, lengths, beams.score)), strict=True
    ):
        if log_prob > -torch.inf:
            found[request].append(Hypothesis(tuple(tokens[:length]), log_prob))
