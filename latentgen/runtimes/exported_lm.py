"""Exporting a causal language model once, and checking the export against the model itself."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch

from latentgen.nn.causal_runners import Ids, Packed
from latentgen.nn.pretrained import merged_weight
from latentgen.runtimes.checking import check_loss, report_refusal
from latentgen.runtimes.exported_runner import Exported, shared_start
from latentgen.runtimes.sessions import (
    NotExportableError,
    Runtime,
    cached_graph,
    is_worth_exporting,
    open_session,
    refusing,
)

logger = logging.getLogger(__name__)


def exported_runner(
    runtime: Runtime, parameters: int, key: Sequence[Any], load: Callable[[], Any], probe: Sequence[Ids], bits: int
) -> Exported | None:
    """None if the model is to run in PyTorch. `key` names its weights, and `load` is called only to export it.

    `probe` has a few prompts with replies. They check an export, and show what every prompt starts with.
    """
    if not is_worth_exporting(runtime, parameters):
        return None
    used = None if runtime == "fp32" else bits
    try:
        session = cached_graph([*key, used], partial(_export, load, used, probe), open_session)
    except NotExportableError as error:
        report_refusal(runtime, error)
        return None
    return Exported(session, shared_start(probe))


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
        check_loss(Packed(model).logits(probe, counts), found)
