"""One look of the finder's network at a part of a frame. Points and directions are complex numbers, x + iy."""

import cmath
import math
from collections.abc import Iterator
from enum import IntEnum
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple, Self

import cv2
import numpy as np

from venule.runtime.jit import kernel
from venule.runtime.session import Session

WEIGHTS = Path(__file__).with_name("finder.onnx")
SIDE = 96  # of the square picture that the network reads
MAP_SIDE = 48  # of the maps of skin and of valleys that it gives
VOTE_SIDE = 12  # of its grid of votes
VOTE_REACH = 32  # pixels of the picture: the unit of a vote's offset and size
HAND_SPAN = 2.7  # a second look at a hand is this many palm squares wide
WRIST_SPAN = 3.4  # and one at a wrist, this many wrist widths
LIKELY, SURELY = 0.5, 0.95  # chances of a Sight

_DARK_FLOOR = 0.12  # of the mean, added before the log; or noise in a black ground would outweigh the hand
_LEAST_SPREAD = 0.04  # keeps the grain of a flat picture from being stretched into a pattern
_AGREEING = 0.4  # of a square's width: votes for centres this near each other are for one square
_SPENT = -30.0  # the logit of a vote that has been counted


class Sight(IntEnum):
    """What a picture may show. Several can hold at once."""

    FINGER = 0
    HAND = 1
    WRIST = 2
    BARE_SKIN = 3  # with no outline: behind a window, or filling the frame
    FIST = 4
    THING = 5  # something that is shaped like a limb, but is not one


class Axes(NamedTuple):
    """How a view lies in an image."""

    corner: complex  # its first pixel
    step: complex  # from one column to the next

    def point(self, in_view: complex) -> complex:
        return self.corner + self.step * in_view

    def within(self, other: Self) -> Self:
        """How it lies in another view of the same image."""
        return type(self)((self.corner - other.corner) / other.step, self.step / other.step)

    def affine(self) -> np.ndarray:
        corner, step = self
        return np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]])


class Placement(NamedTuple):
    """A square in an image."""

    centre: complex
    up: complex  # towards the fingertips, and as long as the square is wide

    def scaled(self, factor: complex) -> Self:
        """A factor that is not real and positive turns it too."""
        return self._replace(up=self.up * factor)

    def moved(self, by: float) -> Self:
        """Towards the fingertips, by a share of its width."""
        return self._replace(centre=self.centre + by * self.up)

    def axes(self, side: int) -> Axes:
        """Of an upright picture of the square, `side` pixels wide."""
        step = 1j * self.up / side
        return Axes(self.centre - step * (1 + 1j) * (side - 1) / 2, step)


class Frame:
    """A grey frame at halving sizes, so that any part of it can be seen through pixels that suit it."""

    def __init__(self, grey: np.ndarray) -> None:
        self.size = complex(*grey.shape[::-1])
        self.whole = Placement((self.size - 1 - 1j) / 2, -1j * max(grey.shape))
        self._levels = [grey.astype(np.float32, copy=False)]

    def view(self, axes: Axes, shape: tuple[int, int]) -> np.ndarray:
        level = max(int(math.log2(abs(axes.step)) + 0.35), 0)
        while len(self._levels) <= level:
            self._levels.append(cv2.pyrDown(self._levels[-1]))
        return _warped(self._levels[level], Axes(axes.corner / 2**level, axes.step / 2**level), shape)

    def holds(self, axes: Axes, shape: tuple[int, int]) -> np.ndarray:
        """Which pixels of a view lie in the frame."""
        return _within(axes.corner + 0.5 + 0.5j, axes.step, self.size, *shape)


class Vote(NamedTuple):
    square: Placement
    weight: float  # from 0 to 1: how well the network thinks that it has placed the square


class Look:
    """What the network makes of one square of a frame."""

    def __init__(self, frame: Frame, square: Placement) -> None:
        self.frame, self.square, self.map_axes = frame, square, square.axes(MAP_SIDE)
        axes = square.axes(SIDE)
        planes = network_input(frame.view(axes, (SIDE, SIDE)), frame.holds(axes, (SIDE, SIDE)))
        sights, maps, votes = _network().run(planes[None])
        self.sights: list[float] = sights[0].tolist()  # the chance of each Sight
        self.skin, self.valleys = maps[0]  # likewise, for each cell
        self._votes = votes.reshape(2, -1, VOTE_SIDE**2)

    def votes(self, part: Sight) -> Iterator[Vote]:
        """Where the hand's square may lie, or the wrist's: at different places, the likeliest first."""
        votes, axes = self._votes[int(part is Sight.WRIST)].copy(), self.square.axes(SIDE)
        while True:
            centre, up, weight = _counted(votes, cell_centres(VOTE_SIDE).ravel())
            yield Vote(Placement(axes.point(centre), axes.step * up), weight)

    def laid(self, plane: np.ndarray, axes: Axes, shape: tuple[int, int]) -> np.ndarray:
        """One of the look's maps, as another view of the frame shows it."""
        return _warped(plane, axes.within(self.map_axes), shape)

    @cached_property
    def main_skin(self) -> np.ndarray:
        """The map of skin, made sharper, less all but its largest patch."""
        skin = cv2.threshold(cv2.min(2 * self.skin - 0.5, 1.0), 0, 0, cv2.THRESH_TOZERO)[1]
        count, patches = cv2.connectedComponents((skin > 0.5).view(np.uint8), connectivity=4)
        if count > 2:
            largest = patches == 1 + np.bincount(patches.ravel())[1:].argmax()
            skin *= cv2.dilate(largest.view(np.uint8), np.ones((3, 3), np.uint8))
        return skin


def network_input(picture: np.ndarray, shown: np.ndarray) -> np.ndarray:
    """[2, SIDE, SIDE]: standardised log brightness, and which pixels lie in the frame."""
    mask = shown.view(np.uint8)
    logs = cv2.log(picture + np.float32(_DARK_FLOOR * cv2.mean(picture, mask)[0] + 1e-6))
    mean, spread = (value.item() for value in cv2.meanStdDev(logs, mask=mask))
    planes = np.empty((2, *picture.shape), np.float32)
    planes[1] = shown
    planes[0] = (logs - mean) * planes[1] / (spread + _LEAST_SPREAD)
    return planes


@cache
def cell_centres(side: int) -> np.ndarray:
    """Where the cells of a map, `side` cells wide, lie in the picture."""
    steps = (np.arange(side) + 0.5) * SIDE / side - 0.5
    return (steps + 1j * steps[:, None]).astype(np.complex64)


@cache
def _network() -> Session:
    return Session(WEIGHTS.read_bytes())


def _warped(image: np.ndarray, axes: Axes, shape: tuple[int, int]) -> np.ndarray:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, axes.affine(), shape[::-1], None, flags, cv2.BORDER_REPLICATE)


@kernel
def _within(corner: complex, step: complex, size: complex, height: int, width: int) -> np.ndarray:
    inside = np.empty((height, width), np.bool_)
    for row in range(height):
        start = corner + 1j * step * row
        for column in range(width):
            x, y = start.real + step.real * column, start.imag + step.imag * column
            inside[row, column] = (x >= 0) & (x <= size.real) & (y >= 0) & (y <= size.imag)
    return inside


@kernel
def _counted(votes: np.ndarray, cells: np.ndarray) -> tuple[complex, complex, float]:
    """The weighted mean of the votes that agree with the weightiest: a square in the picture, and that weight.

    Those votes are then spent, so that the next count finds another place.
    """
    best = np.argmax(votes[0])
    weight = 1 / (1 + math.exp(-votes[0, best]))
    first = cells[best] + VOTE_REACH * complex(votes[1, best], votes[2, best])
    centre, ahead, axis, log_size, total = 0j, 0j, 0j, 0.0, 0.0
    for cell in range(len(cells)):
        logit, x, y, size, ahead_x, ahead_y, axis_x, axis_y = votes[:, cell]
        place = cells[cell] + VOTE_REACH * complex(x, y)
        if abs(place - first) <= _AGREEING * VOTE_REACH * math.exp(votes[3, best]):
            share = 1 / (1 + math.exp(-max(logit, _SPENT))) ** 2
            centre, log_size, total = centre + share * place, log_size + share * size, total + share
            ahead, axis = ahead + share * complex(ahead_x, ahead_y), axis + share * complex(axis_x, axis_y)
            votes[0, cell] = _SPENT
    # The axis is voted on apart, as a doubled angle, so that doubt about which end is which does not turn it.
    up = cmath.rect(VOTE_REACH * math.exp(log_size / total), cmath.phase(axis) / 2)
    return centre / total, up if (ahead / up).real > 0 else -up, weight
