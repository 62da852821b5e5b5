"""Dividing a data set into what is trained on and what is tested."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from venule.datasets.samples import Dataset, Sample
from venule.errors import DatasetError, InvalidArgument

CLOSED_SET, SUBJECT_DISJOINT = SPLITS = ("closed-set", "subject-disjoint")
DEFAULT_RATIO = "2:1"
FIRST = "first"  # as a ratio: each identity's first image against all its others


class Parts(NamedTuple):
    training: Dataset
    validation: Dataset  # empty unless the ratio has three terms
    test: Dataset


@dataclass(frozen=True)
class Split:
    """A closed set divides each identity's images; a subject-disjoint one divides the people."""

    kind: str
    ratio: str = DEFAULT_RATIO  # training:test, or training:validation:test
    seed: int = 0

    def __post_init__(self) -> None:
        if self.kind not in SPLITS:
            raise InvalidArgument(f"{self.kind!r} keeps no test set from training: use {' or '.join(SPLITS)}")
        is_first = (self.kind, self.ratio) == (CLOSED_SET, FIRST)
        if not (is_first or re.fullmatch(r"[1-9][0-9]{0,5}(:[1-9][0-9]{0,5}){1,2}", self.ratio)):
            raise InvalidArgument(
                f"{self.ratio!r} is not a ratio: give training:test as in 5:1, training:validation:test as in 4:1:1, "
                f"or for a closed set {FIRST}"
            )

    def __str__(self) -> str:
        return "taking the first alone" if self.ratio == FIRST else f"the ratio {self.ratio} (seed {self.seed})"

    def apply(self, dataset: Dataset) -> Parts:
        # One sample a file, so that an image that is listed twice cannot land on both sides.
        samples = {sample.path: sample for sample in dataset}.values()
        pools = dataset.only(samples).by_identity().values() if self.kind == CLOSED_SET else [list(samples)]
        sides: list[list[Sample]] = [[], [], []]
        for pool in pools:
            units: dict[str, list[Sample]] = {}
            for sample in pool:
                unit = sample.moment if self.kind == CLOSED_SET else sample.person
                units.setdefault(unit, []).append(sample)
            for side, labels in zip(sides, self._divide(list(units)), strict=True):
                side.extend(sample for label in labels for sample in units[label])
        if not sides[-1]:
            needed = "two images of an identity" if self.kind == CLOSED_SET else "two people"
            raise DatasetError(f"a {self.kind} split needs at least {needed}")
        return Parts(*map(dataset.only, sides))

    def _divide(self, labels: list[str]) -> tuple[list[str], list[str], list[str]]:
        """Training always gets one, and then the test does."""
        if self.ratio == FIRST:
            return labels[:1], [], labels[1:]
        labels, terms = shuffled(labels, self.seed), [int(term) for term in self.ratio.split(":")]
        counts = [max(round(len(labels) * term / sum(terms)), 1) for term in terms]
        test_from = max(len(labels) - counts[-1], 1)
        validation_from = max(test_from - counts[1], 1) if len(terms) == 3 else test_from
        return labels[:validation_from], labels[validation_from:test_from], labels[test_from:]


def shuffled(labels: Iterable[str], seed: int) -> list[str]:
    """A random order that depends on the labels alone, so that it is the same on every machine and in every version."""
    return sorted(labels, key=lambda label: hashlib.sha256(f"{seed} {label}".encode(errors="surrogatepass")).digest())
