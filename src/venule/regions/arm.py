"""An arm's outline, followed both ways from a disc inside it, and measures of any stretch of it."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from venule.regions.discs import Disc
from venule.regions.edges import best_paths
from venule.runtime.jit import kernel

RADIUS = 14  # of the disc, in pixels of the view
MIDDLE_ROW = 36

_HALF_EDGE = 0.08  # the log step a pixel that counts as half an edge
_SUPPLE = 2  # an arm's outline bends this much more freely than a finger's
_LANES = 19  # lines that run along the arm, from 15% to 85% of the way across


class Pyramid:
    """A frame at halving sizes, so that an arm of any size is seen through pixels that suit it."""

    def __init__(self, grey: np.ndarray) -> None:
        self.size = complex(*grey.shape[::-1])
        self._levels = [grey]

    def prominence(self, disc: Disc) -> float:
        """A weight that favours what is large and in the middle of the frame, as a hand held to a camera is."""
        return (1.2 - abs(2 * disc.centre - self.size) / abs(self.size)) * math.sqrt(self.share(disc))

    def share(self, disc: Disc) -> float:
        """The disc's width, as a share of the frame's longer side."""
        return 2 * disc.radius / max(self.size.real, self.size.imag)

    def room(self, disc: Disc, way: int) -> float:
        """Columns of a view from the disc to the frame's border, along its heading (`way` 1) or against it (-1)."""
        step, ahead = way * disc.heading * disc.radius / RADIUS, self.size - disc.centre
        axes = ((step.real, ahead.real, disc.centre.real), (step.imag, ahead.imag, disc.centre.imag))
        return min((after if speed > 0 else before) / (abs(speed) + 1e-9) for speed, after, before in axes)

    def view(self, to_frame: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        level = max(int(math.log2(math.hypot(*to_frame[0, :2])) + 0.3), 0)
        while len(self._levels) <= level:
            self._levels.append(cv2.pyrDown(self._levels[-1]))
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(self._levels[level], to_frame / 2**level, size, None, flags, cv2.BORDER_REPLICATE)


class Stretch(NamedTuple):
    clarity: float  # of the weaker edge, 0 to 1
    standing: float  # the log contrast with the ground on the weaker side; a cable has edges, but bounds nothing
    roughness: float  # the steepest log step across, on average: gaps between fingers, folds and clutter are steep
    crookedness: float  # how far the edges stray from straight lines, in widths
    taper: float  # how fast those lines part
    slope: float  # of the line midway between them,
    offset: float  # and its row at column 0
    width: float


class Arm(NamedTuple):
    """A view with the disc at its centre and the disc's heading along the rows."""

    disc: Disc
    to_frame: np.ndarray  # 2x3, from (column, row) of the view to (x, y) of the frame
    logs: np.ndarray  # the view's log brightness, signed so that the arm is the brighter
    rows: np.ndarray  # [2, columns]: the upper and the lower edge
    trust: np.ndarray  # [2, columns]: how clearly each shows, 0 to 1
    widths: np.ndarray  # [columns]
    lanes: np.ndarray  # [lanes, columns]: `logs` between the edges

    def stretch(self, one_end: float, other_end: float) -> Stretch:
        start = min(max(round(min(one_end, other_end)), 0), len(self.widths) - 2)
        stop = min(max(round(max(one_end, other_end)), start + 1) + 1, len(self.widths))
        return Stretch(*_measure(self.logs, self.rows, self.trust, self.lanes, self.disc.polarity, start, stop))

    def disc_at(self, column: float, stretch: Stretch, width: float, way: int) -> Disc:
        """A disc on the stretch's middle line, heading right (`way` 1) or left (-1) along it."""
        along = complex(1, stretch.slope)
        return self.disc._replace(
            centre=complex(*self.to_frame @ (column, stretch.offset + stretch.slope * column, 1)),
            radius=width / abs(along) / 2 * self.disc.radius / RADIUS,
            heading=self.disc.heading * way * along / abs(along),
        )


def follow_arm(frame: Pyramid, disc: Disc, reach: float) -> Arm:
    """The outline for `reach` radii to either side of the disc."""
    middle = round(reach * RADIUS)
    step = disc.heading * disc.radius / RADIUS
    corner = disc.centre - step * complex(middle, MIDDLE_ROW)
    to_frame = np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]])
    view = frame.view(to_frame, (2 * middle + 1, 2 * MIDDLE_ROW + 1))
    # The floor keeps things in a dim ground from having edges as strong as the skin's.
    logs = cv2.GaussianBlur(cv2.log(view + np.float32(0.6 * disc.brightness + 0.01)), (5, 5), 0.7) * disc.polarity
    slope = cv2.Sobel(logs, -1, 0, 1, scale=1 / 8)
    rows, trust = _edges(slope, corner, step, frame.size)
    return Arm(disc, to_frame, logs, rows, trust, np.maximum(rows[1] - rows[0], 1), _lanes(logs, rows))


@kernel
def _edges(slope: np.ndarray, corner: complex, step: complex, size: complex) -> tuple[np.ndarray, np.ndarray]:
    """The best paths that graze the disc, and their trust. `slope` is cleared outside a frame of `size`."""
    height, width = slope.shape
    for y in range(height):
        for x in range(width):
            point = corner + step * complex(x, y)
            slope[y, x] *= (point.real > 0) & (point.real < size.real) & (point.imag > 0) & (point.imag < size.imag)
    rows, trust = np.empty((2, width)), np.empty((2, width))
    evidence = np.empty_like(slope)
    for edge in range(2):
        side = np.float32(1 - 2 * edge)
        for y in range(height):
            for x in range(width):
                rise = max(side * slope[y, x], np.float32(0))
                evidence[y, x] = np.float32(_SUPPLE) * rise / (rise + np.float32(_HALF_EDGE))
            if abs(y - MIDDLE_ROW + side * RADIUS) > 0.4 * RADIUS:
                evidence[y, width // 2] = -1e3
        for x, y in enumerate(best_paths(evidence, 1)[0]):
            above, below = slope[max(y - 1, 0), x] ** 2, slope[min(y + 1, height - 1), x] ** 2
            rows[edge, x] = y + (below - above) / (above + below + slope[y, x] ** 2 + 1e-6)
            trust[edge, x] = evidence[y, x] / _SUPPLE
    return rows, trust


@kernel
def _lanes(logs: np.ndarray, rows: np.ndarray) -> np.ndarray:
    lanes = np.empty((_LANES, logs.shape[1]), np.float32)
    for lane in range(_LANES):
        for x in range(logs.shape[1]):
            y = rows[0, x] + (0.15 + 0.7 * lane / (_LANES - 1)) * (rows[1, x] - rows[0, x])
            row = min(max(int(y), 0), len(logs) - 2)
            lanes[lane, x] = logs[row, x] + (y - row) * (logs[row + 1, x] - logs[row, x])
    return lanes


@kernel
def _measure(
    logs: np.ndarray, rows: np.ndarray, trust: np.ndarray, lanes: np.ndarray, polarity: int, start: int, stop: int
) -> tuple[float, float, float, float, float, float, float, float]:
    """The fields of a Stretch."""
    count = stop - start
    columns, weights = np.arange(start, stop), np.minimum(trust[0, start:stop], trust[1, start:stop]) + 1e-3
    weights /= weights.sum()
    centre = (weights * columns).sum()
    offsets = columns - centre
    width = max((rows[1, start:stop] - rows[0, start:stop]).mean(), 1)
    skin = lanes[4:-4, start:stop].mean()
    means, slopes, contrasts, ground = np.empty(2), np.empty(2), np.empty(2), np.empty(3 * count)
    crookedness = roughness = 0.0
    for edge in range(2):
        outline = rows[edge, start:stop]
        means[edge] = (weights * outline).sum()
        slopes[edge] = (weights * offsets * outline).sum() / (weights * offsets * offsets).sum()
        crookedness += np.abs(outline - means[edge] - slopes[edge] * offsets).mean() / width / 2
        for index in range(len(ground)):
            row = outline[index // 3] + (2 * edge - 1) * (0.15 + 0.2 * (index % 3)) * width
            ground[index] = logs[min(max(round(row), 0), len(logs) - 1), start + index // 3]
        ground.sort()
        contrasts[edge] = skin - ground[3 * len(ground) // 5]
    for x in columns:
        steepest = 0.0
        for lane in range(_LANES - 2):
            steepest = max(steepest, abs(lanes[lane + 2, x] - lanes[lane, x]))
        roughness += steepest / 2 / count
    # A dark arm shows against an even backdrop. Between unlike things, it is only a gap or a shadow.
    standing = contrasts.min() - (polarity < 0) * 0.5 * abs(contrasts[1] - contrasts[0])
    clarity, slope = min(trust[0, start:stop].mean(), trust[1, start:stop].mean()), slopes.mean()
    return (
        clarity,
        standing,
        roughness,
        crookedness,
        abs(slopes[1] - slopes[0]),
        slope,
        means.mean() - slope * centre,
        width,
    )
