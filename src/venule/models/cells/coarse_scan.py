"""The matcher's first step: two coarse grids compared at every shift, under every warp.

Each patch of the fixed grid is compared at every shift, once. A warp only moves the patches against each other, so its
result is a sum of theirs, each read a little to one side. Fifteen warps thus cost little more than one.
"""

from typing import Any, NamedTuple

import numpy as np

from venule.models.cells.layouts import CellLayout
from venule.models.cells.warps import MARGIN, PATCH, Warps
from venule.runtime import lanes
from venule.runtime.jit import inlined, kernel
from venule.runtime.lanes import EACH_SHORT, SHORTS, WIDTH, load, nonzero, repeat, store

PLACES = 1024  # a result and its place share one integer, so that finding the best is a plain maximum
NONE = -(2**31)

NEUTRAL = 0x5555555555555555  # half of the bits differ, which counts neither for nor against
_HALF_OF_PATCH = 4 * WIDTH  # bits
_LINE = SHORTS + 2 * MARGIN  # a patch's counts at one shift across, and at every shift down


class Scan(NamedTuple):
    """Room for one pair at a time. Shifts are counted from the most negative."""

    layout: CellLayout
    weights: np.ndarray  # [shifts down, shifts across]; 0 where out of reach
    offsets: np.ndarray  # [warps, patches]: where in a turn's `counts` each patch is read, at the first shift
    costs: np.ndarray  # [warps]
    padded: np.ndarray  # the moving grid, with as many empty columns to each side as it is shifted
    strips: np.ndarray  # [first column, row]: eight of its cells in each word, with empty rows above and below
    trusted: np.ndarray  # all ones where a strip's cell is trusted; the others are set to differ in four bits
    counts: np.ndarray  # [turns, patches, shifts across, shifts down] of differing bits, with margins at chance
    least: np.ndarray  # [shifts down], at one shift across
    results: np.ndarray  # [turns x shifts down x shifts across]


@inlined
def overlap_weight(layout: CellLayout, down: int, across: int) -> float:
    return 1 / np.sqrt(8 * (layout.shape[0] - abs(down)) * (layout.shape[1] - abs(across)))


@kernel
def new_scan(layout: CellLayout, warps: Warps) -> Scan:
    row_pool, column_pool = layout.pool
    rows, columns = layout.shape[0] // row_pool, layout.shape[1] // column_pool
    down, across = layout.reach[0] // row_pool, layout.reach[1] // column_pool
    weights = np.zeros((2 * down + 1, 2 * across + 1), np.int32)
    for i in range(-down, down + 1):
        for j in range(-across, across + 1):
            if (i / down) ** 2 + (j / across) ** 2 <= 1.1:  # far shifts both ways at once leave too little overlap
                weights[i + down, j + across] = round(2**14 * overlap_weight(layout, i * row_pool, j * column_pool))

    count, patches, _ = warps.moves.shape
    lines = 2 * (across + MARGIN) + 1
    offsets = np.empty((count, patches), np.uint64)
    for warp in range(count):
        for patch in range(patches):
            i, j = warps.moves[warp, patch, 0], warps.moves[warp, patch, 1]
            offsets[warp, patch] = (patch * lines + MARGIN + j) * _LINE + MARGIN + i
    strips = columns + 2 * across - PATCH[1] + 1, rows + SHORTS + PATCH[0]
    return Scan(
        layout,
        weights,
        offsets,
        warps.costs,
        np.zeros((rows, columns + 2 * across + WIDTH), np.uint8),
        np.full(strips, NEUTRAL, np.int64),
        np.zeros(strips, np.int64),
        np.full((layout.turns, patches, lines, _LINE), _HALF_OF_PATCH, np.uint16),
        np.zeros(SHORTS, np.uint16),
        np.empty(layout.turns * weights.size, np.int32),
    )


@inlined
def lay_out_moving(code: np.ndarray, scan: Scan) -> None:
    """As strips eight cells wide, so that one load gives what lies under a patch."""
    (downs, acrosses), (rows, width) = scan.weights.shape, scan.padded.shape
    columns = scan.layout.shape[1] // scan.layout.pool[1]
    for row in range(rows):
        for column in range(0, columns, PATCH[1]):
            word = lanes.load_word(code, row * columns + column)
            lanes.store_word(scan.padded, row * width + acrosses // 2 + column, word)
    for first in range(len(scan.strips)):
        for row in range(rows):
            at = first * scan.strips.shape[1] + downs // 2 + row
            lanes.store_word(scan.strips, at, lanes.load_word(scan.padded, row * width + first))
    for first in range(len(scan.strips)):  # a loop of its own, since a load that follows smaller stores at once stalls
        for row in range(0, rows, PATCH[0]):
            at = first * scan.strips.shape[1] + downs // 2 + row
            cells, neutral = load(scan.strips, at), repeat(NEUTRAL)
            store(scan.trusted, at, nonzero(cells))
            store(scan.strips, at, ((cells ^ neutral) & nonzero(cells)) ^ neutral)


@inlined
def scan_fixed(code: np.ndarray, scan: Scan, turn: int) -> None:
    """Fill in one turn's results, for the fixed code as it lies after that turn."""
    columns = scan.layout.shape[1] // scan.layout.pool[1]
    for patch in range(scan.counts.shape[1]):
        top, left = patch // (columns // PATCH[1]) * PATCH[0], patch % (columns // PATCH[1]) * PATCH[1]
        at = top * columns + left
        rows = _row(code, at), _row(code, at + columns), _row(code, at + 2 * columns), _row(code, at + 3 * columns)
        _count_patch(rows, scan, turn * scan.counts.shape[1] + patch, top, left)
    _sum_patches(scan, turn)


@inlined
def _row(code: np.ndarray, at: int) -> Any:
    """A row of a patch in every lane, so that one load of a strip compares it at four shifts down."""
    return repeat(lanes.load_word(code, at))


@inlined
def _count_patch(rows: Any, scan: Scan, plane: int, top: int, left: int) -> None:
    (downs, acrosses), counts, untrusted = scan.weights.shape, scan.counts, 0
    for row in range(PATCH[0]):
        untrusted += lanes.lane(lanes.count_bits(nonzero(rows[row]) ^ repeat(-1)), 0) // 2
    for j in range(acrosses):
        at, none = (left + j) * scan.strips.shape[1] + top, repeat(0)
        sums = lanes.sums_of_lanes(
            _count_four(rows, scan, at),
            _count_four(rows, scan, at + 4),
            _count_four(rows, scan, at + 8),
            _count_four(rows, scan, at + 12) if downs > 12 else none,
        )
        sums += repeat(untrusted * EACH_SHORT)
        target = (plane * counts.shape[2] + MARGIN + j) * _LINE + MARGIN
        store(counts, target, sums)
        if downs <= 12:
            lanes.store_word(counts, target + 12, _HALF_OF_PATCH * EACH_SHORT)


@inlined
def _count_four(rows: Any, scan: Scan, at: int) -> Any:
    """Differing bits at four shifts down, a lane each, where the fixed cell is trusted."""
    differing = repeat(0)
    for row in range(PATCH[0]):
        bits = (rows[row] & load(scan.trusted, at + row)) ^ load(scan.strips, at + row)
        differing += lanes.count_bits_by_byte(bits & nonzero(rows[row]))
    return differing


@inlined
def _sum_patches(scan: Scan, turn: int) -> None:
    """At each shift, the result of its best warp."""
    (downs, acrosses), (warps, patches) = scan.weights.shape, scan.offsets.shape
    for j in range(acrosses):
        start, least = turn * (scan.counts.size // len(scan.counts)) + j * _LINE, repeat(-1)
        for warp in range(warps):
            differing = repeat(scan.costs[warp] * EACH_SHORT)
            for patch in range(patches):
                differing += load(scan.counts, start + np.int64(scan.offsets[warp, patch]))
            least = lanes.least_shorts(least, differing)
        store(scan.least, 0, least)
        for i in range(downs):
            place, weight = (turn * downs + i) * acrosses + j, scan.weights[i, j]
            result = (patches * _HALF_OF_PATCH - np.int64(scan.least[i])) * weight * PLACES + place
            scan.results[np.uint64(place)] = result if weight else NONE


@inlined
def take_peak(scan: Scan, radius: int) -> tuple[int, int, int, int]:
    """The turn (-1 if none is left), warp and fine shift of the best result; it and its neighbours are struck out."""
    highest = np.int32(NONE)
    for place in range(len(scan.results)):
        highest = max(highest, scan.results[place])
    if highest == NONE:
        return -1, 0, 0, 0
    downs, acrosses = scan.weights.shape
    turn, place = divmod(highest % PLACES, downs * acrosses)
    i, j = divmod(place, acrosses)
    for row in range(max(i - radius, 0), min(i + radius + 1, downs)):
        for column in range(max(j - radius, 0), min(j + radius + 1, acrosses)):
            scan.results[(turn * downs + row) * acrosses + column] = NONE
    pool = scan.layout.pool
    return turn, _best_warp(scan, turn, i, j), (i - downs // 2) * pool[0], (j - acrosses // 2) * pool[1]


@inlined
def _best_warp(scan: Scan, turn: int, i: int, j: int) -> int:
    start = turn * (scan.counts.size // len(scan.counts)) + j * _LINE + i
    best, least = 0, 2**16
    for warp in range(len(scan.offsets)):
        differing = scan.costs[warp]
        for patch in range(scan.offsets.shape[1]):
            differing += lanes.load_word(scan.counts, start + np.int64(scan.offsets[warp, patch])) & 0xFFFF
        if differing < least:
            best, least = warp, differing
    return best
