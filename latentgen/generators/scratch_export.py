"""A from-scratch generator's encoder, step and output layer, exported."""

import logging
from collections.abc import Sequence
from functools import partial
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from torch import Tensor

from latentgen.files.cache import code_digest
from latentgen.nn.output import Outputs
from latentgen.nn.packing import Sequences
from latentgen.nn.transformer import CrossKeys, GrowingCache, exact_attention
from latentgen.runtimes.base import Distribution
from latentgen.runtimes.checking import PROBES, check_states, report_refusal
from latentgen.runtimes.eager import EagerState
from latentgen.runtimes.exported_function import ExportedFunction, arrays_of, export_function
from latentgen.runtimes.exported_state import ExportedState
from latentgen.runtimes.sessions import NotExportableError, Runtime, cached_graph, refusing, weight_bits, weights_digest
from latentgen.text.tokenizer import START

if TYPE_CHECKING:
    from latentgen.generators.scratch import Inputs, Memory, ScratchGenerator

logger = logging.getLogger(__name__)

_LEAST_WIDTH = 128  # a narrower model is a toy, which would never win back the time of its export
_LEAST_WIDTH_IN_INT8 = 256  # below it, rounding the activations costs what the products gain


class Graphs(NamedTuple):
    encode: ExportedFunction
    step: ExportedFunction
    output: ExportedFunction
    is_quantized: bool

    def read(self, sequences: Sequences) -> Tensor:
        return torch.from_numpy(self.encode(*arrays_of(sequences))[0])


class ExportedOutputs(NamedTuple):
    """A `Distribution`. For a few rows, PyTorch spends longer on laying out the weights than on the products."""

    outputs: Outputs
    output: ExportedFunction

    @property
    def common(self) -> int:
        return self.outputs.common

    def common_probs(self) -> tuple[Tensor, Tensor]:
        return self.outputs.common_probs()

    def probs(self, rows: Tensor | None) -> Tensor:
        columns = [each if rows is None else each[rows] for each in self.outputs[1:]]
        return torch.from_numpy(self.output(*arrays_of(columns))[0])


class ScratchState(ExportedState):
    def __init__(self, generator: "ScratchGenerator", graphs: Graphs, inputs: "Inputs") -> None:
        self.graphs, self.positions = graphs, count()
        memory, zeros = generator.remember(inputs), torch.zeros_like(inputs.reply)
        super().__init__(generator, memory, arrays_of(_cache(memory, steps=0)))
        self.first = self.step(zeros + START, zeros)

    def arrays_of_memory(self) -> list[np.ndarray]:
        return arrays_of(_for_step(self.memory, self.graphs.is_quantized))

    def step(self, tokens: Tensor, words: Tensor) -> Distribution:
        inputs, memory = (tokens.numpy(), np.array([next(self.positions)]), words.numpy()), self.memory
        states, copy_logits, *self.cache = self.graphs.step(*inputs, *self.cache, *self.arrays)
        outputs = Outputs(memory.bands, torch.from_numpy(states), torch.from_numpy(copy_logits), memory.copy_tokens)
        return ExportedOutputs(outputs, self.graphs.output)


def exported_graphs(generator: "ScratchGenerator", runtime: Runtime) -> Graphs | None:
    """None if the model is to run in PyTorch."""
    if runtime == "eager" or (runtime == "auto" and generator.width < _LEAST_WIDTH):
        return None
    in_int8 = runtime == "int8" or (runtime == "auto" and generator.width >= _LEAST_WIDTH_IN_INT8)
    bits = weight_bits() if in_int8 else None
    key = [weights_digest(generator.state_dict()), generator.heads, bits, code_digest("generators", "nn")]
    try:
        encode = cached_graph([*key, "encode"], partial(_export_encoder, generator, bits), ExportedFunction)
        output = cached_graph([*key, "output"], partial(_export_output, generator), ExportedFunction)
        step = cached_graph([*key, "step"], partial(_export_step, generator, bits, encode, output), ExportedFunction)
    except NotExportableError as error:
        report_refusal(runtime, error)
        return None
    return Graphs(encode, step, output, in_int8)


def _export_encoder(generator: "ScratchGenerator", bits: int | None, path: Path) -> None:
    logger.warning("Exporting the model for this CPU. It takes up to a minute, once.")
    example = Sequences.of([[START] * length for length in (5, 2, 4)], generator.device)
    with refusing(), exact_attention(generator, bool(bits)):
        export_function(generator, generator.read, [example], bits, path)


def _export_output(generator: "ScratchGenerator", path: Path) -> None:
    def probs(*columns: Tensor) -> Tensor:
        return Outputs(generator.softmax.layers(generator.embedding.weight), *columns).probs(None)

    example = torch.zeros(2, generator.width), torch.zeros(2, 3), torch.full((2, 3), START)
    with refusing():
        export_function(generator, probs, example, None, path)


@torch.no_grad()
def _export_step(
    generator: "ScratchGenerator", bits: int | None, encode: ExportedFunction, output: ExportedFunction, path: Path
) -> None:
    """As the last of the three graphs, it is checked together with the others."""

    def step(tokens: Tensor, position: Tensor, words: Tensor, cache: list, memory: "Memory") -> list[Tensor]:
        caches = [GrowingCache(*pair) for pair in cache]
        outputs = generator.decode(tokens, position, words, caches, memory)
        return [outputs.states, outputs.copy_logits, *chain(*((each.keys, each.values) for each in caches))]

    with refusing():
        memory = generator.remember(_probe(generator, counts=[3, 2])[0])
        memory = generator.select(memory, memory.reply.repeat_interleave(2))  # or a text might have just one reader
        zeros = torch.zeros_like(memory.reply)
        example = zeros + START, zeros[:1], zeros, _cache(memory, steps=3), _for_step(memory, bool(bits))
        with exact_attention(generator, bool(bits)):
            export_function(generator, step, example, bits, path)
        inputs, replies = _probe(generator, counts=[1, 1])
        eager = EagerState(generator, inputs)
        graphs = Graphs(encode, ExportedFunction(path), output, bool(bits))
        inputs = inputs._replace(texts=[each._replace(states=graphs.read(each.sequences)) for each in inputs.texts])
        check_states(eager, ScratchState(generator, graphs, inputs), replies, generator.ends_word)


def _probe(generator: "ScratchGenerator", counts: Sequence[int]) -> tuple["Inputs", list[list[int]]]:
    tokenizer, most = generator.tokenizer, generator.max_post_pieces
    posts, replies = zip(*PROBES[tokenizer.word_gap], strict=True)
    encoded = generator.encode([tokenizer.encode_post([post.split()], most)[0] for post in posts])
    latents = [tuple(reply.split()) for reply, times in zip(replies, counts, strict=True) for _ in range(times)]
    tokens = [tokenizer.encode_reply(reply.split(), {}) for reply in replies]
    return generator.prefill_inputs(encoded, counts, latents), tokens


def _for_step(memory: "Memory", exact: bool) -> "Memory":
    """What the step reads. Keys for exact attention are widened here, once."""

    def widened(keys: CrossKeys) -> CrossKeys:
        return CrossKeys(keys.view, keys.keys.double(), keys.values.double()) if exact else keys

    aligned = [each._replace(keys=list(map(widened, each.keys))) for each in memory.aligned]
    return memory._replace(sources=[], bands=[], aligned=aligned)


def _cache(memory: "Memory", steps: int) -> list[list[Tensor]]:
    """Zeros, as a pair for each layer."""
    layers = memory.sources[0].projected
    *_, heads, width = layers[0].shape
    return [list(torch.zeros(2, len(memory.reply), heads, steps, width)) for _ in layers]
