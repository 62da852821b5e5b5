"""Moving training pictures about, as a hand moves on a sensor."""

import math

import numpy as np
import torch
from torch.nn import functional

from venule.training.recipe import Augmentation


def augmented(
    pictures: torch.Tensor, most: Augmentation, rng: np.random.Generator
) -> tuple[torch.Tensor, torch.Tensor]:
    """Each picture shifted, stretched and turned at random, and the share of its rows that the shift uncovered.

    On an unwrapped finger a shift across is a roll, and a real roll brings unknown skin into view. With `spill`, the
    picture before in the batch stands in for that skin.
    """
    count, _, height, width = shape = list(pictures.shape)
    limits = np.array([*most.shift, *most.zoom, math.radians(most.turn)])
    down, across, taller, wider, turn = limits[:, None] * rng.uniform(-1, 1, (5, count))
    uncovered = torch.tensor(abs(down), dtype=torch.float32, device=pictures.device)
    if not limits.any():
        return pictures, uncovered
    x = [np.exp(wider) * np.cos(turn), -np.sin(turn) * height / width, 2 * across]
    y = [np.sin(turn) * width / height, np.exp(taller) * np.cos(turn), 2 * down]
    affine = torch.tensor(np.array([x, y], np.float32), device=pictures.device).permute(2, 0, 1)
    if most.spill:
        others = pictures.roll(1, 0)
        pictures = torch.cat([others, pictures, others], 2)
        affine[:, 1] /= 3
    grid = functional.affine_grid(affine, shape, align_corners=False)
    return functional.grid_sample(pictures, grid, align_corners=False), uncovered
