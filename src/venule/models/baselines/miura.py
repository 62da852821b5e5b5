"""Miura matching: slide one binary map over another, and see what share of their set bits coincide.

A map's rows are strung into one line of bits, with a blank gap between them as wide as the search. A shift in two
dimensions is then one offset along the line, and the half turn is the line read backwards. The shift is found on
pooled maps and refined on the full ones.
"""

import math
from abc import abstractmethod
from typing import NamedTuple

import cv2
import numpy as np

from venule.models.baselines.base import Baseline, Chosen
from venule.runtime.jit import kernel
from venule.runtime.lanes import WIDTH, count_bits, lane_sum, load, repeat
from venule.sites import Site

_REVERSED = np.packbits(np.unpackbits(np.arange(256, dtype=np.uint8))[::-1])[::-1].copy()  # each byte, read backwards
_LEAST = 1e-6  # estimates below this are not refined: blank maps tie at 0 at every shift


class BitLines(NamedTuple):
    """How a map of [rows, columns, depth] bits lies in a line, and how many cells it may shift."""

    rows: int
    columns: int
    depth: int
    row_reach: int
    column_reach: int
    pitch: int  # cells from one row to the next
    size: int  # bytes

    @classmethod
    def of(cls, rows: int, columns: int, depth: int, row_reach: int, column_reach: int) -> "BitLines":
        pitch = columns + column_reach + column_reach % 2
        size = WIDTH * math.ceil(rows * pitch * depth / (8 * WIDTH))
        return cls(rows, columns, depth, row_reach, column_reach, pitch, size)

    def pack(self, bits: np.ndarray) -> np.ndarray:
        line = np.zeros(8 * self.size, bool)
        self.map_in(line)[:] = bits
        return np.packbits(line, bitorder="little")

    def map_in(self, line: np.ndarray) -> np.ndarray:
        """A view of the map. Blanks are shared equally between the ends, so the line reversed is the map turned."""
        start, left = (len(line) - self.rows * self.pitch * self.depth) // 2, (self.pitch - self.columns) // 2
        return line[start : len(line) - start].reshape(self.rows, self.pitch, self.depth)[:, left : left + self.columns]

    def in_overlaps(self, bits: np.ndarray) -> np.ndarray:
        """For each shift, how many set bits are in the part of the map that the other map still covers."""
        rows, columns = (
            np.abs(np.arange(side) + np.arange(-reach, reach + 1)[:, None] - (side - 1) / 2) < side / 2
            for side, reach in ((self.rows, self.row_reach), (self.columns, self.column_reach))
        )
        return rows @ bits.sum(axis=2, dtype=np.float32) @ columns.T


class MiuraMatched(Baseline[Chosen]):
    """A method whose code is a binary map: the map, its mask, the map pooled, and that one's `densities`."""

    cell = 1  # pixels to a side of a cell
    depth = 1  # bits to a cell, in an order that a half turn reverses

    def __init__(self, site: Site, settings: Chosen | None = None) -> None:
        super().__init__(site, settings)
        if site is Site.FINGER:
            self.safety_margin = 1.8  # these maps take a finger's bright rim for pattern
        # A finger's veins run along it, so a thin map loses little by being pooled further that way.
        self.pool = (2, 4 // self.cell if site is Site.FINGER else 2)
        cells = [side // self.cell for side in self.shape]
        steps = [reach // (self.cell * pool) for reach, pool in zip(self.settings.reach, self.pool, strict=True)]
        refined = [step * pool + pool // 2 for step, pool in zip(steps, self.pool, strict=True)]
        self.fine = BitLines.of(cells[0], cells[1], self.depth, *refined)
        self.coarse = BitLines.of(cells[0] // self.pool[0], cells[1] // self.pool[1], self.depth, *steps)
        self.areas = self.coarse.in_overlaps(np.ones(self.coarse[:3], bool))
        self.code_size = 2 * self.fine.size + self.coarse.size + self.areas.size

    @abstractmethod
    def bits(self, relief: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """The map, as booleans: `depth` of them for each cell."""

    def describe(self, relief: np.ndarray, mask: np.ndarray) -> np.ndarray:
        return self.pack(self.bits(relief, mask), mask[:: self.cell, :: self.cell])

    def pack(self, bits: np.ndarray, mask: np.ndarray) -> np.ndarray:
        bits = np.atleast_3d(bits) & mask[..., None]
        shares = cv2.resize(bits.astype(np.float32), self.coarse[1::-1], interpolation=cv2.INTER_AREA)
        pooled = np.atleast_3d(shares >= 0.5)
        lines = [self.fine.pack(bits), self.fine.pack(mask[..., None]), self.coarse.pack(pooled)]
        densities = np.rint(255 * self.coarse.in_overlaps(pooled) / self.areas).astype(np.uint8)
        return np.concatenate([*lines, densities.ravel()])

    def compare(self, probes: np.ndarray, references: np.ndarray) -> np.ndarray:
        if len(probes) > len(references):  # each probe is prepared once, so let the probes be the few
            return self._match(references, probes)[0].T
        return self._match(probes, references)[0]

    def align(self, probe: np.ndarray, reference: np.ndarray) -> np.ndarray:
        turn, down, right = self._match(probe, reference)[1]
        return self.placement(turn, down * self.cell, right * self.cell)

    def draw(self, code: np.ndarray) -> np.ndarray:
        bits, skin = map(self.fine.map_in, np.unpackbits(code[: 2 * self.fine.size], bitorder="little").reshape(2, -1))
        grey = (70 + 185 * bits.mean(axis=2)) * skin[..., 0]
        return grey.astype(np.uint8).repeat(3 * self.cell, 0).repeat(3 * self.cell, 1)

    def _match(self, probes: np.ndarray, references: np.ndarray) -> tuple[np.ndarray, tuple[int, int, int]]:
        stacks = (np.ascontiguousarray(codes).reshape(-1, self.code_size) for codes in (probes, references))
        return _compare(*stacks, self.fine, self.coarse, self.areas.ravel(), self.turns)


def strongest(evidence: np.ndarray, mask: np.ndarray, share: float) -> np.ndarray:
    """The `share` of the skin that has the most evidence of a vein."""
    return evidence > np.quantile(evidence[mask], 1 - share)


@kernel
def _compare(
    probes: np.ndarray, references: np.ndarray, fine: BitLines, coarse: BitLines, areas: np.ndarray, turns: int
) -> tuple[np.ndarray, tuple[int, int, int]]:
    """All the similarities, and the (turn, down, right) at which the last pair agreed best."""
    similarities = np.zeros((len(probes), len(references)), np.float32)
    estimates = np.empty((turns, len(areas)), np.float32)
    pooled_at, densities_at = 2 * fine.size, 2 * fine.size + coarse.size
    place = (0, 0, 0)
    for p in range(len(probes)):
        bits, mask = _phases(probes[p, : fine.size], turns), _phases(probes[p, fine.size : pooled_at], turns)
        pooled = _phases(probes[p, pooled_at:densities_at], turns)
        # The probe is covered where the reference would be at the opposite shift, unless it is also turned.
        densities = np.stack((probes[p, densities_at:][::-1].copy(), probes[p, densities_at:]))
        for r in range(len(references)):
            for turn in range(turns):
                _count_coinciding(pooled, references[r, pooled_at:], coarse, turn, estimates[turn])
                _to_agreements(estimates[turn], densities[turn], references[r, densities_at:], areas)
            similarities[p, r], place = _refine(bits, mask, references[r], fine, coarse, estimates)
    return similarities, place


@kernel
def _phases(line: np.ndarray, turns: int) -> np.ndarray:
    """The line between two blanks of its own length, moved by 0 to 7 bits: any offset is then a whole byte's."""
    size = len(line)
    phases = np.zeros((turns, 8, 3 * size), np.uint8)
    for turn in range(turns):
        source = np.zeros(size + 2, np.uint8)
        for i in range(size):
            source[i + 1] = _REVERSED[line[size - 1 - i]] if turn else line[i]
        for phase in range(8):
            moved = phases[turn, phase, size - 1 :]
            for i in range(size + 1):
                moved[i] = np.uint16(source[i] | source[i + 1] << 8) >> phase
    return phases.ravel()


@kernel
def _window(layout: BitLines, turn: int, down: int, right: int) -> tuple[int, int, int]:
    """Where in `_phases` a shifted line starts, and the bytes over which it overlaps an unshifted one."""
    offset = (down * layout.pitch + right) * layout.depth
    whole = offset >> 3
    start = (3 * (8 * turn + (offset & 7)) + 1) * layout.size + whole
    return start, max(0, -whole - 1) & -WIDTH, min(layout.size, layout.size - whole)


@kernel
def _count_coinciding(phases: np.ndarray, line: np.ndarray, layout: BitLines, turn: int, counts: np.ndarray) -> None:
    shift = 0
    for down in range(-layout.row_reach, layout.row_reach + 1):
        for right in range(-layout.column_reach, layout.column_reach + 1):
            start, first, last = _window(layout, turn, down, right)
            both = repeat(0)
            for at in range(first, last, WIDTH):
                both = both + count_bits(load(phases, start + at) & load(line, at))
            counts[shift] = lane_sum(both)
            shift += 1


@kernel
def _to_agreements(counts: np.ndarray, ours: np.ndarray, theirs: np.ndarray, areas: np.ndarray) -> None:
    """In place, and in proportion to what `_agreement` would give without masks."""
    for shift in range(len(counts)):
        a, b = np.float32(ours[shift]), np.float32(theirs[shift])
        excess = counts[shift] * np.float32(255**2) / areas[shift] - a * b
        counts[shift] = excess / (a + b + np.float32(1)) * np.sqrt(areas[shift])


@kernel
def _refine(
    bits: np.ndarray, mask: np.ndarray, reference: np.ndarray, fine: BitLines, coarse: BitLines, estimates: np.ndarray
) -> tuple[float, tuple[int, int, int]]:
    """The best agreement near the best estimate. All ties are tried: a choice would depend on which is the probe."""
    row_pool, column_pool = fine.rows // coarse.rows, fine.columns // coarse.columns
    top, best, place = np.float32(_LEAST), 0.0, (0, 0, 0)
    for estimate in estimates.flat:
        if estimate > top:
            top = estimate
    for turn in range(len(estimates)):
        for shift in range(estimates.shape[1]):
            if estimates[turn, shift] == top:
                i, j = divmod(shift, 2 * coarse.column_reach + 1)
                row, column = (i - coarse.row_reach) * row_pool, (j - coarse.column_reach) * column_pool
                for down in range(row - row_pool // 2, row + row_pool // 2 + 1):
                    for right in range(column - column_pool // 2, column + column_pool // 2 + 1):
                        agreement = _agreement(bits, mask, reference, fine, turn, down, right)
                        if agreement > best:
                            best, place = agreement, (turn, down, right)
    return best, place


@kernel
def _agreement(
    bits: np.ndarray, mask: np.ndarray, reference: np.ndarray, layout: BitLines, turn: int, down: int, right: int
) -> float:
    """Miura's ratio where both show skin, less what chance would give, and discounted for a small overlap."""
    start, first, last = _window(layout, turn, down, right)
    both = ours = theirs = shared = repeat(0)
    for at in range(first, last, WIDTH):
        skin = load(mask, start + at) & load(reference, layout.size + at)
        a, b = load(bits, start + at) & skin, load(reference, at) & skin
        both, shared = both + count_bits(a & b), shared + count_bits(skin)
        ours, theirs = ours + count_bits(a), theirs + count_bits(b)
    if lane_sum(both) == 0:
        return 0.0
    by_chance = lane_sum(ours) * lane_sum(theirs) / lane_sum(shared)
    overlap = lane_sum(shared) / (layout.rows * layout.columns * layout.depth)
    return 2 * (lane_sum(both) - by_chance) / lane_sum(ours + theirs) * math.sqrt(overlap)
