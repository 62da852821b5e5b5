"""The local code's loss."""

import itertools
import math

import torch
from torch import nn
from torch.nn import functional

from venule.models.cells.local_code import LEAST_RELIABILITY

_BLOCKS = 12  # drawn from each image
_SHIFTS = 12  # at which each block meets each stranger
_MARGIN = 4  # cells by which a block may hang over the other image's border
_HEAD_START = 2.5  # given to the strangers, since a gallery holds far more of them than a step does
_BALANCE = 20.0


class BlockContrastLoss(nn.Module):
    """A block of one sample's code must agree more with the same skin in another sample than with strangers' skin.

    Strangers come from the same sensor, so whatever is fixed to the sensor counts against the code. All blocks share
    one pool of strangers, so that one threshold comes to suit every image. The mate may sit `slack` cells off its true
    place, and counts as out of view if no cell shows skin within `tolerance` pixels of the block's centre.
    """

    def __init__(self, block: tuple[int, int], slack: int, tolerance: float) -> None:
        super().__init__()
        self.block, self.slack, self.tolerance = block, slack, tolerance
        self.sharpness = nn.Parameter(torch.zeros(()))

    def forward(
        self, logits: torch.Tensor, masks: torch.Tensor, places: torch.Tensor, foreign: torch.Tensor, hardness: float
    ) -> torch.Tensor:
        """Each tensor is [sensors, identities, 2 samples, channels, rows, columns].

        `places` gives the point of the skin under each cell, and `foreign` how much of it something else hides, which
        the network is not told. `hardness` blends from soft values (0) to true bits (1).
        """
        reliability, signs = logits[:, :, :, :1] - LEAST_RELIABILITY, logits[:, :, :, 1:]
        gates = masks.to(logits.dtype) * _binarised(reliability.sigmoid(), reliability > 0, hardness)
        bits = gates * _binarised(signs.tanh(), signs.sign(), hardness)
        sensors, identities = logits.shape[:2]
        corners = [
            torch.randint(side - size + 1, (_BLOCKS, 1), device=logits.device)
            for side, size in zip(logits.shape[-2:], self.block, strict=True)
        ]
        top, left = (corner[:, 0].expand(sensors, identities, -1) for corner in corners)
        # Only strangers' blocks from about the same place count, or the code would learn to spell out its position.
        nearby = [
            corner + self.slack + _MARGIN + torch.randint(-_MARGIN, _MARGIN + 1, (_BLOCKS, _SHIFTS), device=top.device)
            for corner in corners
        ]
        mate_top, mate_left, in_view = self._mate_corners(places, masks * (foreign < 0.5), top, left)
        planes = torch.cat([gates, bits], 3)
        blocks = _cut(planes[:, :, 0], top, left, self.block)
        others = functional.pad(planes[:, :, 1], (_MARGIN + self.slack,) * 4)
        mates = self._similarity(self._against_mates(blocks, others, mate_top, mate_left))

        is_own = torch.eye(identities, dtype=torch.bool, device=logits.device)[:, :, None]
        strangers = self._similarity(_against_all(blocks, others, *nearby)).masked_fill(is_own, -30)
        pool = strangers.flatten().logsumexp(0) - math.log(top.numel())
        contrast = functional.softplus(pool + _HEAD_START - mates.logsumexp(-1))
        # A bit that is mostly on, anywhere, raises mates and strangers alike, which the contrast alone does not see.
        imbalance = _shared_share(bits.float())
        return (contrast * in_view).sum() / (in_view.sum() + 1e-3) + _BALANCE * imbalance

    def _similarity(self, sums: torch.Tensor) -> torch.Tensor:
        """As the matcher has it, at a learned temperature. The last axis holds the overlap, then the agreement."""
        overlap, agreement = sums.float().unbind(-1)
        return agreement * (8 * overlap + 64).rsqrt() * (0.4 * (4 * self.sharpness).exp())

    def _against_mates(
        self, blocks: torch.Tensor, others: torch.Tensor, top: torch.Tensor, left: torch.Tensor
    ) -> torch.Tensor:
        height, width = self.block
        windows = _cut(others, top, left, (height + 2 * self.slack, width + 2 * self.slack))
        shifts = itertools.product(range(2 * self.slack + 1), repeat=2)
        products = (blocks * windows[..., down : down + height, across : across + width] for down, across in shifts)
        sums = torch.stack([product.flatten(4).sum(4, dtype=torch.float32) for product in products], 3)
        return torch.stack([sums[..., 0], sums[..., 1:].sum(-1)], -1)

    def _mate_corners(
        self, places: torch.Tensor, masks: torch.Tensor, top: torch.Tensor, left: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Where in the padded second sample each block's skin lies, and whether it is in view there."""
        (height, width), (rows, columns) = self.block, places.shape[-2:]
        centres = _cut(torch.cat([places, masks], 3)[:, :, 0], top + height // 2, left + width // 2, (1, 1))
        distances = (centres[:, :, :, :2] - places[:, :, 1, None]).square().sum(3) + 999 * (1 - masks[:, :, 1])
        least, cell = distances.flatten(-2).min(-1)
        row, column = cell // columns - height // 2 + _MARGIN, cell % columns - width // 2 + _MARGIN
        held_row, held_column = (
            row.clamp(0, rows - height + 2 * _MARGIN),
            column.clamp(0, columns - width + 2 * _MARGIN),
        )
        in_view = (
            (least < self.tolerance**2) & (centres[..., 2, 0, 0] > 0) & (row == held_row) & (column == held_column)
        )
        return held_row, held_column, in_view


def _against_all(blocks: torch.Tensor, others: torch.Tensor, top: torch.Tensor, left: torch.Tensor) -> torch.Tensor:
    """Each block against everyone's at some corners: [sensors, blocks, identities, identities, shifts, 2]

    Either sample is as likely to come first, so on average both get the same gradient. It is taken for the blocks
    alone and doubled, which spares the slowest part of a step.
    """
    identities, (channels, height, width) = blocks.shape[1], blocks.shape[-3:]
    is_gate = torch.arange(channels, device=blocks.device) == 0
    halves = blocks.permute(2, 0, 1, 4, 5, 3)[:, :, :, None] * torch.stack([is_gate, ~is_gate])[:, None, None]
    others = others.detach().permute(0, 1, 3, 4, 2).contiguous()  # so that a window is copied in long runs
    per_block = []
    for block, rows, columns in zip(halves.flatten(4).flatten(2, 3), top.tolist(), left.tolist(), strict=True):
        windows = [others[:, :, y : y + height, x : x + width] for y, x in zip(rows, columns, strict=True)]
        per_block.append(block @ torch.stack(windows, 2).flatten(3).flatten(1, 2).mT)
    sums = torch.stack(per_block, 1).unflatten(3, (identities, -1)).unflatten(2, (identities, 2)).movedim(3, -1)
    return 2 * sums - sums.detach()


def _shared_share(bits: torch.Tensor) -> torch.Tensor:
    """How much of the code's energy, in patches of 4x4 cells, different identities have in common."""
    patches = functional.avg_pool2d(bits.mean(2).flatten(0, 1), 4).unflatten(0, bits.shape[:2])
    count = patches.shape[1]
    between = (patches.sum(1).square() - patches.square().sum(1)).mean() / (count * (count - 1))
    return between.clamp(min=0) / (bits.square().mean() + 1e-6)


def _binarised(soft: torch.Tensor, hard: torch.Tensor, hardness: float) -> torch.Tensor:
    """Moves the value towards `hard` but keeps the gradient of `soft`."""
    return soft + hardness * (hard.to(soft.dtype) - soft).detach()


def _cut(planes: torch.Tensor, top: torch.Tensor, left: torch.Tensor, size: tuple[int, int]) -> torch.Tensor:
    """[sensors, identities, channels, rows, columns] -> [sensors, identities, blocks, channels, *size]"""
    rows = top[..., None, None] + torch.arange(size[0], device=planes.device)[:, None]
    columns = left[..., None, None] + torch.arange(size[1], device=planes.device)
    cells = (rows * planes.shape[-1] + columns).flatten(2)[:, :, None].expand(-1, -1, planes.shape[2], -1)
    return planes.flatten(-2).gather(-1, cells).unflatten(-1, (top.shape[-1], *size)).transpose(2, 3)
