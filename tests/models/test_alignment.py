"""The Numba matcher against the same search in plain NumPy."""

import itertools
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import venule
from venule.models.cells.matcher import BAND, BAND_COST, BAND_STEP, BLOCK, LEAST_OVERLAP, TAIL, UNROLLED


def grids(code, layout):
    """The coarse grid, then each fine grid with its redundancy."""
    split = np.prod(layout.shape) // np.prod(layout.pool)
    parts = code[split:].reshape(layout.fine_grids, -1)
    fines = [(part[:-TAIL].reshape(layout.shape), part[-2:].view(">u2")[0] / 256) for part in parts]
    return code[:split].reshape(np.floor_divide(layout.shape, layout.pool)), *fines


def warps(layout):
    """((tilt, zoom, widening) in steps, the map of (row, column)), the mildest first."""
    ranges = (sorted(range(-count, count + 1), key=abs) for count in (layout.tilts, layout.zooms, layout.widenings))
    for tilt, zoom, widening in itertools.product(*ranges):
        cos, sin = np.cos(tilt * layout.tilt_step), np.sin(tilt * layout.tilt_step)
        scales = np.array(layout.zoom_step) ** zoom * [1, layout.widening_step**widening]
        yield (tilt, zoom, widening), np.array([[cos, -sin], [sin, cos]]) @ np.diag(scales)


def warped(grid, linear):
    inverse, middle = np.linalg.inv(linear), (np.array(grid.shape) - 1) / 2
    return ndimage.affine_transform(grid, inverse, middle - inverse @ middle + 1e-6, order=0, mode="grid-constant")


def turned(grid, turn, odd_bits):
    return np.where(grid, grid ^ odd_bits, 0)[::-1, ::-1] if turn else grid


def agreement(fixed, moving, down, across):
    """For each fixed cell: agreeing minus differing bits, and whether both cells are trusted."""
    met = np.pad(moving, 40)[40 + down :, 40 + across :][: fixed.shape[0], : fixed.shape[1]]
    trusted = (fixed > 0) & (met > 0)
    return (8 - 2 * np.bitwise_count(fixed ^ met).astype(int)) * trusted, trusted


def weight(layout, down, across):
    return (8 * (layout.shape[0] - abs(down)) * (layout.shape[1] - abs(across))) ** -0.5


def coarse_shifts(fixed, moving, layout, exhaustive):
    """Each patch of 4x8 coarse cells goes where the warp takes its centre, and counts as far as it was compared."""
    (downs, acrosses), ranked = np.floor_divide(layout.reach, layout.pool), []
    shifts = list(itertools.product(range(-downs, downs + 1), range(-acrosses, acrosses + 1)))
    corners = np.array(list(itertools.product(range(0, fixed.shape[0], 4), range(0, fixed.shape[1], 8))))
    centres = (corners + np.array([2, 4]) - np.array(fixed.shape) / 2) * layout.pool
    for turn in range(layout.turns):
        by_patch = np.zeros((2 * downs + 9, 2 * acrosses + 9, len(corners)), int)
        rows_compared = range(-downs, (12 if downs < 6 else 16) - downs)
        for i, j in itertools.product(rows_compared, range(-acrosses, acrosses + 1)):
            cells = agreement(turned(fixed, turn, layout.odd_bits), moving, i, j)[0]
            by_patch[i + downs + 4, j + acrosses + 4] = cells.reshape(len(cells) // 4, 4, -1, 8).sum((1, 3)).ravel()
        totals = []
        for steps, linear in warps(layout):
            moves = np.rint((centres @ linear.T - centres) / layout.pool).astype(int).clip(-4, 4) + 4
            moved = [by_patch[i:, j:, patch][: 2 * downs + 1, : 2 * acrosses + 1] for patch, (i, j) in enumerate(moves)]
            totals.append(sum(moved) - 2 * layout.warp_cost * np.abs(steps).sum())
        for i, j in shifts:
            if (i / downs) ** 2 + (j / acrosses) ** 2 <= 1.1:
                here = [total[i + downs, j + acrosses] for total in totals]
                scale = round(2**14 * weight(layout, i * layout.pool[0], j * layout.pool[1]))
                ranked.append((max(here) * scale, turn, i, j, np.argmax(here)))
    chosen = []
    for _, turn, i, j, warp in sorted(ranked, reverse=True):
        if exhaustive or all(turn != t or max(abs(i - r), abs(j - c)) > 1 for t, _, r, c in chosen):
            chosen.append((turn, warp, i, j))
    chosen = chosen[: None if exhaustive else layout.candidates]
    return [(turn, warp, i * layout.pool[0], j * layout.pool[1]) for turn, warp, i, j in chosen]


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
    blocks = np.minimum(blocks, layout.block_limit)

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
    (coarse_fixed, *fixed), (coarse_moving, *moving) = (grids(code, layout) for code in sorted((a, b), key=bytes))
    steps, maps = zip(*warps(layout), strict=True)

    def look(step, grid, turn, warp, down, across):
        (one, one_redundancy), (other, other_redundancy) = fixed[grid], moving[grid]
        posed = warped(turned(one, turn, 0 if grid else layout.odd_bits), maps[warp])
        if step is by_bands:
            raw, down, across = by_bands(posed, other, layout, down, across)
            handicap = 0
        else:
            raw = by_blocks(posed, other, layout, down, across)
            handicap = layout.unrolled_cost * max(1 - abs(across) / UNROLLED, 0)
        handicap += layout.slide_cost * (down / layout.reach[0]) ** 2 - layout.roll_allowance * abs(across)
        return raw / np.sqrt(max((one_redundancy + other_redundancy) / 2, 1)) - handicap, turn, warp, down, across

    shifts = coarse_shifts(coarse_fixed, coarse_moving, layout, exhaustive)
    best = max((look(by_bands, 0, *shift) for shift in shifts), key=lambda match: match[0])
    overlap = 8 * agreement(turned(fixed[0][0], best[1], layout.odd_bits), moving[0][0], *best[3:])[1].sum()
    trusted = max(overlap, LEAST_OVERLAP) * weight(layout, *best[3:]) ** 2
    if best[0] * max(np.sqrt(layout.usual_trust / trusted), 1) < layout.promising and not exhaustive:
        return best[0]
    _, turn, warp, *shift = best = look(by_blocks, 0, *best[1:])
    if best[0] < layout.close:
        return best[0]
    neighbours = np.flatnonzero(np.abs(np.subtract(steps, steps[warp])).sum(axis=1) == 1)
    best = max([best, *(look(by_blocks, 0, turn, other, *shift) for other in neighbours)], key=lambda match: match[0])
    if layout.fine_grids == 1:
        return best[0]
    return (best[0] + min(look(by_blocks, 1, *best[1:])[0], layout.second_lead * best[0])) / 2


@pytest.mark.parametrize("site", ["finger", "palm"])
def test_a_code_holds_the_sum_of_its_squared_autocorrelations(frames, site):
    recognizer = venule.Recognizer(site)
    [code] = recognizer.stack([recognizer.encode(frames(site)[0][0])])
    lags = list(itertools.product(*(range(-lag, lag + 1) for lag in recognizer.model.layout.lags)))
    for cells, redundancy in grids(code, recognizer.model.layout)[1:]:
        expected = sum((agreement(cells, cells, *lag)[0].sum() / (8 * np.count_nonzero(cells))) ** 2 for lag in lags)
        assert redundancy == pytest.approx(expected, abs=1 / 256)


@pytest.mark.parametrize(
    ("site", "name", "exhaustive"),
    [*itertools.product(["finger", "palm", "wrist"], ["local-code", "filter-bits"], [False]), ("palm", None, True)],
)
def test_the_kernel_agrees_on_encoded_frames(frames, site, name, exhaustive):
    recognizer = venule.Recognizer(site, name)
    (first, second), (stranger, _) = frames(site)[:2]
    codes = recognizer.stack([recognizer.encode(image) for image in (first, np.rot90(second, 2), stranger)])
    expected = [reference(codes[0], other, recognizer.model.layout, exhaustive) for other in codes[1:]]
    assert recognizer.model.compare(codes[:1], codes[1:], exhaustive)[0] == pytest.approx(expected, rel=1e-5)


@settings(max_examples=20)
@given(
    site=st.sampled_from(["finger", "palm", "dorsal", "wrist"]),
    seed=st.integers(0, 999),
    trusted=st.floats(0, 1),
    alike=st.floats(0, 1),
)
def test_the_kernel_agrees_on_random_codes_in_either_order(site, seed, trusted, alike):
    model, rng = venule.Recognizer(site).model, np.random.default_rng(seed)
    codes = rng.integers(model.layout.odd_bits + 1, 256, (2, model.code_size), np.uint8)
    codes[1] = np.where(rng.random(model.code_size) < alike, codes[0], codes[1])
    codes *= rng.random(codes.shape) < trusted
    for part in np.split(codes[:, -model.layout.fine_grids * (np.prod(model.layout.shape) + TAIL) :], 2, axis=1):
        part[:, -TAIL:-1], part[:, -2] = 0, 2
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
    assert recognizer.model.align(codes[0], codes[1]) @ [x, y, 1] == pytest.approx([70, 30], abs=4)
    assert recognizer.model.align(codes[1], codes[0]) @ [70, 30, 1] == pytest.approx([x, y], abs=4)


@pytest.mark.parametrize(
    ("site", "degrees", "zoom"),
    [("palm", 15, 1), ("palm", -10, 1.18), ("palm", 8, 0.85), ("dorsal", 168, 1.1), ("wrist", 186, 0.9)],
)
def test_a_turned_and_zoomed_region_matches_and_is_aligned(frames, site, degrees, zoom):
    recognizer = venule.Recognizer(site)
    region, again, stranger = map(recognizer.region, [*frames(site)[0], frames(site)[1][0]])
    move = cv2.getRotationMatrix2D((44, 50), degrees, zoom)

    def moved(region):
        pixels = cv2.warpAffine(region.pixels, move, (96, 96), borderMode=cv2.BORDER_REFLECT)
        return replace(region, pixels=pixels, mask=cv2.warpAffine(region.mask.view(np.uint8), move, (96, 96)) > 0)

    assert recognizer.compare(region, moved(again)) and not recognizer.compare(region, moved(stranger))
    codes = recognizer.stack([recognizer.encode(r) for r in (region, moved(region))])
    assert recognizer.model.align(codes[1], codes[0]) @ [30, 60, 1] == pytest.approx(move @ [30, 60, 1], abs=4)


def test_a_small_patch_in_common_is_no_match_however_exact(frames):
    recognizer = venule.Recognizer("palm")
    regions = [recognizer.region(images[0]) for images in frames("palm")]
    patch = np.s_[32:64, 32:64]
    for stranger in regions[1:]:
        pixels = stranger.pixels * (regions[0].pixels[patch].mean() / stranger.pixels[patch].mean())
        pixels[patch] = regions[0].pixels[patch]
        assert not recognizer.compare(regions[0], replace(stranger, pixels=pixels))
