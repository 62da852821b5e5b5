"""An open hand's square, placed exactly by the valleys between its fingers."""

import math

import cv2
import numpy as np

from venule.regions.looks import MAP_SIDE, Frame, Look, Placement
from venule.runtime.jit import kernel

SIDE = 1.25  # of the square, in distances between the outer valleys
DEPTH = 0.75  # from the valleys' line to the square's centre, likewise

_EXPECTED_WITHIN = 0.16  # of the square's side: how far a valley may lie from where the network's square puts it
_LEAST_PEAK = 0.15  # in the network's map of valleys
_PATCH_SPAN, _PATCH_SIDE = 0.4, 40  # squares and pixels, of the view in which a valley's floor is looked for
_WIDEST_GAP = np.ones((1, 31), np.uint8)
_LANE = slice(13, 27)  # the columns of that view in which the gap lies
_LEAST_GAP = 0.15  # a gap is darker than the fingers beside it by at least this share


def square_on_valleys(one: complex, other: complex, rough: Placement) -> Placement:
    """Spreading the fingers parts the valleys, so the unit is the mean of their distance and what `rough` implies."""
    up = 1j * (other - one) * math.sqrt(abs(rough.up) / SIDE / abs(other - one))
    up *= math.copysign(1, (up / rough.up).real)
    return Placement((one + other) / 2 - DEPTH * up, SIDE * up)


def settled_on_valleys(look: Look, rough: Placement) -> Placement:
    """`rough` itself, unless both outer valleys show."""
    valleys = [_peak_near(look, rough, rough.centre + rough.up * complex(DEPTH, side) / SIDE) for side in (-0.5, 0.5)]
    one, other = (valley and _floor(look.frame, Placement(valley, rough.up)) for valley in valleys)
    if one is None or other is None or not 0.72 < abs(other - one) * SIDE / abs(rough.up) < 1.4:
        return rough
    return square_on_valleys(one, other, rough)


def _peak_near(look: Look, square: Placement, expected: complex) -> complex | None:
    corner, step = look.map_axes
    place, peak = _peak(look.valleys, (expected - corner) / step, _EXPECTED_WITHIN * abs(square.up / step))
    return look.map_axes.point(place) if peak > _LEAST_PEAK else None


@kernel
def _peak(chances: np.ndarray, expected: complex, within: float) -> tuple[complex, float]:
    """The centre and the height of a map's highest peak, where those far from `expected` count less."""
    row, column, peak = 0, 0, 0.0
    for y in range(MAP_SIDE):
        for x in range(MAP_SIDE):
            worth = chances[y, x] / (1 + (((x - expected.real) ** 2 + (y - expected.imag) ** 2) / within**2) ** 2)
            if worth > peak:
                row, column, peak = y, x, worth
    centre, total = 0j, 1e-9
    for y in range(max(row - 2, 0), min(row + 3, MAP_SIDE)):
        for x in range(max(column - 2, 0), min(column + 3, MAP_SIDE)):
            centre, total = centre + chances[y, x] ** 2 * complex(x, y), total + chances[y, x] ** 2
    return centre / total, peak


def _floor(frame: Frame, valley: Placement) -> complex:
    """Where the gap between two fingers has faded to half its depth."""
    axes = valley.scaled(_PATCH_SPAN).axes(_PATCH_SIDE)
    patch = cv2.GaussianBlur(frame.view(axes, (_PATCH_SIDE, _PATCH_SIDE)), (3, 3), 0.8) + np.float32(1e-6)
    filled = cv2.morphologyEx(patch, cv2.MORPH_CLOSE, _WIDEST_GAP)
    gap = (1 - patch / filled)[:, _LANE]
    depths = gap.max(axis=1)
    deepest = 8 + int(depths[8:20].argmax())
    half = depths[deepest] / 2
    faded = deepest + int((depths[deepest:] < half).argmax())
    if depths[deepest] < _LEAST_GAP or not deepest < faded < 32:
        return valley.centre
    row = faded - (half - depths[faded]) / (depths[faded - 1] - depths[faded])
    above = (gap[faded - 3 : faded] - half).clip(0).sum(axis=0)
    column = _LANE.start + above @ np.arange(len(above)) / (above.sum() + 1e-9)
    return axes.point(complex(column, row))
