"""Zero-FVeinNet (Tran et al., 2024): diverse-branch blocks with blur-pooling and attention that has no parameters."""

import torch
from timm.layers import BlurPool2d
from torch import nn
from torch.nn import functional

from venule.training.layers.attention import CoordinateAttention, ShuffleAttention
from venule.training.layers.fusion import ConvNorm, DiverseBranches
from venule.training.networks.base import COLOURS, Embedder

_WIDTHS = (16, 32, 64, 128)


class ZeroFVeinNet(Embedder):
    def __init__(self, blur_pool: bool = True, attention: str = "zsca") -> None:
        super().__init__()
        first, self.features = _WIDTHS[0], _WIDTHS[-1]
        self.stem = nn.Sequential(
            ConvNorm(COLOURS, first, 3),
            nn.ReLU(inplace=True),
            _attention(attention, first),
            nn.MaxPool2d(2, stride=1),
            _halving(blur_pool, first),
        )
        self.stages = nn.Sequential(*(_Block(width, 2 * width, blur_pool, attention) for width in _WIDTHS[:-1]))
        self.head = nn.BatchNorm1d(self.features)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.head(self.stages(self.stem(images.expand(-1, COLOURS, -1, -1))).mean((2, 3)))


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, blur_pool: bool, attention: str) -> None:
        super().__init__()
        self.body = nn.Sequential(
            DiverseBranches(inputs, outputs, 3),
            nn.ReLU(inplace=True),
            _halving(blur_pool, outputs),
            DiverseBranches(outputs, outputs, 3),
            nn.ReLU(inplace=True),
            _attention(attention, outputs),
        )
        self.shortcut = nn.Sequential(_halving(blur_pool, inputs), DiverseBranches(inputs, outputs, 1))

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return functional.relu(self.body(features) + self.shortcut(features))


def _halving(blur_pool: bool, channels: int) -> nn.Module:
    return BlurPool2d(channels, pad_mode="constant") if blur_pool else nn.MaxPool2d(2, ceil_mode=True)


def _attention(kind: str, channels: int) -> nn.Module:
    return ShuffleAttention() if kind == "zsca" else CoordinateAttention(channels)
