"""A pretrained encoder-decoder's step, exported in fp32. Its prefill stays in PyTorch."""

import logging
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from latentgen.errors import UserError
from latentgen.files.cache import code_digest
from latentgen.runtimes.base import Distribution, FullDistribution
from latentgen.runtimes.checking import PROBES, check_states, report_refusal
from latentgen.runtimes.eager import EagerState
from latentgen.runtimes.exported_function import ExportedFunction, arrays_of, export_function
from latentgen.runtimes.exported_state import ExportedState
from latentgen.runtimes.sessions import (
    NotExportableError,
    Runtime,
    cached_graph,
    is_worth_exporting,
    refusing,
    weights_digest,
)

if TYPE_CHECKING:
    from latentgen.generators.seq2seq import Inputs, Memory, Seq2SeqGenerator

logger = logging.getLogger(__name__)


class Seq2SeqState(ExportedState):
    def __init__(self, generator: "Seq2SeqGenerator", graph: ExportedFunction, inputs: "Inputs") -> None:
        self.graph, (self.first, cache, memory) = graph, generator.prefill(inputs)
        super().__init__(generator, memory, arrays_of(_by_layer(cache)))

    def arrays_of_memory(self) -> list[np.ndarray]:
        return arrays_of(self.memory)

    def step(self, tokens: Tensor, words: Tensor) -> Distribution:
        probs, *self.cache = self.graph(tokens.numpy(), *self.cache, *self.arrays)
        return FullDistribution(torch.from_numpy(probs))


def exported_step(generator: "Seq2SeqGenerator", runtime: Runtime) -> ExportedFunction | None:
    """None if the model is to run in PyTorch."""
    if runtime == "int8":
        raise UserError("A pretrained encoder-decoder cannot run as int8. Use fp32.")
    if not is_worth_exporting(runtime, generator.size):
        return None
    key = [weights_digest(generator.state_dict()), generator.model.config.to_json_string(), code_digest("generators")]
    try:
        return cached_graph(key, partial(_export, generator), ExportedFunction)
    except NotExportableError as error:
        report_refusal(runtime, error)
        return None


@torch.no_grad()
def _export(generator: "Seq2SeqGenerator", path: Path) -> None:
    from latentgen.nn.hf_cache import growing_cache

    def step(tokens: Tensor, layers: list, memory: "Memory") -> list[Tensor]:
        cache: Any = growing_cache()
        for place, (keys, values) in enumerate(layers):
            cache.update(keys, values, place)
        probs = generator.advance(tokens, cache, memory).table
        return [probs, *(each for layer in cache.layers for each in (layer.keys, layer.values))]

    logger.warning("Exporting the model for this CPU. It takes a minute or two, once.")
    posts, replies = (
        [generator.tokenizer.encode_reply([text], {}) for text in side] for side in zip(*PROBES[" "], strict=True)
    )
    with refusing():
        _, cache, memory = generator.prefill(generator.inputs_of([posts[0] + posts[1]] * 3))
        example = torch.tensor(replies[0][:1] * 3), _by_layer(torch.cat([cache] * 4)), memory
        export_function(generator, step, example, None, path)
        inputs = generator.inputs_of(posts)
        states = EagerState(generator, inputs), Seq2SeqState(generator, ExportedFunction(path), inputs)
        check_states(
            *states,
            [reply[: generator.most_tokens] for reply in replies],
            torch.tensor(generator.tokenizer.ends_word()),
        )


def _by_layer(cache: Tensor) -> list[list[Tensor]]:
    """From an eager cache to each layer's keys and values."""
    return [list(layer) for layer in cache.permute(1, 3, 2, 4, 0, 5)]
