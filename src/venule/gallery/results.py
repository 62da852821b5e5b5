"""What a gallery answers."""

from dataclasses import dataclass, field
from datetime import datetime

from venule.errors import Reason
from venule.search.index import Candidate


@dataclass(frozen=True)
class Identification:
    """The outcome of a search; true when it names someone."""

    candidates: list[Candidate]  # best first, whether or not they reach the threshold
    threshold: float

    @property
    def score(self) -> float | None:
        return self.candidates[0].score if self.candidates else None

    @property
    def identity(self) -> str | None:
        return self.candidates[0].identity if self else None

    def __bool__(self) -> bool:
        return self.score is not None and self.score >= self.threshold

    def __repr__(self) -> str:  # the candidates alone would read as a match
        return f"Identification(identity={self.identity!r}, threshold={self.threshold!r}, candidates={self.candidates})"


@dataclass(frozen=True)
class Entry:
    """One enrolled finger or hand."""

    identity: str
    subject: str | None
    samples: int
    enrolled: datetime


@dataclass(frozen=True)
class Duplicate:
    """Two names that seem to hold one finger or hand."""

    identity: str
    other: str
    score: float


@dataclass(frozen=True)
class Refused:
    image: str
    identity: str
    reason: Reason
    message: str


@dataclass
class ImportReport:
    """Each image of the data set is one of `samples`, `already_enrolled` and `refused`."""

    identities: int = 0  # that gained samples
    samples: int = 0
    already_enrolled: int = 0
    refused: list[Refused] = field(default_factory=list)


@dataclass(frozen=True)
class CameraFinding:
    reason: str  # dirty-glass or flicker
    message: str


@dataclass(frozen=True)
class CameraInfo:
    name: str
    findings: list[
        CameraFinding
    ]  # what was wrong with its latest enrolment or accepted probes; none for a sound camera


@dataclass(frozen=True)
class GalleryInfo:
    location: str
    site: str
    cropped: bool
    model: str
    encoder: str
    model_file: str | None  # of a large model, which is not inside the gallery
    keep_regions: bool
    identities: int
    samples: int
    threshold: float  # of identification, at the gallery's present size
    measured_to: float  # the highest score that the model's calibration has measured
    extrapolated: bool  # whether the threshold lies beyond that
    key_id: str
    key_source: str
    schema_version: int
    cameras: list[CameraInfo]
