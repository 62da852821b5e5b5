"""Transactions that behave alike on SQLite and PostgreSQL. Only this module knows which one is in use."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import sqlalchemy as sql
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from venule.errors import GalleryError, InvalidArgument
from venule.runtime.forks import Lock, unforked
from venule.storage.keys import PathLike

PAGE_SIZE = 2048
_PATIENCE = 60  # seconds to wait for another writer
_IMPATIENCE = 0.05  # seconds, for a write that can as well be left for later
_PENDING_BYTES = 2**28  # SQLite shuts readers out once a transaction's changes no longer stay in memory
_WRITE_LOCK = int.from_bytes(b"venule")


class Database:
    """Readers see one moment of the database; writers take turns, across all processes."""

    def __init__(self, location: PathLike) -> None:
        if not isinstance(location, str | os.PathLike) or not os.fspath(location):
            raise InvalidArgument(f"a gallery is a file's path or a PostgreSQL URL, not {location!r}")
        location = os.fspath(location)
        self.path: Path | None = None
        if location.startswith(("postgres:", "postgresql:", "postgresql+")) or "://" in location:
            self.name, self._engine = _postgres(location)
        else:
            self.path = Path(location).expanduser().absolute()
            self.name, self._engine = location, _sqlite(self.path)
        self._writer = Lock()  # threads queue here rather than poll the database
        self._process = os.getpid()

    def make_file(self) -> None:
        """Leave an empty private file for SQLite to fill, unless something is there."""
        if self.path is None:
            return
        try:
            with suppress(FileExistsError):
                self.path.touch(0o600, exist_ok=False)
            if self.path.is_file() and self.path.stat().st_size == 0:
                self.path.chmod(0o600)
        except OSError as error:
            raise GalleryError(f"{self.name} cannot be created: {error.strerror}") from None

    @contextmanager
    def transaction(self, write: bool = False, wait: bool = True) -> Iterator[sql.Connection]:
        if not wait and self._writer.locked():
            raise GalleryError(f"{self.name} is being written to")
        if self._process != os.getpid():  # forked: the pooled connections are the parent's
            self._process = os.getpid()
            self._engine.dispose(close=False)
        try:
            with self._writer if write else unforked(), self._engine.begin() as connection:
                for statement in self._opening(write, _PATIENCE if wait else _IMPATIENCE):
                    connection.exec_driver_sql(statement)
                yield connection
        except DBAPIError as error:
            raise GalleryError(f"{self.name}: {' '.join(str(error.orig).split())}") from None
        except PoolTimeout:
            raise GalleryError(f"{self.name}: every connection stayed busy for {_PATIENCE} s") from None

    def close(self) -> None:
        self._engine.dispose()

    def _opening(self, write: bool, patience: float) -> list[str]:
        if self.path and write:
            # The default rollback journal, unlike a write-ahead log, leaves one complete file and no old pages.
            settings = [f"busy_timeout = {1000 * patience:.0f}"]
            settings += [f"page_size = {PAGE_SIZE}", "synchronous = EXTRA", "secure_delete = ON"]
            # SQLite also reads the number's lowest byte as on or off.
            settings += [f"cache_spill = {_PENDING_BYTES // PAGE_SIZE}", "cache_spill = ON"]
            return [*(f"PRAGMA {setting}" for setting in settings), "BEGIN IMMEDIATE"]
        if self.path:
            return ["BEGIN"]
        if write:
            return [
                "SET TRANSACTION ISOLATION LEVEL READ COMMITTED",
                f"SET LOCAL lock_timeout = '{patience}s'",
                f"SELECT pg_advisory_xact_lock({_WRITE_LOCK})",
            ]
        return ["SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"]


def _sqlite(path: Path) -> sql.Engine:
    def connect() -> sqlite3.Connection:
        return sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True, timeout=_PATIENCE, isolation_level=None)

    # A connection a call is cheap, and never goes on reading a file that was replaced.
    return sql.create_engine("sqlite://", creator=connect, poolclass=sql.NullPool)


def _postgres(location: str) -> tuple[str, sql.Engine]:
    try:
        url = sql.make_url(location)
        if url.get_backend_name() not in ("postgres", "postgresql"):
            raise ValueError
        engine = sql.create_engine(
            url.set(drivername="postgresql+psycopg", query={"connect_timeout": "10", **url.query}),
            pool_pre_ping=True,
            pool_timeout=_PATIENCE,
        )
    except (ArgumentError, ValueError):  # the text is not repeated, since it may hold a password
        raise InvalidArgument("a gallery is a file's path or a URL like postgresql://user@host/database") from None
    except ImportError:
        raise GalleryError("PostgreSQL needs its driver: in Venule's folder, run pip install '.[postgres]'") from None
    return url.difference_update_query(["password", "sslpassword"]).render_as_string(hide_password=True), engine
