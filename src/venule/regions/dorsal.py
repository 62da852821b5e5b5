"""The back of a hand, open or closed: the same square of skin either way."""

from itertools import chain, islice

import cv2
import numpy as np

from venule.errors import Reason, UnusableImage
from venule.regions.corners import without_black_corners
from venule.regions.discs import find_discs
from venule.regions.fist import Fist, find_fist
from venule.regions.palm import CLEAR_MISFIT, OpenHand, likeliest, read_hands, read_hands_on
from venule.regions.sampling import Grid

_OPEN_SIDE, _OPEN_DEPTH = 1.45, 0.95  # in distances between the outer valleys of the fingers
_FIST_SIDE = 1.55  # in half-widths of the hand
_FIST_SETBACK = 0.15  # likewise, from its middle: away from the knuckles, which look alike on every hand
_LEAST_FINGER = 1.1  # palm radii
_SURE_MERIT = 0.6
_LONG_FIST = 1.65  # in half-widths of the hand; longer, it may be an open hand with its fingers together
_RIM = 0.06  # of the hand's width; the skin curves away there, alike on every hand


def locate_dorsal(grey: np.ndarray, shape: tuple[int, int]) -> Grid:
    """An open hand's outline can pass for a long fist's, and a fist's grooves for valleys, so fingers decide."""
    grey = without_black_corners(grey)
    if discs := find_discs(grey):
        polarity = discs[0].polarity
        readings = read_hands(grey, [polarity])
        hand, fist = likeliest(filter(_has_fingers, islice(readings, 1))), None
        if hand is None or hand.valleys.misfit > CLEAR_MISFIT:
            fist = find_fist(grey, discs)
        if fist and (hand or fist.merit < _SURE_MERIT or fist.length > _LONG_FIST):
            on_discs = read_hands_on(grey, [fist.disc, *(disc for disc in discs[:2] if disc.polarity == polarity)])
            hand = likeliest(filter(_has_fingers, chain([hand], islice(readings, 2), on_discs)))
        elif not fist:  # fingertips may be out of view
            hand = likeliest(chain([hand], islice(readings, 3), filter(_has_fingers, read_hands_on(grey, discs[:2]))))
        if hand:
            return hand.square(shape, _OPEN_SIDE, _OPEN_DEPTH)
        if fist:
            return _square_on(fist, shape)
    raise UnusableImage(Reason.NO_REGION, "no hand is in view: a fist, or the roots of four fingers, must show")


def _has_fingers(hand: OpenHand | None) -> bool:
    return hand is not None and hand.valleys.finger_length > _LEAST_FINGER


def _square_on(fist: Fist, shape: tuple[int, int]) -> Grid:
    disc, arm = fist.disc, fist.arm
    steps = np.linspace(-_FIST_SIDE / 2, _FIST_SIDE / 2, shape[0]) * disc.radius
    points = disc.centre + disc.heading * (1j * steps - steps[:, None] - _FIST_SETBACK * disc.radius)
    grid = Grid(points.real.astype(np.float32), points.imag.astype(np.float32), np.ones(shape, bool))
    in_view = Grid.through(cv2.invertAffineTransform(arm.to_frame), *grid)
    columns = np.clip(np.rint(in_view.x).astype(np.intp), 0, len(arm.widths) - 1)
    return grid._replace(
        on_skin=np.abs(in_view.y - arm.rows.mean(axis=0)[columns]) < (0.5 - _RIM) * arm.widths[columns]
    )
