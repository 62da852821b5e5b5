"""Models whose code is a grid of eight-bit cells that is compared at its best alignment."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from venule.models.base import Model, Screen, encoder_hash
from venule.models.cells.layouts import LAYOUTS, CellLayout
from venule.models.cells.matcher import TAIL, VERSION, check_layout, compare_codes, store_redundancy
from venule.models.cells.screen import FEW, CellScreen
from venule.models.cells.warps import warps_of
from venule.regions import SHAPES, Region
from venule.runtime.jit import kernel
from venule.sites import Site


class Responses(NamedTuple):
    """Laid out as the region is; the sign of each of the eight channels becomes a bit."""

    values: np.ndarray  # [8, rows, columns]
    trusted: np.ndarray  # [rows, columns]


class CellModel(Model):
    def __init__(self, site: Site, layout: CellLayout) -> None:
        self.site, self.layout = Site(site), layout
        check_layout(layout, SHAPES[self.site])
        self._transposed = _is_transposed(self.site, layout)
        self.coarse_pool = coarse_pool(self.site, layout)
        self._coarse_size = math.prod(self.layout.shape) // math.prod(self.layout.pool)
        self.code_size = self._coarse_size + self.layout.fine_grids * (math.prod(self.layout.shape) + TAIL)

    @property
    def matcher(self) -> str:
        return f"cells {VERSION} {encoder_hash(repr(tuple(self.layout)).encode())}"

    @abstractmethod
    def respond(self, region: Region) -> list[Responses]:
        """The coarse responses, and then those of each fine grid."""

    def encode(self, region: Region) -> np.ndarray:
        coarse, *fines = self.respond(region)
        parts = [self._pack(coarse, self.layout.odd_bits)]
        for fine, odd_bits in zip(fines, (self.layout.odd_bits, 0), strict=False):
            parts += [self._pack(fine, odd_bits), np.zeros(TAIL, np.uint8)]
        code = np.concatenate(parts)
        store_redundancy(code, self.layout)
        return code

    def compare(self, probes: np.ndarray, references: np.ndarray, exhaustive: bool = False) -> np.ndarray:
        return compare_codes(self._checked(probes), self._checked(references), self.layout, exhaustive)[..., 0]

    def screen(self, capacity: int) -> Screen | None:
        # A few hundred coarse bits only find a mate reliably if a network has learned to make them steady.
        return CellScreen(self.layout, capacity) if self.network and capacity > FEW else None

    def align(self, probe: np.ndarray, reference: np.ndarray) -> np.ndarray:
        codes = self._checked(np.stack([probe, reference]))
        _, turn, warp, *shift = compare_codes(codes[:1], codes[1:], self.layout, False)[0, 0].astype(int)
        # The match takes cells of the code that sorts first to the other's, about the grid's centre.
        linear = warps_of(self.layout).maps[warp] * (-1 if turn else 1)
        to_xy = np.eye(2) if self._transposed else np.eye(2)[::-1]
        linear, centre = to_xy @ linear @ to_xy, (np.array(SHAPES[self.site][::-1]) - 1) / 2
        affine = np.column_stack([linear, centre + 2 * to_xy @ shift - linear @ centre])
        return affine if bytes(codes[1]) < bytes(codes[0]) else cv2.invertAffineTransform(affine)

    def draw(self, code: np.ndarray) -> np.ndarray:
        cells = code[self._coarse_size :][: math.prod(self.layout.shape)].reshape(self.layout.shape)
        cells = cells.T if self._transposed else cells
        colours = np.dstack([np.bitwise_count(cells & bits) * (180 // bits.bit_count()) for bits in (0xC0, 0x38, 0x07)])
        return ((colours + 70) * (cells[..., None] > 0)).astype(np.uint8).repeat(6, 0).repeat(6, 1)

    def _pack(self, responses: Responses, odd_bits: int) -> np.ndarray:
        cells = _cells(responses.values, responses.trusted, odd_bits)
        return (cells.T if self._transposed else cells).ravel()

    def _checked(self, codes: np.ndarray) -> np.ndarray:
        """The kernels check no bounds, and are compiled for one type of array."""
        return np.require(codes.reshape(len(codes), self.code_size), np.uint8, ["C", "W"])


@kernel
def _cells(values: np.ndarray, trusted: np.ndarray, odd_bits: int) -> np.ndarray:
    cells = np.zeros(trusted.shape, np.uint8)
    for row in range(len(cells)):
        for bit in range(8):
            for column in range(trusted.shape[1]):
                cells[row, column] |= (values[bit, row, column] > 0) << (7 - bit)
        for column, cell in enumerate(cells[row]):
            # 0 means untrusted, either way round.
            cells[row, column] = (cell ^ 0x80 * (cell == 0 or cell == odd_bits)) * trusted[row, column]
    return cells


def coarse_pool(site: Site, layout: CellLayout | None = None) -> tuple[int, int]:
    """The fine cells in a coarse one, down and across the region."""
    layout = layout or LAYOUTS[site]
    down, across = layout.pool
    return (across, down) if _is_transposed(site, layout) else (down, across)


def _is_transposed(site: Site, layout: CellLayout) -> bool:
    return SHAPES[site][0] != 2 * layout.shape[0]


def pool(planes: np.ndarray, size: Sequence[int]) -> np.ndarray:
    """The mean of each patch of `size` cells, over the last two axes."""
    *leading, rows, columns = planes.shape
    flat = planes.reshape(-1, columns).astype(np.float32, copy=False)
    pooled = cv2.resize(flat, (columns // size[1], len(flat) // size[0]), interpolation=cv2.INTER_AREA)
    return pooled.reshape(*leading, rows // size[0], columns // size[1])
