"""The shortlist: its kernels against plain NumPy, and what it keeps against the full comparison."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from venule import Recognizer
from venule.bench.distractors import Distractors
from venule.datasets.synthetic import Studio
from venule.models.cells.bit_planes import BLOCK, MIDDLE, best_counts, choose_terms, empty_blocks, lay_out
from venule.models.cells.matcher import first_part
from venule.models.cells.screen import FEW, effort


def bits_of(grids):
    return np.unpackbits(grids[..., None], axis=-1, bitorder="little").astype(int)


@given(st.integers(0, 2**32), st.sampled_from([(20, 16), (24, 24), (3, 5)]), st.sampled_from([32, 96, 256]))
def test_counts_across_the_gallery_equal_counts_code_by_code(seed, shape, count):
    rng = np.random.default_rng(seed)
    grids = rng.integers(256, size=(rng.integers(1, 3 * BLOCK), *shape), dtype=np.uint8)
    probe = grids[0].copy()
    grids[1:2] = ~probe  # with the first, the two ends of the range
    ranked = rng.permutation(np.argwhere(np.ones((*shape, 8))))
    shifts = np.vstack([[0, 0], rng.integers(-9, 10, (rng.integers(5), 2))])
    starts = MIDDLE - rng.integers(40, size=len(shifts))

    expected = []
    for shift, start in zip(shifts, starts, strict=True):
        moved = ranked + np.append(shift, 0)
        inside = ((moved[:, :2] >= 0) & (moved[:, :2] < shape)).all(axis=1)
        zeros, ones = (moved[inside & (bits_of(probe)[*ranked.T] == value)][:count] for value in (0, 1))
        expected.append(start + bits_of(grids)[:, *ones.T].sum(axis=1) - bits_of(grids)[:, *zeros.T].sum(axis=1))

    blocks = empty_blocks(3, probe.size)
    lay_out(grids.reshape(len(grids), -1), blocks)
    counts = best_counts(blocks, choose_terms(probe, ranked, shifts, count), starts)
    assert counts[: len(grids)].tolist() == np.max(expected, axis=0).tolist()


@pytest.mark.parametrize("site", ["finger", "palm", "wrist"])
def test_the_shortlist_keeps_what_a_full_scan_ranks_first(site):
    recognizer, studio = Recognizer(site), Studio(site, seed=11, difficulty=0.1)
    model, images = recognizer.model, [studio.images(identity, 2) for identity in range(13)]
    mates = recognizer.stack([recognizer.encode(first) for first, _ in images])
    probes = [np.rot90(second, 2 * (at % 2)) for at, (_, second) in enumerate(images)]
    probes = recognizer.stack([recognizer.encode(image) for image in probes])
    # Mosaics of the mates themselves are hard rivals, since each holds a piece of many of them.
    rivals = Distractors(model, mates).codes(13, 13**2)
    codes = np.vstack([np.random.default_rng(0).integers(256, size=(2000, model.code_size), dtype=np.uint8), rivals])
    codes[:2000, [first_part(model.layout) - 2, -2]] = 3
    codes = np.vstack([codes, mates])
    screen = model.screen(len(codes))
    for start, stop in [(0, 1), (1, 700), (700, 768), (768, len(codes))]:
        screen.extend(codes[:stop], start)

    best = model.scores(probes, codes[2000:]).argmax(axis=1) + 2000
    assert best.tolist() == list(range(len(codes) - 13, len(codes)))
    for probe, row in zip(probes, best, strict=True):
        live = np.ones(len(codes), bool)
        assert row in np.argsort(-screen.rough_similarities(probe[None], len(codes), 256))[:5]
        kept = screen.shortlist(probe[None], live, 1)
        assert row in kept and len(kept) < len(codes) / 5
        live[row] = False
        assert row not in screen.shortlist(probe[None], live, 1)
    assert set(best[:3]) <= set(screen.shortlist(probes[:3], np.ones(len(codes), bool), 1))


@pytest.mark.parametrize("degrees", [-14, 14])
def test_a_turned_palm_stays_in_the_shortlist(degrees):
    recognizer, studio = Recognizer("palm"), Studio("palm", seed=11, difficulty=0.1)
    regions = [[recognizer.region(image) for image in studio.images(identity, 2)] for identity in range(11)]
    turn = cv2.getRotationMatrix2D((48, 48), degrees, 1)
    mates = recognizer.stack([recognizer.encode(first) for first, _ in regions])
    screen = recognizer.model.screen(2 * FEW)
    screen.extend(Distractors(recognizer.model, mates).codes(0, 11**2), 0)
    for row, (_, region) in enumerate(regions):
        turned = replace(region, pixels=cv2.warpAffine(region.pixels, turn, (96, 96), borderMode=cv2.BORDER_REFLECT))
        probe = recognizer.stack([recognizer.encode(turned)])
        assert row in np.argsort(-screen.rough_similarities(probe, 11**2, 256))[:5]


def test_small_galleries_and_long_candidate_lists_are_not_cut():
    model = Recognizer("finger").model
    codes = np.random.default_rng(0).integers(256, size=(2 * FEW, model.code_size), dtype=np.uint8)
    codes[0] = 0  # a probe with no trusted cell
    screen, rows = model.screen(len(codes)), np.arange(len(codes))
    screen.extend(codes, 0)
    assert screen.shortlist(codes[:1], rows % 2 == 1, 1).tolist() == rows[1::2].tolist()
    assert len(screen.shortlist(codes[:1], rows >= 0, 2000)) == 2000
    assert len(screen.shortlist(codes[:1], rows >= 0, 10**6)) == len(codes)
    assert Recognizer("finger", "filter-bits").model.screen(10**4) is None
    assert [effort(size) for size in (10**4, 10**5, 10**6)] == [(800, 512), (2530, 512), (8000, 256)]


def test_real_rolled_fingers_stay_in_the_shortlist_of_a_large_gallery(real_images):
    recognizer = Recognizer("finger")
    fingers = [paths for name, paths in real_images("sdumla").items() if name >= "087"]
    mates, probes = (recognizer.stack(list(recognizer.encode_many(paths[at] for paths in fingers))) for at in (0, 5))
    screen = recognizer.model.screen(2 * FEW)
    screen.extend(mates, 0)
    kept, bits = effort(100_000)
    rough = np.array([screen.rough_similarities(probe[None], len(mates), bits) for probe in probes])
    ahead = (rough > np.diag(rough)[:, None]).mean(axis=1)
    matching = np.diag(recognizer.model.scores(probes, mates)) >= 8
    assert matching.mean() > 0.85 and (ahead[matching] <= kept / 100_000).all()
