"""Signs of eight oriented line filters: a model with nothing learned, to measure the default against."""

from typing import Any, ClassVar

import numpy as np

from venule.models.cells.codes import CellModel, Responses, pool
from venule.models.cells.layouts import LAYOUTS, CellLayout
from venule.models.cells.lines import LineFilters
from venule.regions import Region
from venule.sites import Site


class FilterBits(CellModel):
    name = "filter-bits"
    saved_settings: ClassVar[dict[str, Any]] = {"filters": LineFilters, "layout": CellLayout}

    def __init__(self, site: Site, filters: LineFilters | None = None, layout: CellLayout | None = None) -> None:
        super().__init__(site, layout or LAYOUTS[site])
        self.filters = filters or LineFilters()
        self.encoder = self.encoder_from(self.filters, [*self.layout.grid().values()])

    def respond(self, region: Region) -> list[Responses]:
        values, trusted = self.filters.respond(region), pool(region.mask, (2, 2)) == 1
        levelled = np.tanh(2 * values / (values.std() + 1e-9)) * trusted  # no one strong cell decides a coarse one
        coarse = Responses(pool(levelled, self.coarse_pool), pool(trusted, self.coarse_pool) >= 0.5)
        return [coarse, Responses(values, trusted)]
