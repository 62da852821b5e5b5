"""What a camera sees besides the body: the ground behind it, and a box or a housing in front.

Brightness is relative to the body's, which is about 1.
"""

from typing import NamedTuple

import cv2
import numpy as np

from venule.datasets.synthetic.fields import blur, draw_line, log_uniform, smooth_field


class Opening(NamedTuple):
    """A wall between the camera and the body, with a window or a hole in it."""

    clear: np.ndarray  # 1 where the camera sees through
    wall: np.ndarray  # its brightness


def plain_ground(rng: np.random.Generator, shape: tuple[int, int], bright: bool) -> np.ndarray:
    level = rng.uniform(3, 5) if bright else rng.uniform(0.03, 0.15)
    ground = level * np.exp(0.2 * smooth_field(rng, shape, 80))
    for _ in range(rng.integers(0, 4)):  # parts of the housing, near the frame's border
        x, y = rng.integers(0, shape[1]), rng.choice([0, shape[0]])
        half_width, half_height = rng.integers(5, 60), rng.integers(4, 20)
        ground[max(y - half_height, 0) : y + half_height, max(x - half_width, 0) : x + half_width] = rng.uniform(0, 1)
    return ground


def room(rng: np.random.Generator, shape: tuple[int, int], difficulty: float) -> np.ndarray:
    """What lies behind a hand in the open: a bright backdrop, or a dark room with things in it."""
    if rng.random() < 0.15:
        return rng.uniform(1.8, 3.5) * np.exp(0.08 * smooth_field(rng, shape, 120))
    return _cluttered(
        rng, plain_ground(rng, shape, bright=False), rng.poisson(8 * difficulty), brightest=0.4, curved=False
    )


def any_ground(rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
    """A black box, a backdrop, a cluttered room, or a floor or a cloth with a pattern."""
    side, kind = max(shape), rng.choice(4, p=(0.4, 0.1, 0.3, 0.2))
    level = log_uniform(rng, *((0.005, 0.25), (1.5, 4), (0.03, 0.4), (0.1, 0.8))[kind])
    ground = level * np.exp(rng.uniform(0.05, 0.4) * smooth_field(rng, shape, side / 4))
    if kind == 3:
        pattern = smooth_field(rng, shape, side * log_uniform(rng, 0.012, 0.15), log_uniform(rng, 0.4, 2.5))
        cracks = -2 * np.exp(-np.minimum(20 * pattern**2, 30))
        ground *= np.exp(rng.uniform(0.15, 0.6) * (pattern, cracks, np.tanh(4 * pattern))[rng.integers(3)])
    ground = _cluttered(rng, ground, rng.poisson((0.7, 0.5, 7, 2)[kind]), brightest=(0.3, 1.5, 1.1, 1.1)[kind])
    for _ in range(rng.poisson(0.7)):  # daylight through a gap, or a lamp
        corners = rng.uniform(0, 1, 2).round(rng.integers(2)) * shape[::-1] + rng.normal(0, side / 12, (4, 2))
        canvas = cv2.fillConvexPoly(np.zeros(shape, np.uint8), cv2.convexHull(corners.astype(np.int32)), [255])
        ground += blur(canvas.astype(np.float32) / 255, side / 400) * log_uniform(rng, 0.3, 5)
    return ground


def finger_housing(rng: np.random.Generator, along: np.ndarray, across: np.ndarray) -> np.ndarray:
    """The inside of a finger scanner: rails and slots beside the finger, and rests across it."""
    shape, side = along.shape, max(along.shape)
    level = rng.uniform(2, 5) if rng.random() < 0.12 else log_uniform(rng, 0.02, 0.45)
    ground = level * np.exp(0.25 * smooth_field(rng, shape, side / 4) + 0.08 * smooth_field(rng, shape, side / 60))

    def part(inside: np.ndarray, brightness: float) -> None:
        cover = np.clip(inside / rng.uniform(0.5, 3) + 0.5, 0, 1)
        shade = brightness * np.exp(rng.uniform(0.1, 0.6) * smooth_field(rng, shape, side / 7))
        ground[:] += cover * (shade - ground)

    wall = rng.uniform(36, 62)
    for _ in range(rng.poisson(1.5)):
        rest = rng.uniform(2, 10) - np.abs(along - rng.choice([-1, 1]) * rng.uniform(40, 85))
        part(np.minimum(rest, wall - np.abs(across)), log_uniform(rng, 0.15, 1.6))
    for _ in range(rng.poisson(1.5)):
        offset, half = wall + rng.uniform(-4, 8), log_uniform(rng, 0.8, 9)
        off_rail = np.abs(across) - offset if rng.random() < 0.6 else across - rng.choice([-1, 1]) * offset
        stretch = rng.uniform(8, 150) - np.abs(along - rng.normal(0, 40))
        part(np.minimum(half - np.abs(off_rail), stretch), log_uniform(rng, 0.1, 3))
    if rng.random() < 0.5:
        part(np.abs(across) - wall - rng.uniform(0, 6), log_uniform(rng, 0.01, 0.3))
    return ground


def opening(rng: np.random.Generator, along: np.ndarray, across: np.ndarray, half: tuple[float, float]) -> Opening:
    """Anything from an oval to a rectangle, reaching `half` along and across, in a black or a brightly lit wall."""
    shape, side, power = along.shape, max(along.shape), log_uniform(rng, 2, 12)
    radius = (np.abs(along / half[0]) ** power + np.abs(across / half[1]) ** power + 1e-9) ** (1 / power)
    radius += rng.uniform(0, 1) ** 3 * 0.04 * smooth_field(rng, shape, side / 10)  # cut by hand
    clear = np.clip((1 - radius) / log_uniform(rng, 0.015, 0.15) + 0.5, 0, 1)
    level = log_uniform(rng, 0.6, 3) if rng.random() < 0.4 else log_uniform(rng, 0.005, 0.2)
    wall = level * np.exp(rng.uniform(0.05, 0.35) * smooth_field(rng, shape, side / 3))
    return Opening(clear.astype(np.float32), _cluttered(rng, wall, rng.poisson(1), brightest=1.5 * level + 0.05))


def _cluttered(
    rng: np.random.Generator, ground: np.ndarray, things: int, brightest: float, curved: bool = True
) -> np.ndarray:
    """Cables, furniture and legs."""
    shape, unit = ground.shape, max(ground.shape) / 480
    for _ in range(things):
        canvas, steps = np.zeros(shape, np.uint8), np.linspace(0, 1, 12)[:, None]
        start, end = rng.uniform(-0.2, 1.2, (2, 2)) * shape[::-1]
        bow = rng.normal(0, 300 * unit, 2) if curved and rng.random() < 0.4 else 0
        draw_line(canvas, start + steps * (end - start + (1 - steps) * bow), 1, unit * log_uniform(rng, 3, 120))
        thing = blur(canvas.astype(np.float32) / 255, unit * rng.uniform(1, 3))
        shade = log_uniform(rng, 0.03, brightest) * np.exp(0.15 * smooth_field(rng, shape, 40 * unit))
        ground += thing * (shade - ground)
    return ground
