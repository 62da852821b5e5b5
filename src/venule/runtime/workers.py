"""Processes that help with a long run of small tasks, where threads would have to take turns.

Each is a fresh interpreter: nothing is forked or pickled, and the caller's script is not run again. They only ever save
time. Whatever a worker does not answer, its caller does itself.
"""

import itertools
import os
import pkgutil
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Self

from venule.runtime.parallel import core_count

LONG_JOB = 500  # tasks; a worker takes as long to start as 200 images take to encode
_IN_EARNEST = 16  # tasks; a resumed import may turn out to have next to none left
_MOST_WORKERS = 7  # each takes memory, and a container may see far more cores than it can use


class Workers:
    """For one job of about `expected` tasks, or 0 if that is unknown. Any number of threads may call `ask`.

    `command` is "module:function" and its arguments. Each worker calls that with what `setup` returns, unless that is
    None, and gets the function that answers its tasks.
    """

    def __init__(self, command: list[str], setup: Callable[[], bytes | None], expected: int) -> None:
        self._command, self._setup = command, setup
        self._asked, self._start_at = itertools.count(1), _IN_EARNEST if expected >= LONG_JOB else LONG_JOB
        self._processes: list[subprocess.Popen[bytes]] = []
        self._idle: SimpleQueue[Connection] = SimpleQueue()
        self._lock, self._closed = threading.Lock(), False

    def ask(self, task: bytes) -> bytes | None:
        """A worker's answer, or None if none is free."""
        with suppress(Empty, EOFError, OSError):  # a worker that has died is not asked again
            if next(self._asked) == self._start_at:
                self._start(task)
            return self._ask(self._idle.get_nowait(), task)
        return None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._closed = True
        for process in self._processes:
            process.kill()
            process.wait()

    def _start(self, task: bytes) -> None:
        if core_count() == 1 or not _can_launch() or (setup := self._setup()) is None:
            return
        with self._lock:
            for _ in range(0 if self._closed else min(core_count() - 1, _MOST_WORKERS)):
                ours, theirs = Pipe()
                with theirs:
                    self._processes.append(_launch(theirs.fileno(), *self._command))
                threading.Thread(target=self._prepare, args=(ours, setup, task), daemon=True).start()

    def _prepare(self, worker: Connection, setup: bytes, task: bytes) -> None:
        """A first task loads its kernels, while the job goes on without it."""
        with suppress(EOFError, OSError):
            worker.send_bytes(setup)
            self._ask(worker, task)

    def _ask(self, worker: Connection, task: bytes) -> bytes:
        worker.send_bytes(task)
        answer = worker.recv_bytes()
        self._idle.put(worker)
        return answer


def _can_launch() -> bool:
    # In a frozen or embedding program, sys.executable is that program.
    is_python = Path(sys.executable or "").name.startswith("python") and not getattr(sys, "frozen", False)
    return os.name == "posix" and is_python


def _launch(descriptor: int, *arguments: str) -> subprocess.Popen[bytes]:
    one_thread = dict.fromkeys(("VENULE_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, str(descriptor), *arguments],
        env=os.environ | one_thread | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},  # the same Venule as ours
        pass_fds=[descriptor],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )


def _work(descriptor: str, function: str, *arguments: str) -> None:
    """Answer tasks until the other end of the connection closes."""
    caller = Connection(int(descriptor))
    with suppress(EOFError):
        answer = pkgutil.resolve_name(function)(caller.recv_bytes(), *arguments)
        while True:
            caller.send_bytes(answer(caller.recv_bytes()))


if __name__ == "__main__":
    _work(*sys.argv[1:])
