"""One layer's product with its weights, in 8 bits through onnxruntime, for a model that otherwise runs in PyTorch."""

import onnx_ir as ir
import torch
from torch import Tensor

from latentgen.runtimes.graphs.int8 import quantize
from latentgen.runtimes.sessions import open_session

_OPSET, _IR_VERSION = 20, 10


class Int8Product:
    """From states [T, inputs] to [T, outputs], on the calling thread."""

    def __init__(self, weight: Tensor, bits: int) -> None:
        """`weight` is [outputs, inputs], as a linear layer stores it."""
        matrix, tape = weight.detach().T, ir.tape.Tape()
        states = ir.val("states", ir.DataType.FLOAT, ["tokens", len(matrix)])
        stored = ir.val("weight", const_value=ir.tensor(matrix.numpy()), shape=matrix.shape)
        product = tape.op("MatMul", [states, stored])
        product.name, product.dtype = "product", ir.DataType.FLOAT
        graph = ir.Graph([states], [product], nodes=tape.nodes, initializers=[stored], opset_imports={"": _OPSET})
        model = ir.Model(graph, ir_version=_IR_VERSION)
        quantize(model, lambda _: matrix, bits)
        self.session = open_session(ir.to_proto(model).SerializeToString(), threads=1)

    def __call__(self, states: Tensor) -> Tensor:
        return torch.from_numpy(self.session.run(None, {"states": states.detach().contiguous().numpy()})[0])
