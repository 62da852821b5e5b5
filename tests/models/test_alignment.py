"""The Numba matcher against the same search in plain NumPy."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import venule
from venule.models.cells.matcher import BAND, BAND_COST, BAND_STEP, BLOCK, LEAST_OVERLAP, TAIL


def grids(code, layout):
    split = np.prod(layout.shape) // np.prod(layout.pool)
    return code[:split].reshape(np.floor_divide(layout.shape, layout.pool)), code[split:-TAIL].reshape(layout.shape)


def turned(grid, turn, layout):
    return np.where(grid, grid ^ layout.odd_bits, 0)[::-1, ::-1] if turn else grid


def agreement(fixed, moving, down, across):
    """For each fixed cell: agreeing minus differing bits, and whether both cells are trusted."""
    met = np.pad(moving, 40)[40 + down :, 40 + across :][: fixed.shape[0], : fixed.shape[1]]
    trusted = (fixed > 0) & (met > 0)
    return (8 - 2 * np.bitwise_count(fixed ^ met).astype(int)) * trusted, trusted


def weight(layout, down, across):
    return (8 * (layout.shape[0] - abs(down)) * (layout.shape[1] - abs(across))) ** -0.5


def coarse_shifts(fixed, moving, layout, exhaustive):
    downs, acrosses = np.floor_divide(layout.reach, layout.pool)
    ranked = []
    for turn, i, j in itertools.product(range(layout.turns), range(-downs, downs + 1), range(-acrosses, acrosses + 1)):
        if (i / downs) ** 2 + (j / acrosses) ** 2 <= 1.1:
            total = agreement(turned(fixed, turn, layout), moving, i, j)[0].sum()
            ranked.append((total * round(2**14 * weight(layout, i * layout.pool[0], j * layout.pool[1])), turn, i, j))
    chosen = []
    for _, turn, i, j in sorted(ranked, reverse=True):
        if exhaustive or all(turn != t or max(abs(i - r), abs(j - c)) > 1 for t, r, c in chosen):
            chosen.append((turn, i, j))
    return [
        (t, i * layout.pool[0], j * layout.pool[1]) for t, i, j in chosen[: None if exhaustive else layout.candidates]
    ]


def by_bands(fixed, moving, layout, down, across):
    moves = list(itertools.product((-2, 0, 2), (-1, 0, 1)))
    cells = np.array([agreement(fixed, moving, down + i, across + j)[0] for i, j in moves])
    bands = BAND_STEP * cells.reshape(9, -1, BAND, layout.shape[1])[:, :, ::BAND_STEP].sum(axis=2)
    bands = np.add.reduceat(bands, range(0, layout.shape[1], 32), axis=2)
    total = (bands - BAND_COST * np.abs(moves).sum(axis=1)[:, None, None]).max(axis=0).sum()
    i, j = moves[bands.sum(axis=(1, 2)).argmax()]
    return total * weight(layout, down, across), down + i, across + j


def by_blocks(fixed, moving, layout, down, across):
    moves = np.array(list(itertools.product(*(range(-play, play + 1) for play in layout.play))))
    cells = np.array([agreement(fixed, moving, down + i, across + j)[0] for i, j in moves])
    blocks = cells.reshape(len(moves), layout.shape[0] // BLOCK, BLOCK, -1, BLOCK).sum(axis=(2, 4)).transpose(1, 2, 0)

    def through_spring(totals, costs):
        return (totals - 2 * np.abs(moves[:, None] - moves) @ costs).max(axis=1)

    spine = np.zeros(len(moves))
    for row in blocks:
        spine = through_spring(spine, layout.spine_costs)
        for half in (row[: len(row) // 2], row[::-1][: len(row) // 2]):
            rib = np.zeros(len(moves))
            for block in half:
                rib = through_spring(rib, layout.rib_costs) + block
            spine = spine + through_spring(rib, 2 * np.array(layout.rib_costs))
    return spine.max() / np.sqrt(max(8 * agreement(fixed, moving, down, across)[1].sum(), LEAST_OVERLAP))


def reference(a, b, layout, exhaustive):
    (coarse_fixed, fixed), (coarse_moving, moving) = (grids(code, layout) for code in sorted((a, b), key=bytes))
    spread = np.sqrt(max(np.mean([code[-2:].view(">u2") / 256 for code in (a, b)]), 1))

    def weighed(similarity, down, across):
        return (
            similarity / spread
            + layout.roll_allowance * abs(across)
            - layout.slide_cost * (down / layout.reach[0]) ** 2
        )

    looks = [
        (*by_bands(turned(fixed, turn, layout), moving, layout, down, across), turn)
        for turn, down, across in coarse_shifts(coarse_fixed, coarse_moving, layout, exhaustive)
    ]
    similarity, down, across, turn = max(looks, key=lambda look: weighed(*look[:3]))
    if exhaustive or weighed(similarity, down, across) >= layout.promising:
        similarity = by_blocks(turned(fixed, turn, layout), moving, layout, down, across)
    return weighed(similarity, down, across)


@pytest.mark.parametrize("site", ["finger", "palm"])
def test_a_code_holds_the_sum_of_its_squared_autocorrelations(frames, site):
    recognizer = venule.Recognizer(site)
    [code] = recognizer.stack([recognizer.encode(frames(site)[0][0])])
    _, cells = grids(code, recognizer.model.layout)
    lags = itertools.product(*(range(-lag, lag + 1) for lag in recognizer.model.layout.lags))
    expected = sum((agreement(cells, cells, *lag)[0].sum() / (8 * np.count_nonzero(cells))) ** 2 for lag in lags)
    assert code[-2:].view(">u2") / 256 == pytest.approx(expected, abs=1 / 256)


@pytest.mark.parametrize("exhaustive", [False, True])
@pytest.mark.parametrize("name", ["local-code", "filter-bits"])
@pytest.mark.parametrize("site", ["finger", "palm", "wrist"])
def test_the_kernel_agrees_on_encoded_frames(frames, site, name, exhaustive):
    recognizer = venule.Recognizer(site, name)
    (first, second), (stranger, _) = frames(site)[:2]
    codes = recognizer.stack([recognizer.encode(image) for image in (first, np.rot90(second, 2), stranger)])
    expected = [reference(codes[0], other, recognizer.model.layout, exhaustive) for other in codes[1:]]
    assert recognizer.model.compare(codes[:1], codes[1:], exhaustive)[0] == pytest.approx(expected, rel=1e-5)


@settings(max_examples=20)
@given(
    site=st.sampled_from(["finger", "palm", "wrist"]),
    seed=st.integers(0, 999),
    trusted=st.floats(0, 1),
    alike=st.floats(0, 1),
)
def test_the_kernel_agrees_on_random_codes_in_either_order(site, seed, trusted, alike):
    model, rng = venule.Recognizer(site).model, np.random.default_rng(seed)
    codes = rng.integers(model.layout.odd_bits + 1, 256, (2, model.code_size), np.uint8)
    codes[1] = np.where(rng.random(model.code_size) < alike, codes[0], codes[1])
    codes *= rng.random(codes.shape) < trusted
    codes[:, -2] = 2
    similarities = model.compare(codes, codes)
    assert similarities[0, 1] == similarities[1, 0] == pytest.approx(reference(*codes, model.layout, False), rel=1e-5)


@pytest.mark.parametrize("turn", [0, 2])
@pytest.mark.parametrize("shift", [(6, -12), (-8, 16)])
def test_the_alignment_is_the_true_move(frames, shift, turn):
    recognizer = venule.Recognizer()
    region = recognizer.region(frames("finger")[0][0])
    landmark = np.zeros(region.mask.shape, bool)
    landmark[30, 70] = True
    pixels, mask, moved = (
        np.rot90(np.roll(p, shift, (0, 1)), turn).copy() for p in (region.pixels, region.mask, landmark)
    )
    codes = recognizer.stack([recognizer.encode(r) for r in (region, type(region)(region.site, pixels, mask))])
    [(y, x)] = np.argwhere(moved)
    assert recognizer.model.align(codes[0], codes[1]) @ [x, y, 1] == pytest.approx([70, 30], abs=2)
    assert recognizer.model.align(codes[1], codes[0]) @ [70, 30, 1] == pytest.approx([x, y], abs=2)
