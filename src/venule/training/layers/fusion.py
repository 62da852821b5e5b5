"""Layers that train as several steps and run as one."""

import copy

import torch
from torch import nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval, fuse_linear_bn_eval


def fuse(network: nn.Module) -> nn.Module:
    """A copy for inference, in which each layer that has a `fused` form is replaced by it."""
    network = copy.deepcopy(network).eval()
    for parent in list(network.modules()):
        for name, child in parent.named_children():
            if callable(fused := getattr(child, "fused", None)):
                setattr(parent, name, fused())
    return network


class ConvNorm(nn.Module):
    """A convolution and its batch norm. The input is padded to keep its size, unless `padding` says otherwise."""

    def __init__(self, inputs: int, outputs: int, size: int = 1, stride: int = 1, padding: int | None = None) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, size, stride, size // 2 if padding is None else padding, bias=False)
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return self.norm(self.conv(features))

    def fused(self) -> nn.Conv2d:
        return fuse_conv_bn_eval(self.conv, self.norm)


class TokenNorm(nn.BatchNorm1d):
    """Batch norm for [batch, tokens, channels]."""

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return super().forward(tokens.flatten(0, 1)).view_as(tokens)


class LinearNorm(nn.Module):
    """A linear layer over tokens, and its batch norm."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.linear, self.norm = nn.Linear(inputs, outputs, bias=False), TokenNorm(outputs)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.norm(self.linear(tokens))

    def fused(self) -> nn.Linear:
        return fuse_linear_bn_eval(self.linear, self.norm)


class DiverseBranches(nn.Module):
    """The sum of four batch-normalised branches: KxK; 1x1; 1x1 then KxK; 1x1 then a KxK mean."""

    def __init__(self, inputs: int, outputs: int, size: int) -> None:
        super().__init__()
        self.size = size
        self.square, self.point = ConvNorm(inputs, outputs, size), ConvNorm(inputs, outputs)
        self.before_square, self.second_square = ConvNorm(inputs, inputs), ConvNorm(inputs, outputs, size, padding=0)
        self.before_mean, self.after_mean = ConvNorm(inputs, outputs), nn.BatchNorm2d(outputs)
        nn.init.dirac_(self.before_square.conv.weight)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        # Padded before the first of two steps, the border holds that step's response to zero, as it does once fused.
        padded = functional.pad(features, (self.size // 2,) * 4)
        stacked = self.second_square(self.before_square(padded))
        mean = self.after_mean(functional.avg_pool2d(self.before_mean(padded), self.size, stride=1))
        return self.square(features) + self.point(features) + stacked + mean

    @torch.no_grad()
    def fused(self) -> nn.Conv2d:
        conv, point, first, second = (
            branch.fused() for branch in (self.square, self.point, self.before_square, self.second_square)
        )
        mean = fuse_conv_bn_eval(self.before_mean.fused(), self.after_mean)  # a mean and a batch norm commute
        conv.weight += functional.pad(point.weight, (self.size // 2,) * 4) + mean.weight / self.size**2
        conv.weight += torch.einsum("omyx,mi->oiyx", second.weight, first.weight[:, :, 0, 0])
        bias, passed_on, *others = (part.get_parameter("bias") for part in (conv, first, point, mean, second))
        bias.add_(sum(others) + second.weight.sum((2, 3)) @ passed_on)
        return conv
