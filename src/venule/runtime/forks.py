"""Forking while other threads work.

A child has only the thread that forked. A lock that another thread held stays locked in it for good, and SQLite goes on
believing in that thread's transaction. So a fork waits until no other thread is inside `unforked` or holds a `Lock`.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakSet

_PATIENCE = 10  # seconds; a thread that stays longer may be waiting for the one that forks


class _Gate:
    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.depths: dict[int, int] = {}  # of each thread that is inside
        self.forking: set[int] = set()


_gate = _Gate()
_locks: WeakSet["Lock"] = WeakSet()


@contextmanager
def unforked() -> Iterator[None]:
    """Other threads' forks wait for this block. Any number of threads may be in one, and blocks may nest."""
    hold_forks()
    try:
        yield
    finally:
        allow_forks()


class Lock:
    """A lock that a forked child finds free."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        _locks.add(self)

    def locked(self) -> bool:
        return self._lock.locked()

    def __enter__(self) -> None:
        hold_forks()
        try:
            self._lock.acquire()
        except BaseException:  # interrupted
            allow_forks()
            raise

    def __exit__(self, *_: object) -> None:
        if self.locked():  # it is not, in the child of the thread that held it
            self._lock.release()
        allow_forks()


def hold_forks() -> None:
    thread = threading.get_ident()
    with _gate.changed:
        # Newcomers queue behind a fork, or busy threads could keep it waiting for ever.
        _gate.changed.wait_for(lambda: thread in _gate.depths or not _gate.forking - {thread})
        _gate.depths[thread] = _gate.depths.get(thread, 0) + 1


def allow_forks() -> None:
    thread = threading.get_ident()
    with _gate.changed:
        if (depth := _gate.depths.pop(thread, 1)) > 1:
            _gate.depths[thread] = depth - 1
        _gate.changed.notify_all()


def _before_fork() -> None:
    thread = threading.get_ident()
    with _gate.changed:
        _gate.forking.add(thread)
        _gate.changed.wait_for(lambda: _gate.depths.keys() <= {thread}, _PATIENCE)


def _in_parent() -> None:
    with _gate.changed:
        _gate.forking.discard(threading.get_ident())
        _gate.changed.notify_all()


def _in_child() -> None:
    global _gate
    _gate = _Gate()
    for lock in _locks:
        lock._lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_in_parent, after_in_child=_in_child)
