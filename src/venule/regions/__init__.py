"""A grey frame becomes an aligned region with a mask."""

import cv2
import numpy as np

from venule.images import resized
from venule.regions.checks import check_cropped, check_frame, check_region
from venule.regions.locating import locate
from venule.regions.region import REGION_VERSIONS, SHAPES, Region
from venule.regions.sampling import Grid, sample
from venule.regions.stripes import without_stripes
from venule.sites import Site

__all__ = ["REGION_VERSIONS", "SHAPES", "Grid", "Region", "find_region", "locate"]


def find_region(grey: np.ndarray, site: Site, cropped: bool = False, keep_frame: bool = False) -> Region:
    """The region of a grey image. Raises UnusableImage where there is none, or it holds no signal."""
    check_frame(grey)
    grey = without_stripes(grey)
    if cropped:
        check_cropped(grey, site.is_limb)
        grid, pixels, on_skin = None, _fitted(grey, site), np.ones(SHAPES[site], bool)
    else:
        grid = locate(grey, site)
        pixels, on_skin = sample(grey, grid)
    region = Region(site, pixels, on_skin & ~_clipped(pixels), cropped, grid=grid, frame=grey if keep_frame else None)
    check_region(region)
    return region


def _fitted(grey: np.ndarray, site: Site) -> np.ndarray:
    """A ready region at the site's own size."""
    if site is Site.FINGER and grey.shape[0] > grey.shape[1]:
        grey = np.rot90(grey)
    return resized(grey, SHAPES[site])


def _clipped(pixels: np.ndarray) -> np.ndarray:
    """Patches that are burnt out or black, with their borders."""
    extreme = ((pixels > 0.998) | (pixels < 1e-4)).astype(np.uint8)
    return cv2.dilate(cv2.erode(extreme, np.ones((3, 3), np.uint8)), np.ones((5, 5), np.uint8)) > 0
