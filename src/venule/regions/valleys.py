"""An open hand's square, placed exactly by the valleys between its fingers."""

import math

import cv2
import numpy as np

from venule.regions.looks import MAP_SIDE, Frame, Look, Placement
from venule.regions.looks import SIDE as SIDE_OF_LOOK
from venule.runtime.jit import kernel

SIDE = 1.25  # of the square, in distances between the outer valleys
DEPTH = 0.75  # from the valleys' line to the square's centre, likewise

_EXPECTED_WITHIN = 0.16  # of the square's side: how far a valley may lie from where the network's square puts it
_LEAST_PEAK = 0.15  # in the network's map of valleys
_APART = 0.72, 1.55  # the outer valleys' distance, to what the network's square implies
_NOTCH_DEPTH, _LEAST_RISE = 0.3, 0.08  # of the side: this far along the outline, both ways, it must have risen so much
_UNEVEN = 0.45  # of that distance: how far the middle valley may lie from halfway
_MOST_SLANT = 0.48  # the sine of the angle between the valleys' line and the network's
_PATCH_SPAN, _PATCH_SIDE = 0.4, 40  # squares and pixels, of the view in which a valley's floor is looked for
_WIDEST_GAP = np.ones((1, 31), np.uint8)
_LANE = slice(13, 27)  # the columns of that view in which the gap lies
_LEAST_GAP = 0.15  # a gap is darker than the fingers beside it by at least this share


def square_on_valleys(one: complex, other: complex, rough: Placement) -> Placement:
    """Spreading the fingers parts the valleys, so the unit is the mean of their distance and what `rough` implies."""
    up = 1j * (other - one) * math.sqrt(abs(rough.up) / SIDE / abs(other - one))
    up *= math.copysign(1, (up / rough.up).real)
    return Placement((one + other) / 2 - DEPTH * up, SIDE * up)


def settled_on_valleys(look: Look, rough: Placement) -> Placement | None:
    """None unless both outer valleys show."""
    expected = [rough.centre + rough.up * complex(DEPTH, side) / SIDE for side in (-0.5, 0.5)]
    one, other = (_peak_near(look, rough, place) for place in expected)
    if one is None or other is None or not _are_outer(one, other, rough):
        if not (notches := _outer_notches(look, rough, sum(expected) / 2)):
            return None
        one, other = notches
    one, other = (_floor(look.frame, Placement(valley, rough.up)) for valley in (one, other))
    return square_on_valleys(one, other, rough)


def _are_outer(one: complex, other: complex, rough: Placement) -> bool:
    return _APART[0] < abs(other - one) * SIDE / abs(rough.up) < _APART[1]


def _outer_notches(look: Look, rough: Placement, middle: complex) -> tuple[complex, complex] | None:
    """The ends of three evenly spaced notches in the outline. The network may take a splayed finger for the thumb."""
    skin = cv2.resize(look.main_skin, (SIDE_OF_LOOK, SIDE_OF_LOOK)) > 0.5
    outlines, _ = cv2.findContours(skin.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    if not outlines:
        return None
    axes = look.square.axes(SIDE_OF_LOOK)
    points = axes.corner + axes.step * (max(outlines, key=len)[:, 0] @ (1, 1j))
    reach, steps = np.abs(points - rough.centre), round(_NOTCH_DEPTH * abs(rough.up / axes.step))
    nearby = np.array([np.roll(reach, shift) for shift in range(-steps, steps + 1)])
    rises = np.minimum(nearby[0], nearby[-1]) - reach
    notches = points[(nearby.argmin(axis=0) == steps) & (rises > _LEAST_RISE * abs(rough.up))].tolist()
    rows = [
        (one, other)
        for one, between, other in zip(notches, notches[1:] + notches[:1], notches[2:] + notches[:2], strict=True)
        if _are_outer(one, other, rough)
        and abs((one + other) / 2 - between) < _UNEVEN * abs(other - one)
        and abs((one + other) / 2 - middle) < 2 * _EXPECTED_WITHIN * abs(rough.up)
        and abs(((other - one) / rough.up).real) < _MOST_SLANT * abs((other - one) / rough.up)
    ]
    return max(rows, key=lambda ends: (sum(ends) / rough.up).real, default=None)  # the thumb's lies nearer the wrist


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
