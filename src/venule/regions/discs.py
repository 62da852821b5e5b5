"""Where an arm may be: discs that fit inside something brighter or darker than what lies to both sides of it."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from venule.images import shrink
from venule.runtime.jit import kernel

_SEARCH_SIDE = 112
_LEVELS = 6  # of brightness, each of which may part the arm from its ground
_DISCS_A_LEVEL = 7
_MOST_DISCS = 6
_LEAST_RADIUS = 3.5  # in pixels of the search
_LEAST_CONTRAST = 0.1
_DARK_ARM = 0.75  # an arm is seldom darker than its ground
_SPOKES = 32


class Disc(NamedTuple):
    centre: complex  # x + iy, in the frame
    radius: float
    heading: complex  # of length 1, along the arm
    polarity: int  # 1 if it is brighter than its ground, or -1
    brightness: float
    lit: float  # 1 if it is among the frame's brightest things, as what is held to the lamp should be
    level: float  # the brightness that parts it from its ground


def find_discs(grey: np.ndarray) -> list[Disc]:
    """The likeliest discs first. None lies on top of another."""
    small = cv2.GaussianBlur(shrink(grey, _SEARCH_SIDE), (3, 3), 0.7)
    zoom = grey.shape[1] / small.shape[1]
    ranked = np.sort(small[::2, ::2], axis=None)
    low, high = np.sqrt(ranked[[len(ranked) // 20, -len(ranked) // 50]])
    found = []
    for level in np.linspace(low, high, _LEVELS + 2)[1:-1] ** 2:
        for polarity, inside in ((1, small > level), (-1, small <= level)):
            depth = cv2.distanceTransform(inside.view(np.uint8), cv2.DIST_L2, 5)
            found += _rated_discs(small, depth, polarity, float(high) ** 2)
    discs: list[Disc] = []
    found.sort(reverse=True)
    for merit, x, y, radius, angle, polarity, brightness, lit, level in found:
        if polarity < 0 and found[0][5] > 0 and merit < 0.7 * found[0][0]:  # only the ground beside a bright arm
            continue
        centre = (complex(x, y) + 0.5 + 0.5j) * zoom - 0.5 - 0.5j
        disc = Disc(centre, radius * zoom, complex(math.cos(angle), math.sin(angle)), polarity, brightness, lit, level)
        if not any(_alike(disc, other) for other in discs):
            discs.append(disc)
            if len(discs) == _MOST_DISCS:
                break
    return discs


def _alike(a: Disc, b: Disc) -> bool:
    near = abs(a.centre - b.centre) < 0.9 * min(a.radius, b.radius)
    return near and a.polarity == b.polarity and 0.75 < a.radius / b.radius < 1.33


@kernel
def _rated_discs(
    image: np.ndarray, depth: np.ndarray, polarity: int, brightest: float
) -> list[tuple[float, int, int, float, float, int, float, float, float]]:
    """The merit and the fields of discs along the ridges of a shape's depth, widest first."""
    height, width = depth.shape
    ridges = []
    for y in range(2, height - 2):
        for x in range(2, width - 2):
            if _LEAST_RADIUS < depth[y, x] < min(height, width) / 2:
                flanks = min(depth[y - 2, x] + depth[y + 2, x], depth[y, x - 2] + depth[y, x + 2])
                if 2 * depth[y, x] - flanks > 1.9 and min(x, y, width - x, height - y) > 0.6 * depth[y, x]:
                    ridges.append((-depth[y, x], x, y))
    ridges.sort()
    taken = [(0, 0, 0.0)]
    discs = []
    for _, x, y in ridges:
        free = True
        for other_x, other_y, other_radius in taken:
            free &= (x - other_x) ** 2 + (y - other_y) ** 2 > (1.1 * other_radius) ** 2
        if not free:
            continue
        taken.append((x, y, float(depth[y, x])))
        contrast, radius, angle, brightness = _best_sides(image, x, y, float(depth[y, x]), polarity)
        if contrast > _LEAST_CONTRAST:
            lit = min(1.3 * brightness / brightest, 1.0) ** 0.75 if polarity > 0 else _DARK_ARM
            level = brightness * (1 - 0.6 * contrast) ** polarity
            if polarity < 0 and brightness < (1 - contrast) * 0.55 * brightest:  # no backdrop: a shadow in a dim room
                continue
            discs.append((contrast * lit * math.sqrt(radius), x, y, radius, angle, polarity, brightness, lit, level))
        if len(taken) > _DISCS_A_LEVEL:
            break
    return discs


@kernel
def _best_sides(image: np.ndarray, x: int, y: int, radius: float, polarity: int) -> tuple[float, float, float, float]:
    """The contrast, half the distance and the direction of the clearest two opposite sides; the brightness within."""
    height, width = image.shape
    stops = np.linspace(0.7, 1.5, 9) * radius
    spokes = np.empty((_SPOKES, len(stops)))
    for spoke in range(_SPOKES):
        cos, sin = math.cos(2 * math.pi * spoke / _SPOKES), math.sin(2 * math.pi * spoke / _SPOKES)
        for stop, reach in enumerate(stops):
            row, column = int(y + reach * sin + 0.5), int(x + reach * cos + 0.5)
            spokes[spoke, stop] = image[min(max(row, 0), height - 1), min(max(column, 0), width - 1)]
    half = int(0.55 * radius)
    core = image[max(y - half, 0) : y + half + 1, max(x - half, 0) : x + half + 1]
    brightness, unevenness = float(core.mean()), float(core.std())
    contrasts, reaches = np.zeros(_SPOKES), np.zeros(_SPOKES)
    for spoke in range(_SPOKES):
        for stop in range(len(stops) - 3):
            within, beyond = spokes[spoke, stop], spokes[spoke, stop + 3]
            contrast = (polarity * (within - beyond) - unevenness) / (max(within, beyond, brightness) + 1e-6)
            if contrast > contrasts[spoke]:
                contrasts[spoke], reaches[spoke] = contrast, stops[stop] + 0.15 * radius
    best = (0.0, radius, 0.0, brightness)
    for spoke in range(_SPOKES // 2):
        one = other = 0.0
        for step in range(-4, 5):
            one += contrasts[(spoke + step) % _SPOKES] * (5 - abs(step)) / 25
            other += contrasts[(spoke + step + _SPOKES // 2) % _SPOKES] * (5 - abs(step)) / 25
        if math.sqrt(one * other) > best[0]:
            reach = max((reaches[spoke] + reaches[spoke + _SPOKES // 2]) / 2, radius)
            best = (math.sqrt(one * other), reach, 2 * math.pi * spoke / _SPOKES + math.pi / 2, brightness)
    return best
