"""Frames with no hand in them: rods and slabs of several materials, and empty scenes. None should be recognised."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from venule.datasets.synthetic.fields import blur, draw_line, log_uniform, smooth_field
from venule.errors import InvalidArgument

Shape = tuple[int, int]


class ObjectFrame(NamedTuple):
    image: np.ndarray  # uint8
    mask: np.ndarray  # bool: the object's outline


def rod(seed: int, material: str = "plain", shape: Shape = (240, 320)) -> ObjectFrame:
    """A cylinder as wide as a finger, lying along the frame's longer side."""
    rng = np.random.default_rng([seed, 0])
    along, across = _axes(rng, shape, turn=0.06)
    radius = rng.uniform(0.17, 0.25) * (1 + rng.uniform(-0.12, 0.12) * along)
    height = np.sqrt(np.clip(1 - (across / radius) ** 2, 0, 1))
    return _photograph(rng, height > 0, 1 + rng.uniform(0.2, 0.6) * (height - 1), material)


def slab(seed: int, material: str = "plain", shape: Shape = (360, 480)) -> ObjectFrame:
    """A flat block with rounded corners, about as large as a palm or a fist."""
    rng = np.random.default_rng([seed, 1])
    along, across = _axes(rng, shape, turn=np.pi)
    power = log_uniform(rng, 2, 12)
    reach = np.abs(along / rng.uniform(0.25, 0.6)) ** power + np.abs(across / rng.uniform(0.2, 0.4)) ** power
    return _photograph(rng, reach < 1, 1 - rng.uniform(0, 0.3) * np.minimum(reach, 1), material)


def empty_scene(seed: int, shape: Shape = (240, 320)) -> ObjectFrame:
    """A scanner or a room with nobody there: uneven light, parts of a housing, cables and lamps."""
    rng = np.random.default_rng([seed, 2])
    size, side = np.array(shape[::-1]), min(shape)
    scene = log_uniform(rng, 0.04, 0.6) * np.exp(rng.uniform(0.1, 0.5) * smooth_field(rng, shape, side / 2))
    for _ in range(rng.integers(0, 7)):
        canvas = np.zeros(shape, np.uint8)
        corners, part = rng.uniform(-0.2, 1.2, (2, 2)) * size, rng.integers(3)
        if part == 0:
            cv2.rectangle(canvas, *corners.astype(int).tolist(), 255, cv2.FILLED)
        elif part == 1:
            draw_line(canvas, corners, 1, side * log_uniform(rng, 0.01, 0.3))
        else:
            cv2.circle(canvas, corners[0].astype(int).tolist(), int(side * rng.uniform(0.02, 0.2)), 255, cv2.FILLED)
        cover = blur(canvas.astype(np.float32) / 255, log_uniform(rng, 0.7, 5))
        scene += cover * (log_uniform(rng, 0.02, 0.9) * np.exp(0.1 * smooth_field(rng, shape, side / 5)) - scene)
    return ObjectFrame(_recorded(rng, scene), np.zeros(shape, bool))


def texture(rng: np.random.Generator, material: str, shape: Shape) -> np.ndarray:
    """The log brightness of one of `MATERIALS`, with its grain along the longer side."""
    if material not in MATERIALS:
        raise InvalidArgument(f"unknown material {material!r}; choose from {', '.join(MATERIALS)}")
    logs = MATERIALS[material](rng, (min(shape), max(shape))).astype(np.float32)
    return logs if shape[0] <= shape[1] else logs.T


def _plain(rng: np.random.Generator, shape: Shape) -> np.ndarray:
    return np.zeros(shape)


def _wood(rng: np.random.Generator, shape: Shape) -> np.ndarray:
    side = shape[0]
    rings = np.arange(side)[:, None] / (side * rng.uniform(0.025, 0.07))
    rings = rings + rng.uniform(0.3, 1) * smooth_field(rng, shape, side / 4, 3)
    fibres = smooth_field(rng, shape, side / 100, 15)
    return rng.uniform(0.05, 0.18) * (np.sin(2 * np.pi * rings) + 0.4 * np.sin(4 * np.pi * rings) + 0.5 * fibres)


def _brick(rng: np.random.Generator, shape: Shape) -> np.ndarray:
    course = shape[0] * rng.uniform(0.06, 0.13)
    y = np.arange(shape[0])[:, None] / course + rng.random()
    x = np.arange(shape[1]) / (course * rng.uniform(2, 3)) + rng.random() + np.floor(y) / 2
    mortar = (y % 1 < 0.18) | (x % 1 < 0.07)
    shades = rng.normal(0, 0.06, (64, 64))[y.astype(int) % 64, x.astype(int) % 64]
    joints = rng.choice([-1, 1]) * rng.uniform(0.15, 0.45)
    return np.where(mortar, joints, shades) + 0.03 * smooth_field(rng, shape, shape[0] / 100)


def _cloth(rng: np.random.Generator, shape: Shape) -> np.ndarray:
    pitch = 2 * np.pi / (shape[0] * rng.uniform(0.02, 0.05))
    y, x = (axis + 1.5 * smooth_field(rng, shape, shape[0] / 6) for axis in np.indices(shape))
    return rng.uniform(0.06, 0.2) * (np.sin(pitch * x) + np.sin(pitch * y) + 0.4 * smooth_field(rng, shape, 3))


def _stone(rng: np.random.Generator, shape: Shape) -> np.ndarray:
    octaves = [smooth_field(rng, shape, shape[0] / count) for count in (8, 16, 32, 64, 128)]
    return rng.uniform(0.03, 0.1) * np.sum(octaves, axis=0)


def _print(rng: np.random.Generator, shape: Shape) -> np.ndarray:
    canvas, scale = np.zeros(shape, np.uint8), shape[0] * rng.uniform(0.0015, 0.003)
    for y in range(0, shape[0], round(32 * scale) + 1):
        line = "".join(rng.choice(list("abcdefghiklmnoprstu   "), 120))
        cv2.putText(canvas, line, (0, y), cv2.FONT_HERSHEY_SIMPLEX, scale, 255, 1, cv2.LINE_AA)
    return canvas * -rng.uniform(0.3, 1) / 255


def _metal(rng: np.random.Generator, shape: Shape) -> np.ndarray:
    return rng.uniform(0.02, 0.1) * (smooth_field(rng, shape, 2, 60) + 2 * smooth_field(rng, shape, shape[0] / 10, 30))


MATERIALS: dict[str, Callable[[np.random.Generator, Shape], np.ndarray]] = {
    "plain": _plain,
    "wood": _wood,
    "brick": _brick,
    "cloth": _cloth,
    "stone": _stone,
    "print": _print,
    "metal": _metal,
}


def _axes(rng: np.random.Generator, shape: Shape, turn: float) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's place along and across an object near the frame's middle, in the frame's shorter sides."""
    y, x = (
        (axis - side * rng.uniform(0.45, 0.55)) / min(shape)
        for axis, side in zip(np.indices(shape), shape, strict=True)
    )
    angle = rng.uniform(-turn, turn) + (np.pi / 2 if shape[0] > shape[1] else 0)
    return x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)


def _photograph(rng: np.random.Generator, mask: np.ndarray, shading: np.ndarray, material: str) -> ObjectFrame:
    shape = (mask.shape[0], mask.shape[1])
    light = rng.uniform(0.35, 0.65) * np.exp(0.06 * smooth_field(rng, shape, min(shape)))
    ground = rng.uniform(0.02, 0.08) * np.exp(0.2 * smooth_field(rng, shape, min(shape) / 3))
    scene = np.where(mask, light * shading * np.exp(texture(rng, material, shape)), ground)
    return ObjectFrame(_recorded(rng, scene), mask)


def _recorded(rng: np.random.Generator, scene: np.ndarray) -> np.ndarray:
    light = blur(scene.astype(np.float32), rng.uniform(0.6, 1.3) * min(scene.shape) / 240)
    light += log_uniform(rng, 0.002, 0.012) * rng.standard_normal(scene.shape, np.float32)
    return np.rint(255 * np.clip(light, 0, 1)).astype(np.uint8)
