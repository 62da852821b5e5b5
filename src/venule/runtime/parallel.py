"""Work on every core, in threads: the kernels, OpenCV and ONNX Runtime all release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeAlias, TypeVar

from venule.errors import InvalidArgument

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress: TypeAlias = Callable[[str, int, int], None]  # told the stage, how much of it is done, and its total


def core_count() -> int:
    """The cores that this process may use; VENULE_THREADS overrides it."""
    if threads := os.environ.get("VENULE_THREADS"):
        try:
            return max(1, int(threads))
        except ValueError:
            raise InvalidArgument(
                f"VENULE_THREADS is a whole number of threads, not {threads!r:.40}; unset it to use every core"
            ) from None
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def no_progress(stage: str, done: int, total: int) -> None:
    """The `Progress` of callers who want none."""


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, in order, with only a few items in flight so that memory stays flat."""
    workers = core_count()
    if workers == 1:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(workers) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
