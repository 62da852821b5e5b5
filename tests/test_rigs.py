"""Frames from rigs that are unlike the usual ones."""

from contextlib import suppress

import cv2
import numpy as np
import pytest

import venule
from venule.datasets.synthetic import Studio


def behind_a_window(frame, wall):
    """An oval that shows the region and nothing else."""
    x, y, size, _ = frame.place
    rows, columns = np.indices(frame.image.shape)
    return np.where(np.hypot((columns - x) / 0.55, (rows - y) / 0.48) < size, frame.image, wall).astype(np.uint8)


def matches(site, probes, references):
    recognizer = venule.Recognizer(site)
    return recognizer.scores(*([recognizer.encode(image) for image in side] for side in (probes, references))) >= 4


@pytest.fixture(scope="module")
def sittings():
    return {
        site: [Studio(site, seed=3, difficulty=0.1).frames(identity, 2) for identity in range(4)]
        for site in ("finger", "palm")
    }


def padded(frame):
    return cv2.copyMakeBorder(frame.image, 120, 120, 160, 160, cv2.BORDER_CONSTANT, value=8)


def without_its_edges(frame):
    return frame.image[frame.mask.mean(axis=1) > 0.6]


@pytest.mark.parametrize("change", [padded, without_its_edges])
def test_a_finger_may_be_small_in_the_frame_or_overflow_it(sittings, change):
    first, second = zip(*sittings["finger"], strict=True)
    assert (matches("finger", map(change, first), [frame.image for frame in second]) == np.eye(4)).all()


def test_a_palm_needs_only_the_roots_of_its_fingers(sittings):
    def cut_short(frame):
        x, y, size, angle = frame.place
        upright = cv2.getRotationMatrix2D((x, y), np.degrees(angle) + 90, 1)
        upright[:, 2] += np.array([1.2, 0.8]) * size - (x, y)
        return cv2.warpAffine(frame.image, upright, (round(2.4 * size), round(1.8 * size)))

    first, second = zip(*sittings["palm"], strict=True)
    assert (matches("palm", map(cut_short, first), [frame.image for frame in second]) == np.eye(4)).all()


@pytest.mark.parametrize("wall", [5, 215])
def test_a_palm_with_no_outline_needs_no_option(sittings, wall):
    sides = ([behind_a_window(frame, wall) for frame in side] for side in zip(*sittings["palm"], strict=True))
    assert (matches("palm", *sides) == np.eye(4)).all()


def test_a_burnt_out_colour_channel_is_left_out(frames):
    first, second = frames("palm")[0]
    colour = np.dstack([np.minimum(4.0 * first, 255), first, first]).astype(np.uint8)
    assert venule.compare(colour, second, "palm").score == venule.compare(first, second, "palm").score


@pytest.mark.parametrize("site", ["finger", "palm", "dorsal", "wrist"])
def test_any_scrap_of_a_frame_gives_a_region_in_it_or_a_refusal(frames, site):
    recognizer, rng, found = venule.Recognizer(site), np.random.default_rng(0), 0
    for _ in range(150):
        image = frames(rng.choice(["finger", "palm", "dorsal"]))[0][0]
        move = cv2.getRotationMatrix2D(rng.uniform(0, image.shape[::-1]), rng.uniform(0, 360), rng.lognormal(0, 0.6))
        scrap = cv2.warpAffine(image, move, rng.integers(32, 500, 2).tolist(), borderMode=int(rng.integers(3)))
        with suppress(venule.UnusableImage):
            grid, found = recognizer.region(scrap).grid, found + 1
            assert 0 <= np.median(grid.x) < scrap.shape[1] + 1 and 0 <= np.median(grid.y) < len(scrap) + 1
    assert found


@pytest.mark.parametrize(
    ("shown", "fist", "named", "advice"),
    [
        ("palm", None, "finger", "an open hand, for which the site is palm or dorsal"),
        ("finger", None, "palm", "a finger, for which the site is finger"),
        ("finger", None, "wrist", "a finger, for which the site is finger"),
        ("dorsal", True, "palm", "a fist, for which the site is dorsal"),
    ],
)
def test_the_wrong_site_is_told_the_right_one(shown, fist, named, advice):
    [frame] = Studio(shown, 3, 0.1).frames(0, 1, fist=fist)
    with pytest.raises(venule.UnusableImage, match=advice):
        venule.Recognizer(named).encode(frame.image)


@pytest.mark.parametrize(("name", "site"), [("tight-fingers", "finger"), ("short-fingers", "palm"), ("window", "palm")])
def test_real_rigs_tell_owners_from_strangers(real_images, name, site):
    identities = list(real_images(f"rigs/{name}").values())
    paths = [path for own in identities for path in own]
    who = np.repeat(np.arange(len(identities)), [len(own) for own in identities])
    assert (matches(site, paths, paths) == (who[:, None] == who)).all()
