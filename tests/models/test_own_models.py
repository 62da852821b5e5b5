"""Anyone's subclass of Model, and what a model's file promises."""

import copy
import json
import multiprocessing
import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

import venule
from venule import Gallery, Recognizer, VenuleError
from venule.models import Calibration, Model, model_to_bytes
from venule.models.cells.local_code import LocalCode
from venule.models.contrast import Contrast

RELEASE = Path(__file__).resolve().parents[1] / "released" / "0.1.0"
PLUGIN = """
import pathlib
import cv2
import numpy as np
from venule.models import Calibration, Model

pathlib.Path("imported").touch()


class Thumbnail(Model):
    name, code_size = "thumbnail", 4 * 32 * 32
    calibration = Calibration((0, 0.5), (0, 4), 4)

    def __init__(self, site):
        self.site, self.encoder = site, self.encoder_from(1)

    def encode(self, region):
        small = cv2.resize(region.pixels, (32, 32), interpolation=cv2.INTER_AREA)
        small -= cv2.blur(small, (5, 5))
        return (small / np.linalg.norm(small)).ravel().view(np.uint8)

    def compare(self, probes, references):
        return probes.view(np.float32) @ references.view(np.float32).T
"""


class Blurred(Model):
    name, site, code_size = "blurred", "finger", 64 * 160
    saved_settings = {"sigma": float}  # noqa: RUF012
    calibration = Calibration((0, 1), (0, 8), 4)

    def __init__(self, sigma=1.0):
        self.sigma, self.encoder = sigma, self.encoder_from(sigma)

    def encode(self, region):
        return (cv2.GaussianBlur(region.pixels, (0, 0), self.sigma) > cv2.blur(region.pixels, (9, 9))).view(np.uint8)

    def compare(self, probes, references):
        return 1 - 2 * (probes[:, None] != references).mean(axis=2, dtype=np.float32)


class Forgetful(Blurred):
    """Its file leaves out a setting, and so does its id."""

    saved_settings = {}  # noqa: RUF012

    def __init__(self, sigma=1.0):
        self.sigma, self.encoder = sigma, self.encoder_from(1)


class Needy(Forgetful):
    def __init__(self, sigma):
        super().__init__(sigma)


class Mirrored(LocalCode):
    def respond(self, region):
        return super().respond(replace(region, pixels=region.pixels[::-1], mask=region.mask[::-1].copy()))


def mirrored():
    default = Recognizer().model
    model = Mirrored("finger", default.network, default.contrast)
    model.calibration = replace(default.calibration, matcher=None)
    return model


@pytest.fixture
def plugin(frames, tmp_path):
    """Runs the command in a new process, in a folder with a model's module and an image."""
    (tmp_path / "thumbs.py").write_text(PLUGIN)
    Image.fromarray(frames("finger")[0][0]).save(tmp_path / "a.png")

    def run(*arguments):
        (tmp_path / "imported").unlink(missing_ok=True)
        command = [sys.executable, "-m", "venule", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    return run


@pytest.mark.parametrize("make", [lambda: Blurred(2.0), mirrored])
def test_a_gallery_reloads_a_subclass_as_itself(frames, tmp_path, make):
    (first, second), model = frames("finger")[0], make()
    assert model.encoder != Recognizer().model.encoder
    with Gallery.create(tmp_path / "staff.db") as gallery:
        gallery.enroll("ana", first)
        gallery.upgrade(model)
    with Gallery.open(tmp_path / "staff.db") as gallery:
        assert type(gallery.recognizer.model) is type(model)
        assert gallery.verify("ana", second) == venule.compare(second, first, model=model)


@pytest.mark.parametrize(("model", "cause"), [(Forgetful(2.0), "behaves differently"), (Needy(2.0), "cannot be built")])
def test_a_model_that_would_not_survive_saving_is_never_committed(frames, tmp_path, model, cause):
    with pytest.raises(VenuleError, match=cause):
        Gallery.create(tmp_path / "new.db", model=model)
    assert not (tmp_path / "new.db").exists()
    with Gallery.create(tmp_path / "staff.db") as gallery:
        gallery.enroll("ana", frames("finger")[0][0])
        with pytest.raises(VenuleError, match=cause):
            gallery.upgrade(model)
        assert gallery.verify("ana", frames("finger")[0][1])


def test_a_class_is_imported_only_when_the_user_names_or_installs_it(plugin, tmp_path):
    assert (
        plugin("enroll", "staff.db", "ana", "a.png", "--site", "finger", "--model", "thumbs:Thumbnail").returncode == 0
    )
    refused = plugin("verify", "staff.db", "ana", "a.png")
    assert refused.returncode == 2 and "thumbs:Thumbnail" in refused.stderr
    assert not (tmp_path / "imported").exists()
    assert plugin("verify", "staff.db", "ana", "a.png", "--model", "thumbs:Thumbnail").returncode == 0
    (metadata := tmp_path / "thumbs-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: thumbs\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[venule.models]\nthumbnail = thumbs:Thumbnail\n")
    assert plugin("verify", "staff.db", "ana", "a.png").returncode == 0
    by_name = plugin("compare", "a.png", "a.png", "--site", "finger", "--model", "thumbnail", "--json")
    assert json.loads(by_name.stdout)["score"] == pytest.approx(8, abs=0.01)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"name": None}, "`name`"),
        ({"site": "toe"}, "`site`"),
        ({"encoder": "mine"}, "`encoder`"),
        ({"code_size": None}, "`code_size`"),
        ({"code_size": 3}, "code_size is 3"),
        ({"_calibration": None}, "no calibration"),
        ({"compare": lambda a, b: np.full((len(a), len(b)), np.nan)}, "finite number"),
    ],
)
def test_a_missing_or_wrong_member_is_named(frames, change, cause):
    vars(model := Blurred()).update(change)
    with pytest.raises(VenuleError, match=cause):
        venule.compare(*frames("finger")[0], model=model)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("no.such:Model", "cannot be imported"),
        ("json:JSONDecoder", "not a subclass"),
        ("venule.models:Model", "encode"),
    ],
)
def test_a_wrong_class_is_refused(name, cause):
    with pytest.raises(VenuleError, match=cause):
        Recognizer(model=name)


def test_the_id_follows_everything_that_decides_a_code_and_the_file_carries_it(frames):
    onnx = pytest.importorskip("onnx")
    default = Recognizer().model
    graph = onnx.load_from_string(default.network)
    attributes = (attribute for node in graph.graph.node for attribute in node.attribute)
    for attribute in [a for a in attributes if a.name in ("dilations", "pads") and set(a.ints) == {3}]:
        attribute.ints[:] = [2] * len(attribute.ints)
    changes = [
        {},
        {"network": graph.SerializeToString()},
        {"contrast": Contrast(scale=6.0)},
        {"least_reliability": 1.0},
        {"layout": default.layout._replace(pool=(4, 4))},
    ]
    models = [LocalCode(**{"site": "finger", "network": default.network} | change) for change in changes]
    region = Recognizer().region(frames("finger")[0][0])
    assert len({model.encoder for model in models}) == len({model.code_of(region) for model in models}) == len(models)
    for model in models:
        assert Recognizer(model=model_to_bytes(model)).encode(region) == Recognizer(model=model).encode(region)


@pytest.mark.parametrize("released", [False, True])
def test_a_file_whose_attribute_was_edited_is_refused(released):
    onnx = pytest.importorskip("onnx")
    data = (RELEASE / "calibrated.onnx").read_bytes() if released else model_to_bytes(Recognizer().model)
    file = onnx.load_from_string(data)
    next(a for node in file.graph.node for a in node.attribute if a.name == "dilations").ints[0] = 2
    with pytest.raises(VenuleError, match="altered"):
        Recognizer(model=file.SerializeToString())


@pytest.mark.parametrize("name", ["local-code", "lbp"])
def test_a_flipped_bit_is_refused_or_harmless(frames, name):
    good, rng = model_to_bytes(Recognizer(model=name).model), np.random.default_rng(0)
    expected = venule.compare(*frames("finger")[0], model=good)
    for place in [*range(40), *rng.integers(-1500, 1500, 150), *rng.integers(len(good), size=30)]:
        flipped = bytearray(good)
        flipped[place % len(good)] ^= 1 << rng.integers(8)
        try:
            assert venule.compare(*frames("finger")[0], model=bytes(flipped)) == expected
        except VenuleError as error:
            assert "damaged" in str(error)


def test_a_scale_is_never_used_with_another_matcher(frames):
    default = Recognizer().model
    wider, borrower = copy.copy(default), copy.copy(Recognizer(model="lbp").model)
    wider.layout = default.layout._replace(candidates=9)
    borrower.calibration = default.calibration
    for model in (wider, borrower):
        with pytest.raises(VenuleError, match="calibration is for the matcher"):
            venule.compare(*frames("finger")[0], model=model)


@pytest.mark.parametrize("change", [{"reach": (200, 18)}, {"shape": (96, 32)}, {"play": (9, 3)}, {"pool": (0, 2)}])
def test_a_layout_that_the_kernels_cannot_search_is_refused(change):
    default = Recognizer().model
    with pytest.raises(VenuleError, match="cannot search"):
        LocalCode("finger", default.network, layout=default.layout._replace(**change))


@pytest.mark.parametrize("model", [None, "lbp", Blurred(2.0)])
def test_a_recognizer_can_be_pickled(frames, model):
    recognizer, pair = Recognizer(model=model), frames("finger")[0]
    assert pickle.loads(pickle.dumps(recognizer)).compare(*pair) == recognizer.compare(*pair)


def test_a_pool_of_processes_can_encode(frames):
    recognizer, images = Recognizer(), frames("finger")[0]
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.map(recognizer.encode, images) == [recognizer.encode(image) for image in images]
