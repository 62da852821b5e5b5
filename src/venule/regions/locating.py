"""Where in a frame a site's region lies. A network says what is in view and about where; the image says exactly."""

import numpy as np

from venule.errors import Reason, UnusableImage
from venule.regions.finger import unwrap_finger
from venule.regions.looks import HAND_SPAN, WRIST_SPAN, Frame, Look, Sight, Vote
from venule.regions.region import SHAPES
from venule.regions.sampling import Grid
from venule.regions.squares import bare_square, dorsal_square, square_grid
from venule.regions.valleys import settled_on_valleys
from venule.regions.wrist import unwrap_wrist
from venule.sites import Site

LEAST = 0.0


def locate(grey: np.ndarray, site: Site) -> Grid:
    frame = Frame(grey)
    first, shape = Look(frame, frame.whole), SHAPES[site]
    part = Sight.WRIST if site is Site.WRIST else Sight.HAND
    if site is Site.FINGER:
        grid = unwrap_finger(first, shape)
    elif first.sights[Sight.BARE_SKIN] > max(first.sights[part], 0.3):
        square = bare_square(first)
        grid = square and square_grid(first, square, shape)
    else:
        look, vote = _closer(first, part)
        square = vote.square
        if site is Site.WRIST:
            grid = unwrap_wrist(look, square, shape)
        else:
            if look.sights[Sight.FIST] < 0.5:
                square = settled_on_valleys(look, square)
            grid = square_grid(look, dorsal_square(square) if site is Site.DORSAL else square, shape)
        grid = grid and grid._replace(confidence=vote.weight)
    if not grid:
        raise UnusableImage(Reason.NO_REGION, "none")
    return grid


def _closer(look: Look, part: Sight) -> tuple[Look, Vote]:
    vote = look.vote(part)
    for _ in range(3):
        before = vote.square
        look = Look(look.frame, before.scaled(WRIST_SPAN if part is Sight.WRIST else HAND_SPAN))
        vote = look.vote(part)
        if (abs(vote.square.centre - before.centre) + abs(vote.square.up - before.up)) < 0.25 * abs(before.up):
            break
    return look, vote


def shows_outline(grey):
    return False
