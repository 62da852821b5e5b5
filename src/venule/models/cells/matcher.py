"""Two grids of one-byte cells, compared at their best alignment, from coarse to fine.

1. The coarse grids are compared at every shift, under a few small turns and zooms, and both ways round where the
   layout asks for it (`coarse_scan`).
2. Around the best few of those the fine grids are compared in bands, each of which may move a little.
3. If the best of those is promising, blocks of 8x8 cells move on their own, held to their neighbours by springs.
   If that comes close to a match, it is repeated under the neighbouring turns and zooms, and then on the second
   fine grids, if there are any.

A similarity is agreeing minus differing bits, over the spread that chance would give: the square root of the bits in
the overlap times the two codes' mean redundancy. A cell of 0 is not trusted.

A code is the coarse grid, a fine grid, and then TAIL bytes: zeros, but for the last two, which hold the redundancy. A
second fine grid may follow, with a tail of its own. The end of such a code is laid out just as its start is, so the
same kernels read either. Loads run over into the neighbouring parts, and are masked.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from venule.errors import ModelError
from venule.models.cells.coarse_scan import (
    NEUTRAL,
    NONE,
    PLACES,
    Scan,
    lay_out_moving,
    new_scan,
    overlap_weight,
    scan_fixed,
    take_peak,
)
from venule.models.cells.layouts import CellLayout
from venule.models.cells.warps import PATCH, Warps, warps_of
from venule.runtime import lanes
from venule.runtime.jit import inlined, kernel
from venule.runtime.lanes import EACH_BYTE, EACH_SHORT, SHORTS, WIDTH, load, nonzero, repeat, store

VERSION = 1  # raise it whenever the same layout comes to give other similarities, since calibrations name it
TAIL = 64
BLOCK = 8
BAND = 16
BAND_STEP = 2  # neighbouring rows say much the same, so a band reads every second one
BAND_COST = 10  # bits of agreement, for each cell that a band moves
LEAST_OVERLAP = 4000  # bits; a smaller overlap is weighed as if it were this large, since chance fills it too easily
UNROLLED = 6  # cells of shift across, by which two fingers' rims have parted

_PAD = 128


class Match(NamedTuple):
    """Cell (r, c) of the fixed grid, after its `turn` half turns and its `warp`, meets (r + down, c + across)."""

    similarity: float
    turn: int
    warp: int
    down: int
    across: int


class _Workspace(NamedTuple):
    layout: CellLayout
    start: int  # of the fine grid in a code
    inside: np.ndarray  # all ones over one row's columns, after _PAD zeros
    turned: np.ndarray  # a whole code
    warped: np.ndarray  # likewise, of which only the fine grid is filled in
    near: np.ndarray  # [3 x 3 moves]
    blocks: np.ndarray  # [block columns and a spare, moves, block rows]


def check_layout(layout: CellLayout, region_shape: tuple[int, int]) -> None:
    """A layout may come from a file, and the kernels check no bounds."""
    fits = sorted(2 * side for side in layout.shape) == sorted(region_shape) and set(layout.pool) <= {2, 4}
    for side, pool, reach, play, lag in zip(
        layout.shape, layout.pool, layout.reach, layout.play, layout.lags, strict=True
    ):
        fits = fits and pool <= reach <= min(side - 8, 24) and 0 <= play <= BLOCK // 2 and 0 <= lag <= BLOCK
    if fits:
        downs, acrosses = (2 * (reach // pool) + 1 for reach, pool in zip(layout.reach, layout.pool, strict=True))
        fits = (
            downs <= SHORTS
            and {layout.turns, layout.fine_grids} <= {1, 2}
            and layout.turns * downs * acrosses <= PLACES
        )
        fits = fits and not np.any(np.remainder(layout.shape, np.multiply(layout.pool, PATCH)))
    fits = fits and layout.shape[0] % BAND == 0 and layout.shape[1] <= 2 * WIDTH and 0 <= layout.odd_bits < 128
    counts, steps = (layout.tilts, layout.zooms, layout.widenings), (*layout.zoom_step, layout.widening_step)
    are_warps_sound = 0 <= min(counts) <= max(counts) <= 4 and min(steps) >= 1
    if not (fits and are_warps_sound and layout.candidates > 0 and 0 <= layout.warp_cost <= 1000):
        raise ModelError(f"the matcher cannot search this layout: {layout}")


def compare_codes(probes: np.ndarray, references: np.ndarray, layout: CellLayout, exhaustive: bool) -> np.ndarray:
    """[probes, references, the fields of a Match]. `exhaustive` gives every shift step 2, and every pair step 3.

    Of each pair, the code whose bytes sort first is the fixed one, so that their order never changes their similarity.
    """
    return _compare(probes, references, layout, warps_of(layout), exhaustive)


@kernel
def _compare(
    probes: np.ndarray, references: np.ndarray, layout: CellLayout, warps: Warps, exhaustive: bool
) -> np.ndarray:
    matches = np.empty((len(probes), len(references), 5), np.float32)
    work, scan = _workspace(layout), new_scan(layout, warps)
    for row in range(len(probes)):
        for column in range(len(references)):
            fixed, moving = probes[row], references[column]
            if _comes_first(moving, fixed):
                fixed, moving = moving, fixed
            match, fields = _match(fixed, moving, work, scan, warps, exhaustive), matches[row, column]
            fields[0], fields[1], fields[2], fields[3], fields[4] = match
    return matches


def first_part(layout: CellLayout) -> int:
    """The bytes of the coarse grid, the first fine grid and its tail."""
    return math.prod(layout.shape) // math.prod(layout.pool) + math.prod(layout.shape) + TAIL


def store_redundancy(code: np.ndarray, layout: CellLayout) -> None:
    for part in (code[: first_part(layout)], code[-first_part(layout) :])[: layout.fine_grids]:
        _store_redundancy(part, layout)


@kernel
def _store_redundancy(code: np.ndarray, layout: CellLayout) -> None:
    """Note in a grid's tail how many times over it says the same thing, by Bartlett's formula on its autocorrelation.

    A few long, straight veins repeat themselves more than a rich pattern does, and meet strangers' more easily.
    """
    work = _workspace(layout)
    bits = max(_overlap(code, code, work, 0, 0), 1)
    redundancy = 1.0
    for down in range(layout.lags[0] + 1):
        for across in range(-layout.lags[1] if down else 1, layout.lags[1] + 1):
            agreement = 0
            for column in range(0, layout.shape[1], WIDTH):
                for row in range(layout.shape[0]):
                    differing = lanes.count_bits(_row_differences(code, code, work, row, column, down, across))
                    agreement += 8 * WIDTH - 2 * lanes.lane_sum(differing)
            redundancy += 2 * (agreement / bits) ** 2  # the opposite lag gives the same
    code[-2], code[-1] = divmod(round(256 * redundancy), 256)


@kernel
def _workspace(layout: CellLayout) -> _Workspace:
    (rows, columns), (row_pool, column_pool) = layout.shape, layout.pool
    start = rows * columns // (row_pool * column_pool)
    inside = np.zeros(2 * _PAD, np.uint8)
    inside[_PAD : _PAD + columns] = 255
    return _Workspace(
        layout,
        start,
        inside,
        np.zeros(start + rows * columns + TAIL, np.uint8),
        np.zeros(start + rows * columns + TAIL, np.uint8),
        np.empty(9, np.int64),
        np.zeros((2 * WIDTH // BLOCK + 1, (2 * layout.play[0] + 1) * (2 * layout.play[1] + 1), SHORTS), np.uint16),
    )


@inlined
def _match(
    fixed: np.ndarray, moving: np.ndarray, work: _Workspace, scan: Scan, warps: Warps, exhaustive: bool
) -> Match:
    size = len(work.turned)
    match = _match_first(fixed[:size], moving[:size], work, scan, warps, exhaustive)
    similarity, turn, warp, down, across = match
    if work.layout.fine_grids == 1 or similarity < work.layout.close:
        return match
    fixed, moving = fixed[-size:], moving[-size:]
    if turn:
        _turn(fixed, work, 0)
    second = _by_blocks(work.turned if turn else fixed, moving, work, warps, warp, down, across)
    return Match((similarity + min(second, work.layout.second_lead * similarity)) / 2, turn, warp, down, across)


@inlined
def _match_first(
    fixed: np.ndarray, moving: np.ndarray, work: _Workspace, scan: Scan, warps: Warps, exhaustive: bool
) -> Match:
    lay_out_moving(moving, scan)
    if work.layout.turns == 2:
        _turn(fixed, work, work.layout.odd_bits)
    for turn in range(work.layout.turns):
        scan_fixed(work.turned if turn else fixed, scan, turn)

    best = Match(-np.inf, 0, 0, 0, 0)
    for _ in range(scan.results.size if exhaustive else work.layout.candidates):
        turn, warp, down, across = take_peak(scan, 0 if exhaustive else 1)
        if turn < 0:
            break
        _warp(work.turned if turn else fixed, work, warps, warp, BAND_STEP)
        similarity, down, across = _move_bands(work.warped, moving, work, down, across)
        similarity = similarity / _spread(fixed, moving) + _handicap(work.layout, down, across)
        if similarity > best.similarity:
            best = Match(similarity, turn, warp, down, across)

    _, turn, first_warp, down, across = best
    if best.similarity < work.layout.promising and not exhaustive:
        # Step 2 counts masked cells as if they were compared, which would shut out a finger with a plaster on it.
        bits = max(_overlap(work.turned if turn else fixed, moving, work, down, across), LEAST_OVERLAP)
        trusted = bits * overlap_weight(work.layout, down, across) ** 2
        if best.similarity * np.sqrt(work.layout.usual_trust / trusted) < work.layout.promising:
            return best

    best = Match(-np.inf, turn, first_warp, down, across)
    for step in range(len(warps.costs)):
        warp = (first_warp + step) % len(warps.costs)
        if step == 0 or (best.similarity >= work.layout.close and warps.neighbours[first_warp, warp]):
            similarity = _by_blocks(work.turned if turn else fixed, moving, work, warps, warp, down, across)
            if similarity > best.similarity:
                best = Match(similarity, turn, warp, down, across)
    return best


@inlined
def _by_blocks(
    fixed: np.ndarray, moving: np.ndarray, work: _Workspace, warps: Warps, warp: int, down: int, across: int
) -> float:
    """The similarity of step 3."""
    _warp(fixed, work, warps, warp, 1)
    chance = _spread(fixed, moving) * np.sqrt(max(_overlap(work.warped, moving, work, down, across), LEAST_OVERLAP))
    unrolled = work.layout.unrolled_cost * max(1 - abs(across) / UNROLLED, 0)
    return (
        _move_blocks(work.warped, moving, work, down, across) / chance + _handicap(work.layout, down, across) - unrolled
    )


@inlined
def _spread(a: np.ndarray, b: np.ndarray) -> float:
    return np.sqrt(max((_redundancy(a) + _redundancy(b)) / 2, 1))


@inlined
def _warp(code: np.ndarray, work: _Workspace, warps: Warps, warp: int, row_step: int) -> None:
    """Fill in every `row_step`th row of the warped fine grid."""
    if warp == 0:
        for at in range(work.start, len(code) - TAIL, WIDTH):
            store(work.warped, at, load(code, at))
        return
    (rows, columns), sources = work.layout.shape, warps.sources[warp]
    cells, target = code[work.start :], work.warped[work.start :]
    for row in range(0, rows, row_step):
        for cell in range(np.uint64(row * columns), np.uint64((row + 1) * columns)):
            target[cell] = cells[sources[cell]]  # the tail's first byte is 0, which is not trusted


@inlined
def _handicap(layout: CellLayout, down: int, across: int) -> float:
    return layout.roll_allowance * abs(across) - layout.slide_cost * (down / layout.reach[0]) ** 2


def redundancy(code: np.ndarray) -> Any:
    """What `store_redundancy` noted in a code, or in each column of an array of them."""
    return code[-2] + code[-1] / 256


_redundancy = inlined(redundancy)


@inlined
def _comes_first(a: np.ndarray, b: np.ndarray) -> bool:
    for index in range(len(a)):
        if a[index] != b[index]:
            return a[index] < b[index]
    return False


@inlined
def _differences(a: Any, b: Any, inside: Any) -> Any:
    """The bits in which cells differ. One that is untrusted or not `inside` gives four."""
    neutral = repeat(NEUTRAL)
    return ((a ^ b ^ neutral) & nonzero(a) & nonzero(b) & inside) ^ neutral


@inlined
def _turn(code: np.ndarray, work: _Workspace, odd_bits: int) -> None:
    odd = repeat(odd_bits * EACH_BYTE)
    for start, stop in ((0, work.start), (work.start, len(code) - TAIL)):
        for at in range(start, stop, WIDTH):
            cells = lanes.reverse_bytes(load(code, start + stop - WIDTH - at))
            store(work.turned, at, cells ^ (odd & nonzero(cells)))
    work.turned[-2], work.turned[-1] = code[-2], code[-1]


@inlined
def _row_differences(
    fixed: np.ndarray, moving: np.ndarray, work: _Workspace, row: int, column: int, down: int, across: int
) -> Any:
    """`_differences` for the 32 cells from (row, column) of the fixed grid."""
    rows, columns = work.layout.shape
    if not 0 <= row + down < rows:
        return repeat(NEUTRAL)
    at = work.start + row * columns + column
    inside = load(work.inside, _PAD + column) & load(work.inside, _PAD + column + across)
    return _differences(load(fixed, at), load(moving, at + down * columns + across), inside)


@inlined
def _move_bands(
    fixed: np.ndarray, moving: np.ndarray, work: _Workspace, down: int, across: int
) -> tuple[float, int, int]:
    """Each band takes the best of nine small moves. Returns their total, and the shift that suits all of them best."""
    agreement = 0
    for move in range(9):
        work.near[move] = 0
    for top in range(0, work.layout.shape[0], BAND):
        for column in range(0, work.layout.shape[1], WIDTH):
            best = NONE
            for move in range(9):
                i, j = 2 * (move // 3 - 1), move % 3 - 1
                differing = repeat(0)
                for step in range(BAND // BAND_STEP):
                    bits = _row_differences(fixed, moving, work, top + BAND_STEP * step, column, down + i, across + j)
                    differing += lanes.count_bits_by_byte(bits)
                band = 8 * BAND * WIDTH - 2 * BAND_STEP * lanes.byte_sum(differing)
                work.near[move] += band
                best = max(best, band - BAND_COST * (abs(i) + abs(j)))
            agreement += best
    common = 0
    for move in range(9):
        if work.near[move] > work.near[common]:
            common = move
    similarity = agreement * overlap_weight(work.layout, down, across)
    return similarity, down + 2 * (common // 3 - 1), across + common % 3 - 1


@inlined
def _move_blocks(fixed: np.ndarray, moving: np.ndarray, work: _Workspace, down: int, across: int) -> int:
    """The most agreement that the blocks can reach together, less what their springs cost.

    The springs form a comb. Each row of blocks is two ribs, which run outwards from the middle of the row, and the
    middles of the rows are joined into a spine. A comb has no loops, so the best moves can be found exactly: start at
    a free end, work out the least cost of each move of that block, hand those costs through the spring to the next
    block, and go on until one block is left.
    """
    blocks, layout = work.blocks, work.layout
    (rows, columns), (row_play, column_play) = layout.shape, layout.play
    plane, fewest = blocks.shape[1] * SHORTS, (8 * BLOCK * BLOCK - layout.block_limit) // 2
    for top in range(0, rows, BLOCK):
        for column in range(0, columns, WIDTH):
            move = 0
            for i in range(down - row_play, down + row_play + 1):
                for j in range(across - column_play, across + column_play + 1):
                    differing = repeat(0)
                    for row in range(BLOCK):
                        differing += lanes.count_bits(_row_differences(fixed, moving, work, top + row, column, i, j))
                    for index in range(4):
                        blocks[column // BLOCK + index, move, top // BLOCK] = max(lanes.lane(differing, index), fewest)
                    move += 1

    # `blocks` now holds each block's differing bits at each move. A vector holds one column of blocks at one move, with
    # each row in a 16-bit part, so the ribs of all rows are folded inwards at once.
    count = columns // BLOCK
    for step in range(count // 2 - 1):
        for outer, inner in ((step, step + 1), (count - 1 - step, count - 2 - step)):
            _relax(work, outer * plane, layout.rib_costs)
            _add(blocks, inner * plane, outer * plane)
    left, right = (count // 2 - 1) * plane, count // 2 * plane
    # The spine runs between the two middle blocks. Each is half a block away, so its spring is twice as stiff.
    for half in (left, right):
        _relax(work, half, (2 * layout.rib_costs[0], 2 * layout.rib_costs[1]))
    _add(blocks, left, right)

    # The `left` plane now holds the cost of each whole row. The spine adds them up from the top, in plane 0, where only
    # the first part of each vector counts. A load that starts `row` parts late has that row's cost as its first part.
    for at in range(0, plane, SHORTS):
        store(blocks, at, load(blocks, left + at))
    for row in range(1, rows // BLOCK):
        _relax(work, 0, layout.spine_costs)
        _add(blocks, 0, left + row)
    least = blocks[0, 0, 0]
    for move in range(blocks.shape[1]):
        least = min(least, blocks[0, move, 0])
    return 8 * rows * columns - 2 * int(least)


@inlined
def _add(blocks: np.ndarray, target: int, source: int) -> None:
    for at in range(0, blocks.shape[1] * SHORTS, SHORTS):
        store(blocks, target + at, load(blocks, target + at) + load(blocks, source + at))


@inlined
def _relax(work: _Workspace, start: int, costs: tuple[int, int]) -> None:
    """Each move's cost becomes the least, over all moves, of theirs plus a spring stretched between the two."""
    height, width = 2 * work.layout.play[0] + 1, 2 * work.layout.play[1] + 1
    for lines, gap, length, step, cost in ((width, 1, height, width, costs[0]), (height, width, width, 1, costs[1])):
        spring = repeat(cost * EACH_SHORT)
        for line in range(lines):
            at = start + line * gap * SHORTS
            least = load(work.blocks, at)
            for stride in (step * SHORTS, -step * SHORTS):
                for _ in range(length - 1):
                    at += stride
                    least = lanes.least_shorts(load(work.blocks, at), least + spring)
                    store(work.blocks, at, least)


@inlined
def _overlap(fixed: np.ndarray, moving: np.ndarray, work: _Workspace, down: int, across: int) -> int:
    """The bits that both grids trust."""
    rows, columns = work.layout.shape
    bits = repeat(0)
    for column in range(0, columns, WIDTH):
        inside = load(work.inside, _PAD + column) & load(work.inside, _PAD + column + across)
        for row in range(max(0, -down), min(rows, rows - down)):
            at = work.start + row * columns + column
            trusted = nonzero(load(fixed, at)) & nonzero(load(moving, at + down * columns + across))
            bits += lanes.count_bits(trusted & inside)
    return lanes.lane_sum(bits)
