"""Muon for the hidden layers and AdamW for the rest, behind one schedule."""

from typing import Any

import torch
from torch import Tensor, nn

WARM_UP, COOL_DOWN = 0.01, 0.7  # shares of the run
WEIGHT_DECAY = 0.03
GRADIENT_LIMIT = 3.0


class Optimiser:
    def __init__(self, network: nn.Module, rate: float) -> None:
        self._network, self._rate = network, rate
        self._hidden = [p for p in network.parameters() if _is_hidden(p)]
        # Muon takes only matrices, so it is given views of the convolutions' kernels.
        self._matrices = [_as_matrix(p.detach()) for p in self._hidden]
        rest = [p for p in network.parameters() if not _is_hidden(p)]
        self._parts = [
            torch.optim.Muon(
                self._matrices, weight_decay=WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"
            ),
            torch.optim.AdamW(rest, betas=(0.9, 0.98), weight_decay=0, fused=True),
        ]

    def step(self, loss: Tensor, progress: float) -> None:
        """Descend `loss`; `progress` runs from 0 to 1 over the whole run."""
        self._network.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(self._network.parameters(), GRADIENT_LIMIT)
        for matrix, kernel in zip(self._matrices, self._hidden, strict=True):
            assert kernel.grad is not None
            matrix.grad = _as_matrix(kernel.grad)
        rate = self._rate * min(0.02 + progress / WARM_UP, 1, (1 - progress) / COOL_DOWN)
        for part in self._parts:
            part.param_groups[0]["lr"] = rate
            part.step()

    def state(self) -> list[dict[str, Any]]:
        return [part.state_dict() for part in self._parts]

    def restore(self, state: list[dict[str, Any]]) -> None:
        for part, saved in zip(self._parts, state, strict=True):
            part.load_state_dict(saved)


def _is_hidden(parameter: Tensor) -> bool:
    return parameter.ndim > 1 and len(parameter) >= 8


def _as_matrix(kernel: Tensor) -> Tensor:
    """A view, not a copy: kernels are stored channels-last."""
    return kernel.movedim(1, -1).view(len(kernel), -1)
