"""Muon for the hidden layers and AdamW for the rest, behind one schedule."""

from typing import Any

import torch
from torch import Tensor, nn

WARM_UP, COOL_DOWN = 0.01, 0.7  # shares of the run
WEIGHT_DECAY = 0.03
GRADIENT_LIMIT = 3.0
MOMENTUM = 0.95
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)


class Optimiser:
    def __init__(self, network: nn.Module, rate: float) -> None:
        self._network, self._rate = network, rate
        self._hidden = [p for p in network.parameters() if _is_hidden(p)]
        self._velocities = [torch.zeros_like(kernel) for kernel in self._hidden]
        rest = [p for p in network.parameters() if not _is_hidden(p)]
        self._adam = torch.optim.AdamW(rest, betas=(0.9, 0.98), weight_decay=0, fused=True)

    def step(self, loss: Tensor, progress: float) -> None:
        """Descend `loss`; `progress` runs from 0 to 1 over the whole run."""
        self._network.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(self._network.parameters(), GRADIENT_LIMIT)
        rate = self._rate * min(0.02 + progress / WARM_UP, 1, (1 - progress) / COOL_DOWN)
        self._adam.param_groups[0]["lr"] = rate
        self._adam.step()
        self._muon(rate)

    @torch.no_grad()
    def _muon(self, rate: float) -> None:
        # torch's own Muon always works in bfloat16, which most CPUs emulate very slowly.
        for kernel, velocity in zip(self._hidden, self._velocities, strict=True):
            assert kernel.grad is not None
            ahead = kernel.grad.lerp(velocity.lerp_(kernel.grad, 1 - MOMENTUM), MOMENTUM).flatten(1)
            stride = rate * 0.2 * max(ahead.shape) ** 0.5  # as large as AdamW's would be
            kernel.mul_(1 - rate * WEIGHT_DECAY)
            kernel.sub_(_orthogonalised(ahead).view(kernel.shape), alpha=stride)

    def state(self) -> dict[str, Any]:
        return {"adam": self._adam.state_dict(), "velocities": self._velocities}

    def restore(self, state: dict[str, Any]) -> None:
        self._adam.load_state_dict(state["adam"])
        for velocity, saved in zip(self._velocities, state["velocities"], strict=True):
            velocity.copy_(saved)


def _is_hidden(parameter: Tensor) -> bool:
    return parameter.ndim > 1 and len(parameter) >= 8


def _orthogonalised(matrix: Tensor) -> Tensor:
    """The same singular vectors, with every singular value near 1."""
    matrix = matrix / (matrix.norm() + 1e-7)
    # Iterating on the small square product alone saves most of the work.
    gram, total = matrix @ matrix.T, torch.eye(len(matrix), device=matrix.device)
    constant, linear, square = NEWTON_SCHULZ
    for _ in range(5):
        factor = torch.addmm(gram, gram, gram, beta=linear, alpha=square)
        factor.diagonal().add_(constant)
        gram, total = factor @ gram @ factor, factor @ total
    return total @ matrix
