"""What a gallery keeps in storage's header and records.

A record is an identity: its group is the subject, its items are the samples' codes, and its attachments their regions.
"""

from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Any, Self

import numpy as np

from venule.errors import GalleryError
from venule.gallery.names import checked_name
from venule.gallery.results import Entry
from venule.recognizer import Recognizer
from venule.regions import REGION_VERSIONS
from venule.sites import Site
from venule.storage.contents import Contents
from venule.storage.migration import Migration
from venule.storage.records import Header, Record

MIGRATIONS = [
    Migration(),  # version 2 may hold cameras' profiles and newer model files, which version 1 would mishandle
]


class NotEnrolled(GalleryError):
    """The gallery holds no such identity or subject."""


@dataclass(frozen=True)
class Settings:
    site: str
    cropped: bool
    model: str
    encoder: str
    region_version: int
    measured_to: float
    cameras: int = 0  # the revision at which a camera's profile last changed; 0 while there is none

    @classmethod
    def of(cls, header: Header) -> Self:
        return cls(**header.settings)

    @classmethod
    def for_recognizer(cls, recognizer: Recognizer, cameras: int = 0) -> Self:
        site, region_version, cropped, encoder = recognizer.kind
        model = recognizer.model
        return cls(site, cropped, model.name, encoder, region_version, model.calibration.measured_to, cameras)

    def to_fields(self) -> dict[str, Any]:
        return asdict(self)

    def check_regions(self) -> None:
        if self.region_version != (version := REGION_VERSIONS[Site(self.site)]):
            raise GalleryError(
                f"the gallery's regions have version {self.region_version} and this Venule cuts version "
                f"{version}, so they do not line up: use the Venule that made it, or enrol into a new gallery"
            )


def enrolled(contents: Contents, identity: str) -> Record:
    record = contents.find(checked_name(identity))
    if record is None:
        raise NotEnrolled(f"{identity!r} is not enrolled")
    return record


def codes_of(record: Record) -> np.ndarray:
    return np.frombuffer(bytearray(record.data), np.uint8).reshape(record.items, -1)


def entry_of(record: Record) -> Entry:
    return Entry(record.name, record.group, record.items, datetime.fromtimestamp(record.created, UTC))
