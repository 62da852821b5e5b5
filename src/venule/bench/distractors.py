"""Distinct synthetic identities by the million, to fill a gallery with.

Rendering a million would take hours. So a prime number of donors are rendered, and each further code is a mosaic of
theirs: tile t of code a + DONORS * b comes from donor (a + b * t) mod DONORS. Two such lines cross at most once, so any
two codes share at most one tile of their nine or ten.

Seams cut the long veins by which strangers resemble each other, so mosaics are easier than rendered identities.
`venule bench` shows by how much, and measures the shortlist against rendered and real identities as well.
"""

import io
import itertools
from pathlib import Path

import numpy as np
import platformdirs

from venule.datasets.synthetic import Studio
from venule.errors import UnusableImage
from venule.models.cells.codes import CellModel
from venule.models.cells.matcher import TAIL, store_redundancy
from venule.recognizer import Recognizer
from venule.regions import REGION_VERSIONS
from venule.runtime.files import write_atomically
from venule.runtime.parallel import Progress, no_progress, parallel_map

DONORS = 2003
_TILE = (16, 16)  # fine cells
_PER_SENSOR = 20
_FIRST_SEED = 1_000_000  # far from the sensors that the demo, the tests and training use


class Distractors:
    """Codes numbered from 0 up to the square of the number of donors. The first are the donors' own."""

    def __init__(self, model: CellModel, donors: np.ndarray) -> None:
        self.donors, self._layout = donors, model.layout
        rows, columns = np.indices(model.layout.shape)
        fine = rows // _TILE[0] * (model.layout.shape[1] // _TILE[1]) + columns // _TILE[1]
        coarse = fine[:: model.layout.pool[0], :: model.layout.pool[1]]
        self._tiles = np.concatenate([coarse.ravel(), *[fine.ravel(), np.zeros(TAIL, int)] * model.layout.fine_grids])

    def codes(self, start: int, stop: int) -> np.ndarray:
        count, parts = len(self.donors), []
        for slope in range(start // count, (stop - 1) // count + 1):
            firsts = np.arange(max(start - slope * count, 0), min(stop - slope * count, count))
            part = self.donors[firsts]
            for tile in range(1, self._tiles.max() + 1):
                np.copyto(part, self.donors[(firsts + slope * tile) % count], where=self._tiles == tile)
            parts.append(part)
        codes = np.concatenate(parts)
        for code in codes:
            store_redundancy(code, self._layout)
        return codes


def cache_folder() -> Path:
    return platformdirs.user_cache_path("venule", ensure_exists=True)


def rendered_donors(model: CellModel, count: int, progress: Progress = no_progress) -> np.ndarray:
    """One code each of `count` synthetic identities, on many sensors. They are kept in the user's cache folder."""
    path = cache_folder() / f"donors-{model.site}-{REGION_VERSIONS[model.site]}-{model.encoder}-{count}.npy"
    if path.exists():
        return np.load(path)
    recognizer = Recognizer(model.site, model)

    def render(seed: int) -> list[bytes]:
        studio, codes = Studio(model.site, seed), []
        for identity in range(_PER_SENSOR):
            try:
                codes.append(recognizer.encode(studio.images(identity, 1)[0]).code)
            except UnusableImage:
                continue
        return codes

    codes: list[bytes] = []
    for rendered in parallel_map(render, itertools.count(_FIRST_SEED)):
        codes += rendered[: count - len(codes)]
        progress("Rendering distractors", len(codes), count)
        if len(codes) == count:
            break
    donors, file = np.frombuffer(bytearray().join(codes), np.uint8).reshape(count, -1), io.BytesIO()
    np.save(file, donors)
    write_atomically(path, file.getvalue())
    return donors
