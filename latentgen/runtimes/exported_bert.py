"""The judge's BERT, exported for texts of one length. Its heads stay in PyTorch."""

import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from latentgen.nn.embedding import version_of
from latentgen.runtimes.checking import check_loss, report_refusal
from latentgen.runtimes.exported_function import ExportedFunction, arrays_of, export_function
from latentgen.runtimes.sessions import (
    PORTABLE_BITS,
    NotExportableError,
    Runtime,
    cached_graph,
    is_worth_exporting,
    refusing,
)

logger = logging.getLogger(__name__)


def bert_states(model: Any, ids: Tensor, types: Tensor) -> Tensor:
    return model.bert(input_ids=ids, token_type_ids=types).last_hidden_state


def exported_bert(runtime: Runtime, model: Any, folder: Path, probe: Tensor) -> Callable[..., Tensor] | None:
    """`bert_states`, or None if it is to run in PyTorch. `probe` [2, 1, T] has a text's ids and types."""
    if not is_worth_exporting(runtime, model.num_parameters()):
        return None
    bits = None if runtime == "fp32" else PORTABLE_BITS
    key = [str(folder.resolve()), version_of(str(folder)), bits]
    try:
        return partial(_run, cached_graph(key, partial(_export, model, bits, probe), ExportedFunction))
    except NotExportableError as error:
        report_refusal(runtime, error)
        return None


def _run(graph: ExportedFunction, *inputs: Tensor) -> Tensor:
    return torch.from_numpy(graph(*arrays_of(inputs))[0])


@torch.no_grad()
def _export(model: Any, bits: int | None, probe: Tensor, path: Path) -> None:
    logger.warning("Exporting the judge for this CPU. It takes up to a minute, once.")
    ids, types = probe
    with refusing():
        export_function(model, partial(bert_states, model), [ids.repeat(2, 1), types.repeat(2, 1)], bits, path)
        found = _run(ExportedFunction(path), ids, types)
    check_loss(model.cls.predictions(bert_states(model, ids, types)), model.cls.predictions(found))
