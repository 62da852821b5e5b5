"""Maximum curvature (Miura, Nagasaka and Miyatake, 2007): a vein's centre is where a profile across it bends most."""

from dataclasses import dataclass

import cv2
import numpy as np

from venule.models.baselines.base import Settings
from venule.models.baselines.miura import MiuraMatched, strongest
from venule.runtime.jit import kernel

_DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))  # (down, right)


@dataclass(frozen=True)
class CurvatureSettings(Settings):
    spread: float  # sigma of the blur that widens centre lines, so that nearly aligned veins still meet
    share: float  # of the skin that is marked as vein


class MaximumCurvature(MiuraMatched[CurvatureSettings]):
    name = "maximum-curvature"
    for_fingers = CurvatureSettings(smoothing=1.5, shading=4.0, border=2, reach=(28, 24), spread=1.0, share=0.3)
    for_hands = CurvatureSettings(smoothing=2.0, shading=6.0, border=4, reach=(16, 16), spread=1.0, share=0.3)

    def bits(self, relief: np.ndarray, mask: np.ndarray) -> np.ndarray:
        lines = connect(centre_scores(relief))
        return strongest(cv2.GaussianBlur(lines, (0, 0), self.settings.spread), mask, self.settings.share)


@kernel
def centre_scores(relief: np.ndarray) -> np.ndarray:
    """Each dent in a profile gives its most curved point that curvature times its width; four directions add up."""
    rows, columns = relief.shape
    scores = np.zeros((rows, columns), np.float32)
    for down, right in _DIRECTIONS:
        step = np.hypot(down, right)
        for row in range(1, rows - 1):
            for column in range(1, columns - 1):
                if 0 < row - down < rows - 1 and 0 < column - right < columns - 1:
                    continue  # a profile starts at the border
                y, x, width, peak, centre = row, column, 0.0, 0.0, (0, 0)
                while 0 < y < rows - 1 and 0 < x < columns - 1:
                    before, after = relief[y - down, x - right], relief[y + down, x + right]
                    bend = (before + after - 2 * relief[y, x]) / step**2
                    if bend > 0:
                        stretch = 1 + ((after - before) / (2 * step)) ** 2
                        curvature = bend / (stretch * np.sqrt(stretch))
                        width += step
                        if curvature > peak:
                            peak, centre = curvature, (y, x)
                    elif width:
                        scores[centre] += peak * width
                        width = peak = 0.0
                    y, x = y + down, x + right
                scores[centre] += peak * width
    return scores


def connect(scores: np.ndarray) -> np.ndarray:
    """A pixel is as strong as the weaker of its two sides, in the best direction: gaps close and specks vanish."""
    rows, columns = scores.shape
    padded = np.pad(scores, 2)
    lines = np.zeros_like(scores)
    for down, right in _DIRECTIONS:
        a, b, c, d = (padded[2 + k * down :, 2 + k * right :][:rows, :columns] for k in (-2, -1, 1, 2))
        lines = np.maximum(lines, np.minimum(np.maximum(a, b), np.maximum(c, d)))
    return lines
