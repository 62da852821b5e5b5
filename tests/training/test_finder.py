"""The finder's recipe."""

import numpy as np
import onnxruntime

from venule.regions.looks import WEIGHTS

TINY = ["--set", "frames=25", "--set", "batch=8", "--set", "schedule.steps=15", "--epochs", 2]


def test_the_recipe_learns_and_writes_a_network_like_the_shipped_one(cli, tmp_path):
    result = cli("train", "--recipe", "finder", "--out", tmp_path / "finder.onnx", *TINY, "--json")
    assert result.json()["validation_loss"] < 7.2  # random weights give about 8
    assert [path.name for path in tmp_path.iterdir()] == ["finder.onnx"]
    picture = np.ones((1, 2, 96, 96), np.float32)
    trained, shipped = (
        onnxruntime.InferenceSession(path).run(None, {"regions": picture})
        for path in (tmp_path / "finder.onnx", WEIGHTS)
    )
    assert [output.shape for output in trained] == [output.shape for output in shipped]


def test_the_finder_takes_no_site_and_other_recipes_need_one(cli, tmp_path):
    assert "every site" in cli("train", "--recipe", "finder", "--site", "palm", "--out", tmp_path / "a.onnx").err
    assert "needs --site" in cli("train", "--recipe", "continue", "--out", tmp_path / "a.onnx").err
