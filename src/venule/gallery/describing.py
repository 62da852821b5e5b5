"""Between what a gallery stores and what its users see."""

from datetime import UTC, datetime

from venule.gallery.results import Entry
from venule.recognizer import Recognizer
from venule.storage.records import Header, Record


def header_for(recognizer: Recognizer, keep_regions: bool) -> Header:
    site, region_version, cropped, encoder = recognizer.kind
    model = recognizer.model
    return Header(site, cropped, keep_regions, model.name, encoder, region_version, model.calibration.measured_to)


def entry_of(record: Record) -> Entry:
    return Entry(record.identity, record.subject, record.samples, datetime.fromtimestamp(record.enrolled, UTC))
