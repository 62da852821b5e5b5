"""A database and its key: creating a gallery, opening it, and the transactions on it."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import sqlalchemy as sql

from venule.errors import GalleryError
from venule.storage import schema
from venule.storage.contents import HEADER_CONTEXT, Contents, Row
from venule.storage.database import Database
from venule.storage.keys import Key, Keyring, PathLike
from venule.storage.ledger import Line
from venule.storage.model_files import ModelFiles
from venule.storage.records import Header
from venule.storage.schema import tampered

_HEADER = schema.header.select()


class NoGallery(GalleryError):
    """Nothing has been created at that path or URL."""


class GalleryExists(GalleryError):
    """A gallery is never created over another."""


class NotEnrolled(GalleryError):
    """The gallery holds no such identity or subject."""


class Store:
    def __init__(self, location: PathLike, key_file: PathLike | None) -> None:
        self.database, self.keyring = Database(location), Keyring(key_file)
        self.model_files = ModelFiles(self.database.path)
        self._keys: dict[str, Key] = {}
        self._closed = False

    def create(
        self,
        header: Header,
        model: bytes,
        key: Key,
        rows: Iterable[Row] = (),
        ledger_pages: Iterable[tuple[str, list[Line]]] = (),
    ) -> None:
        """All or nothing. `key` is used unless the keyring names another."""
        name = self.database.name
        if not self.database.path and not self.keyring.is_named:
            raise GalleryError(
                "a PostgreSQL gallery needs a key that every machine is given: "
                "set VENULE_KEY (`openssl rand -hex 32` makes one) or name a file with --key-file"
            )
        self.database.make_file()
        with self._closing_on_error(), self.database.transaction(write=True) as connection:
            if schema.stored_version(connection):
                raise GalleryExists(f"there is already a gallery at {name}")
            if self.database.path and sql.inspect(connection).get_table_names():
                raise GalleryError(f"{name} is another program's database; choose a new file")
            schema.tables.create_all(connection)
            connection.execute(schema.header.insert().values((schema.latest_version(), "", b"")))
            contents = Contents(connection, self.keyring.provide(key), header)
            contents.save_model(self.model_files.put(model))
            contents.add(rows)
            for ledger, lines in ledger_pages:
                contents.ledger(schema.LEDGERS[ledger]).put(lines)
            contents.save_header()

    def open(self) -> None:
        name, path = self.database.name, self.database.path
        if path and not path.exists():
            raise NoGallery(f"there is no gallery at {name}")
        with self._closing_on_error():
            with self.database.transaction() as connection:
                version = schema.stored_version(connection)
            if version is None:
                raise NoGallery(f"{name} holds no gallery")
            if version < schema.latest_version():
                with self.database.transaction(write=True) as connection:
                    schema.migrate(connection)
            with self.read():
                pass  # a missing or wrong key shows now, not at the first use

    @contextmanager
    def read(self) -> Iterator[Contents]:
        with self.database.transaction() as connection:
            yield self._contents(connection)

    @contextmanager
    def write(self) -> Iterator[Contents]:
        with self.database.transaction(write=True) as connection:
            contents = self._contents(connection)
            yield contents
            contents.save_header()
            self._keys[contents.key.id] = contents.key  # other threads need a new key the moment that it commits

    def close(self) -> None:
        self._closed = True
        self.database.close()

    def _contents(self, connection: sql.Connection) -> Contents:
        """Read afresh at each call, since another process may have changed anything, the key included."""
        if self._closed:
            raise GalleryError("the gallery is closed")
        version, key_id, sealed = connection.execute(_HEADER).first() or (None, None, None)
        schema.check_version(version)
        key = self._keys.get(str(key_id))
        if key is None:
            if not re.fullmatch("[0-9a-f]{16}", str(key_id)):
                raise tampered("the header")
            key = self._keys[str(key_id)] = self.keyring.find(str(key_id))
        header = key.unseal(sealed or b"", HEADER_CONTEXT)
        if header is None:
            raise tampered("the header")
        return Contents(connection, key, Header.from_bytes(header))

    @contextmanager
    def _closing_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.close()
            raise
