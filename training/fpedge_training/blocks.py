"""The layers that networks are built of. A block keeps its input's size and width."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

DENSE_LAYERS = 3


def conv(inputs: int, outputs: int, size: int = 3, stride: int = 1, rate: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, rate * (size - 1) // 2, rate, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def halve(inputs: int, outputs: int) -> nn.Sequential:
    # An even kernel keeps each output centred on the cell that it stands for.
    return conv(inputs, outputs, size=4, stride=2)


def cells(image: Tensor, side: int) -> Tensor:
    """As `pixel_unshuffle` of one channel, in steps that onnxruntime does ten times sooner."""
    count, rows, columns = image.shape[0], image.shape[2] // side, image.shape[3] // side
    squares = image.reshape(count, rows, side, columns, side).transpose(2, 3)
    return squares.reshape(count, rows, columns, side * side).permute(0, 3, 1, 2)


def doubled(maps: Tensor) -> Tensor:
    """As nearest-neighbour `interpolate`, but by copying whole pixels and rows."""
    count, channels, rows, columns = maps.shape
    pixels = maps.permute(0, 2, 3, 1)
    wide = torch.cat([pixels, pixels], dim=3).reshape(count, rows, 2 * columns, channels)
    both = torch.cat([wide, wide], dim=2).reshape(count, 2 * rows, 2 * columns, channels)
    return both.permute(0, 3, 1, 2)


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(conv(width, width), conv(width, width)[:2])

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(x + self.branch(x))


class _Shortcut(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)  # type: ignore[no-untyped-call]


def _activated_first(inputs: int, outputs: int, size: int) -> nn.Sequential:
    layer = nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False)
    return nn.Sequential(nn.BatchNorm2d(inputs), nn.ReLU(inplace=True), layer)


def _wide(width: int) -> nn.Module:
    first, second = (_activated_first(width, width, 3) for _ in range(2))
    return _Shortcut(first, nn.Dropout2d(0.1), second)


def _bottleneck(width: int) -> nn.Module:
    """Twice, since one has less than half the weights of the other blocks."""
    neck = 3 * width // 4
    layers = (width, neck, 1), (neck, neck, 3), (neck, width, 1)
    return nn.Sequential(*(_Shortcut(*(_activated_first(*one) for one in layers)) for _ in "12"))


class _Dense(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        growth = 3 * width // 8
        widths = [width + layer * growth for layer in range(DENSE_LAYERS + 1)]
        self.layers = nn.ModuleList(_activated_first(one, growth, 3) for one in widths[:-1])
        self.transition = _activated_first(widths[-1], width, 1)

    def forward(self, x: Tensor) -> Tensor:
        for layer in self.layers:
            x = torch.cat([x, layer(x)], dim=1)
        return self.transition(x)


BLOCKS: dict[str, Callable[[int], nn.Module]] = {
    "residual": Residual,
    "wide": _wide,
    "dense": _Dense,
    "bottleneck": _bottleneck,
}
