"""The two long edges of a finger, at any angle and on any ground."""

import itertools
import math
from typing import NamedTuple

import cv2
import numpy as np

from venule.images import shrink
from venule.runtime.jit import kernel

_SEARCH_SIDE = 160
_DARK_FLOOR = 0.06  # added before the log, or noise in a black ground would outweigh the edges
_HALF_EDGE = 0.12  # the log step a pixel that counts as half an edge; larger steps saturate
_BORDER_WORTH = 0.3  # an edge that leaves the frame follows the border, which is worth this much
_BEND_COST = 0.25
_PATHS = 3  # of each polarity
_REVERSED = 0.4
_DARK_LIMB = 0.7
_MIN_STRENGTH = 0.2


class Edges(NamedTuple):
    """Edges in a view turned so that the limb lies along its rows."""

    columns: np.ndarray  # those that the limb covers
    rows: np.ndarray  # [2, columns]: the upper and the lower edge
    trust: np.ndarray  # [2, columns]: how clearly each point shows, 0 to 1
    to_frame: np.ndarray  # 2x3, from (column, row) of the view to (x, y) of the frame
    chord: float  # the frame's own length along the rows
    merit: float


def find_edges(grey: np.ndarray) -> Edges | None:
    small = shrink(grey, _SEARCH_SIDE)
    floor = _DARK_FLOOR * float(small.max())
    # Software that turns or pads a frame fills in black. That is no part of the frame, and its border is no edge.
    shown = (small > 0).astype(np.float32)
    if cv2.countNonZero(shown) < 0.97 * shown.size:
        small = np.maximum(small, min(np.percentile(small[small > 0], 20), 2 * floor))
    logs = cv2.GaussianBlur(cv2.log(small + np.float32(floor)), (5, 5), 0.8)
    found = [edges for angle in _likely_angles(logs) if (edges := _edges_along(logs, shown, angle))]
    if not found:
        return None
    best = max(found, key=lambda edges: edges.merit)
    zoom = np.array(grey.shape[::-1]) / small.shape[::-1]
    to_frame = best.to_frame * zoom[:, None]
    to_frame[:, 2] += (zoom - 1) / 2
    return best._replace(to_frame=to_frame)


def _likely_angles(logs: np.ndarray) -> list[float]:
    """The commonest direction of edges, and the next one that differs; a sensor's own walls may supply either."""
    size, direction = cv2.cartToPolar(_slope(logs, 1, 0)[::2, ::2], _slope(logs, 0, 1)[::2, ::2], angleInDegrees=True)
    bins = ((direction.ravel() + 92.5) * 0.2).astype(np.intp) % 36
    votes = np.bincount(bins, _saturated(size).ravel() ** 2, 36)
    votes = np.convolve(np.concatenate([votes[-2:], votes, votes[:2]]), [1, 2, 3, 2, 1], "valid")
    first = int(np.argmax(votes))
    second = int(np.argmax(np.where(abs((np.arange(36) - first + 18) % 36 - 18) > 6, votes, 0)))
    peaks = [first, second] if votes[second] > 0.3 * votes[first] else [first]
    # Paths follow a small tilt by themselves, and an unturned view keeps the frame's corners.
    return [90.0 * (round(peak / 18) % 2) if min(peak % 18, -peak % 18) <= 2 else 5.0 * peak for peak in peaks]


def _edges_along(logs: np.ndarray, shown: np.ndarray, angle: float) -> Edges | None:
    to_frame, size = _view(logs.shape, angle)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    view = cv2.warpAffine(logs, to_frame, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    presence = cv2.warpAffine(1 + shown, to_frame, size, flags=flags)
    inside = presence > 0.5
    slope = _slope(view, 0, 1) * inside
    clarity = _saturated(np.abs(slope))
    border = (
        np.float32(_BORDER_WORTH)
        * (view[[0, -1]] > np.sort(view[::4, ::4], axis=None)[view.size // 32] - 0.3)
        * inside[[0, -1]]
    )
    # Light leaks around a finger's sides, so one edge may change from dark-to-bright to the reverse along its length.
    rising = clarity * (_REVERSED + (1 - _REVERSED) * (slope > 0).astype(np.float32))
    falling = clarity * np.float32(1 + _REVERSED) - rising
    rising[0], falling[-1] = border
    rises, falls = best_paths(rising, _PATHS), best_paths(falling, _PATHS)

    best = None
    brightest = float(view.max())
    for rise, fall in itertools.product(rises, falls):
        is_bright = (rise - fall).sum() < 0
        top, bottom, upper, lower = (rise, fall, rising, falling) if is_bright else (fall, rise, falling, rising)
        start, stop, strength, merit = _judge_pair(view, clarity, inside, top, bottom, upper, lower, brightest)
        merit *= 1 if is_bright else _DARK_LIMB
        if strength >= _MIN_STRENGTH and (best is None or merit > best[-1]):
            best = (top, bottom, start, stop, merit)
    if best is None:
        return None
    top, bottom, start, stop, merit = best
    columns = np.arange(start, stop)
    rows = np.array([top, bottom])[:, start:stop]
    seen = (rows > 1) & (rows < len(view) - 2)
    trust = clarity[rows, columns] * seen
    chord = np.count_nonzero(presence[(top + bottom) // 2, np.arange(size[0])] > 1.5)
    return Edges(columns, rows + _peak_offset(slope, rows, columns), trust, to_frame, max(int(chord), 1), merit)


def _view(shape: tuple[int, ...], angle: float) -> tuple[np.ndarray, tuple[int, int]]:
    """The map into the frame from a view that holds all of it, and that view's width and height."""
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    turn = np.array([[cos, -sin], [sin, cos]])
    frame_size = np.array(shape[::-1])
    size = np.rint(np.abs(turn) @ frame_size)
    return np.column_stack([turn, (frame_size - 1) / 2 - turn @ (size - 1) / 2]), (int(size[0]), int(size[1]))


def _slope(image: np.ndarray, dx: int, dy: int) -> np.ndarray:
    return cv2.Sobel(image, cv2.CV_32F, dx, dy, scale=1 / 8)


def _saturated(size: np.ndarray) -> np.ndarray:
    return size / (size + np.float32(_HALF_EDGE))


def _peak_offset(slope: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """How far the gradient's centre of mass lies from a path's whole pixels."""
    offsets = np.arange(-1, 2)[:, None, None]
    weights = slope[np.clip(rows + offsets, 0, len(slope) - 1), columns] ** 2 + 1e-6
    return (weights * offsets).sum(axis=0) / weights.sum(axis=0)


@kernel
def best_paths(evidence: np.ndarray, count: int) -> np.ndarray:
    """The `count` best left-to-right paths; each uses up the evidence around it."""
    height, width = evidence.shape
    worth = evidence.T.copy()
    totals = np.full((width + 1, height + 2), -1e9, np.float32)
    totals[0, 1:-1] = 0
    bend = np.float32(_BEND_COST)
    paths = np.empty((count, width), np.int64)
    for path in paths:
        for x in range(width):
            before, here, gains = totals[x], totals[x + 1], worth[x]
            for y in range(height):
                here[y + 1] = gains[y] + max(before[y + 1], max(before[y], before[y + 2]) - bend)
        y = int(np.argmax(totals[width])) - 1
        for x in range(width - 1, -1, -1):
            path[x] = y
            worth[x, max(y - 4, 0) : y + 5] = 0
            before = totals[x]
            if max(before[y], before[y + 2]) - bend > before[y + 1]:
                y += -1 if before[y] > before[y + 2] else 1
    return paths


@kernel
def _judge_pair(
    view: np.ndarray,
    clarity: np.ndarray,
    inside: np.ndarray,
    top: np.ndarray,
    bottom: np.ndarray,
    top_evidence: np.ndarray,
    bottom_evidence: np.ndarray,
    brightest: float,
) -> tuple[int, int, float, float]:
    """Where two paths enclose a limb, how clear its weaker edge is, and how much it looks like a limb."""
    height, width = view.shape
    support = np.zeros(width)
    for x in range(width):
        if bottom[x] - top[x] > 6 and inside[(top[x] + bottom[x]) // 2, x]:
            support[x] = max(clarity[top[x], x], clarity[bottom[x], x])
    start, stop = _best_run(support - 0.35 * support.mean() - 1e-3)
    length = stop - start
    if length < width / 3:
        return 0, 0, 0.0, 0.0
    upper = lower = clutter = breadth = brightness = middle = 0.0
    for x in range(start, stop):
        upper += top_evidence[top[x], x]
        lower += bottom_evidence[bottom[x], x]
        breadth += bottom[x] - top[x]
        middle += (top[x] + bottom[x]) / 2
        margin = max((bottom[x] - top[x]) // 12, 3)
        steepest = 0.0
        for y in range(top[x] + margin, bottom[x] - margin):
            steepest = max(steepest, clarity[y, x])
        clutter += steepest**2
        brightness += view[(top[x] + bottom[x]) // 2, x]
    breadth /= length
    if not length / 9 < breadth < length * 1.1:
        return 0, 0, 0.0, 0.0
    contrast = max(math.sqrt(upper * lower) - clutter, 0.0)
    lit = min(max(math.exp(brightness / length - brightest) * 5 - 0.35, 0.05), 1.0)
    off_centre = abs(2 * middle / length / height - 1)
    slender = min(length / breadth / 1.6, 1) ** 2
    return start, stop, min(upper, lower) / length, contrast * breadth**0.7 * slender * lit * (1.3 - off_centre)


@kernel
def _best_run(gains: np.ndarray) -> tuple[int, int]:
    """The stretch with the largest sum."""
    best, total, start, run = 0.0, 0.0, 0, (0, 0)
    for x in range(len(gains)):
        total += gains[x]
        if total <= 0:
            total, start = 0.0, x + 1
        elif total > best:
            best, run = total, (start, x + 1)
    return run
