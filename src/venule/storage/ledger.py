"""Small numbered documents that are sealed like the identities: the server's API keys, audit log and failures."""

import json
import time
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple, Self

import sqlalchemy as sql

from venule.storage.keys import Key
from venule.storage.schema import tampered

LAST_NUMBER = 2**63 - 1
_LINES_AT_ONCE = 256
_PADDING = 256  # bytes, so that a row's length does not tell whom or what it is about


class Line(NamedTuple):
    number: int
    day: int
    fields: dict[str, Any]

    @classmethod
    def new(cls, number: int, fields: dict[str, Any]) -> Self:
        return cls(number, _today(), fields)


class Ledger:
    """One of `schema.LEDGERS` during one transaction."""

    def __init__(self, connection: sql.Connection, table: sql.Table, key: Key, epoch: str) -> None:
        self._connection, self._table, self._key, self._epoch = connection, table, key, epoch

    def get(self, number: int) -> dict[str, Any] | None:
        row = self._connection.execute(_by_number(self._table), {"row": number}).first()
        return self._unsealed(*row).fields if row else None

    def latest(self, limit: int, before: int = LAST_NUMBER) -> list[Line]:
        """By falling number."""
        number = self._table.c.number
        query = self._table.select().where(number < before).order_by(number.desc()).limit(limit)
        return [self._unsealed(*row) for row in self._connection.execute(query).all()]

    def pages(self) -> Iterator[list[Line]]:
        before = LAST_NUMBER
        while lines := self.latest(_LINES_AT_ONCE, before):
            yield lines
            before = lines[-1].number

    def last_number(self) -> int:
        return self._connection.scalar(sql.select(sql.func.max(self._table.c.number))) or 0

    def put(self, lines: Sequence[Line]) -> None:
        """Add lines, or replace those with the same numbers."""
        self.delete([line.number for line in lines])
        rows = [{"number": line.number, "day": line.day, "sealed": self._sealed(line)} for line in lines]
        self._connection.execute(self._table.insert(), rows)

    def delete(self, numbers: Sequence[int]) -> None:
        self._connection.execute(self._table.delete().where(self._table.c.number.in_(numbers)))

    def expire(self, days: int) -> None:
        """Delete the lines written more than this many whole days ago."""
        self._connection.execute(self._table.delete().where(self._table.c.day < _today() - days))

    def _sealed(self, line: Line) -> bytes:
        message = json.dumps(line.fields).encode()
        return self._key.seal(message + b" " * (-len(message) % _PADDING), self._context(line.number, line.day))

    def _unsealed(self, number: int, day: int, sealed: bytes) -> Line:
        message = self._key.unseal(sealed, self._context(number, day))
        if message is None:
            raise tampered(f"{self._table.name} row {number}")
        return Line(number, day, json.loads(message))

    def _context(self, number: int, day: int) -> bytes:
        return f"{self._epoch} {self._table.name} {number} {day}".encode()


@cache  # building a statement costs more than running this one
def _by_number(table: sql.Table) -> sql.Select:
    return table.select().where(table.c.number == sql.bindparam("row", type_=sql.BigInteger))


def _today() -> int:
    return int(time.time() // 86400)
