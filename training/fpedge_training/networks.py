"""The two networks. Both use only operators that every int8 back end runs well."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fpedge.recognition.contract import CELL, DESCRIPTOR_BITS, PATCH


def _conv(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def _halve(inputs: int, outputs: int) -> nn.Sequential:
    # An even kernel keeps each output centred on the cell that it stands for.
    return _conv(inputs, outputs, size=4, stride=2)


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(_conv(width, width), _conv(width, width)[:2])

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(x + self.branch(x))


class MinutiaeNet(nn.Module):
    """U-shaped: a normalised image to the maps that `fpedge.recognition.maps` describes."""

    def __init__(self, widths: list[int]) -> None:
        super().__init__()
        fine, middle, coarse = widths
        self.cells = nn.PixelUnshuffle(CELL)
        self.down_fine = nn.Sequential(_conv(CELL**2, fine), Residual(fine))
        self.down_middle = nn.Sequential(_halve(fine, middle), Residual(middle))
        self.bottom = nn.Sequential(
            _halve(middle, coarse), Residual(coarse), Residual(coarse), _conv(coarse, middle, 1)
        )
        self.up_middle = nn.Sequential(Residual(middle), _conv(middle, fine, 1))
        self.up_fine = nn.Sequential(Residual(fine), _conv(fine, fine))
        # Two heads, because logits would use up the int8 range that the -1..1 maps need.
        self.logits = nn.Conv2d(fine, 2, 1)
        self.fields = nn.Conv2d(fine, 6, 1)
        self.logits.bias = nn.Parameter(torch.tensor([-4.5, 0.0]))  # minutiae are rare

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        fine = self.down_fine(self.cells(image).contiguous(memory_format=torch.channels_last))
        middle = self.down_middle(fine)
        middle = self.up_middle(middle + F.interpolate(self.bottom(middle), scale_factor=2.0))
        fine = self.up_fine(fine + F.interpolate(middle, scale_factor=2.0))
        return self.logits(fine), self.fields(fine)


class DescriptorNet(nn.Module):
    """A patch round a minutia to numbers whose signs are its descriptor."""

    def __init__(self, widths: list[int]) -> None:
        super().__init__()
        fine, coarse = widths
        self.cells = nn.PixelUnshuffle(4)
        self.body = nn.Sequential(
            _conv(4**2, fine),
            _conv(fine, fine),
            _halve(fine, coarse),
            _conv(coarse, coarse),
            _conv(coarse, 48, 1),
            nn.Flatten(),
            nn.Linear(48 * (PATCH // 8) ** 2, DESCRIPTOR_BITS, bias=False),
            nn.BatchNorm1d(DESCRIPTOR_BITS, affine=False),  # each bit is set half the time
        )

    def forward(self, patches: Tensor) -> Tensor:
        numbers: Tensor = self.body(
            self.cells(patches).contiguous(memory_format=torch.channels_last)
        )
        return numbers
