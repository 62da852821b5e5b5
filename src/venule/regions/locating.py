"""Where in a frame a site's region lies."""

import numpy as np

from venule.regions.dorsal import locate_dorsal
from venule.regions.finger import locate_finger
from venule.regions.palm import locate_palm
from venule.regions.region import SHAPES
from venule.regions.sampling import Grid
from venule.regions.wrist import locate_wrist
from venule.sites import Site

_LOCATORS = {Site.FINGER: locate_finger, Site.PALM: locate_palm, Site.DORSAL: locate_dorsal, Site.WRIST: locate_wrist}


def locate(grey: np.ndarray, site: Site) -> Grid:
    return _LOCATORS[site](grey, SHAPES[site])
