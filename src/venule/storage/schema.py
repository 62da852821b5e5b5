"""The tables, and the steps that bring older ones up to date. Every `sealed` column is encrypted."""

from collections.abc import Callable

import sqlalchemy as sql
from sqlalchemy import Column, Integer, LargeBinary, String, Table

from venule.errors import GalleryError

# SQLite only uses a primary key as the row's own number if its type is spelled INTEGER.
_Number = sql.BigInteger().with_variant(Integer, "sqlite")

tables = sql.MetaData()
header = Table(
    "venule_gallery",
    tables,
    Column("schema_version", Integer, nullable=False),
    Column("key_id", String(16), nullable=False),
    Column("sealed", LargeBinary, nullable=False),
)
model = Table("venule_model", tables, Column("sealed", LargeBinary, nullable=False))
# A row an identity, with its name and all of its codes. `number` is the revision that wrote it.
identities = Table(
    "venule_identities",
    tables,
    Column("number", _Number, primary_key=True, autoincrement=False),
    Column("name_tag", Integer, nullable=False, index=True),
    Column("subject_tag", Integer, index=True),
    Column("sealed", LargeBinary, nullable=False),
)
regions = Table(
    "venule_regions",
    tables,
    Column("number", _Number, primary_key=True, autoincrement=False),
    Column("sealed", LargeBinary, nullable=False),
)
# Tells other processes which rows to drop from memory, and gives away a removed row that is put back.
removals = Table(
    "venule_removals",
    tables,
    Column("revision", _Number, primary_key=True, autoincrement=False),
    Column("number", _Number, nullable=False, index=True),
)


def _ledger(name: str) -> Table:
    number = Column("number", _Number, primary_key=True, autoincrement=False)
    day = Column("day", Integer, nullable=False, index=True)  # of writing, so that old rows expire unread
    return Table(name, tables, number, day, Column("sealed", LargeBinary, nullable=False))


# What the server keeps.
api_keys, audit, failures = _ledger("venule_api_keys"), _ledger("venule_audit"), _ledger("venule_failures")
LEDGERS = {table.name: table for table in (api_keys, audit, failures)}

# MIGRATIONS[0] takes version 1 to version 2, and so on. New galleries start at the latest version.
MIGRATIONS: list[Callable[[sql.Connection], None]] = []


def tampered(what: str) -> GalleryError:
    return GalleryError(f"{what} of the gallery is damaged or was tampered with; restore a backup")


def latest_version() -> int:
    return 1 + len(MIGRATIONS)


def stored_version(connection: sql.Connection) -> int | None:
    """None where the database holds no gallery."""
    if not sql.inspect(connection).has_table(header.name):
        return None
    return check_version(connection.scalar(sql.select(header.c.schema_version)))


def check_version(version: object) -> int:
    if not isinstance(version, int) or version < 1:
        raise tampered("the header")
    if version > latest_version():
        raise GalleryError(f"the gallery has schema version {version}, from a newer Venule; upgrade Venule to open it")
    return version


def migrate(connection: sql.Connection) -> None:
    for step in MIGRATIONS[(stored_version(connection) or 1) - 1 :]:
        step(connection)
    connection.execute(header.update().values(schema_version=latest_version()))
