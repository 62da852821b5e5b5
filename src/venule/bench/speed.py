"""How fast a model encodes and compares on this machine."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from venule.datasets import Sample
from venule.errors import DatasetError
from venule.evaluation.metrics.rates import ErrorRates
from venule.images import load_grey
from venule.models.cells.codes import CellModel
from venule.recognizer import Recognizer
from venule.runtime.parallel import Progress, core_count, no_progress, parallel_map
from venule.template import Template

Usable: TypeAlias = Sequence[tuple[Sample, Template]]

_TIMED_IMAGES = 200
_TIMED_CODES = 400
_IMPOSTOR_PAIRS = 20_000  # for the exhaustive search, which is slow; every genuine pair is used


class Figure(NamedTuple):
    name: str
    value: float
    unit: str


def measure_speed(
    recognizer: Recognizer, usable: Usable, compare_options: Sequence[str], progress: Progress = no_progress
) -> list[Figure]:
    """`compare_options` make `venule compare` use this recognizer's settings."""
    if len(usable) < 4:
        raise DatasetError(f"timing needs 4 usable images; there are {len(usable)}")
    paths = [sample.path for sample, _ in usable]
    codes = recognizer.stack([template for _, template in usable])
    figures = [*_encoding(recognizer, evenly(paths, _TIMED_IMAGES)), *_comparing(recognizer, codes)]
    if isinstance(recognizer.model, CellModel):
        identities = np.unique([sample.identity for sample, _ in usable], return_inverse=True)[1]
        figures += _against_exhaustive(recognizer.model, codes, identities, progress)
    for name, arguments in (("--help", ["--help"]), ("compare", ["compare", *paths[:2], *compare_options])):
        command = [sys.executable, "-m", "venule", *arguments]
        seconds = median_seconds(partial(subprocess.run, command, capture_output=True, check=False))
        figures.append(Figure(f"venule {name}, a new process", seconds, "s"))
    return figures


def _encoding(recognizer: Recognizer, paths: Sequence[Path]) -> list[Figure]:
    files = [path.read_bytes() for path in paths]
    frames = [load_grey(file) for file in files]

    def milliseconds(work: Callable[[], object]) -> float:
        return 1e3 * median_seconds(work, 3) / len(files)

    return [
        Figure("encode a frame in memory, one core", milliseconds(lambda: [*map(recognizer.encode, frames)]), "ms"),
        Figure("decode and encode a file, one core", milliseconds(lambda: [*map(recognizer.encode, files)]), "ms"),
        Figure(f"the same, {core_count()} cores", milliseconds(lambda: [*recognizer.encode_many(files)]), "ms"),
    ]


def _comparing(recognizer: Recognizer, codes: np.ndarray) -> list[Figure]:
    model, chosen = recognizer.model, np.array(evenly(codes, _TIMED_CODES))
    probes, references = chosen[::2].copy(), chosen[1::2].copy()
    scale = 1e6 / (len(probes) * len(references))
    return [
        Figure("compare a pair, one core", scale * median_seconds(lambda: model.compare(probes, references)), "us"),
        Figure(
            f"the same, {core_count()} cores", scale * median_seconds(lambda: model.scores(probes, references)), "us"
        ),
    ]


def _against_exhaustive(
    model: CellModel, codes: np.ndarray, identities: np.ndarray, progress: Progress
) -> list[Figure]:
    """What going from coarse to fine costs in errors."""
    share = _IMPOSTOR_PAIRS / (len(codes) * (len(codes) - 1) / 2)

    def row(index: int) -> np.ndarray:
        genuine = identities[:index] == identities[index]
        chosen = genuine | (np.random.default_rng(index).random(index) < share)
        searches = (model.compare(codes[index][None], codes[:index][chosen], every)[0] for every in (False, True))
        return np.stack([genuine[chosen], *searches])

    rows = []
    for result in parallel_map(row, range(1, len(codes))):
        rows.append(result)
        progress("Searching exhaustively", len(rows), len(codes) - 1)
    genuine, *searches = np.hstack(rows)
    if genuine.all() or not genuine.any():
        return []
    return [
        Figure(
            f"EER on {len(genuine):,} pairs, {name}", 100 * ErrorRates.of(s[genuine > 0], s[genuine == 0]).eer(), "%"
        )
        for name, s in zip(("coarse to fine", "exhaustive"), searches, strict=True)
    ]


def evenly(items: Any, count: int) -> list[Any]:
    return [items[index] for index in np.unique(np.linspace(0, len(items) - 1, count).astype(int))]


def median_seconds(work: Callable[[], object], repeats: int = 5) -> float:
    work()  # compiles, and fills the caches
    return median_of(lambda _: work(), range(repeats))


def median_of(work: Callable[[Any], object], items: Iterable[Any]) -> float:
    """The median seconds that `work` takes on an item."""
    seconds = []
    for item in items:
        start = time.perf_counter()
        work(item)
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)
