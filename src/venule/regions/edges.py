"""A limb's two long edges: the network says roughly where they run, and the image's gradient says exactly."""

from typing import NamedTuple

import cv2
import numpy as np

from venule.regions.looks import Axes, Frame
from venule.runtime.jit import inlined, kernel

_DARK_FLOOR = 0.06  # added before the log, or noise in a black ground would outweigh the edges
_HALF_EDGE = 0.12  # the log step a pixel that counts as half an edge; larger steps saturate
_BEND_COST = 0.25
_REVERSED = 0.4  # the worth of a step the wrong way: light leaks around a finger's sides
_DARK_LIMB = 0.7  # a limb is seldom darker than its ground
_REACH = 0.15  # of the limb's width: how far from the network's edge the true one is looked for
_PULL = 0.15  # what the network's edge is worth where the image shows none
_OUTWEIGHS_CUT = 0.4  # where the network sees skin up to the frame's border, a fainter edge than this is only shading
_CLEAR = 0.3  # the mean trust at which edges are more than shading; real fingers have 0.38 or more
_LEAST_COLUMNS = 16
_LEAST_WIDTH = 0.3  # of the usual width; a column with less skin is beyond the limb's end, or covered


class Edges(NamedTuple):
    """Edges in a view turned so that the limb lies along its rows."""

    columns: np.ndarray  # those that the limb covers
    rows: np.ndarray  # [2, columns]: the upper and the lower edge
    trust: np.ndarray  # [2, columns]: how clearly each point shows, 0 to 1
    axes: Axes  # of the view

    @property
    def are_clear(self) -> bool:
        return bool(self.trust.mean() > _CLEAR)


def trace_edges(frame: Frame, axes: Axes, skin: np.ndarray) -> Edges | None:
    """`skin` is the network's map of the limb, in the view that `axes` give."""
    inside = frame.holds(axes, skin.shape)
    columns, rough = _rough_edges(skin, inside)
    if len(columns) < _LEAST_COLUMNS:
        return None
    view = frame.view(axes, skin.shape)
    logs = cv2.GaussianBlur(cv2.log(view + np.float32(_DARK_FLOOR * view.max() + 1e-6)), (5, 5), 0.8)
    rows, trust = _snapped(cv2.Sobel(logs, cv2.CV_32F, 0, 1, scale=1 / 8), inside, columns[0], rough)
    return Edges(columns, rows, trust, axes)


@kernel
def _rough_edges(skin: np.ndarray, inside: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns that the skin spans, and its edges there. They run straight past a covered stretch."""
    height, width = skin.shape
    widths, sums = np.zeros(width, np.float32), np.zeros(width, np.float32)
    for y in range(height):
        for x in range(width):
            widths[x] += skin[y, x] * np.float32(inside[y, x])
            sums[x] += skin[y, x] * np.float32(inside[y, x] * y)
    least, rough = max(_LEAST_WIDTH * widths.max(), 4), np.zeros((2, width))
    first, last = width, -1
    for x in range(width):
        if widths[x] > least:
            first = min(first, x)
            for edge in range(2):
                rough[edge, x] = sums[x] / widths[x] + (edge - 0.5) * widths[x]
                for covered in range(max(last + 1, first), x):
                    rough[edge, covered] = rough[edge, last] + (rough[edge, x] - rough[edge, last]) * (
                        covered - last
                    ) / (x - last)
            last = x
    return np.arange(first, last + 1), rough[:, first : last + 1].copy()


@kernel
def _snapped(slope: np.ndarray, inside: np.ndarray, start: int, rough: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The best paths near the rough edges, which begin at the column `start`, and their clarity."""
    height, count = len(slope), rough.shape[1]
    reach, rise = 0.0, 0.0
    for x in range(count):
        reach += _REACH * (rough[1, x] - rough[0, x]) / count
        for edge in range(2):
            for y in range(max(int(rough[edge, x]) - 2, 0), min(int(rough[edge, x]) + 4, height)):
                step = slope[y, start + x] * inside[y, start + x] * (1 - 2 * edge)
                rise += _clarity(step) ** 2 * (1 if step > 0 else -_DARK_LIMB)
    rows, trust = np.empty((2, count)), np.empty((2, count))
    for edge in range(2):
        path = _best_path(slope, inside, start, rough[edge], (1 - 2 * edge) * (1 if rise > 0 else -1), reach)
        for x in range(count):
            y, column = path[x], start + x
            above, below = slope[y - 1, column] ** 2, slope[y + 1, column] ** 2
            rows[edge, x] = y + (below - above) / (above + below + slope[y, column] ** 2 + 1e-6)
            is_seen = inside[max(y - 2, 0), column] and inside[min(y + 2, height - 1), column]
            trust[edge, x] = _clarity(slope[y, column]) * is_seen
            beyond = min(max(int(rough[edge, x] + 0.5) + 4 * edge - 2, 0), height - 1)
            if not inside[beyond, column] and trust[edge, x] < _OUTWEIGHS_CUT:
                rows[edge, x], trust[edge, x] = rough[edge, x], 0
    return rows, trust


@kernel
def _best_path(
    slope: np.ndarray, inside: np.ndarray, start: int, rough: np.ndarray, sign: int, reach: float
) -> np.ndarray:
    """A row for each column. The path bends at a cost, and may jump at a far greater one."""
    height, count = len(slope), len(rough)
    totals, came_from = np.zeros((2, height)), np.empty((count, height), np.int32)
    best = 0
    for x in range(count):
        before, here, jump_from = totals[x % 2], totals[1 - x % 2], best
        here[:] = -1e9
        top = min(max(int(rough[x] - 2 * reach), 1), height - 2)
        for y in range(top, max(min(int(rough[x] + 2 * reach) + 2, height - 1), top + 1)):
            source, total = jump_from, before[jump_from] - reach
            for near in range(y - 1, y + 2):
                if before[near] - _BEND_COST * (near != y) > total:
                    source, total = near, before[near] - _BEND_COST * (near != y)
            step = sign * slope[y, start + x] * inside[y, start + x]
            worth = (_clarity(step) * (1 if step > 0 else _REVERSED) + _PULL) / (1 + ((y - rough[x]) / reach) ** 2)
            here[y], came_from[x, y] = total + worth, source
            best = y if here[y] > here[best] else best
    path = np.empty(count, np.int64)
    for x in range(count - 1, -1, -1):
        path[x], best = best, came_from[x, best]
    return path


@inlined
def _clarity(step: float) -> float:
    return abs(step) / (abs(step) + _HALF_EDGE)
