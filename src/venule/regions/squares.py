"""Flat regions: a square on a hand, or on skin that shows no outline."""

import math

import cv2
import numpy as np

from venule.regions.looks import MAP_SIDE, Look, Placement
from venule.regions.sampling import Grid

DORSAL_SIDE, DORSAL_SETBACK = 1.16, 0.16  # in palm squares: away from the knuckles, which look alike on every hand
# Real fists show more of their fingers than synthetic ones, which draws the network's square towards the knuckles.
_FIST_SIDE, _FIST_SETBACK = 0.97, 0.095
_OF_OPENING = 0.85  # the side of a square on bare skin, to that of a square as large as all the skin in view


def dorsal_square(palm: Placement, is_fist: bool) -> Placement:
    square = palm.moved(-DORSAL_SETBACK).scaled(DORSAL_SIDE)
    return square.scaled(_FIST_SIDE).moved(-_FIST_SETBACK) if is_fist else square


def bare_square(look: Look) -> Placement | None:
    """In the middle of the skin. With no anatomy to go by, the frame's own axes hold from one image to the next."""
    moments = cv2.moments(look.main_skin)
    if (area := moments["m00"]) < 12:
        return None
    centre = look.map_axes.point(complex(moments["m10"], moments["m01"]) / area)
    return Placement(centre, look.square.up / MAP_SIDE * _OF_OPENING * math.sqrt(area))


def square_grid(look: Look, square: Placement, shape: tuple[int, int]) -> Grid:
    side = shape[0]
    axes = square.scaled(side / (side - 1)).axes(side)
    # The skin curves away at the outline, alike on every hand.
    on_skin = look.laid(cv2.erode(look.skin, np.ones((3, 3), np.uint8)), axes, shape) > 0.5
    y, x = np.indices(shape, np.float32)
    return Grid.through(axes.affine(), x, y, on_skin)
