"""The small turns and zooms that the matcher tries, as tables that its kernels can follow."""

import itertools
from functools import cache
from typing import NamedTuple

import numpy as np

from venule.models.cells.layouts import CellLayout

PATCH = (4, 8)  # coarse cells that move as one; they fill a vector
MARGIN = 4  # the most coarse cells by which a warp moves a patch


class Warps(NamedTuple):
    """The first warp leaves the grid as it is."""

    maps: np.ndarray  # [warps, 2, 2]: takes a fine cell's (row, column), from the grid's centre, to its warped place
    moves: np.ndarray  # [warps, patches, 2]: how far that moves each patch, in whole coarse cells
    sources: np.ndarray  # [warps, fine cells]: the cell that lands on each; the number of cells where none does
    costs: np.ndarray  # [warps], in differing coarse bits
    neighbours: np.ndarray  # [warps, warps]: whether they are one step apart


@cache
def warps_of(layout: CellLayout) -> Warps:
    counts = layout.tilts, layout.zooms, layout.widenings
    steps = np.array(list(itertools.product(*(sorted(range(-count, count + 1), key=abs) for count in counts))))
    maps = np.array([_map(layout, *step) for step in steps.astype(float)])

    shape, pool = np.array(layout.shape), np.array(layout.pool)
    patch = pool * PATCH
    centres = (np.argwhere(np.ones(shape // patch)) + 0.5) * patch - shape / 2
    moves = np.rint((centres @ maps.mT - centres) / pool).astype(np.int64).clip(-MARGIN, MARGIN)

    middle, nudge = (shape - 1) / 2, 1e-6  # a cell that falls midway goes the same way on every machine
    origins = np.rint((np.argwhere(np.ones(shape)) - middle) @ np.linalg.inv(maps).mT + middle + nudge).astype(np.int64)
    is_inside = ((origins >= 0) & (origins < shape)).all(axis=2)
    sources = np.where(is_inside, origins @ (shape[1], 1), shape.prod()).astype(np.uint16)
    apart = np.abs(steps[:, None] - steps).sum(axis=2)
    return Warps(maps, moves, sources, layout.warp_cost * apart[0], apart == 1)


def _map(layout: CellLayout, tilts: float, zooms: float, widenings: float) -> np.ndarray:
    angle, zoom = tilts * layout.tilt_step, np.power(layout.zoom_step, zooms) * (1, layout.widening_step**widenings)
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * zoom
