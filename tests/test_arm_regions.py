"""Wrists and backs of hands, against the places that the generator knows and on real fists."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import venule
from venule.datasets.synthetic import Studio
from venule.evaluation import ErrorRates

SCENES = [("wrist", False), ("wrist", True), ("dorsal", False), ("dorsal", True)]


def points_of(region):
    return region.grid.x + 1j * region.grid.y


def pose_of(region):
    """The centre, and a vector along the region towards the fingers, as complex numbers."""
    points = points_of(region)
    axis = points[48, -1] - points[48, 0] if region.site == "wrist" else points[0, 48] - points[-1, 48]
    return points[47:49, 47:49].mean(), axis


def under(region, mask):
    return cv2.remap(mask.astype(np.uint8), region.grid.x, region.grid.y, cv2.INTER_NEAREST) > 0


def reason_for(site, image):
    [result] = venule.Recognizer(site).encode_many([image])
    return getattr(result, "reason", None)


@pytest.mark.parametrize(("site", "fist"), [*SCENES, ("palm", None)])
def test_regions_lie_where_the_generator_put_them(site, fist):
    recognizer, placed = venule.Recognizer(site), 0
    for seed in range(20):
        [frame] = Studio(site, seed).frames(0, 1, fist=fist)
        centre, axis = pose_of(recognizer.region(frame.image))
        x, y, size, angle = frame.place
        turn = abs(np.angle(axis / np.exp(1j * angle)))
        if site == "wrist":  # it is compared either end first
            turn = min(turn, np.pi - turn)
        placed += abs(centre - complex(x, y)) < 0.25 * size and turn < 0.25 and 0.9 < abs(axis) / size < 1.25
    assert placed >= 19


@pytest.mark.parametrize("site", ["wrist", "dorsal"])
@given(degrees=st.floats(0, 360), zoom=st.floats(0.4, 2), identity=st.integers(0, 3))
def test_the_region_turns_and_grows_with_the_frame(frames, site, degrees, zoom, identity):
    image, recognizer = frames(site)[identity][0], venule.Recognizer(site)
    side = round(600 * zoom)
    move = cv2.getRotationMatrix2D((240, 180), degrees, zoom)
    move[:, 2] += side / 2 - np.array([240, 180])
    centre, axis = pose_of(recognizer.region(image))
    moved_centre, moved_axis = pose_of(recognizer.region(cv2.warpAffine(image, move, (side, side), borderValue=9)))
    scale = min(side, 1024) / side  # regions are placed in the image as it is loaded
    axis *= complex(*move[:, 0]) * scale
    assert abs(moved_centre - complex(*move @ (centre.real, centre.imag, 1)) * scale) < 0.12 * abs(axis)
    assert abs(moved_axis / axis - 1) < 0.12


def test_a_fist_matches_the_same_hand_open():
    studio, recognizer = Studio("dorsal", 3, 0.1), venule.Recognizer("dorsal")
    fists, opened = (
        [recognizer.encode(studio.frames(identity, 2, fist=fist)[fist].image) for identity in range(6)]
        for fist in (True, False)
    )
    assert ((recognizer.scores(fists, opened) >= 4) == np.eye(6)).all()


@pytest.mark.parametrize(("site", "fist"), SCENES)
def test_an_arm_on_a_bright_ground_matches_itself_on_a_dark_one(site, fist):
    dark, bright = Studio(site, 3, 0.1).frames(0, 2, fist=fist)
    assert venule.compare(np.where(dark.mask, dark.image, 0), np.where(bright.mask, bright.image, 255), site)


def test_a_strap_across_the_wrist_is_masked():
    frame, other = Studio("wrist", 3, 0.1).frames(0, 2)
    strap = frame.mask & (frame.skin_x > -32) & (frame.skin_x < -16)
    recognizer = venule.Recognizer("wrist")
    region = recognizer.region(np.where(strap, frame.image // 5, frame.image))
    assert under(region, strap).mean() > 0.1
    assert not under(region, strap)[region.mask].any()
    assert recognizer.compare(region, other.image)


def test_a_close_up_of_a_wrist_needs_no_hand():
    frame, other = Studio("wrist", 3, 0.1).frames(1, 2)
    x, y, size, angle = frame.place
    upright = cv2.getRotationMatrix2D((x, y), np.degrees(angle), 1)
    upright[:, 2] += np.array([0.6, 0.7]) * size - (x, y)
    close_up = cv2.warpAffine(frame.image, upright, (round(1.2 * size), round(1.4 * size)))
    assert venule.compare(close_up, other.image, "wrist")


def test_a_wrist_inside_its_sleeve_is_refused():
    [frame] = Studio("wrist", 3, 0.1).frames(0, 1, fist=True)
    assert reason_for("wrist", np.where(frame.skin_x < 65, 5, frame.image)) == "no-region"


def test_a_forearm_is_not_the_back_of_a_hand():
    [frame] = Studio("dorsal", 3, 0.1).frames(0, 1, fist=True)
    assert reason_for("dorsal", np.where(frame.skin_x > -90, 5, frame.image)) == "no-region"


@pytest.mark.parametrize("site", ["finger", "palm", "dorsal", "wrist"])
def test_empty_scenes_are_nearly_always_refused(site):
    reasons = [reason_for(site, Studio(site, seed).empty()) for seed in range(30)]
    assert reasons.count(None) <= 2
    assert set(reasons) <= {None, "no-region", "no-pattern", "blank", "noise", "saturated", "too-dark", "out-of-focus"}


def test_real_fists(real_images):
    recognizer, identities = venule.Recognizer("dorsal"), list(real_images("veindeep").values())
    templates = list(recognizer.encode_many(path for paths in identities for path in paths))
    assert all(isinstance(template, venule.Template) for template in templates)
    who = np.repeat(np.arange(len(identities)), 6)
    scores, same, counted = recognizer.scores(templates, templates), who[:, None] == who, np.tri(len(who), k=-1) > 0
    rates = ErrorRates.of(scores[counted & same], scores[counted & ~same])
    assert rates.eer() <= 0.06
    assert rates.fmr(3) <= 0.002


def test_real_fists_match_themselves_enlarged_and_turned(real_images):
    recognizer, matches = venule.Recognizer("dorsal"), []
    for number, (path, *_) in enumerate(real_images("veindeep").values()):
        large = Image.open(path).convert("F").resize((512, 576), Image.Resampling.BILINEAR)
        turned = np.asarray(large.rotate(47 * number, Image.Resampling.BILINEAR, expand=True))
        matches.append(reason_for("dorsal", turned) is None and recognizer.compare(turned, path).match)
    assert np.mean(matches) >= 0.9


def test_a_real_wrist_is_found_behind_its_fist(real_images):
    wrist, dorsal, behind = venule.Recognizer("wrist"), venule.Recognizer("dorsal"), []
    for path, *_ in real_images("veindeep").values():
        if reason_for("wrist", path) is None:
            hand, axis = pose_of(dorsal.region(path))
            behind.append(abs((pose_of(wrist.region(path))[0] - hand) / axis + 1.15) < 0.5)
    assert sum(behind) >= 25  # of 32; sleeves and watches cover six


def test_real_open_hands_are_placed_by_their_fingers(real_images):
    palm, dorsal = venule.Recognizer("palm"), venule.Recognizer("dorsal")
    for path, *_ in list(real_images("casia").values())[:15]:
        (centre, axis), (other, _) = pose_of(palm.region(path)), pose_of(dorsal.region(path))
        assert abs((other - centre) / axis + 0.16) < 0.1  # the dorsal square lies a little nearer the wrist
