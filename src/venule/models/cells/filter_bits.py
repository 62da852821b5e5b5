"""Signs of eight oriented line filters: a model with nothing learned, to measure the default against."""

from dataclasses import dataclass
from typing import Any, ClassVar

import cv2
import numpy as np

from venule.models.cells.codes import CellModel, Responses, pool
from venule.models.cells.layouts import LAYOUTS, CellLayout
from venule.regions import Region
from venule.sites import Site


@dataclass(frozen=True)
class LineFilters:
    sigma: float = 2.2  # pixels across a vein
    elongation: float = 1.6
    surround: float = 6.0  # pixels; shading wider than this is taken out
    run: int = 41  # pixels along a finger; what stays the same for this long is its rim, not a vein


class FilterBits(CellModel):
    name = "filter-bits"
    saved_settings: ClassVar[dict[str, Any]] = {"filters": LineFilters, "layout": CellLayout}

    def __init__(self, site: Site, filters: LineFilters | None = None, layout: CellLayout | None = None) -> None:
        super().__init__(site, layout or LAYOUTS[site])
        self.filters = filters or LineFilters()
        self.encoder = self.encoder_from(self.filters, self.layout.grid())
        self._kernels = [_line_filter(np.pi * step / 8, self.filters).astype(np.float32) for step in range(8)]

    def respond(self, region: Region) -> tuple[Responses, Responses]:
        logs = cv2.log(region.pixels + np.float32(0.03 * region.pixels.mean()))
        if self.site is Site.FINGER:
            logs -= cv2.blur(logs, (self.filters.run, 1), borderType=cv2.BORDER_REFLECT)
        logs -= cv2.GaussianBlur(logs, (0, 0), self.filters.surround)
        values = np.stack([cv2.filter2D(logs, -1, f, anchor=(9, 9))[::2, ::2] for f in self._kernels])
        trusted = pool(region.mask, (2, 2)) == 1
        levelled = np.tanh(2 * values / (values.std() + 1e-9)) * trusted  # no one strong cell decides a coarse one
        coarse = Responses(pool(levelled, self.coarse_pool), pool(trusted, self.coarse_pool) >= 0.5)
        return coarse, Responses(values, trusted)


def _line_filter(angle: float, filters: LineFilters) -> np.ndarray:
    """The second derivative of a Gaussian across the line, with a mean of zero."""
    y, x = np.mgrid[-10:10, -10:10] + 0.5
    across = (x * np.cos(angle) + y * np.sin(angle)) / filters.sigma
    along = (y * np.cos(angle) - x * np.sin(angle)) / (filters.sigma * filters.elongation)
    bell = np.exp(-(across**2 + along**2) / 2)
    return (across**2 - np.average(across**2, weights=bell)) * bell
