"""The default model's network: eight bits and a reliability for every second pixel."""

import torch
from torch import nn
from torch.nn import functional

from venule.models.cells.local_code import ODD_BITS
from venule.training.layers.half_turn import HalfTurnConv, HalfTurnHead


class LocalCodeNetwork(nn.Module):
    """[batch, 2, height, width] -> nine logits, a reliability and eight bits, at half and at a quarter of that size."""

    def __init__(self, width: int = 24, context: int = 32) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            HalfTurnConv(2, width, 6, stride=2, paired=False), nn.ReLU(), HalfTurnConv(width, width, 3), nn.ReLU()
        )
        # A wider view at half the resolution tells veins from rims, joints, scratches and stripes.
        self.down = nn.Sequential(HalfTurnConv(width, context, 4, stride=2), nn.ReLU())
        self.stages = nn.ModuleList(HalfTurnConv(context, context, 3, dilation=dilation) for dilation in (1, 2, 3))
        self.up = HalfTurnConv(context, width, 1)
        self.head = nn.Sequential(HalfTurnConv(width, width, 3), nn.ReLU(), HalfTurnHead(width, 9, 3, ODD_BITS))
        self.coarse_head = HalfTurnHead(context, 9, 3, ODD_BITS)

    def forward(self, regions: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        detail = self.stem(regions)
        context = self.down(detail)
        for stage in self.stages:
            context = functional.relu(context + stage(context))
        detail = detail + functional.interpolate(self.up(context), scale_factor=2.0, mode="bilinear")
        return self.head(detail), self.coarse_head(context)
