"""Enrolling, verifying and identifying."""

from pathlib import Path
from typing import Annotated, Any

import typer

from venule.cli import gallery_admin
from venule.cli.common import (
    BAD_INPUT,
    NO_MATCH,
    CroppedOption,
    FmrOption,
    FpirOption,
    JsonOption,
    ModelOption,
    printable,
    report,
)
from venule.cli.gallery_actions import (
    Enrolment,
    identification_json,
    identification_text,
    report_decision,
    report_entry,
)
from venule.cli.gallery_options import (
    AllowDuplicateOption,
    AllowInconsistentOption,
    AllowPoorOption,
    CameraOption,
    GalleryArgument,
    GallerySiteOption,
    IdentityArgument,
    KeyFileOption,
    NoRegionsOption,
    OwnModelOption,
    PersonOption,
    open_gallery,
)
from venule.decision import DEFAULT_FMR, DEFAULT_FPIR
from venule.errors import UnusableImage

app = typer.Typer()
app.add_typer(gallery_admin.app, name="gallery")

ImagesArgument = Annotated[list[Path], typer.Argument(metavar="IMAGE...", readable=False)]


@app.command()
def enroll(
    location: GalleryArgument,
    identity: IdentityArgument,
    images: ImagesArgument,
    subject: PersonOption = None,
    site: GallerySiteOption = None,
    model: ModelOption = None,
    cropped: CroppedOption = False,
    no_regions: NoRegionsOption = False,
    allow_poor: AllowPoorOption = False,
    allow_inconsistent: AllowInconsistentOption = False,
    allow_duplicate: AllowDuplicateOption = False,
    camera: CameraOption = None,
    key_file: KeyFileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add images of one finger or hand to a gallery. The first call creates it."""
    enrolment = Enrolment(
        location=location,
        identity=identity,
        subject=subject,
        site=site,
        model=model,
        cropped=cropped,
        no_regions=no_regions,
        allow_poor=allow_poor,
        allow_inconsistent=allow_inconsistent,
        allow_duplicate=allow_duplicate,
        camera=camera,
        key_file=key_file,
    )
    report_entry(enrolment.add(images), as_json)


@app.command()
def verify(
    location: GalleryArgument,
    identity: IdentityArgument,
    image: Annotated[Path, typer.Argument(readable=False)],
    fmr: FmrOption = DEFAULT_FMR,
    site: GallerySiteOption = None,
    cropped: CroppedOption = False,
    model: OwnModelOption = None,
    camera: CameraOption = None,
    key_file: KeyFileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check an image against one enrolled identity."""
    with open_gallery(location, key_file, site, cropped, model) as gallery:
        decision = gallery.verify(identity, image, fmr, camera=camera)
    report_decision(identity, decision, as_json)


@app.command()
def identify(
    location: GalleryArgument,
    images: ImagesArgument,
    top: Annotated[int, typer.Option(min=1, help="How many candidates to list.")] = 5,
    fpir: FpirOption = DEFAULT_FPIR,
    site: GallerySiteOption = None,
    cropped: CroppedOption = False,
    model: OwnModelOption = None,
    camera: CameraOption = None,
    key_file: KeyFileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Search a gallery for who each image shows."""
    results: list[dict[str, Any]] = []
    status = 0
    with open_gallery(location, key_file, site, cropped, model) as gallery:
        for image in images:
            try:
                found = gallery.identify(image, top, fpir, camera=camera)
            except UnusableImage as error:  # the other images still get their answers
                typer.echo(f"Error: {printable(error)}", err=True)
                results.append({"image": str(image), "identity": None, "error": str(error), "reason": error.reason})
                status = BAD_INPUT
                continue
            results.append(identification_json(image, found))
            status = max(status, 0 if found else NO_MATCH)
            if not as_json:
                typer.echo(identification_text(image, found))
    if as_json:
        report(results, "", as_json)
    raise typer.Exit(status)
