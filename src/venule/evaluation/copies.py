"""Finding images that are copies of each other, from their pixels alone."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from venule.errors import UnusableImage
from venule.images import load_grey, pixel_digest
from venule.runtime.parallel import Progress, parallel_map

_COPY_RATIO = 100  # a re-saved copy is this many times closer to its original than the usual image to its nearest
_SKETCH = (48, 48)
_ROWS_AT_ONCE = 512


def find_copies(paths: Sequence[Path], progress: Progress) -> tuple[list[list[int]], list[list[int]]]:
    """As places in `paths`: the groups with the same pixels, and the pairs in which one is a re-saved other."""
    twins: dict[str, list[int]] = {}
    sketches: dict[str, np.ndarray] = {}
    for place, fingerprint in enumerate(parallel_map(_fingerprint, paths)):
        if fingerprint:
            digest, sketches[digest] = fingerprint
            twins.setdefault(digest, []).append(place)
        progress("Looking for copies", place + 1, len(paths))
    groups = list(twins.values())
    near = _unusually_close(np.array(list(sketches.values()))) if len(groups) > 1 else []
    return [group for group in groups if len(group) > 1], [[groups[a][0], groups[b][0]] for a, b in near]


def _fingerprint(path: Path) -> tuple[str, np.ndarray] | None:
    """A digest of the pixels, and a small sketch of their detail that survives compression and resizing."""
    try:
        grey = load_grey(path)
    except UnusableImage:
        return None
    sketch = cv2.resize(grey, _SKETCH, interpolation=cv2.INTER_AREA)
    detail = (sketch - cv2.GaussianBlur(sketch, (0, 0), 1.5)).ravel()
    return pixel_digest(grey), detail / max(np.linalg.norm(detail), 1e-9)


def _unusually_close(sketches: np.ndarray) -> list[tuple[int, int]]:
    """A finger held still gives frames almost as close as copies, so closeness is judged against the set's own."""
    nearest = np.empty(len(sketches), int)
    for start in range(0, len(sketches), _ROWS_AT_ONCE):
        likeness = sketches[start : start + _ROWS_AT_ONCE] @ sketches.T
        np.fill_diagonal(likeness[:, start:], -np.inf)
        nearest[start : start + _ROWS_AT_ONCE] = likeness.argmax(axis=1)
    distances = np.square(sketches - sketches[nearest]).sum(axis=1)
    close = np.flatnonzero(distances < np.median(distances) / _COPY_RATIO)
    return sorted({(min(pair), max(pair)) for pair in zip(close.tolist(), nearest[close].tolist(), strict=True)})
