"""Exporting a causal language model once, and checking the export against the model itself."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from latentgen.errors import UserError
from latentgen.nn.causal_runners import Ids, Packed
from latentgen.nn.pretrained import merged_weight
from latentgen.runtimes.exported_runner import Exported, shared_start
from latentgen.runtimes.sessions import (
    NotExportableError,
    Runtime,
    cached_session,
    open_session,
    refusing,
    weight_bits,
)

logger = logging.getLogger(__name__)

_LEAST_PARAMETERS = 20e6  # a smaller model would never win back the time of its export
_MOST_LOSS = 0.02  # the share by which an export may raise the model's expected loss


def exported_runner(
    runtime: Runtime, parameters: int, key: Sequence[Any], load: Callable[[], Any], probe: Sequence[Ids]
) -> Exported | None:
    """None if the model is to run in PyTorch. `key` names its weights, and `load` is called only to export it.

    `probe` has a few prompts with replies. They check an export, and show what every prompt starts with.
    """
    if runtime == "eager" or (runtime == "auto" and parameters < _LEAST_PARAMETERS):
        return None
    bits = None if runtime == "fp32" else weight_bits()
    try:
        return Exported(cached_session([*key, bits], partial(_export, load, bits, probe)), shared_start(probe))
    except NotExportableError as error:
        if runtime != "auto":
            raise UserError(f"This model cannot run as {runtime}: {error}.") from None
        logger.warning("Running in PyTorch, which is slower, because the model could not be exported: %s.", error)
        return None


def _export(load: Callable[[], Any], bits: int | None, probe: Sequence[Ids], path: Path) -> None:
    from latentgen.runtimes.graphs.causal import export_causal

    # Nothing uses the logits after a prompt's first tokens, and any rounding at all can change those.
    skipped = max(1, len(shared_start(probe)))
    model, counts = load(), [max(1, len(sequence) - skipped) for sequence in probe]
    logger.warning("Exporting the language model for this CPU. It takes a minute or two, once.")
    with refusing():
        export_causal(model, partial(merged_weight, model), bits, path)
        found = Exported(open_session(path), ()).logits(probe, counts)
    with torch.no_grad():
        cost = _added_loss(Packed(model).logits(probe, counts), found)
    if not cost <= _MOST_LOSS:
        raise NotExportableError(f"it would raise the loss by {cost:.1%}")


def _added_loss(expected: Tensor, found: Tensor) -> float:
    """KL divergence as a share of the entropy."""
    expected, found = expected.log_softmax(-1, torch.float32), found.log_softmax(-1)
    return float((expected.exp() * (expected - found)).sum() / torch.special.entr(expected.exp()).sum())
