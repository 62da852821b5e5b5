"""Processes that help to encode a long run of image files, since threads must take turns at finding regions.

Each is a fresh interpreter that runs `venule.worker_main`: nothing is forked or pickled, and the caller's script is not
run again. They only ever save time. Whatever a worker does not answer, its caller encodes.
"""

import itertools
import os
import subprocess
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Self

from venule.models import Model, model_to_bytes
from venule.runtime.parallel import core_count
from venule.template import Template

LONG_JOB = 500  # images; a worker takes as long to start as 200 take to encode
_IN_EARNEST = 16  # images; a resumed import may turn out to have next to none left
_MOST_WORKERS = 7  # each takes memory, and a container may see far more cores than it can use
_LARGEST_NETWORK = 10_000_000  # bytes; a larger one takes most of the time, and threads share that well


class Workers:
    """For one job of about `expected` files, or 0 if that is unknown. Any number of threads may call `encode`."""

    def __init__(self, model: Model, cropped: bool, expected: int, keep_regions: bool = False) -> None:
        self._model, self._flags = model, [str(int(cropped)), str(int(keep_regions))]
        self._asked, self._start_at = itertools.count(1), _IN_EARNEST if expected >= LONG_JOB else LONG_JOB
        self._processes: list[subprocess.Popen[bytes]] = []
        self._idle: SimpleQueue[Connection] = SimpleQueue()
        self._lock, self._closed = threading.Lock(), False

    def encode(self, image: object) -> tuple[Template, bytes] | None:
        """A file's template and its region's bytes, if kept. None if no worker is free, or the image is refused."""
        if not isinstance(image, str | os.PathLike):
            return None
        with suppress(Empty, EOFError, OSError, ValueError):  # a worker that has died is not asked again
            path = os.fsencode(Path(image).absolute())
            if next(self._asked) == self._start_at:
                self._start(path)
            return self._ask(self._idle.get_nowait(), path)
        return None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._closed = True
        for process in self._processes:
            process.kill()
            process.wait()

    def _start(self, path: bytes) -> None:
        if core_count() == 1 or not _can_help(self._model):
            return
        model = model_to_bytes(self._model)
        with self._lock:
            for _ in range(0 if self._closed else min(core_count() - 1, _MOST_WORKERS)):
                ours, theirs = Pipe()
                with theirs:
                    self._processes.append(_launch(theirs.fileno(), self._model.site, *self._flags))
                threading.Thread(target=self._prepare, args=(ours, model, path), daemon=True).start()

    def _prepare(self, worker: Connection, model: bytes, path: bytes) -> None:
        """A first image loads its kernels, while the job goes on without it."""
        with suppress(EOFError, OSError):
            worker.send_bytes(model)
            self._ask(worker, path)

    def _ask(self, worker: Connection, path: bytes) -> tuple[Template, bytes] | None:
        worker.send_bytes(path)
        template, region = worker.recv_bytes(), worker.recv_bytes()
        self._idle.put(worker)
        return (Template.from_bytes(template), region) if template else None


def _can_help(model: Model) -> bool:
    # In a frozen or embedding program, sys.executable is that program.
    is_python = Path(sys.executable or "").name.startswith("python") and not getattr(sys, "frozen", False)
    is_ours = type(model).__module__.startswith("venule.")
    return os.name == "posix" and is_python and is_ours and len(model.network or b"") <= _LARGEST_NETWORK


def _launch(descriptor: int, *arguments: str) -> subprocess.Popen[bytes]:
    one_thread = dict.fromkeys(("VENULE_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "venule.worker_main", str(descriptor), *arguments],
        env=os.environ | one_thread | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},  # the same Venule as ours
        pass_fds=[descriptor],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
