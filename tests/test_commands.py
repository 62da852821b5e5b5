"""compare, inspect, demo, synthesize, calibrate and bench."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import venule
from venule.datasets import Sample, load_dataset
from venule.datasets.synthetic import Studio
from venule.evaluation.calibrating import calibrate_on_codes
from venule.models import Calibration


@pytest.fixture
def files(frames, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (first, second), (stranger, _) = frames("finger")[:2]
    for name, image in {"a": first, "b": second, "stranger": stranger, "blank": first * 0}.items():
        Image.fromarray(image).save(f"{name}.png")
    return tmp_path


@pytest.mark.parametrize(("other", "status"), [("b.png", 0), ("stranger.png", 1)])
def test_compare_says_what_python_says(cli, files, other, status):
    result = cli("compare", "a.png", other, "--site", "finger", "--json", "--show", "out.png")
    decision = venule.compare("a.png", other)
    assert result.status == status
    assert result.json() == {"match": decision.match, "score": decision.score, "threshold": 4}
    assert Image.open("out.png").width > 1000


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["blank.png"], "blank.png: the whole image is one shade (blank)"),
        (["missing.png"], "No such file"),
        (["b.png", "--fmr", "4"], "between 0 and 1"),
        (["b.png", "--model", "a.png"], "not a Venule model"),
        (["b.png", "--show", "out.xyz"], "end the name in .png"),
        (["b.png", "--show", "nowhere/out.png"], "nowhere/out.png"),
        (["b.png", "--show", "b.png"], "overwrite the input"),
    ],
)
def test_bad_input_exits_with_2_and_its_cause(cli, files, arguments, cause):
    before = {path: path.read_bytes() for path in files.iterdir()}
    result = cli("compare", "a.png", *arguments, "--site", "finger")
    assert result.status == 2
    assert cause in result.err
    assert {path: path.read_bytes() for path in files.iterdir()} == before


def test_inspect_draws_what_it_can_and_names_a_refusal(cli, files):
    good = cli("inspect", "a.png", "--site", "finger", "--json")
    assert (good.status, good.json()["can_enroll"]) == (0, True)
    wrong_site = cli("inspect", "b.png", "--site", "palm", "--json")
    assert (wrong_site.status, wrong_site.json()["reason"]) == (2, "no-region")
    assert Image.open("a-stages.png").width > Image.open("b-stages.png").width


@pytest.mark.parametrize("site", ["finger", "palm", "dorsal", "wrist"])
def test_the_demo_knows_its_people_and_turns_away_the_stranger(cli, site):
    result = cli("demo", "--site", site, "--json").json()
    assert result["synthetic"]
    assert [step["outcome"].split(" (")[0] for step in result["steps"][-4:]] == [
        "match",
        "no match",
        "person-4",
        "unknown",
    ]


def test_synthesize_is_seeded_and_writes_true_masks(cli, tmp_path):
    for folder, seed in (("one", 1), ("again", 1), ("other", 2)):
        cli("synthesize", tmp_path / folder, "--site", "wrist", "--identities", 2, "--samples", 3, "--seed", seed)
    one, again, other = ([s.path.read_bytes() for s in load_dataset(tmp_path / f)] for f in ("one", "again", "other"))
    assert one == again
    assert len({*one, *other}) == 12
    assert np.array_equal(Image.open(tmp_path / "one/masks/0002/03.png"), Studio("wrist", 1).frames(1, 3)[2].mask)
    assert "not empty" in cli("synthesize", tmp_path / "one", "--site", "wrist").err


def test_calibrate_fits_new_strangers_and_strands_no_template(cli, tmp_path):
    studio = Studio("finger", seed=5, difficulty=0.6)
    studio.write(tmp_path / "data", identities=60, samples=1)
    result = cli("calibrate", tmp_path / "data", "--site", "finger", "--out", tmp_path / "m.onnx", "--json").json()
    assert (result["people"], result["pairs"]) == (60, 1770)
    assert result["lowest_supported_fmr"] == pytest.approx(10**-1.75)

    default = venule.Recognizer()
    held_out = [default.encode(studio.images(identity, 1)[0]) for identity in range(60, 120)]
    scores = venule.Recognizer(model=tmp_path / "m.onnx").scores(held_out, held_out)[np.triu_indices(60, 1)]
    assert 0.06 < np.mean(scores >= 1) < 0.15
    assert default.model.calibration.source == "synthetic"

    few = cli("calibrate", tmp_path / "data", "--site", "finger", "--out", tmp_path / "m.onnx", "--include", "000*")
    assert few.status == 2
    assert "10 people; there are 9" in few.err


def test_a_calibration_recovers_a_known_tail():
    calibration = Calibration.fit(np.random.default_rng(0).exponential(size=400_000))
    similarities = np.array([0.5, 2, 6, 9, 14])
    assert calibration.measured_to == 4
    assert calibration.score(similarities) == pytest.approx(similarities / np.log(10), rel=0.05)


def test_a_sample_without_look_alikes_does_not_shorten_the_far_tail():
    class Drawn:
        """Strangers are exponential, but this sample happens to hold none above 1 in 2,000."""

        def compare(self, probes, references):
            return np.minimum(rng.exponential(size=(1, len(references))), np.log(2000) + rng.random(len(references)))

    rng, samples = np.random.default_rng(0), [Sample(Path(), str(n), str(n)) for n in range(1000)]
    calibration = calibrate_on_codes(Drawn(), np.zeros((1000, 1), np.uint8), samples).calibration
    true_scores = np.arange(3.0, 10)
    assert calibration.measured_to == 4
    assert calibration.score(true_scores * np.log(10)) == pytest.approx(true_scores / 1.1, rel=0.05)


def test_bench_reports_each_figure(cli, tmp_path):
    Studio("finger").write(tmp_path, identities=3, samples=2)
    figures = cli("bench", tmp_path, "--no-search", "--json").json()["figures"]
    assert [figure["unit"] for figure in figures] == ["ms", "ms", "ms", "us", "us", "%", "%", "s", "s"]
    assert all(figure["value"] > 0 for figure in figures if figure["unit"] != "%")
