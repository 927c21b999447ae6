"""Muon (Jordan et al., 2024): momentum, made orthogonal by Newton-Schulz iterations.

torch.optim.Muon always iterates in bfloat16, which most CPUs emulate far too slowly.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

MOMENTUM = 0.95


class Muon(torch.optim.Optimizer):
    """No weight grows past `limit` times its matrix's root mean square, unless that is 0."""

    def __init__(
        self, matrices: Iterable[Tensor], weight_decay: float, limit: float, dtype: torch.dtype
    ) -> None:
        super().__init__(matrices, {"lr": 0.0, "weight_decay": weight_decay})
        self.limit, self.dtype = limit, dtype

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for matrix in group["params"]:
                momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
                momentum.lerp_(matrix.grad, 1 - MOMENTUM)
                update = _orthogonal(matrix.grad.lerp(momentum, MOMENTUM).to(self.dtype))
                matrix.mul_(1 - group["lr"] * group["weight_decay"])
                matrix.sub_(
                    update, alpha=group["lr"] * max(1, len(matrix) / matrix.shape[1]) ** 0.5
                )
                if self.limit:
                    largest = self.limit * matrix.square().mean().sqrt()
                    matrix.clamp_(-largest, largest)


def _orthogonal(matrix: Tensor) -> Tensor:
    tall = len(matrix) > matrix.shape[1]
    x = (matrix.T if tall else matrix) / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    result: Tensor = x.T if tall else x
    return result
