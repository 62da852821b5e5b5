"""What a rig does to a body: its light, its ground and housing, its window and its camera."""

import cv2
import numpy as np

from venule.datasets.synthetic.fields import blur, log_uniform
from venule.regions.looks import Placement
from venule.training.finder.clutter import Clutter, cut
from venule.training.finder.views import POINTS


def relit(
    rng: np.random.Generator, clutter: Clutter, body: np.ndarray, centre: complex, size: float, is_finger: bool
) -> np.ndarray:
    """Log brightness to add to a body: uneven light, a beam that misses its far parts, and dark or bright rims."""
    light = rng.uniform(0, 0.4) * cut(rng, clutter.light) + 0.14 * rng.random() ** 2 * cut(rng, clutter.mottle)
    if is_finger and rng.random() < 0.3:  # lit from behind, one part may burn out while the next lies in deep shadow
        light += rng.uniform(0.2, 0.7) * cut(rng, clutter.patches)
    if rng.random() < 0.4:
        aim = np.complex64(centre + size * complex(*rng.normal(0, 0.4, 2)))
        light -= rng.uniform(0.5, 2.5) * np.tanh((np.abs(POINTS - aim) / (size * rng.uniform(1, 2.5))) ** 2)
    if rng.random() < 0.6:
        width = 2 * round(size * rng.uniform(0.03, 0.2)) + 1
        anchor = tuple(np.clip(rng.normal(0.5, 0.2, 2) * width, 0, width - 1).astype(int).tolist())
        light += rng.uniform(-1.2, 2.5) * (cv2.blur(cv2.blur(body, (width, width), anchor=anchor), (3, 3)) - 1)
    if rng.random() < (0.45 if is_finger else 0.08):  # light that leaks around the sides, in a thin line
        width = 2 * round(size * rng.uniform(0.02, 0.08) + 0.5) + 1
        leak = np.clip(rng.uniform(0.5, 2.5) + 0.8 * cut(rng, clutter.light), 0, 3)
        light += leak * np.minimum(3 * (1 - cv2.blur(body, (width, width))), 1) * 0.7
    return light


def ground(rng: np.random.Generator, clutter: Clutter, x: np.ndarray, y: np.ndarray, housed: bool) -> np.ndarray:
    """Brightness, with skin at 1. `x` and `y` run from -1 to 1 over the frame."""
    kind = rng.random()
    level = log_uniform(rng, *((0.01, 0.2) if kind < 0.42 else (0.2, 1) if kind < 0.88 else (1, 4)))
    busy = rng.uniform(0, 0.25) if rng.random() < (0.6 if housed else 0.35) else rng.uniform(0.3, 1.3)
    behind = level * cv2.exp(busy * cut(rng, clutter.rooms) + rng.uniform(0, 0.4) * cut(rng, clutter.light))
    for _ in range(rng.integers(0, 7) if housed or rng.random() < 0.2 else 0):  # plates, rails and lamps
        reach = rng.uniform(0.5, 1.3) if rng.random() < 0.7 else rng.uniform(0.03, 0.3)
        along, across = (x, y) if rng.random() < 0.75 else (y, x)
        part = (np.abs(along - rng.normal(0, 0.3 if reach > 0.5 else 0.8)) < reach) & (
            np.abs(across - rng.uniform(-1.1, 1.1)) < log_uniform(rng, 0.02, 0.5)
        )
        shade = log_uniform(rng, 0.04, 2) * cv2.exp(0.3 * cut(rng, clutter.light) + 0.08 * cut(rng, clutter.mottle))
        np.copyto(behind, shade, where=part)
    return behind


def beside(rng: np.random.Generator, behind: np.ndarray, body: np.ndarray, size: float) -> np.ndarray:
    """The ground, with the body's shadow or its glow on it."""
    if rng.random() < 0.5:
        return behind
    width = 2 * round(size * log_uniform(rng, 0.04, 0.6)) + 1
    near = cv2.blur(cv2.blur(body, (width, width)), (width, width))
    return behind * cv2.exp(-rng.uniform(0, 4) * near) if rng.random() < 0.6 else behind + rng.uniform(0, 0.9) * near


def banded(
    rng: np.random.Generator, clutter: Clutter, scene: np.ndarray, body: np.ndarray, square: Placement, is_finger: bool
) -> np.ndarray:
    """With a ring, a plaster or tape across the body. It may stand out beyond the outline."""
    turn = rng.normal(0, 0.15) if is_finger else rng.uniform(0, np.pi)
    along = ((POINTS - np.complex64(square.centre)) / np.complex64(square.up * np.exp(1j * turn))).real
    width, place = rng.uniform(0.1, 1 if is_finger else 0.4), rng.normal(0, 0.4 if is_finger else 0.2)
    reach = 2 * round(abs(square.up) * log_uniform(rng, 0.02, 1.5)) + 1
    band = (np.abs(along - place) < width / 2) & (cv2.blur(body, (reach, reach)) > 0.05)
    shade = cv2.mean(scene, (body > 0.5).view(np.uint8))[0] * log_uniform(rng, 0.2, 1.4)
    return np.where(band, shade * cv2.exp(0.1 * rng.random() ** 3 * cut(rng, clutter.grain)), scene)


def opening(rng: np.random.Generator, x: np.ndarray, y: np.ndarray, sharpness: float) -> np.ndarray:
    """1 inside an oval, rounded or square hole that reaches from -1 to 1 both ways."""
    power = (2, 3, 5, 16)[rng.integers(4)]
    reach = cv2.pow(cv2.pow(np.minimum(np.abs(x), 3), power) + cv2.pow(np.minimum(np.abs(y), 3), power), 1 / power)
    return np.clip((1 - reach) * sharpness + 0.5, 0, 1)


def behind_wall(
    rng: np.random.Generator, clutter: Clutter, scene: np.ndarray, clear: np.ndarray, x: np.ndarray, y: np.ndarray
) -> np.ndarray:
    """The scene where `clear` is 1. The wall is dark, or nearer the lamps than the skin, and may shade its opening."""
    is_plain = rng.random() < 0.4
    wall = rng.uniform(0, 0.15) if is_plain else ground(rng, clutter, x, y, rng.random() < 0.4) * log_uniform(rng, 1, 4)
    if rng.random() < 0.5:
        scene = scene * blur(clear.astype(np.float32), rng.uniform(0.7, 3)) ** rng.uniform(1, 4)
    return wall + clear * (scene - wall)


def exposed(rng: np.random.Generator, clutter: Clutter, scene: np.ndarray) -> np.ndarray:
    """From dim and noisy to burnt out."""
    picture = blur(scene, rng.uniform(0.3, 0.7) if rng.random() < 0.85 else rng.uniform(0.7, 1.3))
    picture *= log_uniform(rng, 0.08, 0.8) if rng.random() < 0.8 else rng.uniform(0.8, 1.5)
    if rng.random() < 0.06:  # flicker or moire
        wave = np.complex64(log_uniform(rng, 0.4, 2.5) * np.exp(1j * rng.choice([0, np.pi / 2, rng.uniform(0, np.pi)])))
        picture *= 1 + rng.uniform(0.02, 0.12) * np.cos((POINTS * wave).real)
    picture = cv2.pow(np.clip(picture, 1e-4, 1), log_uniform(rng, 0.55, 1.4))
    picture += log_uniform(rng, 0.0005, 0.01) * cut(rng, clutter.grain) + rng.uniform(-0.2, 0.25) * picture.mean() * (
        rng.random() < 0.5
    )
    return np.clip(picture, 0, 1)
