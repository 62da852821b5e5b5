"""Moving a gallery to another model by encoding its kept regions again."""

from collections.abc import Iterator

from venule.errors import GalleryError, UnusableImage
from venule.gallery.describing import header_for
from venule.models import ModelSource, saved
from venule.recognizer import Recognizer
from venule.regions import REGION_VERSIONS, Region
from venule.runtime.parallel import Progress, parallel_map
from venule.sites import Site
from venule.storage.contents import Contents, Row
from venule.storage.model_files import ModelFiles
from venule.storage.records import Header


def upgrade(contents: Contents, model_files: ModelFiles, model: ModelSource, progress: Progress) -> None:
    old = contents.header
    check_regions(old)
    recognizer = Recognizer(old.site, model, old.cropped)
    same_codes = recognizer.model.encoder == old.encoder  # only the calibration is new
    if recognizer.model.reads_frames and not same_codes:
        raise GalleryError(
            f"{recognizer.model.name} reads whole frames, which a gallery never stores, so it cannot take over these "
            "identities. Nothing was changed: enrol into a new gallery with that model"
        )
    if not (same_codes or old.keep_regions):
        raise GalleryError("this gallery keeps no regions, so another model needs a new gallery and new enrolments")

    def encode(row: Row) -> Row:
        record, regions = row
        if same_codes:
            return row
        advice = "Nothing was changed: remove that identity, upgrade, and enrol it again"
        if not all(regions):
            raise GalleryError(f"{record.identity!r} was enrolled from templates, so it has no regions. {advice}")
        try:
            codes = b"".join(recognizer.encode(Region.from_bytes(region)).code for region in regions)
        except UnusableImage as error:
            raise GalleryError(f"the new model refuses a sample of {record.identity!r}: {error}. {advice}") from None
        return record._replace(codes=codes), regions

    def rows() -> Iterator[Row]:
        for done, row in enumerate(parallel_map(encode, contents.rows()), 1):
            yield row
            progress("Upgrading", done, old.identities)

    header = header_for(recognizer, old.keep_regions)
    contents.rewrite(contents.key, header, rows())
    contents.save_model(model_files.put(saved(recognizer.model)))


def check_regions(header: Header) -> None:
    if header.region_version != (version := REGION_VERSIONS[Site(header.site)]):
        raise GalleryError(
            f"the gallery's regions have version {header.region_version} and this Venule cuts version "
            f"{version}, so they do not line up: use the Venule that made it, or enrol into a new gallery"
        )
