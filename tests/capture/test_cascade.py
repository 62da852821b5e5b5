"""The Haar cascade: its features against scikit-image's, training by command, and the shipped one."""

import json
import sys

import cv2
import numpy as np
import pytest

from venule import Guide, UnusableImage
from venule.capture import Cascade
from venule.capture.cascade import responses
from venule.datasets.synthetic.videos import Offset
from venule.errors import ModelError


def scene(rng, side=96, bar=None):
    """Blobs, and perhaps a bright bar (x, y, width, degrees) with a dark stripe down its middle."""
    image = cv2.resize(rng.uniform(0, 150, (6, 6)), (side, side), interpolation=cv2.INTER_CUBIC)
    if bar:
        x, y, width, degrees = bar
        for share, shade in ((1, 220), (0.3, 30)):
            corners = cv2.boxPoints(((x, y), (1.8 * width, share * width), degrees))
            cv2.fillConvexPoly(image, np.rint(corners).astype(np.int32), shade)
    return np.clip(image + rng.normal(0, 4, image.shape), 0, 255).astype(np.uint8)


def test_features_equal_scikit_images():
    feature = pytest.importorskip("skimage.feature")
    from venule.capture.cascade_training import haar_features

    window = np.random.default_rng(0).random((8, 8))
    theirs = feature.haar_like_feature(window.cumsum(0).cumsum(1), 0, 0, 8, 8)
    rectangles = haar_features(8)
    rectangles[..., 4] = np.sign(rectangles[..., 4])  # theirs do not double the middle of three
    assert np.allclose(responses(window[None], rectangles)[0] * window.std(), theirs, atol=1e-4)


def test_a_trained_cascade_finds_its_thing_at_any_angle(cli, tmp_path, monkeypatch):
    pytest.importorskip("sklearn")
    from venule.capture import cascade_training

    few = cascade_training.haar_features(8) * (3, 3, 3, 3, 1)
    monkeypatch.setattr(cascade_training, "haar_features", lambda: np.tile(few, (3, 1, 1)))
    monkeypatch.setattr(cascade_training, "_EXAMPLES", 400)
    rng, positives, negatives = np.random.default_rng(0), tmp_path / "yes", tmp_path / "no"
    for folder, side, bar in ((positives, 40, (20, 20, 24, 0)), (negatives, 96, None)):
        folder.mkdir()
        for number in range(20):
            cv2.imwrite(str(folder / f"{number}.png"), scene(rng, side, bar))
    result = cli("capture", "train-cascade", positives, negatives, "--out", tmp_path / "bar.json", "--json")
    assert result.status == 0 and 1 <= result.json()["stages"] <= 16

    cascade = Cascade.load(tmp_path / "bar.json")
    for x, y, width, degrees in ((50, 110, 30, 0), (100, 70, 50, 70), (80, 80, 40, 135)):
        sighting = cascade.track(scene(rng, 160, (x, y, width, degrees)) / np.float32(255))
        assert np.hypot(*(sighting.centre - (x, y))) < 0.3 * width and 0.75 < sighting.width / width < 1.3
    with pytest.raises(UnusableImage):
        cascade.track(scene(rng, 160) / np.float32(255))

    monkeypatch.setitem(sys.modules, "sklearn", None)
    missing = cli("capture", "train-cascade", positives, negatives, "--out", tmp_path / "other.json")
    assert missing.status == 2 and "[train]" in missing.err


@pytest.mark.parametrize(
    "stages",
    [None, [], [[[], 0]], [[[[[[0, 0, 99, 9, 1]], 0, 1, 1]], 0]], [[[[[[0, 0, 9, 9, 1]], 0, 1, "x"]], 0]]],
)
def test_a_damaged_cascade_is_refused(tmp_path, stages):
    (tmp_path / "c.json").write_text(json.dumps({"format": 1, "stages": stages}))
    with pytest.raises(ModelError, match="damaged"):
        Cascade.load(tmp_path / "c.json")


def test_the_shipped_cascade_guides_a_wrist_without_the_train_extra(film, monkeypatch):
    for module in ("sklearn", "skimage"):
        monkeypatch.setitem(sys.modules, module, None)
    wrist, seen = film("wrist"), []
    assert (
        len(list(Guide("wrist", tracker="cascade").samples(wrist.play(lambda _: Offset(), 4.5, 2), show=seen.append)))
        == 1
    )
    x, y, size, _ = wrist.place()
    assert np.hypot(*(np.mean(seen[0].box, axis=0) * (320, 240) - (x, y))) < 0.5 * size
    assert Guide("wrist", tracker="cascade").update(wrist.frame(None), 0).box is None
