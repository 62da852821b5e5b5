"""Convolutions that treat a region and its half turn alike."""

import copy

import torch
from torch import nn
from torch.nn import functional


class HalfTurnConv(nn.Module):
    """A convolution whose second half of filters is its first half turned by 180 degrees.

    Turning the input then only turns the output and swaps its halves, so a finger may lie either way round.
    `paired` says that the input's channels come in such halves too.
    """

    def __init__(
        self, inputs: int, outputs: int, size: int, stride: int = 1, dilation: int = 1, paired: bool = True
    ) -> None:
        super().__init__()
        padding = (dilation * (size - 1) + 1 - stride) // 2
        self.half_of = nn.Conv2d(inputs, outputs // 2, size, stride, padding, dilation)
        self.paired = paired
        nn.init.kaiming_normal_(self.half_of.weight, a=1)

    def filters(self) -> tuple[torch.Tensor, torch.Tensor]:
        weight, bias = self.half_of.weight, self.half_of.get_parameter("bias")
        return torch.cat([weight, self._turned(weight)]), torch.cat([bias, bias])

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        conv = self.half_of
        return functional.conv2d(features, *self.filters(), conv.stride, conv.padding, conv.dilation)

    def fused(self) -> nn.Conv2d:
        conv = copy.deepcopy(self.half_of)
        conv.weight, conv.bias = (nn.Parameter(part.detach()) for part in self.filters())
        conv.out_channels = len(conv.weight)
        return conv

    def load_fused(self, weight: torch.Tensor, bias: torch.Tensor) -> None:
        """Take back the filters of `fused`."""
        count = self.half_of.out_channels
        self.half_of.load_state_dict({"weight": weight[:count], "bias": bias[:count]})

    def _turned(self, weight: torch.Tensor) -> torch.Tensor:
        return weight.flip(2, 3).roll(weight.shape[1] // 2 * self.paired, 1)


class HalfTurnHead(HalfTurnConv):
    """Outputs that a half turn leaves as they are, except the last `odd`, whose sign it changes."""

    def __init__(self, inputs: int, outputs: int, size: int, odd: int) -> None:
        super().__init__(inputs, 2 * outputs, size)
        self.odd = odd

    def filters(self) -> tuple[torch.Tensor, torch.Tensor]:
        weight, bias = self.half_of.weight, self.half_of.get_parameter("bias")
        signs = torch.ones_like(bias)
        signs[len(signs) - self.odd :] = -1
        return (weight + signs[:, None, None, None] * self._turned(weight)) / 2, bias * (1 + signs) / 2
