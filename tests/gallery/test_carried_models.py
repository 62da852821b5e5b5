"""Models that are too large to go inside a gallery, and models that read whole frames."""

import copy
import hashlib
import shutil
from pathlib import Path

import pytest

from venule import Gallery, Recognizer
from venule.errors import GalleryError
from venule.models import model_to_bytes
from venule.models.baselines.lbp import LocalBinaryPatterns

PASSPHRASE = "pâte à choux"


@pytest.fixture
def large(monkeypatch, tmp_path):
    """The default model counts as large, and takes several pieces of a backup; `lbp` stays small."""
    monkeypatch.setattr("venule.storage.model_files.LARGEST_INSIDE", 20_000)
    monkeypatch.setattr("venule.storage.backup._PIECE_BYTES", 20_000)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.delenv("VENULE_MODELS", raising=False)
    return model_to_bytes(Recognizer("finger").model)


def test_a_large_model_lies_outside_under_its_hash_and_travels_in_backups(large, location, tmp_path, fingers):
    with Gallery.create(location) as gallery:
        gallery.enroll("ana", fingers[0][0])
        expected, file = gallery.verify("ana", fingers[0][1]), Path(gallery.info().model_file)
        gallery.backup(tmp_path / "backup", PASSPHRASE)
    assert file.name == f"{hashlib.sha256(large).hexdigest()}.onnx" and file.read_bytes() == large
    assert file.stat().st_mode & 0o777 == 0o600
    if Path(location).is_file():
        assert file.parent == tmp_path and Path(location).stat().st_size < len(large)
    file.unlink()
    (tmp_path / "elsewhere").mkdir()
    Gallery.restore(tmp_path / "elsewhere" / "staff.db", tmp_path / "backup", PASSPHRASE).rekey(tmp_path / "new.key")
    with Gallery.open(tmp_path / "elsewhere" / "staff.db", key_file=tmp_path / "new.key") as restored:
        assert restored.verify("ana", fingers[0][1]) == expected
        assert restored.info().model_file == str(tmp_path / "elsewhere" / file.name)


def test_a_missing_or_altered_file_is_named_and_loses_nothing(large, location, tmp_path, fingers, monkeypatch):
    with Gallery.create(location) as gallery:
        gallery.enroll("ana", fingers[0][0])
        file = Path(gallery.info().model_file)
    (tmp_path / "shared").mkdir()
    shutil.move(file, tmp_path / "shared")
    for content, message in [(None, "model is missing"), (large[:-1] + b"?", "damaged or was altered")]:
        if content:
            file.write_bytes(content)
        with Gallery.open(location) as gallery:
            for call in (lambda: gallery.identify(fingers[0][1]), lambda: gallery.backup(tmp_path / "b", PASSPHRASE)):
                with pytest.raises(GalleryError, match=message) as caught:
                    call()
                assert str(file) in str(caught.value)
            assert len(gallery.entries()) == 1 and not (tmp_path / "b").exists()
    with monkeypatch.context() as patch:
        patch.setenv("VENULE_MODELS", str(tmp_path / "shared"))
        with Gallery.open(location) as gallery:
            assert gallery.verify("ana", fingers[0][1])
    with Gallery.open(location) as gallery:
        gallery.upgrade("lbp")  # needs no old model
        assert gallery.info().model_file is None
        gallery.upgrade()
        assert gallery.identify(fingers[0][1]).identity == "ana" and file.read_bytes() == large


def test_an_upgrade_may_leave_a_model_that_reads_frames_but_not_come_to_one(path, fingers, monkeypatch):
    monkeypatch.setattr(LocalBinaryPatterns, "reads_frames", True)
    with Gallery.create(path, model="lbp") as gallery:
        gallery.enroll("ana", fingers[0][0])
        gallery.upgrade(copy.copy(gallery.recognizer.model))  # as for a new calibration
        gallery.upgrade()
        assert gallery.verify("ana", fingers[0][1]) == Recognizer("finger").compare(fingers[0][1], fingers[0][0])
        before, steps = path.read_bytes(), []
        with pytest.raises(GalleryError, match="reads whole frames"):
            gallery.upgrade("lbp", lambda *step: steps.append(step))
        assert path.read_bytes() == before and not steps
