"""The valleys between the four fingers, found on a hand's silhouette."""

import itertools
import math
from typing import NamedTuple

import cv2
import numpy as np

from venule.runtime.jit import kernel

_MOST_DIPS = 12


class Valleys(NamedTuple):
    points: np.ndarray  # (x, y) of the index-middle and ring-little valleys, in either order
    misfit: float  # about 0.5 on a clear hand
    finger_length: float  # of the longer finger between them, in palm radii; a fist shows only stubs


def outer_valleys(image: np.ndarray, silhouette: np.ndarray, centre: np.ndarray, radius: float) -> Valleys | None:
    """The outer two of three valleys that are close, even, and flank two fingers."""
    contours, _ = cv2.findContours(silhouette, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    around = [contour for contour in contours if cv2.pointPolygonTest(contour, centre.tolist(), False) >= 0]
    if not around:
        return None
    points = (around[0][:, 0] - centre) / radius  # in palm radii, from the palm's centre
    points = np.roll(points, -np.argmax(np.hypot(*points.T)), axis=0)
    distances = np.hypot(*points.T)
    dips = sorted(sorted(_dips(distances, 0.2), key=lambda dip: distances[dip])[:_MOST_DIPS])
    reach = round(0.25 * radius)  # steps along the outline

    def brightness(point: np.ndarray) -> float:
        return float(cv2.getRectSubPix(image, (3, 3), (centre + radius * point).tolist()).mean()) + 1e-6

    def misfit(trio: tuple[int, ...]) -> float:
        spacing = _misplacement(points[list(trio)])
        if math.isinf(spacing):
            return spacing
        fingers = [_finger_between(points, *pair) for pair in itertools.pairwise(trio)]
        shading = sum(abs(math.log(brightness(middle) / brightness(np.zeros(2)))) for middle, _ in fingers)
        # The thumb's valley may be as near as a finger's, but it opens wider.
        gape = max(math.dist(points[dip - reach], points[(dip + reach) % len(points)]) for dip in trio)
        return spacing + 0.5 * shading + sum(oddness for _, oddness in fingers) + 3 * max(gape - 0.25, 0)

    places = dict(zip(dips, points[dips].tolist(), strict=True))
    close = {(a, b) for a, b in itertools.permutations(dips, 2) if 0.25 <= math.dist(places[a], places[b]) <= 0.95}
    turned = (trio[turn:] + trio[:turn] for trio in itertools.combinations(dips, 3) for turn in range(3))
    trios = (trio for trio in turned if trio[:2] in close and trio[1:] in close)
    least, best = min(((misfit(trio), trio) for trio in trios), default=(math.inf, ()))
    if math.isinf(least):
        return None
    left, right = points[best[0]], points[best[2]]
    outward = np.array([left[1] - right[1], right[0] - left[0]]) / np.hypot(*(right - left))
    outward *= np.sign(outward @ (left + right))
    floors = np.array([_floor(points, best[end], outward, reach) for end in (0, 2)])
    tip = _between(points, best[0], best[2]) @ outward
    return Valleys(centre + radius * floors, least, float(tip.max() - floors.mean(axis=0) @ outward))


@kernel
def _dips(distances: np.ndarray, depth: float) -> list[int]:
    """The minima that lie `depth` below the peaks on both sides, given a loop that starts at its highest peak."""
    dips, falling, extreme = [], True, 0
    for step in range(len(distances) + 1):
        index = step % len(distances)
        if (distances[index] < distances[extreme]) == falling:
            extreme = index
        elif abs(distances[index] - distances[extreme]) > depth:
            if falling:
                dips.append(extreme)
            falling, extreme = not falling, index
    return dips


def _misplacement(valleys: np.ndarray) -> float:
    a, b, c = valleys.tolist()
    first, second, both = math.dist(a, b), math.dist(b, c), math.dist(a, c)
    if both < 0.8 * (first + second) or math.hypot(*b) > 2.4:
        return math.inf
    # Where fingers touch, the notch between their tips passes for a valley; it lies too far out.
    nearest, _, furthest = sorted(math.hypot(*valley) for valley in (a, b, c))
    too_far = max(furthest - nearest - 0.4, 0) + max(furthest - 1.8, 0)
    return abs(math.log(first / second)) + 2 * max(abs(both - 1.15) - 0.1, 0) + 3 * too_far


def _finger_between(points: np.ndarray, start: int, stop: int) -> tuple[np.ndarray, float]:
    """The middle of what lies between two valleys, and how unlike a finger it is: ragged, stubby or askew."""
    outline = _between(points, start, stop)
    root = (outline[0] + outline[-1]) / 2
    axis = outline[np.argmax(np.hypot(*(outline - root).T))] - root
    length = math.hypot(*axis)
    ragged = np.hypot(*np.diff(outline[::4], axis=0).T).sum() / (2 * length + math.dist(outline[0], outline[-1]))
    askew = 1 - axis @ root / (length * math.hypot(*root) + 1e-9)
    return root + axis / 2, 2 * max(ragged - 1, 0) + 0.5 * max(1 - length, 0) + 2 * askew


def _between(points: np.ndarray, start: int, stop: int) -> np.ndarray:
    return points.take(range(start, stop + len(points) * (stop < start) + 1), axis=0, mode="wrap")


def _floor(points: np.ndarray, dip: int, outward: np.ndarray, reach: int) -> np.ndarray:
    """The mean of the outline's deepest points near a dip, which is steadier than the single deepest."""
    near = points.take(range(dip - reach, dip + reach + 1), axis=0, mode="wrap")
    heights = near @ outward
    weights = np.maximum(heights.min() + 0.05 - heights, 0)
    return weights @ near / weights.sum()
