"""Rewriting an ONNX graph so that its products with weights are in 8-bit integers.

Each row of activations and each column of weights has one scale, so a row's result does not depend on the others.
Both are first rotated by small Hadamard matrices, which leaves the product as it is and spreads a language model's few
huge activations over their neighbours (Ashkboos et al., 2024, QuaRot).
"""

from collections.abc import Callable
from functools import cache
from math import gcd

import numpy as np
import onnx_ir as ir
import torch
from onnx_ir.passes.common import RemoveUnusedNodesPass
from scipy.linalg import hadamard
from torch import Tensor

_BLOCK = 32
_TOP, _ZERO = 127, 128
_TINY = 1e-20  # the scale of a row of zeros


def quantize(model: ir.Model, weight: Callable[[str], Tensor], weight_bits: int) -> None:
    """`weight` gives an initializer's true value by its name, one at a time."""
    graph, tape = model.graph, ir.tape.Tape()
    graph.opset_imports["com.microsoft"] = 1

    def constant(value: np.ndarray) -> ir.Value:
        made = ir.Value(name=f"int8.{len(graph.initializers)}", const_value=ir.tensor(value))
        graph.register_initializer(made)
        return made

    last = constant(np.array([-1]))
    step, zero, tiny = map(constant, (np.array(1 / _TOP, "f"), np.array(_ZERO, np.uint8), np.array(_TINY, "f")))

    @cache
    def activations(states: ir.Value, width: int) -> tuple[ir.Value, ir.Value]:
        rotation, blocks = constant(block := _rotation(width)), constant(np.array([-1, len(block)]))
        rotated = tape.op("MatMul", [tape.op("Reshape", [states, blocks]), rotation])
        rotated = tape.op("Reshape", [rotated, tape.op("Shape", [states])])
        scale = tape.op("Add", [tape.op("ReduceMax", [tape.op("Abs", [rotated]), last]), tiny])
        return tape.op("QuantizeLinear", [tape.op("Div", [rotated, scale]), step, zero]), scale

    for node in list(graph):
        if (matrix := _matrix_of(node, weight)) is None:
            continue
        first, (states, _, *bias) = len(tape.nodes), node.inputs
        integers, row_scale = activations(states, len(matrix))
        columns, column_scale = map(constant, _quantized(matrix, weight_bits))
        product = tape.op("MatMulIntegerToFloat", [integers, columns, step, column_scale, zero], domain="com.microsoft")
        product = tape.op("Mul", [product, row_scale])
        product = tape.op("Add", [product, *bias]) if bias else product
        ir.convenience.replace_nodes_and_values(graph, node, [node], tape.nodes[first:], node.outputs, [product])
    RemoveUnusedNodesPass()(model)


def _matrix_of(node: ir.Node, weight: Callable[[str], Tensor]) -> Tensor | None:
    """The weights [inputs, outputs] that a node multiplies by, if it does."""
    if node.op_type not in ("MatMul", "Gemm") or (value := node.inputs[1]) is None:
        return None
    transposed = bool(node.attributes.get_int("transB", 0))
    if (producer := value.producer()) and producer.op_type == "Transpose":
        value, transposed = producer.inputs[0], not transposed
    if value is None or not value.is_initializer() or len(value.shape or ()) != 2:
        return None
    matrix = weight(value.name or "").float()
    return matrix.T if transposed else matrix


def _rotation(width: int) -> np.ndarray:
    size = gcd(width, _BLOCK)
    return (hadamard(size) / size**0.5).astype(np.float32)


def _quantized(matrix: Tensor, bits: int) -> tuple[np.ndarray, np.ndarray]:
    rotation = torch.from_numpy(_rotation(len(matrix)))
    rotated = (matrix.T.reshape(-1, len(rotation)) @ rotation).view(matrix.T.shape)
    scale = (torch.linalg.vector_norm(rotated, torch.inf, dim=1) + _TINY) / (2 ** (bits - 1) - 1)
    return rotated.div_(scale[:, None]).round_().to(torch.int8).T.contiguous().numpy(), scale.numpy()
