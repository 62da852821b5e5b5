"""Where in a frame a site's region lies. A network says what is in view and about where; the image says exactly."""

import numpy as np

from venule.errors import Reason, UnusableImage
from venule.regions.arms import locate_on_arm
from venule.regions.finger import Finger, locate_finger
from venule.regions.looks import LIKELY, SURELY, Frame, Look, Sight
from venule.regions.region import SHAPES
from venule.regions.sampling import Grid
from venule.sites import Site

_LEAST_WIDTH = 20  # pixels of the frame, across a region; anything smaller shows no veins
_MOST_HAND = 0.8  # of a frame that shows the hand's outline

_MISSING = {
    Site.FINGER: "no finger is in view",
    Site.PALM: "no palm is in view",
    Site.DORSAL: "no back of a hand is in view",
    Site.WRIST: "no bare wrist is in view",
}


def locate(grey: np.ndarray, site: Site) -> Grid:
    frame, shape = Frame(grey), SHAPES[site]
    first = Look(frame, frame.whole)
    grid = locate_finger(first, shape) if site is Site.FINGER else locate_on_arm(first, site, shape)
    if grid is None or grid.pitch() * len(grid.x) < _LEAST_WIDTH or not _is_centred_in(grey, grid):
        raise UnusableImage(Reason.NO_REGION, _MISSING[site] + _instead(first, site))
    return grid


def shows_outline(grey: np.ndarray, is_limb: bool) -> bool:
    """Whether an image that should be skin alone shows a limb's two edges, or a hand."""
    frame = Frame(grey)
    look = Look(frame, frame.whole)
    if not is_limb:
        share_of_frame = float(look.skin.mean()) * max(grey.shape) / min(grey.shape)
        return look.sights[Sight.HAND] > SURELY and share_of_frame < _MOST_HAND
    finger = Finger.seen_in(look)
    edges = finger and finger.edges()
    return edges is not None and edges.are_clear


def _is_centred_in(grey: np.ndarray, grid: Grid) -> bool:
    """The network may place a square beyond the frame, from a hand of which only an edge shows."""
    middle = len(grid.x) // 2, grid.x.shape[1] // 2
    return bool(0 <= grid.x[middle] < grey.shape[1] and 0 <= grid.y[middle] < len(grey))


def _instead(look: Look, site: Site) -> str:
    """What the image seems to show, as the end of a refusal."""
    sights = look.sights
    if sights[Sight.THING] > LIKELY and (site is Site.FINGER or sights[Sight.FINGER] <= LIKELY):
        return "; the image seems to show an object"
    if sights[Sight.HAND] > LIKELY:
        is_fist = sights[Sight.FIST] > LIKELY
        what, sites = ("a fist", [Site.DORSAL]) if is_fist else ("an open hand", [Site.PALM, Site.DORSAL])
    elif max(sights[Sight.FINGER], sights[Sight.WRIST]) > LIKELY:
        is_finger = sights[Sight.FINGER] > sights[Sight.WRIST]
        what, sites = ("a finger", [Site.FINGER]) if is_finger else ("a wrist", [Site.WRIST])
    else:
        return ""
    return "" if site in sites else f"; the image seems to show {what}, for which the site is {' or '.join(sites)}"
