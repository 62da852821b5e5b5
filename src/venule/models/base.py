"""What every method offers. Evaluation, galleries and the command line never ask which one they hold."""

import hashlib
from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from venule.models.calibration import Calibration
from venule.models.classifiers import Classifier
from venule.models.fingerprint import Fingerprint
from venule.regions import Region
from venule.runtime.parallel import core_count, parallel_map
from venule.sites import Site

_PAIRS_PER_TASK = 256  # fewer than this are done sooner than a thread starts


class Screen(ABC):
    """Compact copies of a growing stack of codes, from which a search picks the few that are worth comparing."""

    @abstractmethod
    def extend(self, codes: np.ndarray, start: int) -> None:
        """Take in the rows from `start` on. Other threads may be searching the earlier ones meanwhile."""

    @abstractmethod
    def shortlist(self, probes: np.ndarray, live: np.ndarray, at_least: int) -> np.ndarray:
        """The rows, among those that `live` marks, that may match any probe; `at_least` many, if there are so many."""


class Model(ABC):
    """Turns a region into a code of fixed size, and compares codes."""

    name: str
    site: Site
    encoder: str  # from `encoder_hash`: changes whenever old codes would no longer be comparable
    code_size: int
    calibration: Calibration
    safety_margin: float = 1.2  # how much more widely real strangers' similarities spread than synthetic ones'
    network: bytes | None = None  # the ONNX graph, for models that have one
    reads_frames: bool = False  # whether it encodes `Region.frame`, the whole image, rather than the region
    trained_on: Fingerprint | None = None  # for models trained on a data set
    classifier: Classifier | None = None  # for the papers' closed-set protocols

    @cached_property
    def minimum_quality(self) -> float:
        """Enrolment refuses samples below this. A hand's fine skin lines count as grain, though they match well."""
        return 0.3 if self.site is Site.FINGER else 0.15

    @abstractmethod
    def encode(self, region: Region) -> np.ndarray:
        """`code_size` bytes."""

    @abstractmethod
    def compare(self, probes: np.ndarray, references: np.ndarray) -> np.ndarray:
        """Finite float32 similarities [probes, references] of two stacks of codes, on one core, without the GIL."""

    def align(self, probe: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """The 2x3 affine map from the reference's region to the probe's at which the two codes agree best."""
        return np.eye(2, 3)

    def draw(self, code: np.ndarray) -> np.ndarray | None:
        """A picture of a code, for models whose codes have a layout."""
        return None

    def screen(self, capacity: int) -> Screen | None:
        """An empty screen for up to this many codes, or None if a search should compare them all."""
        return None

    def similarities(self, probes: np.ndarray, references: np.ndarray) -> np.ndarray:
        """`compare` on every core."""
        tasks = min(core_count(), len(probes) * len(references) // _PAIRS_PER_TASK)
        if tasks < 2:
            return self.compare(probes, references)
        if len(probes) > len(references):
            return np.vstack(list(parallel_map(lambda p: self.compare(p, references), np.array_split(probes, tasks))))
        return np.hstack(list(parallel_map(lambda r: self.compare(probes, r), np.array_split(references, tasks))))

    def scores(self, probes: np.ndarray, references: np.ndarray) -> np.ndarray:
        """Calibrated scores [probes, references] of two stacks of codes."""
        return self.calibration.score(self.similarities(probes, references))


def encoder_hash(description: bytes) -> str:
    return hashlib.sha256(description).hexdigest()[:16]
