"""The shape of a hand and its forearm, as an outline and a height towards the camera.

Lengths are in skin pixels from the middle of the hand, with the fingers along +x and the thumb towards +y.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from venule.datasets.synthetic.fields import blur

JOINT = -72.0  # where the hand meets the forearm
VALLEYS = np.array([58 - 33j, 65 - 1j, 58 + 33j])  # between the fingers, from the little one's side

_STATIONS = (-360, -220, -140, -95, -76, -55, -25, 10, 48)
_HALF_WIDTHS = np.array([59, 51, 44, 41, 41, 50, 59, 61, 58])
_ROOTS = np.array([40 - 45j, 50 - 17j, 53 + 15j, 46 + 45j])  # from the little finger to the index
_LENGTHS = np.array([80, 98, 104, 96])
_RADII = np.array([12.5, 14, 14.5, 14.5])
_FAN = np.array([-1.9, -0.6, 0.4, 1.6])  # each finger's angle, in spreads
_CLOSED = np.array([0.08, 0.04, 0.0, -0.04])  # and its angle when they are pressed together
_KNUCKLES = np.array([46 - 47j, 59 - 17j, 67 + 15j, 58 + 47j])  # of a fist, over which the skin is stretched


class Grip(NamedTuple):
    """How a hand is held."""

    shows_palm: bool
    fist: bool
    spread: float  # at 0 the fingers touch
    thumb: float  # from 0, tucked in, to 1, stretched out
    cupping: float  # from 0, flat, to 1


class Relief:
    """A body built up from rounded parts, on a canvas whose pixels are `step` skin pixels apart."""

    def __init__(self, x: np.ndarray, y: np.ndarray, step: float) -> None:
        self.x, self.y, self.step = x[None], y[:, None], step
        self.inside = np.full((len(y), len(x)), -9, np.float32)  # the distance from the outline; negative outside
        self.height = np.full_like(self.inside, -12)
        self.rings = np.zeros_like(self.inside)

    def bone(self, start: complex, end: complex, radii: tuple[float, float], heights: tuple[float, float]) -> None:
        """A tapering rod with round ends, whose axis lies at `heights`."""
        window, share, distance = self._near(start, end, max(radii) + 4)
        radius = float(radii[0]) + share * float(radii[1] - radii[0])
        top = float(heights[0]) + share * float(heights[1] - heights[0]) + np.sqrt(np.abs(radius**2 - distance**2))
        np.maximum(self.inside[window], radius - distance, out=self.inside[window])
        np.maximum(self.height[window], top, out=self.height[window], where=distance < radius)

    def swelling(self, start: complex, end: complex, radius: float, height: float) -> None:
        """A smooth ridge, or a hollow, that leaves the outline as it is."""
        window, _, distance = self._near(start, end, 2 * radius)
        self.height[window] += float(height) * np.maximum(1 - (distance / (2 * radius)) ** 2, 0) ** 3

    def ring(self, centre: complex, direction: complex, radius: float, half_width: float) -> None:
        window, _, distance = self._near(centre - 1j * direction * radius, centre + 1j * direction * radius, 9)
        self.rings[window] += np.clip(half_width - distance + 0.5, 0, 1) * (self.inside[window] > -1)

    def blurred(self, plane: np.ndarray, sigma: float) -> np.ndarray:
        return blur(plane, sigma / self.step)

    def _near(self, start: complex, end: complex, reach: float) -> tuple[tuple[slice, slice], np.ndarray, np.ndarray]:
        """The pixels around a segment, with how far along it each lies and how far from it."""
        start, run = complex(start), complex(end - start)
        rows, columns = (
            slice(*np.searchsorted(axis.ravel(), (min(ends) - reach, max(ends) + reach)))
            for axis, ends in ((self.y, (start.imag, end.imag)), (self.x, (start.real, end.real)))
        )
        x, y = self.x[:, columns] - start.real, self.y[rows] - start.imag
        share = np.clip((x * run.real + y * run.imag) / (abs(run) ** 2 + 1e-6), 0, 1)
        return (rows, columns), share, np.sqrt((x - share * run.real) ** 2 + (y - share * run.imag) ** 2)


def half_widths(x: np.ndarray, build: np.ndarray, variety: float) -> np.ndarray:
    """Of the forearm and the hand without its thumb, at each `x`."""
    girth = np.interp(_STATIONS, (-300, JOINT, -10), (1 + variety * 0.06 * build[11], 1 + variety * 0.04 * build[0], 1))
    widths = [np.interp(x + shift, _STATIONS, girth * _HALF_WIDTHS) for shift in (-10, -5, 0, 5, 10)]
    return np.array(widths).mean(axis=0, dtype=np.float32)


def shape_hand(
    rng: np.random.Generator, relief: Relief, widths: np.ndarray, build: np.ndarray, grip: Grip, freedom: float
) -> None:
    _trunk(relief, widths, grip)
    if grip.fist:
        _folded_fingers(rng, relief, build, grip, freedom)
    else:
        _open_fingers(rng, relief, build, grip, freedom)
    _thumb(rng, relief, build, grip)
    relief.height = relief.blurred(relief.height, 1.3)
    if grip.shows_palm:
        _pads(relief, build, grip)
    else:
        _tendons(rng, relief, build, grip)


def _trunk(relief: Relief, widths: np.ndarray, grip: Grip) -> None:
    """An oval forearm that flattens into the hand."""
    ends = _KNUCKLES + 6 if grip.fist else np.array([44 - 58j, *VALLEYS, 50 + 58j])
    front = np.interp(relief.y, ends.imag, ends.real).astype(np.float32) - relief.x
    beside = widths - np.abs(relief.y)
    relief.inside = np.minimum(beside, front)
    flatness = np.interp(relief.x, (JOINT - 20, JOINT + 40), (1, 0.6 if grip.fist else 0.4)).astype(np.float32)
    edge = 1 - np.clip(beside / (flatness * widths), 0, 1)
    thickness = np.interp(relief.x, (-300, JOINT, 50), (44, 30, 24 if grip.fist else 17)).astype(np.float32)
    height = thickness * np.sqrt(1 - edge * edge) * np.clip(0.55 + front / 40, 0, 1)
    np.copyto(relief.height, height, where=relief.inside > 0)


def _open_fingers(rng: np.random.Generator, relief: Relief, build: np.ndarray, grip: Grip, freedom: float) -> None:
    angles = _CLOSED * freedom + _FAN * grip.spread * rng.uniform(0.8 - 0.4 * freedom, 1.2 + 0.3 * freedom, 4)
    lengths = _LENGTHS * (1 + (0.03 + 0.03 * freedom) * build[4] + 0.015 * build[5:9]) * (1 - 0.15 * grip.cupping)
    radii = _RADII * (1 + (0.02 + 0.04 * freedom) * build[2])
    curl = grip.cupping * (25 if grip.shows_palm else -25)
    for root, angle, length, radius in zip(_ROOTS, angles, lengths, radii, strict=True):
        shares, direction = np.array([0, 0.45, 0.72, 1]), np.exp(1j * angle)
        joints = root + (length - 9) * shares * direction * np.exp(1j * rng.normal(0, 0.03 * freedom) * shares)
        girths, heights = radius * np.array([1, 0.9, 0.8, 0.68]), curl * shares**2
        for bone in map(list, pairwise(range(4))):
            relief.bone(joints[bone[0]], joints[bone[1]], tuple(girths[bone]), tuple(heights[bone]))
        for joint in joints[1:3]:  # creases on the palm's side, knuckles on the back
            relief.swelling(joint - 8j * direction, joint + 8j * direction, 2.5, -1.5 if grip.shows_palm else 1)
        if rng.random() < 0.1 * freedom:
            relief.ring(root + 27 * direction, direction, 0.8 * radius, rng.uniform(2, 4.5))


def _folded_fingers(rng: np.random.Generator, relief: Relief, build: np.ndarray, grip: Grip, freedom: float) -> None:
    """From the back, more or less of the first bones shows as the fist tips. From the front, they lie on the palm."""
    showing = max(rng.uniform(-30 * freedom, 22 + 16 * freedom), 0)
    arch = 1 + 0.2 * freedom * build[3]
    knuckles = _KNUCKLES + (arch - 1) * (_KNUCKLES.real - 58) + rng.normal(0, 1, 4)
    knuckles += 1j * _KNUCKLES.imag * freedom * (0.05 + 0.03 * build[5])  # a tight fist fans out towards them
    for knuckle, radius in zip(knuckles, _RADII * (1 + 0.03 * build[2]), strict=True):
        if grip.shows_palm:
            bend = knuckle + rng.normal(2, 2)
            relief.bone(bend, complex(rng.normal(14, 4), 0.8 * bend.imag - 3), (radius, 0.8 * radius), (26, 22))
            continue
        relief.bone(knuckle - 70 - 0.2j * knuckle.imag, knuckle - 4, (radius, radius), (5, 8))
        relief.bone(knuckle - 4, knuckle + 9, (radius, 0.45 * radius), (8, 12))
        tip = knuckle + showing * rng.uniform(0.8, 1.1) - 0.003j * showing * knuckle.imag
        relief.bone(knuckle - 4, tip - 6, (radius, 0.95 * radius), (2, -9))


def _thumb(rng: np.random.Generator, relief: Relief, build: np.ndarray, grip: Grip) -> None:
    swing = 0.3 + 0.6 * grip.thumb
    bends = np.array([0.45 + 0.5 * grip.thumb, swing, swing + rng.normal(0.5 * grip.thumb - 0.3, 0.12)])
    lengths = np.array([48, 32, 24]) * (1 + 0.04 * build[4])
    heights = np.array([4, 4, 4, 4]) if grip.shows_palm else np.array([0, -3, -6, -8])
    if grip.fist and grip.shows_palm:  # it crosses the fingers
        bends, heights = np.array([0.55 + 0.3 * grip.thumb, 0.2 * grip.thumb, -0.9]), np.array([4, 10, 24, 34])
    elif grip.fist:
        bends = np.array([0.1 + 0.55 * grip.thumb, 0.3 * grip.thumb, -0.35])
    joints = -52 + 24j + np.append(0, np.cumsum(lengths * np.exp(1j * bends)))
    girths = np.array([23, 17.5, 14, 11])
    for bone in map(list, pairwise(range(4))):
        relief.bone(joints[bone[0]], joints[bone[1]], tuple(girths[bone]), tuple(heights[bone]))
    if not grip.fist:  # the web
        relief.bone(8 + 44j, joints[1] + 0.2 * (joints[2] - joints[1]), (15, 15), (-3, -3))


def _pads(relief: Relief, build: np.ndarray, grip: Grip) -> None:
    """The balls of the thumb and of the little finger, the hollow between them, and the cords of the wrist."""
    depth = 1 + 0.15 * build[10] + 2 * grip.cupping
    relief.swelling(-45 + 24j, -18 + 36j, 19, 5 * depth)
    relief.swelling(-45 - 28j, 8 - 40j, 15, 3.5 * depth)
    relief.swelling(-12 - 2j, 14 + 0j, 20, -3 * depth)
    relief.swelling(40 - 40j, 46 + 40j, 9, 1.5 * depth)
    for y in (-3, 11):
        relief.swelling(complex(-82, y), complex(-170, 1.3 * y), 4, (1 if grip.fist else 0.4) * (1 + 0.4 * build[10]))


def _tendons(rng: np.random.Generator, relief: Relief, build: np.ndarray, grip: Grip) -> None:
    """They run from the wrist to each knuckle, much alike on every hand."""
    leanness = (1 + 0.35 * build[10]) * rng.uniform(0.6, 1.3)
    for knuckle in _KNUCKLES if grip.fist else _ROOTS - 8:
        relief.swelling(knuckle, complex(-40, 0.35 * knuckle.imag), 4, 0.9 * leanness)
        relief.swelling(knuckle, knuckle, 8, 2.5 * leanness)
    relief.swelling(-88 - 30j, -88 - 30j, 8, 3 * leanness)  # the end of the ulna
