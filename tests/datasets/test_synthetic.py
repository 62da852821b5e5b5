"""Synthetic frames, and whether their ground truth tells the truth."""

import cv2
import numpy as np
import pytest

from venule.datasets.synthetic import RigKind, Studio
from venule.errors import InvalidArgument
from venule.sites import Site


def at(plane, points):
    x, y = np.asarray(points, np.float32).reshape(-1, 2).T
    return cv2.remap(plane.astype(np.float32), x[None], y[None], cv2.INTER_LINEAR)[0]


@pytest.mark.parametrize("rig", RigKind)
@pytest.mark.parametrize("site", Site)
def test_the_place_is_the_middle_of_the_skin_and_points_to_the_fingertips(site, rig):
    for seed in range(3):
        [frame] = Studio(site, seed, rig=rig, resolution=0.5).frames(0, 1)
        x, y, size, angle = frame.place
        points = np.array([x, y]) + np.outer([0, 0.2 * size], [np.cos(angle), np.sin(angle)])
        (middle, ahead), (beside, _) = at(frame.skin_x, points), at(frame.skin_y, points)
        assert frame.image.shape[:2] == frame.mask.shape
        assert abs(middle) < 4
        assert abs(beside) < 20  # a limb rolls
        assert 10 < ahead - middle < 26


def test_a_seed_gives_the_same_frames_and_another_seed_others():
    first, again, other = (Studio("dorsal", seed, rig="varied", resolution=0.3).images(0, 1)[0] for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_valleys_lie_where_the_gaps_between_fingers_end():
    for seed in range(4):
        [frame] = Studio("palm", seed, rig="bare").frames(0, 1, spread=0.2)
        step = 0.16 * frame.place.size * np.array([np.cos(frame.place.angle), np.sin(frame.place.angle)])
        assert at(frame.mask, frame.valleys - step).min() == 1
        for beyond in frame.valleys + step:
            across = beyond + np.outer(np.linspace(-0.5, 0.5, 15), (-step[1], step[0]))
            assert at(frame.mask, across).min() < 0.5


@pytest.mark.parametrize("site", ["finger", "wrist", "palm"])
def test_edges_follow_the_outline_even_beyond_a_bent_wrist(site):
    for seed in range(4):
        [frame] = Studio(site, seed, rig="bare").frames(0, 1)
        one, other = frame.edges[:, frame.edges.shape[1] // 2 :]
        inside, outside = (
            np.concatenate([one + share * (other - one), other + share * (one - other)]) for share in (0.12, -0.12)
        )
        assert at(frame.mask, inside).mean() > 0.95
        assert at(frame.skin, outside).mean() < 0.2


def test_varied_rigs_run_from_close_ups_to_wide_views_in_colour_and_behind_walls():
    studios = [Studio("palm", seed, rig="varied", resolution=0.25) for seed in range(30)]
    frames = [studio.frames(0, 1)[0] for studio in studios]
    shares = [frame.mask.mean() for frame in frames]
    assert min(shares) < 0.1 < 0.7 < max(shares)
    assert {frame.image.ndim for frame in frames} == {2, 3}
    walled = [
        (studio.sensor.opening, frame) for studio, frame in zip(studios, frames, strict=False) if studio.sensor.opening
    ]
    assert walled
    assert not any(frame.mask[opening.clear == 0].any() for opening, frame in walled)


@pytest.mark.parametrize(("setting", "cause"), [({"rig": "odd"}, "ordinary, varied"), ({"resolution": 0}, "0.2 to 4")])
def test_bad_settings_are_named(setting, cause):
    with pytest.raises(InvalidArgument, match=cause):
        Studio("palm", **setting)
