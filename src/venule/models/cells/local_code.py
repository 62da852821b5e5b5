"""The default model: a small network, trained on synthetic images, gives the bits and says which to trust."""

from venule.models.card import weights_hash
from venule.models.cells.codes import CellModel, Responses, pool
from venule.models.contrast import network_input
from venule.models.session import open_session
from venule.regions import Region
from venule.sites import Site

ODD_BITS = 3  # the last outputs change sign when the region is turned half round; the others stay
LEAST_RELIABILITY = -1.0  # the logit below which a cell is not trusted


class LocalCode(CellModel):
    name = "local-code"

    def __init__(self, site: Site, network: bytes) -> None:
        super().__init__(site, odd_bits=2**ODD_BITS - 1)
        self.safety_margin = 1.25 if site.is_limb else 1.5  # real hands share more of their anatomy than fingers do
        self.network, self.encoder = network, weights_hash(network)
        self._session = open_session(network)

    def respond(self, region: Region) -> tuple[Responses, Responses]:
        [fine], [coarse] = self._session.run(None, {"regions": network_input(region)[None]})
        coarse = pool(coarse, tuple(size // 2 for size in self.coarse_pool))
        on_skin = pool(region.mask, (2, 2)) == 1
        trusted = on_skin & (fine[0] > LEAST_RELIABILITY)
        coarsely_trusted = (pool(on_skin, self.coarse_pool) >= 0.5) & (coarse[0] > LEAST_RELIABILITY)
        return Responses(coarse[1:], coarsely_trusted), Responses(fine[1:], trusted)
