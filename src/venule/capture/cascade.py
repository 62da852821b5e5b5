"""A boosted cascade of Haar-like features (Viola and Jones), as Garcia-Martin and Sanchez-Reillo track wrists with.

Such features suit one direction only, so a frame is scanned in several turned views.
"""

import json
import math
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Self, TypeAlias

import cv2
import numpy as np

from venule.capture.tracking import Sighting
from venule.errors import InvalidArgument, ModelError, Reason, UnusableImage
from venule.images import shrink
from venule.runtime.files import write_atomically
from venule.runtime.jit import inlined, kernel
from venule.sites import Site

WINDOW = 24
MAX_STAGES = 16
HAND_IN_WINDOW = 0.6  # a positive shows the wrist this wide, with ground to either side
TURN = 30  # degrees between views
SCALE_STEP = 1.25
STRIDE = 2

_FORMAT = 1
_SHIPPED = Path(__file__).with_name("wrist-cascade.json")
_SMALLEST, _LARGEST = 0.28, 1.1  # windows, as shares of the frame's shorter side
_LEAST_CONTRAST = 0.12  # a window's spread over its mean; less is bare ground, however its noise looks
_LEAST_VOTES = 3  # windows that must agree
_LARGEST_FILE = 2**24


class Stump(NamedTuple):
    """One feature's vote. The feature is a weighted sum of rectangles, over the window's standard deviation."""

    rectangles: Sequence[Sequence[int]]  # up to four of left, top, right, bottom (both excluded) and weight
    threshold: float
    below: float
    above: float


class Stage(NamedTuple):
    stumps: Sequence[Stump]
    threshold: float  # that the votes must reach


class ScanView(NamedTuple):
    pixels: np.ndarray
    to_frame: np.ndarray  # 2x3
    inside: np.ndarray  # where a window's centre may lie


class Cascade:
    def __init__(self, stages: Sequence[Stage]) -> None:
        self.stages = list(stages)
        stumps = [stump for stage in stages for stump in stage.stumps]
        self._rectangles = packed([stump.rectangles for stump in stumps])
        self._votes = np.array([stump[1:] for stump in stumps], np.float64).reshape(-1, 3)
        self._ends = np.cumsum([len(stage.stumps) for stage in stages], dtype=np.int64)
        self._thresholds = np.array([stage.threshold for stage in stages], np.float64)

    @classmethod
    def load(cls, source: "CascadeSource", site: Site = Site.WRIST) -> "Cascade":
        """A cascade's file, or "cascade" for the shipped one."""
        if isinstance(source, Cascade):
            return source
        if source == "cascade" and site is not Site.WRIST:
            raise InvalidArgument(f"the shipped cascade finds wrists; for the site {site}, train one and name its file")
        path = _SHIPPED if source == "cascade" else Path(source)
        if not path.is_file():
            raise InvalidArgument(f"a tracker is regions, cascade, or a cascade's file; there is no file {path}")
        try:
            with path.open("rb") as file:
                return cls._parsed(json.loads(file.read(_LARGEST_FILE)))
        except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
            raise ModelError(f"{path} is damaged, or is not from `venule capture train-cascade`") from None

    @classmethod
    def _parsed(cls, content: dict) -> Self:
        cascade = cls([Stage([Stump(*stump) for stump in stumps], bar) for stumps, bar in content["stages"]])
        corners = cascade._rectangles[..., :4]  # the kernel does not check its indices
        numbers = np.append(cascade._votes, cascade._thresholds)
        is_sound = corners.min() >= 0 and corners.max() <= WINDOW and np.isfinite(numbers).all()
        if content["format"] != _FORMAT or not is_sound or len(numbers) != 3 * len(corners) + len(cascade.stages):
            raise ValueError
        return cascade

    def save(self, path: str | os.PathLike[str]) -> None:
        content = {"format": _FORMAT, "stages": self.stages}
        write_atomically(Path(path), json.dumps(content, separators=(",", ":")).encode() + b"\n")

    def scan(self, view: ScanView) -> np.ndarray:
        """The left and top of each window that passes every stage."""
        sums, squares = cv2.integral2(view.pixels, sdepth=cv2.CV_64F, sqdepth=cv2.CV_64F)
        return _scan(sums, squares, view.inside, self._rectangles, self._votes, self._ends, self._thresholds)

    def track(self, grey: np.ndarray) -> Sighting:
        """The mean of the largest group of windows that agree."""
        found = [np.empty((0, 4))]
        for view in views(grey):
            centres = (self.scan(view) + (WINDOW - 1) / 2) @ view.to_frame[:, :2].T + view.to_frame[:, 2]
            found.append(np.column_stack([centres, np.tile(view.to_frame[:, 0] * WINDOW, (len(centres), 1))]))
        windows = np.concatenate(found)
        windows = windows[:: len(windows) // 1000 + 1]
        centres, sides = windows[:, 0] + 1j * windows[:, 1], windows[:, 2] + 1j * windows[:, 3]
        sizes = abs(sides)
        agree = (abs(centres[:, None] - centres) < 0.25 * sizes) & (abs(np.log(sizes[:, None] / sizes)) < 0.3)
        if agree.sum(axis=1).max(initial=0) < _LEAST_VOTES:
            raise UnusableImage(Reason.NO_REGION, "the cascade finds nothing")
        group = agree[agree.sum(axis=1).argmax()]
        width = HAND_IN_WINDOW * float(sizes[group].mean())
        direction = np.exp(0.5j * np.angle((sides[group] ** 2).mean()))  # squared, since a view is alike either way up
        corners = centres[group].mean() + direction * width / 2 * np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j])
        return Sighting(np.column_stack([corners.real, corners.imag]), width)


CascadeSource: TypeAlias = Cascade | str | os.PathLike[str]


def views(grey: np.ndarray) -> Iterator[ScanView]:
    """The frame at every scale and through half a turn; the cascade is taught the other half."""
    small, window = grey, _SMALLEST * min(grey.shape)
    while window <= _LARGEST * min(grey.shape):
        small = shrink(small, max(grey.shape) * WINDOW / window)
        size, zoom = np.array(small.shape[::-1]), np.array(grey.shape[::-1]) / small.shape[::-1]
        for degrees in range(0, 180, TURN):
            cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
            turn = np.array([[cos, -sin], [sin, cos]])
            # Windows may overhang the frame a little, since a near wrist leaves no ground beside it.
            turned = (np.abs(turn) @ size).astype(int) + WINDOW // 3
            to_small = np.column_stack([turn, (size - 1) / 2 - turn @ (turned - 1) / 2])
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            pixels = cv2.warpAffine(small, to_small, turned, flags=flags, borderMode=cv2.BORDER_REPLICATE)
            core = np.zeros(small.shape, np.uint8)
            core[WINDOW // 3 : -WINDOW // 3, WINDOW // 3 : -WINDOW // 3] = 1
            inside = cv2.warpAffine(core, to_small, turned, flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP)
            to_frame = to_small * zoom[:, None]
            to_frame[:, 2] += (zoom - 1) / 2
            yield ScanView(pixels, to_frame, inside)
        window *= SCALE_STEP


def packed(features: Sequence[Sequence[Sequence[int]]]) -> np.ndarray:
    """Features' rectangles as one array [features, 4, 5], filled up with rectangles of no weight."""
    rectangles = np.zeros((len(features), 4, 5), np.int64)
    for rows, feature in zip(rectangles, features, strict=True):
        rows[: len(feature)] = feature
    return rectangles


def responses(windows: np.ndarray, rectangles: np.ndarray) -> np.ndarray:
    """[windows, features]: what the scan would compute, for training."""
    sums = np.pad(windows.astype(np.float64).cumsum(axis=1).cumsum(axis=2), ((0, 0), (1, 0), (1, 0)))
    return _responses(sums, windows.std(axis=(1, 2), dtype=np.float64), rectangles)


def has_contrast(windows: np.ndarray) -> np.ndarray:
    return windows.std(axis=(1, 2)) > _LEAST_CONTRAST * windows.mean(axis=(1, 2))


@inlined
def _area(sums: np.ndarray, left: int, top: int, right: int, bottom: int) -> float:
    return sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]


@inlined
def _feature(sums: np.ndarray, x: int, y: int, rectangles: np.ndarray, index: int) -> float:
    total = 0.0
    for part in range(4):
        box = rectangles[index, part]
        if box[4] == 0:
            break
        total += box[4] * _area(sums, x + box[0], y + box[1], x + box[2], y + box[3])
    return total


@kernel
def _responses(sums: np.ndarray, spreads: np.ndarray, rectangles: np.ndarray) -> np.ndarray:
    values = np.empty((len(sums), len(rectangles)), np.float32)
    for window in range(len(sums)):
        for index in range(len(rectangles)):
            values[window, index] = _feature(sums[window], 0, 0, rectangles, index) / spreads[window]
    return values


@kernel
def _scan(
    sums: np.ndarray,
    squares: np.ndarray,
    inside: np.ndarray,
    rectangles: np.ndarray,
    votes: np.ndarray,
    ends: np.ndarray,
    thresholds: np.ndarray,
) -> np.ndarray:
    passed, count = np.empty((sums.size // STRIDE**2, 2), np.int64), 0
    for y in range(0, sums.shape[0] - WINDOW, STRIDE):
        for x in range(0, sums.shape[1] - WINDOW, STRIDE):
            if not inside[y + WINDOW // 2, x + WINDOW // 2]:
                continue
            mean = _area(sums, x, y, x + WINDOW, y + WINDOW) / WINDOW**2
            spread = math.sqrt(max(_area(squares, x, y, x + WINDOW, y + WINDOW) / WINDOW**2 - mean * mean, 0.0))
            if spread <= _LEAST_CONTRAST * mean + 1e-5:
                continue
            start = 0
            for stage in range(len(ends)):
                total = 0.0
                for index in range(start, ends[stage]):
                    is_above = _feature(sums, x, y, rectangles, index) > votes[index, 0] * spread
                    total += votes[index, 1 + is_above]
                if total < thresholds[stage]:
                    break
                start = ends[stage]
            else:
                passed[count, 0], passed[count, 1] = x, y
                count += 1
    return passed[:count]
