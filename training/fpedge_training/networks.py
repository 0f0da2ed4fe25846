"""The networks. They use only operators that every int8 back end runs well."""

import torch
from torch import Tensor, nn

from fpedge.arrays import Floats
from fpedge.recognition import rescorer
from fpedge.recognition.agreement import FEATURES
from fpedge.recognition.contract import (
    CELL,
    DESCRIPTOR_BITS,
    EMBEDDING_SIZE,
    PATCH,
    PATCH_FEATURES,
    TEXTURE_FEATURES,
)
from fpedge_training.blocks import BLOCKS, cells, conv, doubled, halve


class MinutiaeNet(nn.Module):
    """U-shaped: a normalised image to the maps that `fpedge.recognition.maps` describes."""

    def __init__(self, widths: list[int], depths: list[int], block: str, target: str) -> None:
        super().__init__()
        fine, middle, coarse = widths
        stacks = [
            [BLOCKS[block](width) for _ in range(depth)]
            for width, depth in zip((fine, middle, coarse, middle, fine), depths[:-1], strict=True)
        ]
        self.down_fine = nn.Sequential(conv(CELL**2, fine), *stacks[0])
        self.down_middle = nn.Sequential(halve(fine, middle), *stacks[1])
        self.bottom = nn.Sequential(halve(middle, coarse), *stacks[2], conv(coarse, middle, 1))
        self.up_middle = nn.Sequential(*stacks[3], conv(middle, fine, 1))
        self.up_fine = nn.Sequential(*stacks[4], *(conv(fine, fine) for _ in range(depths[-1])))
        if block != "residual" and not depths[-1]:  # the others end without an activation
            self.up_fine += nn.Sequential(nn.BatchNorm2d(fine), nn.ReLU())
        # Two heads, because logits would use up the int8 range that the -1..1 maps need.
        places = CELL**2 if target == "squares" else 1
        self.logits = nn.Conv2d(fine, places + 1, 1)
        self.fields = nn.Conv2d(fine, 6, 1)
        self.logits.bias = nn.Parameter(torch.tensor([-4.5] * places + [0]))  # minutiae are rare

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        fine = self.down_fine(cells(image, CELL))
        middle = self.down_middle(fine)
        middle = self.up_middle(middle + doubled(self.bottom(middle)))
        fine = self.up_fine(fine + doubled(middle))
        return self.logits(fine), self.fields(fine)


class DescriptorNet(nn.Module):
    """A patch round a minutia to numbers whose signs are its descriptor, and their features."""

    def __init__(self, widths: list[int]) -> None:
        super().__init__()
        fine, coarse = widths
        self.body = nn.Sequential(
            conv(CELL**2, fine),
            conv(fine, fine),
            halve(fine, coarse),
            conv(coarse, coarse),
            conv(coarse, PATCH_FEATURES // (PATCH // 8) ** 2, 1),
            nn.Flatten(),
        )
        self.head = nn.Sequential(
            nn.Linear(PATCH_FEATURES, DESCRIPTOR_BITS, bias=False),
            nn.BatchNorm1d(DESCRIPTOR_BITS, affine=False),  # each bit is set half the time
        )

    def forward(self, patches: Tensor) -> tuple[Tensor, Tensor]:
        features = self.body(cells(patches, CELL))
        return self.head(features), features


class EmbeddingNet(nn.Linear):
    """Pooled features to the embedding. `embedding_fit` solves for its weights."""

    def __init__(self) -> None:
        super().__init__(PATCH_FEATURES + TEXTURE_FEATURES, EMBEDDING_SIZE)


class RescorerNet(nn.Module):
    """What `fpedge.recognition.rescorer` runs, for a batch of pairs."""

    def __init__(self, widths: list[int]) -> None:
        super().__init__()
        hidden, summed = widths
        ends = [*((size - 1, summed) for size in FEATURES), (len(FEATURES) * summed, 1)]
        self.parts = nn.ModuleList(
            nn.Sequential(
                nn.Linear(inputs, hidden),
                nn.ReLU(),
                nn.Linear(hidden, hidden),
                nn.ReLU(),
                nn.Linear(hidden, outputs),
            )
            for inputs, outputs in ends
        )
        self.direct = nn.Linear(*ends[-1])

    def forward(self, rows: Tensor, pairs: int) -> Tensor:
        sums = []
        for number, own in enumerate(torch.split(rows, rows[:, 0].long().bincount().tolist())):
            features = rescorer.SPREAD * (own[:, 3 : 2 + FEATURES[number]] - rescorer.MIDDLE)
            values = self.parts[number](features) * (rescorer.ROW_WORTH[number] * own[:, 2:3])
            total = values.new_zeros(pairs, values.shape[1])
            sums.append(total.index_add(0, own[:, 1].long(), values))
        joined = torch.cat(sums, dim=1)
        return rescorer.GAIN * (self.parts[-1](joined) + self.direct(joined))[:, 0]

    def tables(self) -> dict[str, Floats]:
        """The weights in int8, as `Rescorer` takes them."""
        layers = {"direct": self.direct}
        for name, part in zip(rescorer.PARTS, self.parts, strict=True):
            linear = (one for one in part.children() if isinstance(one, nn.Linear))
            layers |= {f"{name}.{number}": layer for number, layer in enumerate(linear)}
        tables: dict[str, Tensor] = {}
        for name, layer in layers.items():
            step = layer.weight.abs().amax(dim=1).clamp(min=1e-12) / 127
            weight = (layer.weight / step[:, None]).round().to(torch.int8)
            tables |= {f"{name}.weight": weight, f"{name}.step": step, f"{name}.bias": layer.bias}
        return {name: table.detach().numpy() for name, table in tables.items()}
