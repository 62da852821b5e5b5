"""The default model: a small network, trained on synthetic images, gives the bits and says which to trust."""

from typing import Any, ClassVar

from venule.models.cells.codes import CellModel, Responses, pool
from venule.models.cells.layouts import LAYOUTS, CellLayout
from venule.models.cells.lines import LineFilters
from venule.models.contrast import Contrast
from venule.models.onnx_file import graph_hash
from venule.regions import Region
from venule.runtime.session import Session
from venule.sites import Site

ODD_BITS = 3  # the last outputs change sign when the region is turned half round; the others stay
LEAST_RELIABILITY = -1.0  # the logit below which a cell is not trusted

# Chosen on the benchmark sets. Real hands share more of their anatomy than fingers; wrists are taken to be like palms.
_SAFETY_MARGINS = {Site.FINGER: 1.2, Site.PALM: 1.35, Site.DORSAL: 1.25, Site.WRIST: 1.35}
# Narrower than a vein, since the network already reads the veins and these are to add what it misses.
_FINE_LINES = LineFilters(sigma=1.7, elongation=2.0, surround=5.0, shrink=2)


class LocalCode(CellModel):
    name = "local-code"
    saved_settings: ClassVar[dict[str, Any]] = {
        "contrast": Contrast,
        "least_reliability": float,
        "lines": LineFilters,
        "layout": CellLayout,
    }

    def __init__(
        self,
        site: Site,
        network: bytes,
        contrast: Contrast | None = None,
        least_reliability: float = LEAST_RELIABILITY,
        lines: LineFilters | None = None,
        layout: CellLayout | None = None,
    ) -> None:
        super().__init__(site, layout or LAYOUTS[site]._replace(fine_grids=2, odd_bits=2**ODD_BITS - 1))
        self.safety_margin = _SAFETY_MARGINS[self.site]
        self.network, self.contrast, self.least_reliability = network, contrast or Contrast(), least_reliability
        self.lines, self._session = lines or _FINE_LINES, Session(network)
        self.encoder = self.encoder_from(
            graph_hash(network), self.contrast, least_reliability, self.lines, [*self.layout.grid().values()]
        )

    def respond(self, region: Region) -> list[Responses]:
        [fine], [coarse] = self._session.run(self.contrast.network_input(region)[None])
        coarse = pool(coarse, tuple(size // 2 for size in self.coarse_pool))
        on_skin = pool(region.mask, (2, 2)) == 1
        trusted = on_skin & (fine[0] > self.least_reliability)
        coarsely_trusted = (pool(on_skin, self.coarse_pool) >= 0.5) & (coarse[0] > self.least_reliability)
        grids = [Responses(coarse[1:], coarsely_trusted), Responses(fine[1:], trusted)]
        # The filters cannot tell a vein from dirt, so they only count where the network sees veins.
        return [*grids, Responses(self.lines.respond(region), trusted)] if self.layout.fine_grids == 2 else grids
