"""What a gallery lends to the programs built on it: tables of their own and sealed messages, but never its key."""

from collections.abc import Iterator
from contextlib import contextmanager

from venule.storage.ledger import Ledger
from venule.storage.store import Store


class Ledgers:
    """A ledger is named `venule_...` by whoever keeps it. Backups and rekeys carry every one."""

    def __init__(self, store: Store) -> None:
        self._store = store

    @contextmanager
    def read(self, name: str) -> Iterator[Ledger]:
        with self._store.read() as contents:
            yield contents.ledger(name)

    @contextmanager
    def write(self, name: str) -> Iterator[Ledger]:
        """All or nothing."""
        with self._store.write() as contents:
            yield contents.ledger(name)

    def seal(self, message: bytes, purpose: str) -> bytes:
        """For a message that is kept elsewhere. It opens until the next rekey, and can never pass for a row."""
        with self._store.read() as contents:
            return contents.key.seal(message, _context(purpose))

    def unseal(self, sealed: bytes, purpose: str) -> bytes | None:
        with self._store.read() as contents:
            return contents.key.unseal(sealed, _context(purpose))


def _context(purpose: str) -> bytes:
    return f"message {purpose}".encode()
