"""Steps that a later Venule may add, on galleries and on backups."""

import shutil
import sqlite3
from pathlib import Path

import pytest

from venule import Gallery
from venule.errors import GalleryError
from venule.gallery.records import MIGRATIONS
from venule.storage.ledger import Line
from venule.storage.migration import Migration

PASSPHRASE = "pâte à choux"
RELEASE = Path(__file__).resolve().parents[1] / "released" / "0.1.0"


def exclaim(contents):
    rows = ((record._replace(name=f"{record.name}!"), kept) for record, kept in contents.rows())
    contents.rewrite(contents.key, contents.header.settings, rows)


def fail(_):
    raise GalleryError("this step fails")


RENAMING = Migration(lambda connection: connection.exec_driver_sql("CREATE TABLE venule_later (x INTEGER)"), exclaim)


@pytest.fixture
def later(monkeypatch):
    return lambda *steps: monkeypatch.setattr("venule.gallery.gallery.MIGRATIONS", [*MIGRATIONS, *steps])


@pytest.fixture
def read_only(monkeypatch):
    """As SQLite opens a file that it may not write. File modes would not stop a test that runs as root."""
    connect = sqlite3.connect
    return lambda: monkeypatch.setattr(sqlite3, "connect", lambda at, **options: connect(at[:-2] + "ro", **options))


def test_sealed_rows_are_rewritten_once_and_all_or_none(gallery, location, script, later):
    gallery.enroll("ana", script(0))
    with gallery.ledgers.write("venule_notes") as notes:
        notes.put([Line.new(1, {"note": "kept"})])
    later(RENAMING, Migration(rows=fail))
    with pytest.raises(GalleryError, match="this step fails"):
        Gallery.open(location)
    assert gallery.verify("ana", script(0))
    later(RENAMING)
    for _ in range(2):
        with Gallery.open(location) as migrated, migrated.ledgers.read("venule_notes") as notes:
            assert migrated.identify(script(0)).identity == "ana!" and notes.get(1) == {"note": "kept"}
    with pytest.raises(GalleryError, match="newer Venule"):
        gallery.entries()


def test_a_backup_is_migrated_from_its_own_version(local, location, tmp_path, script, later):
    old, new, target = tmp_path / "old", tmp_path / "new", location if "://" in location else tmp_path / "restored.db"
    local.enroll("ana", script(0))
    local.backup(old, PASSPHRASE)
    later(RENAMING, Migration(rows=fail))
    with pytest.raises(GalleryError, match="this step fails"):
        Gallery.restore(target, old, PASSPHRASE)
    later(RENAMING)
    with Gallery.restore(target, old, PASSPHRASE) as restored:
        assert restored.verify("ana!", script(0))
        restored.backup(new, PASSPHRASE)
    assert "ana!" in Gallery.restore(tmp_path / "again.db", new, PASSPHRASE)
    later()
    with pytest.raises(GalleryError, match="newer Venule"):
        Gallery.restore(tmp_path / "never.db", new, PASSPHRASE)


def test_a_released_gallery_works_read_only_or_says_why_not(path, read_only, later):
    shutil.copy(RELEASE / "finger.sqlite", path)
    read_only()
    with Gallery.open(path, key_file=RELEASE / "test.key") as gallery:
        probe = RELEASE / "images" / "finger-ana-1.jpg"
        assert gallery.verify("ana/left", probe) and gallery.identify(probe).identity == "ana/left"
        with pytest.raises(GalleryError, match="readonly"):
            gallery.remove("ana/left")
    later(RENAMING)
    with pytest.raises(GalleryError, match="open it once with write access"):
        Gallery.open(path, key_file=RELEASE / "test.key")
    assert path.read_bytes() == (RELEASE / "finger.sqlite").read_bytes()
