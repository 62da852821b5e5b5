"""A network that gives one vector an image, compared by its cosine. All five papers' models are of this kind."""

from dataclasses import astuple

import numpy as np

from venule.errors import ModelError
from venule.models.base import Model, encoder_hash
from venule.models.card import weights_hash
from venule.models.session import open_session
from venule.models.views import View
from venule.regions import Region
from venule.sites import Site


class Embedding(Model):
    """A code is the vector at unit length and then its length, as float32."""

    name = "embedding"

    def __init__(self, site: Site, network: bytes, view: View) -> None:
        self.site, self.network, self.view = site, network, view
        self.reads_frames = view.source == "frame"
        self.encoder = encoder_hash(repr((weights_hash(network), astuple(view))).encode())
        self._session = open_session(network)
        self.code_size = 4 * (self._session.get_outputs()[0].shape[1] + 1)

    def encode(self, region: Region) -> np.ndarray:
        return self.encode_view(self.view.of(region))

    def encode_view(self, picture: np.ndarray) -> np.ndarray:
        [[vector]] = self._session.run(None, {"regions": np.ascontiguousarray(picture, np.float32)[None, None]})
        length = np.linalg.norm(vector)
        if not np.isfinite(length):
            raise ModelError("the model's network gives values that are not finite; train it again")
        return np.append(vector / max(length, 1e-12), length).astype("<f4").view(np.uint8)

    def compare(self, probes: np.ndarray, references: np.ndarray) -> np.ndarray:
        return probes.view("<f4")[:, :-1] @ references.view("<f4")[:, :-1].T
