"""An open hand: a square placed by the valleys between the fingers."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from venule.errors import Reason, UnusableImage
from venule.images import shrink
from venule.regions.discs import Disc
from venule.regions.sampling import Grid
from venule.regions.valleys import Valleys, outer_valleys

SIDE = 1.25  # of the square, in distances between the outer valleys
DEPTH = 0.75  # from the valleys' line to the square's centre, likewise

_VALLEYS_APART = 1.15  # palm radii, on a typical hand
_SEARCH_SIDE = 384
CLEAR_MISFIT = 0.8
_MOST_MISFIT = 1.6
_GAP_SHADES = (0.6, 0.8, 0.9)  # a gap is this much darker than the fingers beside it; fainter if they touch


class _Hand(NamedTuple):
    silhouette: np.ndarray
    centre: np.ndarray  # of the largest circle that fits in the palm
    radius: float


class OpenHand(NamedTuple):
    hand: _Hand
    valleys: Valleys
    zoom: np.ndarray  # from the image that was searched to the frame, along x and y

    def square(self, shape: tuple[int, int], side: float = SIDE, depth: float = DEPTH) -> Grid:
        steps = np.linspace(-side / 2, side / 2, shape[0])
        x, y = np.meshgrid(steps, steps + depth)
        return _square(self.hand, self.valleys.points, x, y, self.zoom)


def locate_palm(grey: np.ndarray, shape: tuple[int, int]) -> Grid:
    if best := likeliest(read_hands(grey, (1, -1))):
        return best.square(shape)
    raise UnusableImage(Reason.NO_REGION, "no open hand is in view: the roots of all four fingers must show")


def read_hands(grey: np.ndarray, polarities: Iterable[int]) -> Iterator[OpenHand | None]:
    """What each way of looking for a hand finds, likeliest first. Polarity 1 is a bright hand on a dark ground."""
    smooth, zoom = _searched(grey)
    for polarity in polarities:
        image = smooth if polarity > 0 else smooth.max() - smooth
        for level in _levels(image):
            yield from (_reading(image, hand, zoom) for hand in _find_hands(image, level, _GAP_SHADES))


def read_hands_on(grey: np.ndarray, discs: Iterable[Disc]) -> Iterator[OpenHand | None]:
    """Likewise, taking each disc for the palm: a sleeve may be wider and brighter than the hand."""
    smooth, zoom = _searched(grey)
    y, x = np.arange(len(smooth))[:, None], np.arange(smooth.shape[1])
    for disc in discs:
        near = np.hypot(x * zoom[0] - disc.centre.real, y * zoom[1] - disc.centre.imag) < 0.6 * disc.radius
        image, level = (smooth, disc.level) if disc.polarity > 0 else (smooth.max() - smooth, smooth.max() - disc.level)
        yield _reading(image, next(_find_hands(image, level, _GAP_SHADES[1:2], near)), zoom)


def _searched(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    smooth = cv2.GaussianBlur(shrink(grey, _SEARCH_SIDE), (5, 5), 0.7)
    return smooth, np.array(grey.shape[::-1]) / smooth.shape[::-1]


def _reading(image: np.ndarray, hand: _Hand | None, zoom: np.ndarray) -> OpenHand | None:
    return OpenHand(hand, valleys, zoom) if hand and (valleys := outer_valleys(image, *hand)) else None


def likeliest(readings: Iterable[OpenHand | None]) -> OpenHand | None:
    """The best of the readings, which are taken only until one is good enough."""
    best, least = None, _MOST_MISFIT
    for attempt, reading in enumerate(filter(None, readings)):
        if reading.valleys.misfit < least:
            best, least = reading, reading.valleys.misfit
        if least < CLEAR_MISFIT + 0.15 * attempt:
            break
    return best


def _levels(image: np.ndarray) -> Iterator[float]:
    """Brightnesses that may part hand from ground, likeliest first."""
    roots = np.sqrt(np.maximum(image[::3, ::3], 0)).ravel()
    level = _split(roots)
    yield level**2
    yield _split(roots[roots >= level]) ** 2  # a grey ground within a black border
    yield from (1.3 * level**2, 0.7 * level**2)


def _split(values: np.ndarray) -> float:
    """Otsu's threshold, with the top tenth clipped so that lamps and glare do not count as a class of their own."""
    ceiling = float(np.sort(values)[9 * len(values) // 10]) + 1e-6
    otsu, _ = cv2.threshold(np.minimum(values * (255 / ceiling), 255).astype(np.uint8), 0, 255, cv2.THRESH_OTSU)
    return otsu / 255 * ceiling


def _find_hands(
    image: np.ndarray, level: float, gap_shades: Sequence[float], near: np.ndarray | None = None
) -> Iterator[_Hand | None]:
    """What is brighter than `level`, parted at the gaps of each shade in turn."""
    bright = (image > level).astype(np.uint8)
    _, rough_radius = _largest_circle(bright, near)
    if rough_radius < 0.05 * max(image.shape):
        yield from [None] * len(gap_shades)
        return
    reach = 2 * round(0.12 * rough_radius) + 1
    filled = cv2.morphologyEx(image, cv2.MORPH_CLOSE, np.ones((reach, reach), np.uint8))
    for shade in gap_shades:
        silhouette = bright & ~_finger_gaps(image < shade * filled, bright)
        centre, radius = _largest_circle(silhouette, near)
        yield _Hand(silhouette, centre, radius) if radius > 0.6 * rough_radius else None


def _largest_circle(mask: np.ndarray, near: np.ndarray | None) -> tuple[np.ndarray, float]:
    """Centred in `near`, if given. Specks and glints inside the mask do not count as holes."""
    # A hole's outline runs the other way round. Asking OpenCV for the nesting instead is slow on a noisy frame.
    outlines, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    holes = (outline for outline in outlines if cv2.contourArea(outline, oriented=True) > 0)
    small = [hole for hole in holes if max(cv2.boundingRect(hole)[2:]) - 1 < len(mask) / 12]
    solid = cv2.drawContours(mask.copy(), small, -1, 1, cv2.FILLED)
    half = cv2.erode(solid, np.ones((2, 2), np.uint8))[::2, ::2]  # eroded first, so that thin gaps survive
    depth = cv2.distanceTransform(cv2.copyMakeBorder(half, 1, 1, 1, 1, cv2.BORDER_CONSTANT), cv2.DIST_L2, 5)
    _, radius, _, centre = cv2.minMaxLoc(depth if near is None else depth * np.pad(near[::2, ::2], 1))
    return 2.0 * (np.array(centre) - 1), 2 * radius


def _finger_gaps(dark_lines: np.ndarray, bright: np.ndarray) -> np.ndarray:
    """The shadows between fingers that touch: dark lines that reach the hand's outline, as its veins do not."""
    dark = cv2.copyMakeBorder(dark_lines | (1 - bright), 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=1)
    cv2.floodFill(dark, None, (0, 0), 2, flags=8)
    return dark[1:-1, 1:-1] >> 1


def _square(hand: _Hand, valleys: np.ndarray, x: np.ndarray, y: np.ndarray, zoom: np.ndarray) -> Grid:
    middle, across = valleys.mean(axis=0), valleys[1] - valleys[0]
    # Spreading the fingers parts the valleys, and moving the thumb changes the circle; their mean is steadier.
    across = across * np.sqrt(_VALLEYS_APART * hand.radius / np.hypot(*across))
    down = np.array([-across[1], across[0]])
    if down @ (hand.centre - middle) < 0:
        across, down = -across, -down
    small = Grid.through(np.column_stack([across, down, middle]), x, y, np.ones(x.shape, bool))
    skin = cv2.morphologyEx(hand.silhouette, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    rim = 2 * round(0.08 * hand.radius) + 1  # the skin curves away there, alike on every hand
    on_skin = cv2.remap(cv2.erode(skin, np.ones((rim, rim), np.uint8)), small.x, small.y, cv2.INTER_NEAREST) > 0
    return Grid.through(np.column_stack([np.diag(zoom), (zoom - 1) / 2]), small.x, small.y, on_skin)
