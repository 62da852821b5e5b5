"""Signs of eight oriented line filters: a model with nothing learned, to measure the default against."""

import cv2
import numpy as np

from venule.models.base import encoder_hash
from venule.models.cells.codes import CellModel, Responses, pool
from venule.regions import Region
from venule.sites import Site

_SIGMA = 2.2  # pixels across a vein
_ELONGATION = 1.6
_SURROUND = 6  # pixels; shading wider than this is taken out
_RUN = 41  # pixels along a finger; what stays the same for this long is its rim, not a vein


class FilterBits(CellModel):
    name = "filter-bits"

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self.encoder = encoder_hash(repr((self.name, _SIGMA, _ELONGATION, _SURROUND, _RUN)).encode())
        self._filters = [_line_filter(np.pi * step / 8).astype(np.float32) for step in range(8)]

    def respond(self, region: Region) -> tuple[Responses, Responses]:
        logs = cv2.log(region.pixels + np.float32(0.03 * region.pixels.mean()))
        if self.site is Site.FINGER:
            logs -= cv2.blur(logs, (_RUN, 1), borderType=cv2.BORDER_REFLECT)
        logs -= cv2.GaussianBlur(logs, (0, 0), _SURROUND)
        values = np.stack([cv2.filter2D(logs, -1, f, anchor=(9, 9))[::2, ::2] for f in self._filters])
        trusted = pool(region.mask, (2, 2)) == 1
        levelled = np.tanh(2 * values / (values.std() + 1e-9)) * trusted  # no one strong cell decides a coarse one
        coarse = Responses(pool(levelled, self.coarse_pool), pool(trusted, self.coarse_pool) >= 0.5)
        return coarse, Responses(values, trusted)


def _line_filter(angle: float) -> np.ndarray:
    """The second derivative of a Gaussian across the line, with a mean of zero."""
    y, x = np.mgrid[-10:10, -10:10] + 0.5
    across = (x * np.cos(angle) + y * np.sin(angle)) / _SIGMA
    along = (y * np.cos(angle) - x * np.sin(angle)) / (_SIGMA * _ELONGATION)
    bell = np.exp(-(across**2 + along**2) / 2)
    return (across**2 - np.average(across**2, weights=bell)) * bell
