"""A whole gallery, key included, as one file under a passphrase.

After a magic number and a salt come sealed frames: the header with the key, the model in pieces, one a record,
pages of the ledgers, and an empty one. Each is bound to its position, so none can be moved or cut off unseen.
"""

import itertools
import json
import re
import secrets
import struct
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from venule.errors import GalleryError, InvalidArgument
from venule.runtime.files import write_atomically
from venule.storage.contents import Contents, Row
from venule.storage.keys import KEY_BYTES, Key
from venule.storage.ledger import Line
from venule.storage.records import Header, Record, pack, unpack
from venule.storage.store import Store

MIN_PASSPHRASE_LENGTH = 8
_MAGIC = re.compile(rb"Venule backup ([1-9]\d{0,5})\n")  # with the version of its schema
_SALT_BYTES = 16
_PIECE_BYTES = 2**24
_LENGTH = struct.Struct("<I")


def write_backup(store: Store, path: Path, passphrase: str) -> None:
    if len(passphrase) < MIN_PASSPHRASE_LENGTH:
        raise InvalidArgument(f"a backup's passphrase needs at least {MIN_PASSPHRASE_LENGTH} characters")
    if path.exists():
        raise GalleryError(f"{path} exists, and a backup never replaces a file")
    salt = secrets.token_bytes(_SALT_BYTES)
    key = _stretch(passphrase, salt)
    try:
        with store.read() as contents:
            plain = _frames(contents, store.model_files.get(contents.model()))
            frames = (pack([key.seal(frame, _context(store.latest, position))]) for position, frame in enumerate(plain))
            write_atomically(path, itertools.chain([b"Venule backup %d\n" % store.latest, salt], frames), private=True)
    except OSError as error:
        raise GalleryError(f"{path} cannot be written: {error.strerror}") from None


def restore_backup(store: Store, path: Path, passphrase: str) -> None:
    try:
        with path.open("rb") as file:
            if not (magic := _MAGIC.fullmatch(file.readline(32))):
                raise GalleryError(f"{path} is not a Venule backup")
            version = store.checked_version(int(magic[1]))
            key = _stretch(passphrase, file.read(_SALT_BYTES))
            start = file.tell()
            for _ in _read_frames(file, key, version):  # checked to its end first, so that a bad backup creates nothing
                pass
            file.seek(start)
            frames = _read_frames(file, key, version)
            settings, secret, pieces = unpack(next(frames), 3)
            header, model = Header.from_bytes(settings), b"".join(itertools.islice(frames, int(pieces)))
            rows = map(_row, itertools.islice(frames, header.records))
            emptied = Header(header.settings, header.keeps_attachments)
            store.create(emptied, model, Key(secret), rows, map(_ledger_page, frames), version)
    except OSError as error:
        raise GalleryError(f"{path} cannot be read: {error.strerror}") from None


def _frames(contents: Contents, model: bytes) -> Iterator[bytes]:
    starts = range(0, len(model), _PIECE_BYTES)
    yield pack([contents.header.to_bytes(), contents.key.secret, b"%d" % len(starts)])
    yield from (model[start : start + _PIECE_BYTES] for start in starts)
    for record, attachments in contents.rows():
        yield pack([record.to_bytes(), pack(attachments)])
    for page in contents.ledger_pages():
        yield json.dumps(page).encode()
    yield b""


def _ledger_page(frame: bytes) -> tuple[str, list[Line]]:
    name, lines = json.loads(frame)
    return name, [Line(*line) for line in lines]


def _row(frame: bytes) -> Row:
    data, attachments = unpack(frame, 2)
    record = Record.from_bytes(data)
    return record, unpack(attachments, record.items)


def _read_frames(file: BinaryIO, key: Key, version: int) -> Iterator[bytes]:
    size = Path(file.name).stat().st_size
    for position in itertools.count():
        (length,) = _LENGTH.unpack(file.read(_LENGTH.size).ljust(_LENGTH.size, b"\0"))
        frame = key.unseal(file.read(min(length, size)), _context(version, position))
        if frame is None:
            cause = "is damaged or cut short" if position else "does not open: wrong passphrase, or a damaged file"
            raise GalleryError(f"the backup {file.name} {cause}")
        if not frame:
            return
        yield frame


def _context(version: int, position: int) -> bytes:
    """It holds the version, so that nobody can have a backup migrated twice by changing its first line."""
    return b"%d" % position if version == 1 else b"%d %d" % (version, position)


def _stretch(passphrase: str, salt: bytes) -> Key:
    text = unicodedata.normalize("NFC", passphrase).encode(errors="surrogateescape")
    return Key(Scrypt(salt, KEY_BYTES, n=2**17, r=8, p=1).derive(text))
