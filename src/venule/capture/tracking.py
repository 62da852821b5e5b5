"""Where a tracker saw the hand."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import cv2
import numpy as np

from venule.errors import Reason, UnusableImage
from venule.regions import Region, find_region
from venule.sites import Site

_LEAST_EDGE_STEP = 0.45  # in log brightness; the faintest real fingers have 0.55
_ACROSS_EDGE = np.linspace(-0.2, 0.3, 20, dtype=np.float32)[:, None, None]  # in widths, outwards


class Sighting(NamedTuple):
    corners: np.ndarray  # [4, 2]: the (x, y) of its box, in order around it
    width: float  # across the finger, hand or arm, in pixels
    region: Region | None = None  # if the tracker made it along the way

    @property
    def centre(self) -> np.ndarray:
        return self.corners.mean(axis=0)


Tracker: TypeAlias = Callable[[np.ndarray], Sighting]  # takes a grey frame; raises UnusableImage if it sees no hand


def track_region(grey: np.ndarray, site: Site) -> Sighting:
    """The site's own region finder, with the checks that encoding makes."""
    region = find_region(grey, site)
    assert region.grid is not None
    points = np.dstack([region.grid.x, region.grid.y])
    if site.is_limb and _edge_step(grey, points[0], points[-1]) < _LEAST_EDGE_STEP:
        raise UnusableImage(Reason.NO_REGION, "nothing stands out from the ground")
    top, bottom = points[[0, -1], points.shape[1] // 2]
    return Sighting(points[[0, 0, -1, -1], [0, -1, -1, 0]], float(np.hypot(*(bottom - top))), region)


def _edge_step(grey: np.ndarray, top: np.ndarray, bottom: np.ndarray) -> float:
    """How far the brightness changes across a limb's clearer edge, along most of its length.

    A finder may assume that it was given a limb, and make do with stripes or scratches. A camera that watches an empty
    scene all day may not.
    """
    steps = []
    for edge, other in ((top, bottom), (bottom, top)):
        places = edge + _ACROSS_EDGE * (edge - other)
        strip = cv2.remap(grey, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        logs = np.log(cv2.blur(strip, (15, 3)) + 0.1 * strip.mean() + 1e-6)
        steps.append(float(np.quantile(np.ptp(logs, axis=0), 0.35)))
    return max(steps)
