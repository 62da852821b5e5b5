"""Whether a hand has stayed where it was.

The skin itself is followed, not the tracker's box: a box may jump on a still hand, and stays put on a finger that
slides along its own length.
"""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from venule.capture.tracking import Sighting
from venule.regions.signal import blur
from venule.regions.stripes import without_stripes

# Between the extremes of a whole hold, as shares of the hand's width and of the frame; a tremor stays well inside.
_MOST_WANDER, _MOST_OF_FRAME = 0.18, 0.08
_WIDTH = 40  # of the hand in a patch, in pixels: veins still show, and noise is averaged away
_MARGIN = 0.3  # of the width, so that the patch holds the hand's edges
_WINDOW = 21
_LEAST_STIR = 0.005  # of the width
_LEAST_LIKENESS = 0.6
_STEPS = np.linspace(0.15, 0.85, 4)


@dataclass
class Anchor:
    """The hand as it lay when a hold began, and how far points on it have wandered since."""

    frame_shape: np.ndarray
    box: np.ndarray  # left, top, right, bottom, in the frame
    patch: np.ndarray  # log brightness
    points: np.ndarray  # in the patch
    lowest: np.ndarray  # of each point's shifts so far
    highest: np.ndarray
    most_wander: float  # in the patch
    strays: int = 0  # frames that were out of bounds
    has_stirred: bool = False  # as every hand in the air does, and no furniture

    @classmethod
    def on(cls, grey: np.ndarray, sighting: Sighting) -> Self:
        corners, margin, zoom = sighting.corners, _MARGIN * sighting.width, _WIDTH / sighting.width
        bounds = np.clip([corners.min(axis=0) - margin, corners.max(axis=0) + margin], 0, grey.shape[::-1]).astype(int)
        size = np.maximum((bounds[1] - bounds[0]) * zoom, _WINDOW + 2).astype(int)
        along, across = (steps.reshape(-1, 1) for steps in np.meshgrid(_STEPS, _STEPS))
        points = corners[0] + along * (corners[1] - corners[0]) + across * (corners[3] - corners[0])
        points = np.clip((points - bounds[0]) * size / (bounds[1] - bounds[0]), 0, size - 1).astype(np.float32)
        patch = _patch(grey, bounds.ravel(), size[::-1])
        wander = zoom * min(_MOST_WANDER * sighting.width, _MOST_OF_FRAME * min(grey.shape))
        return cls(np.array(grey.shape), bounds.ravel(), patch, points, 0 * points, 0 * points, wander)

    def is_gone(self, grey: np.ndarray) -> bool:
        return self._view(grey) is None

    def stays(self, grey: np.ndarray) -> bool:
        """Whether the hand is still within bounds, if this frame is added to its path."""
        if (view := self._view(grey)) is not None:
            before, after = _texture(self.patch), _texture(view)
            found, followed, _ = cv2.calcOpticalFlowPyrLK(
                before, after, self.points, None, winSize=(_WINDOW, _WINDOW), maxLevel=1
            )
            shifts = (found - self.points) * followed
            lowest, highest = np.minimum(self.lowest, shifts), np.maximum(self.highest, shifts)
            # Not the mean: points on dirty glass never move, and points on bare skin go anywhere.
            if np.quantile(np.hypot(*(highest - lowest).T), 0.6) <= self.most_wander:
                self.lowest, self.highest = lowest, highest
                self.has_stirred = self.has_stirred or _outline_shift(self.patch, view) > _LEAST_STIR * _WIDTH
                return True
        self.strays += 1
        return False

    def _view(self, grey: np.ndarray) -> np.ndarray | None:
        """The anchor's place in another frame, unless that shows something else altogether."""
        if grey.shape != tuple(self.frame_shape):
            return None
        view = _patch(grey, self.box, self.patch.shape)
        likeness = cv2.matchTemplate(blur(view, 4), blur(self.patch, 4), cv2.TM_CCOEFF_NORMED).item()
        return view if view.std() > 0.2 * self.patch.std() and likeness >= _LEAST_LIKENESS else None


def _patch(grey: np.ndarray, box: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    left, top, right, bottom = box
    small = cv2.resize(without_stripes(grey)[top:bottom, left:right], tuple(shape[::-1]), interpolation=cv2.INTER_AREA)
    return cv2.log(small + np.float32(0.1 * small.mean() + 1e-6))


def _outline_shift(before: np.ndarray, after: np.ndarray) -> float:
    """A small shift across the strongest edges, in pixels. It is far less noisy than the flow of single points."""
    slopes, change = np.array(np.gradient(blur(before, 2))), blur(after - before, 2)
    slopes -= slopes.mean(axis=(1, 2), keepdims=True)  # so that a change of exposure is no shift
    return float(np.hypot(*(slopes * change).sum(axis=(1, 2))) / ((slopes**2).sum() + 1e-9))


def _texture(patch: np.ndarray) -> np.ndarray:
    """Bytes that hold neither the lighting nor the exposure, with edges held down so that veins count too."""
    band = blur(patch, 1.2) - blur(patch, 5)
    size = np.abs(band)
    return (127.5 + 127 * band / (size + 2 * np.median(size) + 1e-6)).astype(np.uint8)
