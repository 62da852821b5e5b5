"""A model of the user's own, as yet without a calibration."""

import shutil
import sys

import pytest

from venule.datasets.synthetic import Studio
from venule.evaluation.run import evaluate

SOURCE = """
import numpy as np
from venule.models import Model, load_model

class Borrowed(Model):
    name, encoder = "borrowed", "b" * 16

    def __init__(self, site):
        self.site, self.inner = site, load_model(None, site)
        self.code_size = self.inner.code_size

    def encode(self, region):
        return self.inner.encode(region)

    def compare(self, probes, references):
        return self.inner.compare(probes, references) / 1000 - 7

class Broken(Borrowed):
    def compare(self, probes, references):
        return np.full((len(probes), len(references)), np.nan)
"""
MINE = "--site", "finger", "--model", "my_veins:Borrowed"


@pytest.fixture(autouse=True)
def my_veins(tmp_path, monkeypatch):
    (tmp_path / "my_veins.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    yield __import__("my_veins")
    del sys.modules["my_veins"]


def test_it_is_evaluated_without_claiming_any_rate(cli, fingers, my_veins, tmp_path):
    study = evaluate(fingers, "finger", models=["default", my_veins.Borrowed("finger")], out=tmp_path / "out")
    default, mine = study.systems
    assert (mine.name, mine.verification.eer) == ("borrowed", default.verification.eer)
    assert default.verification.at_threshold and not mine.verification.at_threshold
    assert mine.identification.open_set.at_threshold is None
    assert "has no calibration" in cli("evaluate", fingers, *MINE).out
    broken = cli("evaluate", fingers, "--site", "finger", "--model", "my_veins:Broken")
    assert broken.status == 2 and "finite number" in broken.err


def test_it_audits_and_is_calibrated_for_the_other_commands(cli, tmp_path):
    Studio("finger", seed=3, difficulty=0).write(data := tmp_path / "data", identities=12, samples=3)
    pair = "compare", data / "0001/01.png", data / "0001/02.png", "--site", "finger", "--model"
    assert "venule calibrate" in cli(*pair, "my_veins:Borrowed").err
    assert cli("calibrate", data, *MINE, "--out", tmp_path / "mine.onnx").status == 0
    assert cli(*pair, tmp_path / "mine.onnx").status == 0

    shutil.copy(data / "0002/01.png", data / "0003/01.png")
    findings = cli("audit", data, *MINE, "--json").json()["findings"]
    assert [finding["images"] for finding in findings if finding["kind"] == "wrong-label"] == [["0003/01.png"]]
