"""Muon for the Transformer's matrices and AdamW for the rest."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, cast

import torch
from torch import Tensor

from latentgen.generators.base import Generator

# Each step pushes singular values towards 1: a x + b x^3 + c x^5.
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_NEWTON_SCHULZ_STEPS = 4
_MOMENTUM = 0.9
# A CPU takes a matrix in strips of this many rows: a step learns a little less, and takes much less time.
_CPU_ROWS = 64
_CPU_CACHE = 1 << 20  # weights that a CPU updates together, so that they stay in its cache


class Muon(torch.optim.Optimizer):
    """Torch's own Muon works only in bf16, which is a hundred times slower on a processor without it.

    This one also takes matrices of one shape together.
    """

    def __init__(
        self, matrices: Iterable[Tensor], lr: float, weight_decay: float, dtype: torch.dtype, in_strips: bool = False
    ) -> None:
        by_shape = defaultdict(list)
        for matrix in matrices:
            by_shape[matrix.shape].append(matrix)
        super().__init__([{"params": group} for group in by_shape.values()], {"lr": lr, "weight_decay": weight_decay})
        self.dtype, self.in_strips = dtype, in_strips

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        for group in self.param_groups:
            matrices = group["params"]
            state = self.state[matrices[0]]
            if "momentum" not in state:
                state["momentum"] = matrices[0].new_zeros(len(matrices), *matrices[0].shape)
            count = max(1, _CPU_CACHE // matrices[0].numel()) if matrices[0].is_cpu else len(matrices)
            for start in range(0, len(matrices), count):
                self._update(matrices[start : start + count], state["momentum"][start : start + count], group)

    def _update(self, matrices: list[Tensor], momentum: Tensor, group: dict[str, Any]) -> None:
        gradients = torch.stack([cast(Tensor, matrix.grad) for matrix in matrices])
        momentum.lerp_(gradients, 1 - _MOMENTUM)
        updates = _orthogonalize(gradients.lerp_(momentum, _MOMENTUM).to(self.dtype), self.in_strips)
        # As large as an AdamW update, so that the two share a learning rate.
        rate = group["lr"] * 0.2 * max(updates.shape[1:]) ** 0.5
        for matrix, update in zip(matrices, updates, strict=True):
            matrix.mul_(1 - group["lr"] * group["weight_decay"]).sub_(update, alpha=rate)


def _orthogonalize(matrices: Tensor, in_strips: bool = False) -> Tensor:
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalize(matrices.mT, in_strips).mT
    if in_strips and matrices.shape[1] > _CPU_ROWS and matrices.shape[1] % _CPU_ROWS == 0:
        return _orthogonalize(matrices.reshape(-1, _CPU_ROWS, matrices.shape[2])).view(matrices.shape)
    a, b, c = _NEWTON_SCHULZ
    matrices = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = matrices @ matrices.mT
        matrices = torch.baddbmm(matrices, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), matrices, beta=a)
    return matrices


def adamw(parameters: Iterable[Tensor], rate: float, weight_decay: float) -> torch.optim.Optimizer:
    everything = list(parameters)
    groups: list[dict[str, Any]] = [
        {"params": [parameter for parameter in everything if parameter.dim() > 1]},
        {"params": [parameter for parameter in everything if parameter.dim() <= 1], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, rate, betas=(0.9, 0.98), weight_decay=weight_decay, fused=True)


def generator_optimizers(
    generator: Generator, rate: float, weight_decay: float, dtype: torch.dtype
) -> list[torch.optim.Optimizer]:
    in_strips = generator.device.type == "cpu"
    kinds: dict[str, Callable] = {"muon": partial(Muon, dtype=dtype, in_strips=in_strips), "adamw": adamw}
    return [kinds[name](weights, rate, weight_decay) for name, weights in generator.parameter_groups().items()]
