"""Two ways to run a Hugging Face causal language model on many continuations of a few prompts.

Each has `logits` for training and scoring, and the `prefill`, `step` and `select` of a `Decoder`, in the model's own
ids and with logits for distributions. A row that steps with a negative id is finished, and its logits mean nothing.
"""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from latentgen.nn.packing import pad
from latentgen.nn.prefix_tree import PrefixTree

Ids = Sequence[int]
_PROBE = [[5, 6, 7, 8, 9], [5, 6, 3, 4], [7, 5, 8]]
_SAME_LOGITS = 0.03  # of their spread, in the mean


class Prompts(NamedTuple):
    tree: PrefixTree
    last: Tensor  # [R]: the node that ends each request's prompt


class Memory(NamedTuple):
    prompts: list[tuple[Tensor, Tensor]]  # each layer's keys and values of the tree [1, H, N, D/H]
    sees: Tensor  # [R, N]
    position: Tensor  # [R]: of each prompt's last token


class Packed:
    """Everything goes in one row, kept apart by the attention mask, so a prompt is read and cached only once."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def logits(self, sequences: Sequence[Ids], counts: Sequence[int]) -> Tensor:
        """[sum(counts), V]: those after each of a sequence's last `count` tokens."""
        tree, paths = PrefixTree.of(sequences, self.model.device)
        nodes = list(chain.from_iterable(path[-count:] for path, count in zip(paths, counts, strict=True)))
        return self._read(Prompts(tree, tree.ids.new_tensor(nodes)), use_cache=False).logits[0]

    def inputs(self, prompts: Sequence[Ids], counts: Sequence[int] = ()) -> Prompts:
        tree, paths = PrefixTree.of(prompts, self.model.device)
        return Prompts(tree, tree.ids.new_tensor([path[-1] for path in paths]))

    def prefill(self, inputs: Prompts) -> tuple[Tensor, Tensor, Memory]:
        from latentgen.nn.hf_cache import growing_cache

        output = self._read(inputs, use_cache=True, cache=growing_cache())
        layers = [(layer.keys, layer.values) for layer in output.cache.layers]
        _, heads, _, width = layers[0][0].shape
        cache = layers[0][0].new_zeros(0, len(layers), inputs.last.shape[0], 2, heads, width)
        return (
            output.logits[0],
            cache,
            Memory(layers, inputs.tree.ancestors(inputs.last), inputs.tree.positions[inputs.last]),
        )

    def step(self, ids: Tensor, cache: Tensor, memory: Memory) -> Tensor:
        from latentgen.nn.hf_cache import cache_behind

        steps, rows = cache.shape[0], ids.shape[0]
        own = torch.eye(rows, dtype=torch.bool, device=ids.device).repeat(1, steps)
        sees, past = torch.cat([memory.sees, own], dim=1), cache_behind(memory.prompts, cache)
        return self._run(ids.clamp(min=0), memory.position + steps, sees, use_cache=True, cache=past).logits[0]

    def select(self, memory: Memory, rows: Tensor) -> Memory:
        return Memory(memory.prompts, memory.sees[rows], memory.position[rows])

    def _read(self, prompts: Prompts, **options: Any) -> Any:
        tree = prompts.tree
        sees = tree.ancestors(torch.arange(tree.ids.shape[0], device=tree.ids.device))
        return self._run(tree.ids, tree.positions, sees, logits_to_keep=prompts.last, **options)

    def _run(self, ids: Tensor, positions: Tensor, sees: Tensor, **options: Any) -> Any:
        dtype = self.model.get_input_embeddings().weight.dtype
        mask = torch.where(sees, 0.0, torch.finfo(dtype).min).to(dtype)
        return self.model(input_ids=ids[None], position_ids=positions[None], attention_mask=mask[None, None], **options)


class Unpacked:
    """For a model that takes no such mask, such as BLOOM or Mamba. Each step reads its whole sequence again."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def logits(self, sequences: Sequence[Ids], counts: Sequence[int]) -> Tensor:
        rows = (torch.tensor([sequence], device=self.model.device) for sequence in sequences)
        logits = (self.model(input_ids=row, use_cache=False).logits[0] for row in rows)
        return torch.cat([each[-count:].clone() for each, count in zip(logits, counts, strict=True)])

    def inputs(self, prompts: Sequence[Ids], counts: Sequence[int] = ()) -> tuple[Tensor, Tensor]:
        return pad(prompts, self.model.device)

    def prefill(self, inputs: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor, tuple[Tensor, Tensor]]:
        written = inputs[0].new_zeros(0, 1, len(inputs[0]))  # the ids so far, in the place of a KV cache
        return self._next(written, inputs), written, inputs

    def step(self, ids: Tensor, cache: Tensor, memory: tuple[Tensor, Tensor]) -> Tensor:
        cache[-1, 0] = ids.clamp(min=0)
        return self._next(cache, memory)

    def select(self, memory: tuple[Tensor, Tensor], rows: Tensor) -> tuple[Tensor, Tensor]:
        return memory[0][rows], memory[1][rows]

    def _next(self, written: Tensor, prompts: tuple[Tensor, Tensor]) -> Tensor:
        rows = [torch.cat([ids[real], own]).tolist() for ids, real, own in zip(*prompts, written[:, 0].T, strict=True)]
        return self.logits(rows, [1] * len(rows))


class _InFp32(TorchFunctionMode):
    """Widen each half-precision weight as it is used, so that the model is never copied whole."""

    def __torch_function__(self, func: Any, types: Any, args: Sequence = (), kwargs: dict | None = None) -> Any:
        def widened(value: Any) -> Any:
            is_half = isinstance(value, Tensor) and value.dtype in (torch.bfloat16, torch.float16)
            return value.float() if is_half else value

        return func(*map(widened, args), **{name: widened(value) for name, value in (kwargs or {}).items()})


def can_be_packed(model: Any) -> bool:
    """Whether `Packed` gives this model's own logits. In bf16, rounding alone could make them differ."""
    with torch.no_grad(), _InFp32():
        return _packs_alike(model)


def _packs_alike(model: Any) -> bool:
    expected, packed = Unpacked(model).logits(_PROBE, [1] * len(_PROBE)).float(), Packed(model)
    try:
        _, cache, memory = packed.prefill(packed.inputs([row[:-1] for row in _PROBE]))
        last = torch.tensor([row[-1] for row in _PROBE], device=model.device)
        found = packed.step(last, cache.new_zeros(1, *cache.shape[1:]), memory)
    except (AttributeError, IndexError, RuntimeError, TypeError, ValueError):  # each family fails in its own way
        return False
    return found.shape == expected.shape and bool((found - expected).abs().mean() < _SAME_LOGITS * expected.std())
