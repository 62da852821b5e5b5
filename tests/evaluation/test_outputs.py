"""No command's output replaces a gallery, a key or one of its own inputs."""

import pytest

from venule import Gallery, Recognizer
from venule.models import model_to_bytes

FINGER = "--site", "finger"


@pytest.mark.parametrize(
    "arguments",
    [
        ["calibrate", "fingers", *FINGER, "--out", "staff.db"],
        ["calibrate", "fingers", *FINGER, "--out", "staff.key"],
        ["calibrate", "fingers", *FINGER, "--out", "fingers/manifest.csv"],
        ["calibrate", "fingers", *FINGER, "--exclude", "0001", "--out", "fingers/0001/01.png"],
        ["calibrate", "fingers", *FINGER, "--model", "model.onnx", "--out", "model.onnx"],
        ["evaluate", "fingers", *FINGER, "--scores", "rep/scores-local-code.csv", "--out", "rep", "--save-scores"],
        ["evaluate", "--genuine", "rep/cmc.pdf", "--impostor", "rep/cmc.pdf", "--out", "rep"],
        ["evaluate", "fingers", *FINGER, "--out", "linked"],
        ["compare", "fingers/0001/01.png", "fingers/0001/02.png", *FINGER, "--show", "fingers/0001/02.png"],
        ["inspect", "fingers/0001/01.png", *FINGER, "--show", "linked/report.html"],
        ["train", "fingers", *FINGER, "--recipe", "fine-tune", "--model", "model.onnx", "--out", "model.onnx"],
        ["train", "fingers", *FINGER, "--recipe", "msfbf", "--int8", "--out", "staff.db"],
        ["train", *FINGER, "--recipe", "mine.toml", "--out", "mine.toml"],
    ],
    ids=" ".join,
)
def test_the_command_is_refused_before_any_work(cli, own_fingers, tmp_path, monkeypatch, arguments):
    if arguments[0] == "train":
        pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    Gallery.create("staff.db", key_file="staff.key").close()
    for folder in ("rep", "linked"):
        (tmp_path / folder).mkdir()
    (tmp_path / "linked/report.html").symlink_to(tmp_path / "staff.db")
    (tmp_path / "model.onnx").write_bytes(model_to_bytes(Recognizer().model))
    (tmp_path / "rep/scores-local-code.csv").write_text("probe_subject_id,bio_ref_subject_id,score\na,a,1\na,b,0\n")
    (tmp_path / "rep/cmc.pdf").write_text("1\n2\n")
    (tmp_path / "mine.toml").write_text(
        'start = "scratch"\ngroups = 1\nsynthetic_sensors = 1\nschedule = {epochs = 1, steps = 1, learning_rate = 0.1}'
    )
    monkeypatch.delattr(Recognizer, "region")

    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    before, result = files(), cli(*arguments)
    assert result.status == 2 and "choose another name" in result.err
    assert files() == before
