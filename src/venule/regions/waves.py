"""Removing flicker and moire: straight, even waves that run through all of the skin, as no veins do."""

import functools
import math
from typing import NamedTuple

import cv2
import numpy as np

from venule.errors import Reason, UnusableImage
from venule.flaws import Flaw
from venule.regions.sampling import Grid
from venule.regions.signal import Signal, blur, interior, log_brightness, measure_signal, quantile
from venule.runtime.jit import kernel

_LIGHTING = 3.0  # pixels; taking out a blur this wide leaves skin with a nearly level spectrum
_PERIODS = (2.4, 40.0)  # pixels; shorter waves are lost in the grain, and longer ones are lighting
_LEAST_PEAK = 40.0  # times the power around it; noise reaches about 20
_LEAST_STEADINESS = 6.5  # standard errors over the tiles; parallel veins and a finger's joints seldom reach 6
_LEAST_LATER_STEADINESS = 5.0  # one wave makes its overtones likely
_SURE_STEADINESS = 10.0  # no clean skin reaches this, so the operator may be told
_MOST_WAVES, _MOST_CROSSING = 14, 4  # a pulsed lamp gives ten overtones in line, and a grille four waves across them
_RULED = 0.1, 0.76  # a straightness and a busyness that skin does not reach together
_TILE = 16  # pixels
_DRIFT = 1.5  # tiles over which a wave's depth and phase may change, as they do where light is added or a lens bends it
_LEVEL = 0.06  # radians from the sensor's rows or columns, within which waves are the lamp's


class Calmed(NamedTuple):
    pixels: np.ndarray
    flicker: float  # the depth of the bands that followed the sensor's rows or columns, as a share of the brightness


def without_waves(pixels: np.ndarray, mask: np.ndarray, grid: Grid | None) -> Calmed:
    """Divide out one wave after another, for as long as the spectrum has a peak that all of the skin agrees on."""
    skin = interior(mask, 2)
    if np.count_nonzero(skin) < 4 * _TILE**2:
        return Calmed(pixels, 0.0)
    axes, x, y = _straightened(grid, mask.shape)
    found: list[np.ndarray] = []
    flicker, detail = 0.0, _detail(pixels, skin)
    while (frequency := _peak(detail, x, y)) is not None:
        wave = _Wave(frequency, x, y, skin)
        if (steadiness := wave.steadiness(detail)) < (_LEAST_LATER_STEADINESS if found else _LEAST_STEADINESS):
            break
        found.append(frequency)
        if _is_a_texture(found):
            raise UnusableImage(Reason.NO_PATTERN, Flaw.NOT_SKIN.advice)
        before = pixels
        for _ in range(2):  # the first estimate is a little short, since `_detail` clips the crests
            pixels = pixels * cv2.exp(-wave.fitted(detail))
            detail = _detail(pixels, skin)
        in_frame = np.abs(frequency @ axes)
        if steadiness >= _SURE_STEADINESS and in_frame.min() < _LEVEL * in_frame.max():
            flicker = max(flicker, math.sqrt(2) * float(np.std(before[skin] / (pixels[skin] + 1e-6))))
    if found and _is_still_ruled(measure_signal(pixels, mask)):
        raise UnusableImage(Reason.NO_PATTERN, Flaw.NOT_SKIN.advice)
    return Calmed(np.minimum(pixels, 1), flicker)


def _is_a_texture(frequencies: list[np.ndarray]) -> bool:
    """Bricks and print could be taken apart wave by wave too, but need more waves, in more directions."""
    angles = np.arctan2(*np.transpose(frequencies))
    return len(angles) > _MOST_WAVES or int(np.sum(np.abs(np.sin(angles - angles[0])) > 0.2)) > _MOST_CROSSING


def _is_still_ruled(rest: Signal) -> bool:
    """Under flicker or moire lies skin. Under the courses of bricks lie their joints."""
    return rest.straightness > _RULED[0] and rest.busyness > _RULED[1]


class _Wave:
    def __init__(self, frequency: np.ndarray, x: np.ndarray, y: np.ndarray, skin: np.ndarray) -> None:
        phase = cv2.addWeighted(x, 2 * np.pi * frequency[0], y, 2 * np.pi * frequency[1], 0)
        self._carriers = np.cos(phase), np.sin(phase)
        self._weights = _tiled(skin.astype(np.float32))
        self._share_in_detail = 1 - math.exp(-2 * (np.pi * _LIGHTING) ** 2 * float(frequency @ frequency))

    def steadiness(self, detail: np.ndarray) -> float:
        """How well the tiles agree on the wave's depth and phase: their mean, over its standard error."""
        parts = np.array([_tiled(detail * carrier) for carrier in self._carriers])
        sums = parts.sum(axis=(1, 2), keepdims=True)
        return float(np.linalg.norm(sums) / (np.linalg.norm(parts - sums * self._weights / self._weights.sum()) + 1e-9))

    def fitted(self, detail: np.ndarray) -> np.ndarray:
        """The wave's log brightness at each pixel."""
        weights = (blur(self._weights, _DRIFT) + 1e-3) * self._share_in_detail / 2
        cosine, sine = (
            carrier * cv2.resize(blur(_tiled(detail * carrier), _DRIFT) / weights, detail.shape[::-1])
            for carrier in self._carriers
        )
        return cosine + sine


def _straightened(grid: Grid | None, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A map from the frame to the region's axes and scale, and where it puts each pixel.

    Unwrapping a limb bends lines that were straight in the frame; in these coordinates they are straight again.
    """
    if grid is None:
        y, x = np.indices(shape, np.float32)
        return np.eye(2), x, y
    rows, columns = shape
    along = [(axis[rows // 2, -1] - axis[rows // 2, 0]) / (columns - 1) for axis in (grid.x, grid.y)]
    across = [(axis[-1, columns // 2] - axis[0, columns // 2]) / (rows - 1) for axis in (grid.x, grid.y)]
    axes = cv2.invert(np.array([along, across], np.float64).T)[1]
    x, y = (cv2.addWeighted(grid.x, a, grid.y, b, 0) for a, b in axes)
    return axes, x, y


def _detail(pixels: np.ndarray, skin: np.ndarray) -> np.ndarray:
    """Log brightness without the lighting, clipped so that a few strong edges cannot outweigh the rest."""
    logs = log_brightness(pixels, skin)
    detail = (logs - blur(logs, _LIGHTING)) * skin
    limit = 2 * quantile(np.abs(detail), skin, 0.5)
    return detail.clip(-limit, limit)


def _peak(detail: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray | None:
    """The frequency, in cycles a pixel along x and y, that stands highest above those around it."""
    size, rows, columns, in_range = _spectrum_layout(detail.shape)
    lattice = np.zeros(size, np.float32)
    _scatter(detail, x, y, lattice)
    spectrum = cv2.dft(lattice, flags=cv2.DFT_COMPLEX_OUTPUT).view(np.complex64)[..., 0]
    logs = cv2.log(np.abs(spectrum.take(rows, 0).take(columns, 1)) + np.float32(1e-9))
    _, height, _, (column, row) = cv2.minMaxLoc(logs - cv2.blur(logs, (13, 13)), in_range)
    if 2 * height < math.log(_LEAST_PEAK):
        return None
    along_x = columns[column] + _summit(*logs[row, column - 1 : column + 2])
    along_y = rows[row] + _summit(*logs[row - 1 : row + 2, column])
    return np.array([along_x / size[1], along_y / size[0]])


@functools.cache
def _spectrum_layout(shape: tuple[int, ...]) -> tuple[list[int], np.ndarray, np.ndarray, np.ndarray]:
    """The padded size, the rows and columns of half of its spectrum with a margin, and which of them are searched."""
    size = [cv2.getOptimalDFTSize(side * 5 // 4) for side in shape]
    rows, columns = np.arange(-size[0] // 2, size[0] // 2), np.arange(-6, size[1] // 2)
    frequencies = np.hypot(rows[:, None] / size[0], columns / size[1])
    in_range = (frequencies < 1 / _PERIODS[0]) & (frequencies > 1 / _PERIODS[1]) & (columns >= 0)
    return size, rows, columns, in_range.astype(np.uint8)


def _summit(before: float, at: float, after: float) -> float:
    """Where a parabola through three values has its top, from the middle one."""
    bend = 2 * at - before - after
    return min(max((after - before) / (2 * bend), -1), 1) if bend > 0 else 0.0


def _tiled(image: np.ndarray) -> np.ndarray:
    return cv2.resize(image, None, fx=1 / _TILE, fy=1 / _TILE, interpolation=cv2.INTER_AREA)


@kernel
def _scatter(values: np.ndarray, x: np.ndarray, y: np.ndarray, lattice: np.ndarray) -> None:
    """Share each value among the four points of the lattice around its place. The lattice wraps round."""
    rows, columns = lattice.shape
    for i in range(values.shape[0]):
        for j in range(values.shape[1]):
            u, v = x[i, j] / columns, y[i, j] / rows
            u, v = (u - np.floor(u)) * columns, (v - np.floor(v)) * rows
            left, top = min(max(int(u), 0), columns - 1), min(max(int(v), 0), rows - 1)
            right, bottom = left + 1 if left + 1 < columns else 0, top + 1 if top + 1 < rows else 0
            upper, lower = values[i, j] * (top + 1 - v), values[i, j] * (v - top)
            lattice[top, left] += upper * (left + 1 - u)
            lattice[top, right] += upper * (u - left)
            lattice[bottom, left] += lower * (left + 1 - u)
            lattice[bottom, right] += lower * (u - left)
