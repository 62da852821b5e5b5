import hashlib
import os
import stat

import pytest

from venule import Gallery
from venule.errors import InvalidArgument
from venule.runtime.files import check_writable, make_folder, write_atomically


def test_a_failed_write_leaves_the_earlier_file_and_no_draft(tmp_path):
    def pieces():
        yield b"half"
        raise KeyboardInterrupt

    write_atomically(path := tmp_path / ("n" * 255), iter([b"ear", b"lier"]))
    with pytest.raises(KeyboardInterrupt):
        write_atomically(path, pieces())
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"earlier"]
    with pytest.raises(FileNotFoundError, match="absent/file'"):
        write_atomically(tmp_path / "absent" / "file", b"")


def test_a_private_file_is_its_owners_from_the_first_byte(tmp_path):
    def pieces():
        yield from (oct(stat.S_IMODE(file.stat().st_mode)).encode() for file in tmp_path.iterdir())

    write_atomically(tmp_path / "secret", pieces(), private=True)
    assert (tmp_path / "secret").read_bytes() == b"0o600"


def test_nothing_replaces_what_cannot_be_made_again(tmp_path):
    gallery, key, backup = (tmp_path / name for name in ("a.onnx", "b.png", "c.html"))
    with Gallery.create(gallery, key_file=key) as opened:
        opened.backup(backup, "a long passphrase")
    (model := tmp_path / f"{hashlib.sha256(b'weights').hexdigest()}.onnx").write_bytes(b"weights")
    os.mkfifo(pipe := tmp_path / "pipe")
    for path, what in {gallery: "gallery", key: "key", backup: "backup", model: "model", pipe: "pipe"}.items():
        (link := tmp_path / f"to-{what}").symlink_to(path)
        for attempt in (check_writable, lambda path: write_atomically(path, b"")):
            for name in (path, link):
                with pytest.raises(InvalidArgument, match=f"is a .*{what}"):
                    attempt(name)
    Gallery.open(gallery, key_file=key).close()


def test_an_input_is_known_through_every_kind_of_link(tmp_path):
    for name in ("input", "other"):
        (tmp_path / name).write_bytes(b"the same bytes")
    (tmp_path / "soft").symlink_to("input")
    (tmp_path / "hard").hardlink_to(tmp_path / "input")
    (tmp_path / "here").symlink_to(".")
    for name in ("input", "soft", "hard", "here/input"):
        for output, source in ((name, "input"), ("input", name)):
            with pytest.raises(InvalidArgument, match="overwrite the input"):
                check_writable(tmp_path / "new", tmp_path / output, inputs=[None, "lbp", tmp_path / source])
        check_writable(tmp_path / "other", inputs=[tmp_path / name])


def test_absurdly_deep_folders_are_not_made(tmp_path):
    with pytest.raises(InvalidArgument, match="100 deep"):
        make_folder(tmp_path.joinpath(*"a" * 1200))
    assert not any(tmp_path.iterdir())
