"""MSFBF-Net (Scientific Reports, 2023): shallow and deep features, fused by their outer product."""

import torch
from torch import nn
from torch.nn import functional

from venule.training.layers.attention import MultipleAttention
from venule.training.layers.fusion import ConvNorm
from venule.training.networks.base import COLOURS, Embedder

_SHALLOW, _DEEP = 64, 128
_SOFTNESS = 1e-4  # keeps the square root's slope finite at zero


class MsfbfNet(Embedder):
    features = _DEEP**2

    def __init__(self, light: bool = False, attention: bool = False) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            ConvNorm(COLOURS, _SHALLOW, 3, stride=2),
            nn.ReLU(inplace=True),
            _Separable(_SHALLOW, _SHALLOW, (1,), stride=2) if light else ConvNorm(_SHALLOW, _SHALLOW, 3, stride=2),
            nn.ReLU(inplace=True),
            MultipleAttention(_SHALLOW) if attention else nn.Identity(),
        )
        self.stages = nn.Sequential(
            _Separable(_SHALLOW, _DEEP, (1, 2)) if light else ConvNorm(_SHALLOW, _DEEP, 3),
            nn.ReLU(inplace=True),
            _Separable(_DEEP, _DEEP, (1, 2)) if light else ConvNorm(_DEEP, _DEEP, 3),
            nn.ReLU(inplace=True),
            MultipleAttention(_DEEP) if attention else nn.Identity(),
        )
        self.lift = ConvNorm(_SHALLOW, _DEEP)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        shallow = self.stem(images.expand(-1, COLOURS, -1, -1))
        return bilinear_fusion(self.stages(shallow), self.lift(shallow))


def bilinear_fusion(first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
    """The outer product of two maps' channels, pooled over all places, under a signed square root, at unit length."""
    products = (first.flatten(2) @ second.flatten(2).mT).flatten(1).float() / (first.shape[2] * first.shape[3])
    return functional.normalize(products * (products.abs() + _SOFTNESS).rsqrt())


class _Separable(nn.Module):
    """A depthwise 3x3, whose channels are shared out among `dilations`, and then a 1x1."""

    def __init__(self, inputs: int, outputs: int, dilations: tuple[int, ...], stride: int = 1) -> None:
        super().__init__()
        self.share = share = inputs // len(dilations)
        self.depthwise = nn.ModuleList(
            nn.Conv2d(share, share, 3, stride, dilation, dilation, groups=share, bias=False) for dilation in dilations
        )
        self.pointwise = ConvNorm(inputs, outputs)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        parts = zip(self.depthwise, features.split(self.share, 1), strict=True)
        return self.pointwise(torch.cat([conv(part) for conv, part in parts], 1))
