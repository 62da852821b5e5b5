"""A gallery's rows during one transaction. Everything is sealed on its way in and checked on its way out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import TypeAlias, TypeVar

import sqlalchemy as sql

from venule.storage import schema
from venule.storage.database import PAGE_SIZE
from venule.storage.keys import Key
from venule.storage.ledger import Ledger
from venule.storage.records import Header, Record, pack, unpack
from venule.storage.schema import identities, regions, removals, tampered

Item = TypeVar("Item")
Row: TypeAlias = tuple[Record, list[bytes]]  # an identity and its regions

_ROWS_AT_ONCE = 256
_NUMBER = sql.bindparam("row", type_=sql.BigInteger)
_BY_NAME = identities.select().where(identities.c.name_tag == sql.bindparam("tag"))
_BY_SUBJECT = identities.select().where(identities.c.subject_tag == sql.bindparam("tag"))
_FOLLOWING = identities.select().where(identities.c.number > _NUMBER).order_by("number").limit(_ROWS_AT_ONCE)
_REGIONS = sql.select(regions.c.sealed).where(regions.c.number == _NUMBER)
_REMOVAL = sql.select(removals.c.revision).where(removals.c.number == _NUMBER)
HEADER_CONTEXT = b"header"


class Contents:
    def __init__(self, connection: sql.Connection, key: Key, header: Header) -> None:
        self._connection, self.key, self.header = connection, key, header

    def model(self) -> bytes:
        """The model's row, which a `ModelFiles` turns into the model."""
        sealed = self._connection.scalar(schema.model.select())
        return self._unseal(sealed, "the model")

    def ledger(self, table: sql.Table) -> Ledger:
        return Ledger(self._connection, table, self.key, self.header.epoch)

    def find(self, identity: str) -> Record | None:
        found = self._select(_BY_NAME, tag=self.key.tag(identity))
        record = next((record for record in found if record.identity == identity), None)
        if record and self._connection.scalar(_REMOVAL, {"row": record.number}):
            raise tampered(f"identity row {record.number}")
        return record

    def of_subject(self, subject: str) -> list[Record]:
        return [record for record in self._select(_BY_SUBJECT, tag=self.key.tag(subject)) if record.subject == subject]

    def written_since(self, revision: int) -> Iterator[Record]:
        """In the order of their numbers."""
        while batch := self._select(_FOLLOWING, row=revision):
            yield from batch
            revision = batch[-1].number

    def removed_since(self, revision: int) -> Sequence[int]:
        return self._connection.scalars(sql.select(removals.c.number).where(removals.c.revision > revision)).all()

    def records(self) -> Iterator[Record]:
        """All of them, or an error if rows were taken out or put back behind the gallery's back."""
        seen = self.header.emptied()
        for record in self.written_since(0):
            seen.count(record, +1)
            if seen.samples > self.header.samples:
                break
            yield record
        if (seen.samples, seen.checksum) != (self.header.samples, self.header.checksum):
            raise tampered("the list of identities")

    def regions(self, record: Record) -> list[bytes]:
        """A region a sample, empty where none was kept."""
        if not self.header.keep_regions:
            return [b""] * record.samples
        sealed = self._connection.scalar(_REGIONS, {"row": record.number})
        return unpack(self._unseal(sealed, f"region row {record.number}"), record.samples)

    def rows(self) -> Iterator[Row]:
        return ((record, self.regions(record)) for record in self.records())

    def add(self, rows: Iterable[Row]) -> None:
        for batch in batches(rows, _ROWS_AT_ONCE):
            self._insert([(record._replace(number=self.header.advance()), kept) for record, kept in batch])

    def remove(self, record: Record) -> None:
        self._delete([record])
        self._connection.execute(removals.insert(), {"revision": self.header.advance(), "number": record.number})
        self.header.count(record, -1)

    def rewrite(self, key: Key, header: Header, rows: Iterable[Row]) -> None:
        """Replace everything but the model. `rows` may be read from this object as it goes, which keeps memory flat."""
        header = replace(header.emptied(), revision=self.header.revision)
        fresh, model = Contents(self._connection, key, header), self.model()
        for batch in batches(rows, _ROWS_AT_ONCE):
            fresh._delete([record for record, _ in batch])
            fresh._insert(batch)
        for table in schema.LEDGERS.values():
            for lines in self.ledger(table).pages():
                fresh.ledger(table).put(lines)
        self.key, self.header = key, header
        self._connection.execute(removals.delete())
        self.save_model(model)

    def save_model(self, model: bytes) -> None:
        self._connection.execute(schema.model.delete())
        self._connection.execute(schema.model.insert(), {"sealed": self.key.seal(model, self._context("the model"))})

    def save_header(self) -> None:
        sealed = self.key.seal(self.header.to_bytes(), HEADER_CONTEXT)
        self._connection.execute(schema.header.update(), {"key_id": self.key.id, "sealed": sealed})

    def _select(self, query: sql.Select, **parameters: int) -> list[Record]:
        return [
            Record.from_bytes(self._unseal(sealed, f"identity row {number}", name_tag, subject_tag), number)
            for number, name_tag, subject_tag, sealed in self._connection.execute(query, parameters).all()
        ]

    def _insert(self, rows: Sequence[Row]) -> None:
        self._connection.execute(identities.insert(), [self._identity_row(record) for record, _ in rows])
        if self.header.keep_regions:
            sealed = [(record.number, self._seal(pack(kept), f"region row {record.number}")) for record, kept in rows]
            self._connection.execute(regions.insert(), [{"number": number, "sealed": row} for number, row in sealed])
        for record, _ in rows:
            self.header.count(record, +1)

    def _identity_row(self, record: Record) -> dict[str, object]:
        number, name_tag = record.number, self.key.tag(record.identity)
        subject_tag = self.key.tag(record.subject) if record.subject else None
        sealed = self._seal(record.to_bytes(), f"identity row {number}", name_tag, subject_tag)
        return {"number": number, "name_tag": name_tag, "subject_tag": subject_tag, "sealed": sealed}

    def _delete(self, records: Sequence[Record]) -> None:
        numbers = [{"row": record.number} for record in records]
        for table in (identities, regions):
            self._connection.execute(table.delete().where(table.c.number == _NUMBER), numbers)

    def _seal(self, message: bytes, place: str, *tags: int | None) -> bytes:
        # SQLite shuffles the heads of rows between pages and can leave copies, which even secure_delete misses.
        # The tail of a row longer than a page never moves and is always wiped, and the tail holds the salt.
        return self.key.seal(message.ljust(PAGE_SIZE, b"\0"), self._context(place, tags))

    def _unseal(self, sealed: bytes | None, place: str, *tags: int | None) -> bytes:
        message = self.key.unseal(sealed or b"", self._context(place, tags))
        if message is None:
            raise tampered(place)
        return message

    def _context(self, place: str, tags: tuple[int | None, ...] = ()) -> bytes:
        return f"{self.header.epoch} {place} {tags}".encode()


def batches(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch
