"""What a gallery holds, before it is encrypted."""

import json
import secrets
import struct
import unicodedata
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from venule.errors import InvalidArgument

MAX_NAME_LENGTH = 255
_RECORD = struct.Struct("<HHIIq16s")
_LENGTH = struct.Struct("<I")


def _new_epoch() -> str:
    return secrets.token_hex(16)


@dataclass
class Header:
    """A gallery's settings, and counts that are kept up so that no call has to count rows."""

    site: str
    cropped: bool
    keep_regions: bool
    model: str
    encoder: str
    region_version: int
    measured_to: float
    # New whenever every row is rewritten. Rows are sealed to it, so none can be brought in from another gallery.
    epoch: str = field(default_factory=_new_epoch)
    revision: int = 0
    identities: int = 0
    samples: int = 0
    checksum: int = 0  # the sum, over samples, of their rows' numbers: it tells whether a set of rows is the right one

    def advance(self) -> int:
        """Steps are random, so that a copy put back in the gallery's place cannot pass for its continuation."""
        self.revision += 1 + secrets.randbelow(2**24)
        return self.revision

    def count(self, record: "Record", sign: int) -> None:
        self.identities += sign
        self.samples += sign * record.samples
        self.checksum = (self.checksum + sign * record.samples * record.number) % 2**64

    def emptied(self) -> Self:
        """The same settings in a new epoch."""
        return replace(self, epoch=_new_epoch(), revision=0, identities=0, samples=0, checksum=0)

    def to_bytes(self) -> bytes:
        return json.dumps(asdict(self)).encode()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls(**json.loads(data))


class Record(NamedTuple):
    """One identity with all of its samples."""

    identity: str
    subject: str | None
    samples: int
    codes: bytes  # one sample after another
    enrolled: int  # Unix time
    origin: bytes  # a digest of the files that it was imported from, by which an import resumes
    number: int = 0  # its row, once stored

    def stack(self) -> np.ndarray:
        return np.frombuffer(bytearray(self.codes), np.uint8).reshape(self.samples, -1)

    def to_bytes(self) -> bytes:
        name, subject = self.identity.encode(), (self.subject or "").encode()
        lengths = _RECORD.pack(len(name), len(subject), len(self.codes), self.samples, self.enrolled, self.origin)
        return lengths + name + subject + self.codes

    @classmethod
    def from_bytes(cls, data: bytes, number: int = 0) -> Self:
        name_length, subject_length, codes_length, samples, enrolled, origin = _RECORD.unpack_from(data)
        subject_at = _RECORD.size + name_length
        codes_at = subject_at + subject_length
        name, subject = data[_RECORD.size : subject_at].decode(), data[subject_at:codes_at].decode()
        return cls(name, subject or None, samples, data[codes_at : codes_at + codes_length], enrolled, origin, number)


def pack(pieces: Sequence[bytes]) -> bytes:
    return b"".join(_LENGTH.pack(len(piece)) + piece for piece in pieces)


def unpack(data: bytes, count: int) -> list[bytes]:
    pieces, end = [], 0
    for _ in range(count):
        start = end + _LENGTH.size
        end = start + _LENGTH.unpack_from(data, end)[0]
        pieces.append(data[start:end])
    return pieces


def checked_name(name: object, role: str = "an identity") -> str:
    """The name in composed form, so that an accent finds the same person however it was typed."""
    if not isinstance(name, str) or not name.strip():
        raise InvalidArgument(f"{role} is named by text that is not blank; got {name!r:.60}")
    name = unicodedata.normalize("NFC", name)
    if len(name) > MAX_NAME_LENGTH:
        raise InvalidArgument(f"the name of {role} has at most {MAX_NAME_LENGTH} characters; got {len(name)}")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise InvalidArgument(f"the name of {role} cannot hold control characters or invalid text; got {name!r}")
    return name


def checked_subject(subject: object) -> str | None:
    return None if subject is None else checked_name(subject, "a subject")
