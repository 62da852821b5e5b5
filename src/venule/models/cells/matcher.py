"""Two grids of one-byte cells, compared at their best alignment, from coarse to fine.

1. The coarse grids are compared at every shift, and both ways round where the layout asks for it.
2. Around the best few shifts the fine grids are compared in bands, each of which may move a little.
3. If the best of those is promising, blocks of 8x8 cells move on their own, held to their neighbours by springs.

A similarity is agreeing minus differing bits, over the spread that chance would give: the square root of the bits in
the overlap times the two codes' mean redundancy. A cell of 0 is not trusted. A code is the coarse grid, the fine grid,
then TAIL bytes, of which the last two hold the redundancy. Loads run over into the neighbouring parts, and are masked.
"""

from typing import Any, NamedTuple

import numpy as np

from venule.errors import ModelError
from venule.models.cells.layouts import CellLayout
from venule.runtime import lanes
from venule.runtime.jit import inlined, kernel
from venule.runtime.lanes import WIDTH, load, nonzero, repeat, store

VERSION = 1  # raise it whenever the same layout comes to give other similarities, since calibrations name it
TAIL = 64
BLOCK = 8
BAND = 16
BAND_STEP = 2  # neighbouring rows say much the same, so a band reads every second one
BAND_COST = 10  # bits of agreement, for each cell that a band moves
LEAST_OVERLAP = 4000  # bits; a smaller overlap is weighed as if it were this large, since chance fills it too easily

_NEUTRAL = 0x5555555555555555  # half of the bits differ, which counts neither for nor against
_EACH_BYTE = 0x0101010101010101
_EACH_SHORT = 0x0001000100010001
_SHORTS = WIDTH // 2
_PAD = 128
_PLACES = 1024  # a coarse result and its place share one integer, so that finding the best is a plain maximum
_NONE = -(2**31)


class Match(NamedTuple):
    """Cell (r, c) of the fixed grid, after its `turn` half turns, meets (r + down, c + across) of the moving one."""

    similarity: float
    turn: int
    down: int
    across: int


class _Workspace(NamedTuple):
    layout: CellLayout
    start: int  # of the fine grid in a code
    inside: np.ndarray  # all ones over one row's columns, after _PAD zeros
    copies: np.ndarray  # [turns, shifts across, padded coarse grid]: the probe, ready to slide
    weights: np.ndarray  # [shifts down, shifts across]; 0 where out of reach
    coarse: np.ndarray  # [turns x shifts down x shifts across]
    turned: np.ndarray  # a whole code
    near: np.ndarray  # [3 x 3 moves]
    blocks: np.ndarray  # [block columns and a spare, moves, block rows]


def check_layout(layout: CellLayout, region_shape: tuple[int, int]) -> None:
    """A layout may come from a file, and the kernels check no bounds."""
    fits = sorted(2 * side for side in layout.shape) == sorted(region_shape) and set(layout.pool) <= {2, 4}
    for side, pool, reach, play, lag in zip(
        layout.shape, layout.pool, layout.reach, layout.play, layout.lags, strict=True
    ):
        fits = fits and pool <= reach <= min(side - 8, 24) and 0 <= play <= BLOCK // 2 and 0 <= lag <= BLOCK
    fits = fits and layout.shape[0] % BAND == 0 and layout.shape[1] <= 2 * WIDTH and layout.turns in (1, 2)
    if not (fits and _places(layout) <= _PLACES and 0 <= layout.odd_bits < 128 and layout.candidates > 0):
        raise ModelError(f"the matcher cannot search this layout: {layout}")


def _places(layout: CellLayout) -> int:
    downs, acrosses = (2 * (reach // pool) + 1 for reach, pool in zip(layout.reach, layout.pool, strict=True))
    return layout.turns * downs * acrosses


@kernel
def compare_codes(probes: np.ndarray, references: np.ndarray, layout: CellLayout, exhaustive: bool) -> np.ndarray:
    """[probes, references, the fields of a Match]. `exhaustive` gives every shift step 2, and every pair step 3."""
    matches = np.empty((len(probes), len(references), 4), np.float32)
    work = _workspace(layout)
    for row in range(len(probes)):
        _spread(probes[row], work)
        for column in range(len(references)):
            match = _match(probes[row], references[column], work, exhaustive)
            matches[row, column, 0], matches[row, column, 1] = match.similarity, match.turn
            matches[row, column, 2], matches[row, column, 3] = match.down, match.across
    return matches


@kernel
def store_redundancy(code: np.ndarray, layout: CellLayout) -> None:
    """Note in a code's tail how many times over it says the same thing, by Bartlett's formula on its autocorrelation.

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
    down, across = layout.reach[0] // row_pool, layout.reach[1] // column_pool
    weights = np.zeros((2 * down + 1, 2 * across + 1), np.int32)
    for i in range(-down, down + 1):
        for j in range(-across, across + 1):
            if (i / down) ** 2 + (j / across) ** 2 <= 1.1:  # far shifts both ways at once leave too little overlap
                weights[i + down, j + across] = round(2**14 * _weight(layout, i * row_pool, j * column_pool))
    return _Workspace(
        layout,
        start,
        inside,
        np.zeros((layout.turns, 2 * across + 1, start + 2 * WIDTH), np.uint8),
        weights,
        np.empty(layout.turns * weights.size, np.int32),
        np.zeros(start + rows * columns + TAIL, np.uint8),
        np.empty(9, np.int64),
        np.zeros((2 * WIDTH // BLOCK + 1, (2 * layout.play[0] + 1) * (2 * layout.play[1] + 1), _SHORTS), np.uint16),
    )


@inlined
def _match(probe: np.ndarray, reference: np.ndarray, work: _Workspace, exhaustive: bool) -> Match:
    """The best match, told as if the probe were the fixed grid."""
    # The codes themselves settle which one stays fixed, so that the order of a pair never changes its similarity.
    swapped = _comes_first(reference, probe)
    fixed, moving = (reference, probe) if swapped else (probe, reference)
    _scan_coarse(reference, work, swapped)
    if work.layout.turns == 2:
        _turn(fixed, work)

    spread = np.sqrt(max((_redundancy(fixed) + _redundancy(moving)) / 2, 1))
    best = Match(-np.inf, 0, 0, 0)
    for _ in range(work.coarse.size if exhaustive else work.layout.candidates):
        turn, down, across = _take_peak(work, 0 if exhaustive else 1)
        if turn < 0:
            break
        similarity, down, across = _move_bands(work.turned if turn else fixed, moving, work, down, across)
        similarity = similarity / spread + _handicap(work.layout, down, across)
        if similarity > best.similarity:
            best = Match(similarity, turn, down, across)

    similarity, turn, down, across = best
    if similarity >= work.layout.promising or exhaustive:
        fixed = work.turned if turn else fixed
        spread *= np.sqrt(max(_overlap(fixed, moving, work, down, across), LEAST_OVERLAP))
        similarity = _move_blocks(fixed, moving, work, down, across) / spread + _handicap(work.layout, down, across)
    sign = -1 if swapped and not turn else 1
    return Match(similarity, turn, sign * down, sign * across)


@inlined
def _handicap(layout: CellLayout, down: int, across: int) -> float:
    return layout.roll_allowance * abs(across) - layout.slide_cost * (down / layout.reach[0]) ** 2


@inlined
def _redundancy(code: np.ndarray) -> float:
    return code[-2] + code[-1] / 256


@inlined
def _comes_first(a: np.ndarray, b: np.ndarray) -> bool:
    for index in range(len(a)):
        if a[index] != b[index]:
            return a[index] < b[index]
    return False


@inlined
def _weight(layout: CellLayout, down: int, across: int) -> float:
    return 1 / np.sqrt(8 * (layout.shape[0] - abs(down)) * (layout.shape[1] - abs(across)))


@inlined
def _differences(a: Any, b: Any, inside: Any) -> Any:
    """The bits in which cells differ. One that is untrusted or not `inside` gives four."""
    neutral = repeat(_NEUTRAL)
    return ((a ^ b ^ neutral) & nonzero(a) & nonzero(b) & inside) ^ neutral


@inlined
def _turn(code: np.ndarray, work: _Workspace) -> None:
    odd = repeat(work.layout.odd_bits * _EACH_BYTE)
    for start, stop in ((0, work.start), (work.start, len(code) - TAIL)):
        for at in range(start, stop, WIDTH):
            cells = lanes.reverse_bytes(load(code, start + stop - WIDTH - at))
            store(work.turned, at, cells ^ (odd & nonzero(cells)))


@inlined
def _spread(probe: np.ndarray, work: _Workspace) -> None:
    """Copy the probe's coarse grid at each shift across, so that the scan's inner loop has no row ends to mind."""
    columns, reach = work.layout.shape[1] // work.layout.pool[1], work.copies.shape[1] // 2
    _turn(probe, work)
    for turn in range(work.layout.turns):
        code = work.turned if turn else probe
        for across in range(-reach, reach + 1):
            for row in range(0, work.start, columns):
                for at in range(row + max(0, across), row + columns + min(0, across)):
                    work.copies[turn, across + reach, WIDTH + at] = code[at - across]


@inlined
def _scan_coarse(reference: np.ndarray, work: _Workspace, swapped: bool) -> None:
    copies, weights, size = work.copies, work.weights, work.start
    columns, (downs, acrosses) = work.layout.shape[1] // work.layout.pool[1], weights.shape
    for turn in range(work.layout.turns):
        for i in range(downs):
            offset = (i - downs // 2) * columns
            first, last = max(offset, 0) // WIDTH * WIDTH, min(size + offset, size)
            half_of_bits = 4 * WIDTH * ((last - first + WIDTH - 1) // WIDTH)
            for j in range(acrosses):
                place = weights.size - 1 - (i * acrosses + j) if swapped and not turn else i * acrosses + j
                place += turn * weights.size
                work.coarse[place] = _NONE
                if weights[i, j]:
                    start = (turn * acrosses + j) * copies.shape[2] + WIDTH - offset
                    differing, at = repeat(0), first
                    while at < last:
                        bits = _differences(load(copies, start + at), load(reference, at), repeat(-1))
                        differing += lanes.count_bits_by_byte(bits)
                        at += WIDTH
                    work.coarse[place] = (half_of_bits - lanes.byte_sum(differing)) * weights[i, j] * _PLACES + place


@inlined
def _take_peak(work: _Workspace, radius: int) -> tuple[int, int, int]:
    """The turn (-1 if none is left) and fine shift of the best coarse result; it and its neighbours are struck out."""
    highest = np.int32(_NONE)
    for place in range(len(work.coarse)):
        highest = max(highest, work.coarse[place])
    if highest == _NONE:
        return -1, 0, 0
    downs, acrosses = work.weights.shape
    turn, place = divmod(highest % _PLACES, downs * acrosses)
    i, j = divmod(place, acrosses)
    for row in range(max(i - radius, 0), min(i + radius + 1, downs)):
        for column in range(max(j - radius, 0), min(j + radius + 1, acrosses)):
            work.coarse[(turn * downs + row) * acrosses + column] = _NONE
    return turn, (i - downs // 2) * work.layout.pool[0], (j - acrosses // 2) * work.layout.pool[1]


@inlined
def _row_differences(
    fixed: np.ndarray, moving: np.ndarray, work: _Workspace, row: int, column: int, down: int, across: int
) -> Any:
    """`_differences` for the 32 cells from (row, column) of the fixed grid."""
    rows, columns = work.layout.shape
    if not 0 <= row + down < rows:
        return repeat(_NEUTRAL)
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
            best = _NONE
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
    similarity = agreement * _weight(work.layout, down, across)
    return similarity, down + 2 * (common // 3 - 1), across + common % 3 - 1


@inlined
def _move_blocks(fixed: np.ndarray, moving: np.ndarray, work: _Workspace, down: int, across: int) -> int:
    """The best agreement less the springs' cost. The springs form a comb, which dynamic programming solves exactly."""
    blocks, layout = work.blocks, work.layout
    (rows, columns), (row_play, column_play) = layout.shape, layout.play
    plane = blocks.shape[1] * _SHORTS
    for top in range(0, rows, BLOCK):
        for column in range(0, columns, WIDTH):
            move = 0
            for i in range(down - row_play, down + row_play + 1):
                for j in range(across - column_play, across + column_play + 1):
                    differing = repeat(0)
                    for row in range(BLOCK):
                        differing += lanes.count_bits(_row_differences(fixed, moving, work, top + row, column, i, j))
                    for index in range(4):
                        blocks[column // BLOCK + index, move, top // BLOCK] = lanes.lane(differing, index)
                    move += 1

    # The ribs of all rows are solved at once, a row in each 16-bit part of a vector, from both ends inwards.
    count = columns // BLOCK
    for step in range(count // 2 - 1):
        for outer, inner in ((step, step + 1), (count - 1 - step, count - 2 - step)):
            _relax(work, outer * plane, layout.rib_costs)
            _add(blocks, inner * plane, outer * plane)
    left, right = (count // 2 - 1) * plane, count // 2 * plane
    for half in (left, right):  # each hangs from the spine by a spring of twice the strength, being half as far
        _relax(work, half, (2 * layout.rib_costs[0], 2 * layout.rib_costs[1]))
    _add(blocks, left, right)

    # The spine is solved in the vectors' first parts alone: starting a load `row` parts late brings that row there.
    for at in range(0, plane, _SHORTS):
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
    for at in range(0, blocks.shape[1] * _SHORTS, _SHORTS):
        store(blocks, target + at, load(blocks, target + at) + load(blocks, source + at))


@inlined
def _relax(work: _Workspace, start: int, costs: tuple[int, int]) -> None:
    """Each move's cost becomes the least, over all moves, of theirs plus a spring stretched between the two."""
    height, width = 2 * work.layout.play[0] + 1, 2 * work.layout.play[1] + 1
    for lines, gap, length, step, cost in ((width, 1, height, width, costs[0]), (height, width, width, 1, costs[1])):
        spring = repeat(cost * _EACH_SHORT)
        for line in range(lines):
            at = start + line * gap * _SHORTS
            least = load(work.blocks, at)
            for stride in (step * _SHORTS, -step * _SHORTS):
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
