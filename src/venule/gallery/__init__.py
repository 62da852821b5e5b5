"""Enrolled identities: stored encrypted in SQLite or PostgreSQL, and searched in memory."""

from venule.gallery.gallery import Gallery
from venule.gallery.records import NotEnrolled
from venule.gallery.results import (
    CameraFinding,
    CameraInfo,
    Candidate,
    Duplicate,
    Entry,
    GalleryInfo,
    Identification,
    ImportReport,
)
from venule.storage.store import GalleryExists, NoGallery

__all__ = [
    "CameraFinding",
    "CameraInfo",
    "Candidate",
    "Duplicate",
    "Entry",
    "Gallery",
    "GalleryExists",
    "GalleryInfo",
    "Identification",
    "ImportReport",
    "NoGallery",
    "NotEnrolled",
]
