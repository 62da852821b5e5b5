"""Where a tracker saw the hand."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from venule.errors import Reason, UnusableImage
from venule.regions import Region, find_region
from venule.sites import Site

_LEAST_CERTAINTY = 0.5  # stricter than encoding, since a camera may watch an empty scene all day


class Sighting(NamedTuple):
    corners: np.ndarray  # [4, 2]: the (x, y) of its box, in order around it
    width: float  # across the finger, hand or arm, in pixels
    region: Region | None = None  # if the tracker made it along the way

    @property
    def centre(self) -> np.ndarray:
        return self.corners.mean(axis=0)


Tracker: TypeAlias = Callable[[np.ndarray], Sighting]  # takes a grey frame; raises UnusableImage if it sees no hand


def track_region(grey: np.ndarray, site: Site) -> Sighting:
    """The region finder, with the checks that encoding makes."""
    region = find_region(grey, site)
    assert region.grid is not None
    points = np.dstack([region.grid.x, region.grid.y])
    if region.grid.certainty < _LEAST_CERTAINTY:
        raise UnusableImage(Reason.NO_REGION, "nothing is clearly in view")
    top, bottom = points[[0, -1], points.shape[1] // 2]
    return Sighting(points[[0, 0, -1, -1], [0, -1, -1, 0]], float(np.hypot(*(bottom - top))), region)
