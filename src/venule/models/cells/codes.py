"""Models whose code is a grid of eight-bit cells that is compared at its best alignment."""

import math
from abc import abstractmethod
from typing import NamedTuple

import cv2
import numpy as np

from venule.models.base import Model, Screen
from venule.models.cells.matcher import TAIL, CellLayout, Match, compare_codes, store_redundancy
from venule.models.cells.screen import FEW, CellScreen
from venule.regions import SHAPES, Region
from venule.sites import Site

_HAND = CellLayout(
    shape=(48, 48),
    pool=(2, 2),
    reach=(10, 10),
    play=(4, 4),
    spine_costs=(22, 25),
    rib_costs=(18, 18),
    turns=1,
    candidates=2,
    promising=11.0,
)
# A finger's rows run across it. Veins mostly run along it, so its coarse grid can be coarser that way.
_FINGER = CellLayout(
    shape=(80, 32),
    pool=(4, 2),
    reach=(20, 18),
    play=(4, 3),
    spine_costs=(16, 28),
    rib_costs=(16, 22),
    turns=2,
    candidates=3,
    promising=10.0,
    roll_allowance=0.12,
    slide_cost=1.0,
)
# Only the hand's gentle flare says where along the arm a wrist's region lies.
_WRIST = _HAND._replace(reach=(10, 20), turns=2)
LAYOUTS = {Site.FINGER: _FINGER, Site.PALM: _HAND, Site.DORSAL: _HAND, Site.WRIST: _WRIST}

_BIT_VALUES = 2 ** np.arange(7, -1, -1).astype(np.uint8)[:, None, None]


class Responses(NamedTuple):
    """Laid out as the region is; the sign of each of the eight channels becomes a bit."""

    values: np.ndarray  # [8, rows, columns]
    trusted: np.ndarray  # [rows, columns]


class CellModel(Model):
    def __init__(self, site: Site, odd_bits: int = 0) -> None:
        self.site = site
        self.layout = LAYOUTS[site]._replace(odd_bits=odd_bits)
        self._transposed = _is_transposed(site)
        self.coarse_pool = coarse_pool(site)
        self._coarse_size = math.prod(self.layout.shape) // math.prod(self.layout.pool)
        self.code_size = self._coarse_size + math.prod(self.layout.shape) + TAIL

    @abstractmethod
    def respond(self, region: Region) -> tuple[Responses, Responses]:
        """The coarse responses and the fine ones."""

    def encode(self, region: Region) -> np.ndarray:
        coarse, fine = self.respond(region)
        code = np.concatenate([self._pack(coarse), self._pack(fine), np.zeros(TAIL, np.uint8)])
        store_redundancy(code, self.layout)
        return code

    def compare(self, probes: np.ndarray, references: np.ndarray, exhaustive: bool = False) -> np.ndarray:
        if len(probes) > len(references):  # each probe costs a little to set up
            return self.compare(references, probes, exhaustive).T
        return compare_codes(self._checked(probes), self._checked(references), self.layout, exhaustive)[..., 0]

    def screen(self, capacity: int) -> Screen | None:
        # A few hundred coarse bits only find a mate reliably if a network has learned to make them steady.
        return CellScreen(self.layout, capacity) if self.network and capacity > FEW else None

    def align(self, probe: np.ndarray, reference: np.ndarray) -> np.ndarray:
        match = Match(
            *compare_codes(self._checked(probe[None]), self._checked(reference[None]), self.layout, False)[0, 0]
        )
        shift = 2 * np.array([match.down, match.across] if self._transposed else [match.across, match.down])
        if match.turn:
            return np.column_stack([-np.eye(2), np.array(SHAPES[self.site][::-1]) - 1 + shift])
        return np.column_stack([np.eye(2), -shift])

    def draw(self, code: np.ndarray) -> np.ndarray:
        cells = code[self._coarse_size : -TAIL].reshape(self.layout.shape)
        cells = cells.T if self._transposed else cells
        colours = np.dstack([np.bitwise_count(cells & bits) * (180 // bits.bit_count()) for bits in (0xC0, 0x38, 0x07)])
        return ((colours + 70) * (cells[..., None] > 0)).astype(np.uint8).repeat(6, 0).repeat(6, 1)

    def _pack(self, responses: Responses) -> np.ndarray:
        cells = ((responses.values > 0).view(np.uint8) * _BIT_VALUES).sum(axis=0, dtype=np.uint8)
        cells[(cells == 0) | (cells == self.layout.odd_bits)] ^= 0x80  # 0 means untrusted, either way round
        cells *= responses.trusted
        return (cells.T if self._transposed else cells).ravel()

    def _checked(self, codes: np.ndarray) -> np.ndarray:
        """The kernels check no bounds, and are compiled for one type of array."""
        return np.require(codes.reshape(len(codes), self.code_size), np.uint8, ["C", "W"])


def coarse_pool(site: Site) -> tuple[int, int]:
    """The fine cells in a coarse one, down and across the region."""
    down, across = LAYOUTS[site].pool
    return (across, down) if _is_transposed(site) else (down, across)


def _is_transposed(site: Site) -> bool:
    return SHAPES[site][0] != 2 * LAYOUTS[site].shape[0]


def pool(planes: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """The mean of each patch of `size` cells, over the last two axes."""
    *leading, rows, columns = planes.shape
    flat = planes.reshape(-1, columns).astype(np.float32, copy=False)
    pooled = cv2.resize(flat, (columns // size[1], len(flat) // size[0]), interpolation=cv2.INTER_AREA)
    return pooled.reshape(*leading, rows // size[0], columns // size[1])
