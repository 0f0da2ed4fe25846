"""The networks. They use only operators that every int8 back end runs well."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fpedge.recognition.contract import (
    CELL,
    DESCRIPTOR_BITS,
    EMBEDDING_SIZE,
    PATCH,
    PATCH_FEATURES,
    TEXTURE_FEATURES,
)

TEXTURE_SIZE = 64  # of the embedding's numbers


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
    """A patch round a minutia to numbers whose signs are its descriptor, and their features."""

    def __init__(self, widths: list[int]) -> None:
        super().__init__()
        fine, coarse = widths
        self.cells = nn.PixelUnshuffle(4)
        self.body = nn.Sequential(
            _conv(4**2, fine),
            _conv(fine, fine),
            _halve(fine, coarse),
            _conv(coarse, coarse),
            _conv(coarse, PATCH_FEATURES // (PATCH // 8) ** 2, 1),
            nn.Flatten(),
        )
        self.head = nn.Sequential(
            nn.Linear(PATCH_FEATURES, DESCRIPTOR_BITS, bias=False),
            nn.BatchNorm1d(DESCRIPTOR_BITS, affine=False),  # each bit is set half the time
        )

    def forward(self, patches: Tensor) -> tuple[Tensor, Tensor]:
        features = self.body(self.cells(patches).contiguous(memory_format=torch.channels_last))
        return self.head(features), features


class EmbeddingNet(nn.Module):
    """Pooled features to the embedding: a minutiae-guided and a texture branch, side by side."""

    def __init__(self) -> None:
        super().__init__()
        self.mean = nn.Buffer(torch.zeros(PATCH_FEATURES + TEXTURE_FEATURES))
        self.spread = nn.Buffer(torch.ones(PATCH_FEATURES + TEXTURE_FEATURES))
        self.minutiae = nn.Linear(PATCH_FEATURES, EMBEDDING_SIZE - TEXTURE_SIZE, bias=False)
        self.texture = nn.Linear(TEXTURE_FEATURES, TEXTURE_SIZE, bias=False)

    def standardised(self, pooled: Tensor) -> tuple[Tensor, Tensor]:
        even = (pooled - self.mean) / self.spread
        return even[..., :PATCH_FEATURES], even[..., PATCH_FEATURES:]

    def forward(self, pooled: Tensor) -> Tensor:
        local, texture = self.standardised(pooled)
        return torch.cat([self.minutiae(local), self.texture(texture)], dim=1)
