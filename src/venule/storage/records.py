"""What is stored, before it is encrypted: a header, and named records of equal items. Their meaning is the caller's."""

import json
import secrets
import struct
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, Self

_RECORD = struct.Struct("<HHIIq16s")
_LENGTH = struct.Struct("<I")
# The file format's words for some of the header's fields.
_STORED_AS = {"keeps_attachments": "keep_regions", "records": "identities", "items": "samples"}


@dataclass
class Header:
    """The caller's settings, and counts that are kept up so that no call has to count rows."""

    settings: dict[str, Any]
    keeps_attachments: bool = True
    # New whenever every row is rewritten. Rows are sealed to it, so none can be brought in from another gallery.
    epoch: str = field(default_factory=lambda: secrets.token_hex(16))
    revision: int = 0
    records: int = 0
    items: int = 0
    checksum: int = 0  # the sum, over items, of their rows' numbers: it tells whether a set of rows is the right one

    def advance(self) -> int:
        """Steps are random, so that a copy put back in the gallery's place cannot pass for its continuation."""
        self.revision += 1 + secrets.randbelow(2**24)
        return self.revision

    def count(self, record: "Record", sign: int) -> None:
        self.records += sign
        self.items += sign * record.items
        self.checksum = (self.checksum + sign * record.items * record.number) % 2**64

    def to_bytes(self) -> bytes:
        return json.dumps(self.settings | {key: getattr(self, name) for name, key in _KEYS.items()}).encode()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        settings = json.loads(data)
        own = {name: settings.pop(key) for name, key in _KEYS.items()}
        return cls(settings, **own)


_KEYS = {own.name: _STORED_AS.get(own.name, own.name) for own in fields(Header)[1:]}


class Record(NamedTuple):
    name: str
    group: str | None
    items: int
    data: bytes  # one item after another
    created: int  # Unix time
    origin: bytes  # a digest of what it was made from
    number: int = 0  # its row, once stored

    def to_bytes(self) -> bytes:
        name, group = self.name.encode(), (self.group or "").encode()
        lengths = _RECORD.pack(len(name), len(group), len(self.data), self.items, self.created, self.origin)
        return lengths + name + group + self.data

    @classmethod
    def from_bytes(cls, data: bytes, number: int = 0) -> Self:
        name_length, group_length, data_length, items, created, origin = _RECORD.unpack_from(data)
        group_at = _RECORD.size + name_length
        data_at = group_at + group_length
        name, group = data[_RECORD.size : group_at].decode(), data[group_at:data_at].decode()
        return cls(name, group or None, items, data[data_at : data_at + data_length], created, origin, number)


def pack(pieces: Sequence[bytes]) -> bytes:
    return b"".join(_LENGTH.pack(len(piece)) + piece for piece in pieces)


def unpack(data: bytes, count: int) -> list[bytes]:
    pieces, end = [], 0
    for _ in range(count):
        start = end + _LENGTH.size
        end = start + _LENGTH.unpack_from(data, end)[0]
        pieces.append(data[start:end])
    return pieces
