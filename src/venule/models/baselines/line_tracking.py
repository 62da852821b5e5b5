"""Repeated line tracking (Miura, Nagasaka and Miyatake, 2004): veins are where random walks down dark lines gather."""

from dataclasses import dataclass

import cv2
import numpy as np

from venule.models.baselines.base import Settings
from venule.models.baselines.miura import MiuraMatched, strongest
from venule.runtime.jit import kernel
from venule.sites import Site

STEPS = np.array([(0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1)])  # (down, right), clockwise
_WALKS = 3000
_FREE = 0.25  # the chance that a step may go any way


@dataclass(frozen=True)
class TrackingSettings(Settings):
    width: float  # of the profile that is read across a line
    spread: float  # sigma of the blur that joins neighbouring tracks
    share: float  # of the skin that is marked as vein


class RepeatedLineTracking(MiuraMatched[TrackingSettings]):
    name = "repeated-line-tracking"
    for_fingers = TrackingSettings(smoothing=0.5, shading=6.0, border=4, reach=(28, 24), width=8, spread=1.0, share=0.3)
    for_hands = TrackingSettings(smoothing=1.0, shading=6.0, border=4, reach=(16, 16), width=8, spread=1.0, share=0.3)

    def bits(self, relief: np.ndarray, mask: np.ndarray) -> np.ndarray:
        depths = valley_depths(relief, self.settings.width) * mask[..., None]
        sideways = 0.5 if self.site is Site.FINGER else (1 - _FREE) / 2  # a hand's veins favour no direction
        visits = track(depths, np.argwhere(mask), _WALKS, sideways)
        return strongest(cv2.GaussianBlur(visits, (0, 0), self.settings.spread), mask, self.settings.share)


def valley_depths(relief: np.ndarray, width: float) -> np.ndarray:
    """[rows, columns, 4]: how far each pixel lies below the two ends of a profile across each of the first STEPS."""
    depths = []
    for down, right in STEPS[:4]:
        across = np.array([down, -right]) * width / 2 / np.hypot(down, right)
        moves = (np.column_stack([np.eye(2), side * across]) for side in (1, -1))
        a, b = (cv2.warpAffine(relief, move, relief.shape[::-1], borderMode=cv2.BORDER_REPLICATE) for move in moves)
        depths.append(a + b - 2 * relief)
    return np.dstack(depths)


@kernel
def track(depths: np.ndarray, starts: np.ndarray, walks: int, sideways: float) -> np.ndarray:
    """How many walks pass each pixel. A walk takes the deepest step open to it, and ends where no valley is left."""
    rows, columns, _ = depths.shape
    visits, last_walk = np.zeros((rows, columns), np.float32), np.full((rows, columns), -1, np.int32)
    state = 1
    for walk in range(walks):
        state, draw = _random(state)
        y, x = starts[int(draw * len(starts))]
        state, draw = _random(state)
        horizontal, vertical = 4 * (int(4 * draw) % 2), 2 + 4 * int(2 * draw)  # the walk's two headings, in STEPS
        while True:
            last_walk[y, x] = walk
            state, draw = _random(state)
            heading = horizontal if draw < sideways else vertical
            first, last = (heading - 1, heading + 2) if draw < 1 - _FREE else (0, 8)
            deepest, next_y, next_x = 0.0, y, x
            for step in range(first, last):
                v, u = y + STEPS[step & 7, 0], x + STEPS[step & 7, 1]
                if 0 <= v < rows and 0 <= u < columns and last_walk[v, u] != walk and depths[v, u, step & 3] > deepest:
                    deepest, next_y, next_x = depths[v, u, step & 3], v, u
            if deepest == 0:
                break
            y, x = next_y, next_x
            visits[y, x] += 1
    return visits


@kernel
def _random(state: int) -> tuple[int, float]:
    """A linear congruential step. Unlike NumPy's streams it can never change, so stored codes stay comparable."""
    state = (state * 1664525 + 1013904223) & 0xFFFFFFFF
    return state, state / 2**32
