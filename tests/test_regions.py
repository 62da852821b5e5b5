"""The same skin is found however it lies in the frame."""

import cv2
import numpy as np
import pytest
from PIL import Image

import venule
from venule.datasets.synthetic import Studio

SITES = ["finger", "palm", "dorsal", "wrist"]


def tilted(image, degrees, expand):
    return np.asarray(Image.fromarray(image).rotate(degrees, Image.Resampling.BICUBIC, expand))


CHANGES = {
    "quarter turn": np.rot90,
    "half turn": lambda image: np.rot90(image, 2),
    "three quarters": lambda image: np.rot90(image, 3),
    "tilted": lambda image: tilted(image, 12, expand=False),
    "tilted far": lambda image: tilted(image, -35, expand=True),
    "small": lambda image: cv2.resize(image, None, fx=0.6, fy=0.6, interpolation=cv2.INTER_AREA),
    "large": lambda image: cv2.resize(image, None, fx=7.3, fy=7.3),
    "dim": lambda image: image // 2,
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("site", SITES)
def test_a_changed_frame_matches_its_mate_and_no_stranger(frames, site, change):
    recognizer = venule.Recognizer(site)
    probes = [recognizer.encode(CHANGES[change](first)) for first, _ in frames(site)]
    scores = recognizer.scores(probes, [recognizer.encode(second) for _, second in frames(site)])
    assert ((scores >= 4) == np.eye(4)).all()


@pytest.mark.parametrize("site", SITES)
def test_regions_lie_on_the_true_mask_on_any_sensor(site):
    recognizer = venule.Recognizer(site)
    for seed in range(10):
        [frame] = Studio(site, seed, difficulty=0.5).frames(0, 1)
        region = recognizer.region(frame.image)
        on_body = cv2.remap(frame.mask.astype(np.uint8), region.grid.x, region.grid.y, cv2.INTER_NEAREST)
        assert on_body[region.mask].mean() > 0.93
        assert region.mask.mean() > 0.55


def test_a_finger_on_a_bright_ground_matches_itself_on_a_dark_one():
    dark, bright = Studio("finger", 3, 0.1).frames(0, 2)
    assert venule.compare(np.where(dark.mask, dark.image, 4), np.where(bright.mask, bright.image, 255))


def test_touching_fingers_match_parted_ones():
    studio = Studio("palm", 3, 0.1)
    for identity in range(4):
        touching, parted = studio.frames(identity, 1, spread=0)[0], studio.frames(identity, 2, spread=0.2)[1]
        assert venule.compare(touching.image, parted.image, "palm")


def test_either_hand_matches_itself_and_not_its_mirror_image(frames):
    first, second = frames("palm")[0]
    assert venule.compare(first[::-1], second[::-1], "palm")
    assert not venule.compare(first[::-1], second, "palm")


@pytest.mark.parametrize("site", SITES)
def test_ready_regions_are_taken_as_cropped(frames, site):
    raw, cropped = venule.Recognizer(site), venule.Recognizer(site, cropped=True)
    crops = [
        [raw.region(image).pixels[4:-4, 4:-4].repeat(2, 0).repeat(2, 1) for image in pair] for pair in frames(site)
    ]
    assert cropped.compare(*crops[0])
    assert not cropped.compare(crops[0][0], crops[1][0])


@pytest.mark.parametrize("site", SITES)
def test_a_raw_frame_is_not_taken_as_cropped(frames, site):
    with pytest.raises(venule.UnusableImage) as refusal:
        venule.Recognizer(site, cropped=True).encode(frames(site)[0][0])
    assert refusal.value.reason == "not-cropped"


def test_the_brightest_skin_is_not_taken_for_glare():
    y, x = np.mgrid[:100, :300]
    faint_veins = 0.4 * np.sin(x / 5) * np.sin(y / 4)
    crop = (
        100 + 20 * np.cos((x - 150) / 70) * np.cos((y - 50) / 40) + faint_veins + 2 * np.sin(x / 9 + y / 5) * (x < 100)
    )
    assert venule.Recognizer(cropped=True).region(crop).mask.mean() > 0.995
