"""The finder: a small U-Net of plain convolutions, most of them at low resolution."""

import torch
from torch import nn
from torch.nn import functional

from venule.regions.looks import Sight

VOTE_FIELDS = 8  # weight, the offset to the centre (2), log size, direction (2), and the axis as a doubled angle (2)
_WIDTHS = (32, 48, 80, 112)  # at 24, 12, 6 and 3 cells a side
_MAP_WIDTH = 16
_RARE = -4.0  # the logit that maps start from; most cells hold no valley and cast no vote


def _layer(inputs: int, outputs: int, stride: int = 1, size: int = 3) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, (size - stride + 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class _Down(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.halve, self.refine = _layer(inputs, outputs, 2), _layer(outputs, outputs)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        halved = self.halve(features)
        return halved + self.refine(halved)


class _Up(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.narrow, self.merge = nn.Conv2d(inputs, outputs, 1), _layer(outputs, outputs)

    def forward(self, coarse: torch.Tensor, fine: torch.Tensor) -> torch.Tensor:
        return self.merge(fine + functional.interpolate(self.narrow(coarse), scale_factor=2.0))


class FinderNetwork(nn.Module):
    """Gives logits for each Sight, logit maps of skin and of valleys, and each cell's votes for a hand and a wrist."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(_layer(2, _WIDTHS[0], 4, 8), _layer(_WIDTHS[0], _WIDTHS[0]))
        self.detail = nn.Conv2d(_WIDTHS[0], _MAP_WIDTH, 1)
        self.downs = nn.ModuleList(map(_Down, _WIDTHS, _WIDTHS[1:]))
        self.ups = nn.ModuleList(map(_Up, _WIDTHS[:0:-1], (_WIDTHS[2], _WIDTHS[1], _MAP_WIDTH)))
        self.sights = nn.Sequential(
            _layer(_WIDTHS[-1], 96, size=1), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(96, len(Sight))
        )
        self.votes = nn.Sequential(_layer(_WIDTHS[1], 64, size=1), votes := nn.Conv2d(64, 2 * VOTE_FIELDS, 1))
        self.maps = nn.Sequential(maps := nn.Conv2d(_MAP_WIDTH, 8, 1), nn.PixelShuffle(2))
        for head, rare in ((votes, slice(0, None, VOTE_FIELDS)), (maps, slice(4, None))):
            nn.init.constant_(head.get_parameter("bias")[rare], _RARE)

    def forward(self, pictures: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        levels = [self.stem(pictures)]
        for down in self.downs:
            levels.append(down(levels[-1]))
        coarse = self.ups[0](levels[3], levels[2])
        middle = self.ups[1](coarse, levels[1])
        fine = self.ups[2](middle, self.detail(levels[0]))
        return self.sights(levels[3]), self.maps(fine), self.votes(middle)


class Chances(nn.Module):
    """The network as it ships, with chances in place of the logits of sights and maps."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, pictures: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        sights, maps, votes = self.network(pictures)
        return sights.sigmoid(), maps.sigmoid(), votes
