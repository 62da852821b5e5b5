"""Reading a region's pixels out of the frame."""

from typing import NamedTuple, Self

import cv2
import numpy as np


class Grid(NamedTuple):
    """For each pixel of a region, where it lies in the frame and whether it lies on skin."""

    x: np.ndarray
    y: np.ndarray
    on_skin: np.ndarray
    confidence: float = 1.0  # the finder's, that the region lies where it should
    certainty: float = 1.0  # and that it lies on a body at all

    @classmethod
    def through(cls, affine: np.ndarray, x: np.ndarray, y: np.ndarray, on_skin: np.ndarray) -> Self:
        x, y = x.astype(np.float32, copy=False), y.astype(np.float32, copy=False)
        frame_x, frame_y = (cv2.addWeighted(x, a, y, b, c) for a, b, c in affine)
        return cls(frame_x, frame_y, on_skin)

    def outline(self) -> np.ndarray:
        points = np.dstack([self.x, self.y])
        return np.concatenate([points[0], points[:, -1], points[-1, ::-1], points[::-1, 0]])

    def pitch(self) -> float:
        """Frame pixels to a region pixel, at the region's centre."""
        row, column = (side // 2 for side in self.x.shape)
        return float(np.hypot(*(axis[row, column + 1] - axis[row, column] for axis in (self.x, self.y))))


def sample(grey: np.ndarray, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """The region's pixels, each the mean of the frame pixels that it covers, and which of them show skin."""
    height, width = grey.shape
    blur = 0.4 * grid.pitch()
    left, top = (max(int(axis.min() - 3 * blur), 0) for axis in (grid.x, grid.y))
    right, bottom = (int(axis.max() + 3 * blur) + 2 for axis in (grid.x, grid.y))
    window = cv2.GaussianBlur(grey[top:bottom, left:right], (0, 0), blur)
    pixels = cv2.remap(window, grid.x - left, grid.y - top, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    # Many cameras leave their outermost rows black.
    rim = 0.012 * max(height, width)
    in_frame = (grid.x > rim) & (grid.x < width - 1 - rim) & (grid.y > rim) & (grid.y < height - 1 - rim)
    return pixels, grid.on_skin & in_frame
