"""Stocks of random textures, from which each training picture cuts its ground, its light and its marks."""

import cv2
import numpy as np

from venule.datasets.synthetic.fields import blur, log_uniform, smooth_field
from venule.regions.looks import SIDE

_SHEET = (176, 176)


class Clutter:
    def __init__(self, rng: np.random.Generator, count: int) -> None:
        self.rooms = [_room(rng) for _ in range(count)]
        self.light = [smooth_field(rng, _SHEET, log_uniform(rng, 25, 90)) for _ in range(count // 8 + 1)]
        self.patches = [smooth_field(rng, _SHEET, log_uniform(rng, 10, 30)) for _ in range(count // 8 + 1)]
        self.mottle = [smooth_field(rng, _SHEET, log_uniform(rng, 3, 16)) for _ in range(count // 8 + 1)]
        self.grain = [blur(rng.standard_normal(_SHEET, np.float32), rng.uniform(0.2, 0.7)) for _ in range(16)]


def cut(rng: np.random.Generator, sheets: list[np.ndarray]) -> np.ndarray:
    """A random square of a random sheet, turned or mirrored."""
    sheet, top, left, way = (rng.random(4) * (len(sheets), _SHEET[0] - SIDE, _SHEET[1] - SIDE, 4)).astype(int)
    square = sheets[sheet][top : top + SIDE, left : left + SIDE]
    return (square, square.T, square[::-1], square.T[::-1])[way]


def _room(rng: np.random.Generator) -> np.ndarray:
    """Log brightness of things that hide one another: boards, cables, lumps, tiles and gravel."""
    room = rng.uniform(0, 0.5) * smooth_field(rng, _SHEET, log_uniform(rng, 8, 80))
    largest = log_uniform(rng, 15, 130)
    for _ in range(round(log_uniform(rng, 2, 50))):
        thing, centre = np.zeros(_SHEET, np.uint8), rng.uniform(0, _SHEET[0], 2)
        size, kind = [log_uniform(rng, 3, largest) for _ in range(2)], rng.random()
        box = (centre.tolist(), size, rng.uniform(0, 180) * (rng.random() < 0.7))
        if kind < 0.4:
            cv2.fillConvexPoly(thing, cv2.boxPoints(box).astype(np.int32), 255, cv2.LINE_AA)
        elif kind < 0.6:
            cv2.ellipse(thing, box, 255, -1, cv2.LINE_AA)
        else:
            steps = np.linspace(-1, 1, 12)[:, None]
            cable = centre + steps * rng.normal(0, 60, 2) + steps**2 * rng.normal(0, 25, 2) * (kind < 0.8)
            cv2.polylines(thing, [cable.astype(np.int32)], False, 255, round(log_uniform(rng, 1, 7)), cv2.LINE_AA)
        surface = rng.normal(0, 0.6) + (_surface(rng) if size[0] * size[1] > 500 else 0)
        room += thing * np.float32(1 / 255) * (surface - room)
    if rng.random() < 0.5:
        room += _surface(rng) * rng.uniform(0.5, 1.8)
    return blur(room, rng.uniform(0.3, 1.2)).astype(np.float32)


def _surface(rng: np.random.Generator) -> np.ndarray:
    if rng.random() < 0.65:
        return rng.uniform(0, 0.4) * smooth_field(rng, _SHEET, log_uniform(rng, 2, 30), log_uniform(rng, 1, 4))
    y, x = np.indices(_SHEET, np.float32)
    wave = log_uniform(rng, 0.2, 1.5) * np.exp(1j * rng.uniform(0, np.pi))
    along, across = float(wave.real), float(wave.imag)
    joints = np.maximum(np.cos(along * x + across * y), np.cos(along * y - across * x) * (rng.random() < 0.6))
    return rng.normal(0, 0.6) * np.maximum(joints, 0) ** 6
