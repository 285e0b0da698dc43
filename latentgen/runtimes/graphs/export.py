"""From a torch module to an ONNX file."""

import logging
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import onnx_ir as ir
import onnxscript.optimizer
import onnxscript.rewriter
import torch
from onnx_ir.tensor_adapters import TorchTensor
from torch import Tensor, nn

from latentgen.runtimes.graphs.int8 import quantize


def _rms_norm(op: Any, states: ir.Value, axes: ir.Value, epsilon: ir.Value, weight: ir.Value) -> ir.Value:
    variance = op.ReduceMean(op.Pow(states, 2.0), axes, _allow_other_attributes=True)
    return op.Mul(weight, op.Mul(states, op.Reciprocal(op.Sqrt(op.Add(variance, epsilon)))))


def _fused(op: Any, states: ir.Value, axes: ir.Value, epsilon: ir.Value, weight: ir.Value) -> ir.Value | None:
    axis, added = map(ir.convenience.get_const_tensor, (axes, epsilon))
    if axis is None or added is None or axis.numpy().tolist() != [-1] or len(weight.shape or ()) != 1:
        return None
    return op.SimplifiedLayerNormalization(states, weight, axis=-1, epsilon=added.numpy().item(), stash_type=1)


_FUSED_RMS_NORM = onnxscript.rewriter.pattern.RewriteRule(_rms_norm, _fused)  # one operation for seven


def export(
    module: nn.Module,
    inputs: Sequence[Any],
    shapes: Sequence[Any],
    weight: Callable[[str], Tensor],
    weight_bits: int | None,
    path: Path,
    metadata: Mapping[str, str] | None = None,
) -> None:
    """The module's own parameters may be empty: `weight` gives each by name, so a large model is never copied whole."""
    with _quietly(), torch.inference_mode(False), torch.no_grad():
        program = torch.onnx.export(module, tuple(inputs), dynamic_shapes=tuple(shapes), optimize=False, verbose=False)
        assert program
        model, parameters = program.model, dict(module.named_parameters())
        if weight_bits:
            quantize(model, weight, weight_bits)
        for name in parameters.keys() & model.graph.initializers.keys():
            model.graph.initializers[name].const_value = _lazily(weight, name, parameters[name].shape)
        onnxscript.optimizer.optimize(model)
        onnxscript.rewriter.rewrite(model, [_FUSED_RMS_NORM])
        model.metadata_props.update(metadata or {})
        ir.save(model, path, external_data=f"{path.name}.data")


def _lazily(weight: Callable[[str], Tensor], name: str, shape: Sequence[int]) -> ir.LazyTensor:
    return ir.LazyTensor(
        lambda: TorchTensor(weight(name).detach().float()), ir.DataType.FLOAT, ir.Shape(shape), name=name
    )


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter's warnings are for its own developers."""
    loggers = {each: each.level for each in map(logging.getLogger, ("torch.onnx", "onnxscript", "onnx_ir"))}
    try:
        for each in loggers:
            each.setLevel(logging.ERROR)
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        for each, level in loggers.items():
            each.setLevel(level)
