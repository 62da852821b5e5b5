"""The accuracy that docs/benchmarks.md reports, on the sets and parts of sets that are quick to run."""

import numpy as np
import pytest
from PIL import Image

import venule
from venule.evaluation import ErrorRates

# set -> site, cropped, identities taken, cross-session, highest EER, most genuine pairs under 4
SETS = {
    "sdumla": ("finger", False, slice(318, None, 3), False, 0.008, 0.015),
    "nupt": ("finger", False, slice(None), True, 0.008, 0.025),
    "fvusm-raw": ("finger", False, slice(None), False, 0.01, 0.01),
    "fvusm-roi": ("finger", True, slice(100), False, 0.02, 0.03),
    "casia": ("palm", False, slice(None), True, 0.005, 0.005),
    "wilches": ("dorsal", False, slice(60), False, 0.003, 0.01),
    "polyu": ("palm", True, slice(60), True, 0.0005, 0.005),
}


@pytest.mark.parametrize("name", SETS)
def test_error_rates(real_images, name):
    site, cropped, taken, across_sessions, highest_eer, most_rejected = SETS[name]
    recognizer, identities = venule.Recognizer(site, cropped=cropped), list(real_images(name).values())[taken]
    templates = list(recognizer.encode_many(path for paths in identities for path in paths))
    who, sample = np.divmod(np.arange(len(templates)), len(identities[0]))
    late = sample >= len(identities[0]) // 2
    counted = late[:, None] & ~late if across_sessions else np.tri(len(who), k=-1, dtype=bool)
    scores, same = recognizer.scores(templates, templates), who[:, None] == who
    rates = ErrorRates.of(scores[counted & same], scores[counted & ~same])
    assert rates.eer() <= highest_eer
    assert rates.fnmr(4) <= most_rejected
    assert rates.fmr(3) <= 0.003
    assert rates.fmr(4) <= 0.0005


@pytest.mark.parametrize("cropped", [False, True])
@pytest.mark.parametrize("site", ["finger", "palm", "dorsal", "wrist"])
def test_a_scene_without_a_hand_is_refused(shared_data, site, cropped):
    scenes = sorted((shared_data / "no-hand").glob("*.png"))
    results = list(venule.Recognizer(site, cropped=cropped).encode_many(scenes))
    assert [type(result) for result in results] == [venule.UnusableImage] * 4


@pytest.mark.parametrize("name", ["sdumla", "nupt", "fvusm-raw", "casia"])
def test_raw_frames_are_refused_as_cropped(real_images, name):
    frames = [paths[0] for paths in real_images(name).values()][:120]
    results = venule.Recognizer(SETS[name][0], cropped=True).encode_many(frames)
    assert {result.reason for result in results} == {"not-cropped"}


@pytest.mark.parametrize("degrees", [90, 180, 270, 8, -30])
@pytest.mark.parametrize("name", ["sdumla", "nupt", "fvusm-raw", "casia"])
def test_a_turned_frame_matches_itself(real_images, name, degrees):
    for path, *_ in list(real_images(name).values())[:5]:
        turned = Image.open(path).convert("L").rotate(degrees, Image.Resampling.BICUBIC, expand=degrees % 90 == 0)
        assert venule.compare(np.asarray(turned), path, SETS[name][0]).score > 7
