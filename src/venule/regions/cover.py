"""Masking whatever hides the skin: plasters, rings, ink, text and glare.

Light scatters in tissue, so skin has soft edges, is nowhere quite flat, and has no sudden steps in brightness. Cover is
known by breaking one of these rules, whatever its shape.
"""

import functools
from collections import Counter
from itertools import combinations

import cv2
import numpy as np

from venule.regions.signal import blur, interior, log_brightness, quantile, slopes
from venule.runtime.jit import kernel

# Sizes are in region pixels, and contrasts in log brightness. Each bar is the higher of a fixed contrast and a multiple
# of the region's own texture, since some cameras stretch their images.
_OVERSHOOT = 0.022, 16  # beside a sharp edge; deep veins reach about 12 times the texture
_STEP = 0.11, 6
_LEAST_EDGE, _LEAST_STEP = 14, 70  # pixels; a shorter edge must be twice as strong, and a shorter step is ignored
_FLAT = 0.15  # of the skin's usual range of brightness in a small patch
_DEAD_FLAT = 0.002  # half a grey level: only a clipped or a heavily compressed image is this even
_GLOW = 0.02, 4  # the slope of the light around a burnt-out spot
_GAP = 5  # the radius of the gaps that are closed, such as the inside of a ring or of a letter
_LEAST_PIECE = 0.04  # of the region
_SAME_SKIN = 0.15  # two pieces that face each other over a narrow edge differ by less than this
_DARK_OFFSET = 0.2  # of the mean brightness; without it the noise in deep shadows would pass for edges


def clipped(pixels: np.ndarray) -> np.ndarray:
    """Patches that are burnt out or black, with their borders."""
    extreme = ((pixels > 0.998) | (pixels < 1e-4)).view(np.uint8)
    return cv2.dilate(cv2.erode(extreme, np.ones((3, 3), np.uint8)), np.ones((5, 5), np.uint8)).view(bool)


def bare_skin(pixels: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The part of `mask` that nothing covers."""
    core = interior(mask, 2)
    if not core.any():
        return mask
    logs = log_brightness(pixels, mask, _DARK_OFFSET)
    sharp, soft = blur(logs, 0.7), blur(logs, 1.6)
    edges = _sharp_edges(sharp - soft, core) | _steps(sharp, core)
    cover = edges | _flat_patches(soft, core, edges) | _glow(sharp, core, ~mask & (pixels > 0.99))
    if not cover.any():
        return mask
    cover = cv2.morphologyEx(_grown(cover, 1).view(np.uint8), cv2.MORPH_CLOSE, _disc(_GAP))
    return _pieces_of_skin(mask & (cover == 0), logs)


def filled(pixels: np.ndarray, known: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    """`pixels` with the `hidden` ones smoothly continued from the `known` ones, for models that read past a mask."""
    if not (hidden.any() and known.any()):
        return pixels
    weights = known.astype(np.float32)
    sums = cv2.resize(cv2.merge([pixels * weights, weights]), None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    # The nearest skin counts most; the wider blur and the mean only matter far from it.
    sums = blur(sums, 0.8) + 0.02 * blur(sums, 3) + 1e-4 * np.float32(cv2.mean(sums)[:2])
    return np.where(hidden, cv2.resize(sums[..., 0] / sums[..., 1], pixels.shape[::-1]), pixels)


def _sharp_edges(band: np.ndarray, core: np.ndarray) -> np.ndarray:
    """Found by their bright side, which is far weaker beside a vein or a crease than beside an edge or a glint."""
    size = np.abs(band)
    bar = _bar(_OVERSHOOT, quantile(size, core, 0.3))
    bright = core & (band > bar)
    if not bright.any():
        return bright
    sure = _large(bright, _LEAST_EDGE) | (bright & (band > 2 * bar))
    if not sure.any():
        return sure
    return _grown(_joined(core & (band > 0.6 * bar), sure), 4) & (size > 0.7 * bar)


def _steps(logs: np.ndarray, core: np.ndarray) -> np.ndarray:
    """Judged along the rows and along the columns apart, since a limb is shaded steeply across and gently along."""
    heights = np.zeros_like(logs)
    for down, across in ((0, 1), (1, 0)):
        rises = cv2.absdiff(logs[4 * down :, 4 * across :], logs[: -4 * down or None, : -4 * across or None])
        texture = quantile(rises, core[4 * down :, 4 * across :], 0.5)
        _measure_steps(logs, down, across, np.float32(1 / _bar(_STEP, texture)), heights)
    high = core & (heights > 1)
    if np.count_nonzero(high) < _LEAST_STEP:
        return np.zeros_like(core)
    return _grown(_joined(heights > 0.5, _large(high, _LEAST_STEP)), 1)


def _flat_patches(logs: np.ndarray, core: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Skin between veins can be nearly flat too, so a patch must also reach an edge, or be dead flat."""
    ranges = cv2.morphologyEx(logs, cv2.MORPH_GRADIENT, np.ones((7, 7), np.uint8))
    dead = core & (ranges < _DEAD_FLAT)
    if not (edges.any() or dead.any()):
        return edges
    flat = interior(core & (ranges < max(_FLAT * quantile(ranges, core, 0.6), _DEAD_FLAT)), 2)
    return _joined(_grown(flat, 8), edges | (flat & dead)) if flat.any() else flat


def _glow(logs: np.ndarray, core: np.ndarray, burnt: np.ndarray) -> np.ndarray:
    if not burnt.any():
        return burnt
    steepness = slopes(logs)
    return _grown(burnt, 9) & (steepness > _bar(_GLOW, quantile(steepness, core, 0.5)))


def _pieces_of_skin(uncovered: np.ndarray, logs: np.ndarray) -> np.ndarray:
    """Without scraps, and without the inside of a patch, which is at odds with the pieces on either side of it."""
    count, labels, stats, _ = cv2.connectedComponentsWithStats(uncovered.view(np.uint8), connectivity=4)
    areas = stats[:, cv2.CC_STAT_AREA]
    pieces = {label: labels == label for label in range(1, count) if areas[label] > _LEAST_PIECE * labels.size}
    reach = {label: _grown(piece, 10) for label, piece in pieces.items()} if len(pieces) > 1 else {}
    neighbours, at_odds = Counter[int](), []
    for a, b in combinations(pieces, 2):
        facing = logs[pieces[a] & reach[b]], logs[pieces[b] & reach[a]]
        if min(map(len, facing)) > 2 * _LEAST_EDGE:
            neighbours.update((a, b))
            if abs(facing[0].mean() - facing[1].mean()) > _SAME_SKIN:
                at_odds.append((a, b))
    for pair in at_odds:
        if all(label in pieces for label in pair):
            del pieces[max(pair, key=lambda label: (neighbours[label], -areas[label]))]
    return functools.reduce(np.logical_or, pieces.values(), np.zeros_like(uncovered))


def _bar(setting: tuple[float, float], texture: float) -> float:
    return max(setting[0], setting[1] * texture)


def _large(marks: np.ndarray, least_area: int) -> np.ndarray:
    _, labels = cv2.connectedComponents(marks.view(np.uint8))
    return marks & (np.bincount(labels[marks]) >= least_area).take(labels)


def _joined(marks: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """The connected parts of `marks` that hold one of `seeds`."""
    count, labels = cv2.connectedComponents(marks.view(np.uint8))
    return marks & (np.bincount(labels[seeds], minlength=count) > 0).take(labels)


def _grown(marks: np.ndarray, radius: int) -> np.ndarray:
    return cv2.dilate(marks.view(np.uint8), _disc(radius)).view(bool)


@functools.cache
def _disc(radius: int) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)


@kernel
def _measure_steps(logs: np.ndarray, down: int, across: int, scale: np.float32, heights: np.ndarray) -> None:
    """Raise `heights` to the scaled height of the steps in one direction, judged from the rises over 4 and 12 pixels.

    A step rises alike over both. Shading rises three times as far over 12, and the flank of a vein comes back down.
    """
    rows, length = logs.shape[0], logs.shape[1] - 12 * across
    for i in range(6 * down, rows - 6 * down):
        far_before, before = logs[i - 6 * down], logs[i - 2 * down, 4 * across :]
        after, far_after = logs[i + 2 * down, 8 * across :], logs[i + 6 * down, 12 * across :]
        height = heights[i, 6 * across :]
        for j in range(length):
            near, far = after[j] - before[j], far_after[j] - far_before[j]
            beyond = far - near if near > 0 else near - far
            height[j] = max(height[j], (abs(near) - max(np.float32(0.65) * beyond, -beyond)) * scale)
