"""Enrolling, verifying and identifying."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from venule.cli import gallery_admin
from venule.cli.common import BAD_INPUT, NO_MATCH, CroppedOption, FmrOption, FpirOption, JsonOption, ModelOption, report
from venule.cli.gallery_options import (
    AllowInconsistentOption,
    AllowPoorOption,
    GalleryArgument,
    GallerySiteOption,
    KeyFileOption,
    NoRegionsOption,
    counted,
    open_gallery,
    open_or_create,
    printable,
)
from venule.decision import DEFAULT_FMR, DEFAULT_FPIR
from venule.errors import EnrollmentRefused, Reason, UnusableImage

if TYPE_CHECKING:
    from venule.gallery import Identification
    from venule.recognizer import Recognizer

app = typer.Typer()
app.add_typer(gallery_admin.app, name="gallery")

IdentityArgument = Annotated[str, typer.Argument(help="The name of one finger or hand, such as ana/left-index.")]
ImagesArgument = Annotated[list[Path], typer.Argument(metavar="IMAGE...", readable=False)]
_OVERRIDES = {
    Reason.POOR_QUALITY: "--allow-poor",
    Reason.INCONSISTENT: "--allow-inconsistent",
    Reason.DUPLICATE: "--allow-duplicate",
}


@app.command()
def enroll(
    location: GalleryArgument,
    identity: IdentityArgument,
    images: ImagesArgument,
    subject: Annotated[str | None, typer.Option(help="The person, so that one removal takes all of theirs.")] = None,
    site: GallerySiteOption = None,
    model: ModelOption = None,
    cropped: CroppedOption = False,
    no_regions: NoRegionsOption = False,
    allow_poor: AllowPoorOption = False,
    allow_inconsistent: AllowInconsistentOption = False,
    allow_duplicate: Annotated[
        bool, typer.Option("--allow-duplicate", help="Enrol a finger or hand that is known under another name.")
    ] = False,
    key_file: KeyFileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add images of one finger or hand to a gallery. The first call creates it."""
    from venule.gallery import admission
    from venule.storage.records import checked_name, checked_subject

    def rehearse(recognizer: "Recognizer") -> None:
        checked_subject(subject)
        samples = admission.unseen(admission.prepare_all(recognizer, images, allow_poor), None)
        if not allow_inconsistent:
            admission.check_agreement(recognizer, identity, samples, None)

    checked_name(identity)
    try:
        with open_or_create(location, key_file, site, cropped, model, no_regions, rehearse) as gallery:
            entry = gallery.enroll(
                identity,
                images,
                subject,
                allow_poor=allow_poor,
                allow_inconsistent=allow_inconsistent,
                allow_duplicate=allow_duplicate,
            )
    except EnrollmentRefused as refusal:
        message = f"{refusal.message}. Nothing was enrolled; {_OVERRIDES[refusal.reason]} overrides this"
        raise EnrollmentRefused(refusal.reason, message) from None
    report(gallery_admin.entry_json(entry), f"Enrolled {entry.identity}: {counted(entry.samples, 'sample')}", as_json)


@app.command()
def verify(
    location: GalleryArgument,
    identity: IdentityArgument,
    image: Annotated[Path, typer.Argument(readable=False)],
    fmr: FmrOption = DEFAULT_FMR,
    site: GallerySiteOption = None,
    cropped: CroppedOption = False,
    key_file: KeyFileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check an image against one enrolled identity."""
    with open_gallery(location, key_file, site, cropped) as gallery:
        decision = gallery.verify(identity, image, fmr)
    text = f"{'Match' if decision else 'No match'}: score {decision.score:.2f}, threshold {decision.threshold:.2f}"
    report({"identity": identity, "match": decision.match, **asdict(decision)}, text, as_json)
    if not decision:
        raise typer.Exit(NO_MATCH)


@app.command()
def identify(
    location: GalleryArgument,
    images: ImagesArgument,
    top: Annotated[int, typer.Option(min=1, help="How many candidates to list.")] = 5,
    fpir: FpirOption = DEFAULT_FPIR,
    site: GallerySiteOption = None,
    cropped: CroppedOption = False,
    key_file: KeyFileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Search a gallery for who each image shows."""
    results: list[dict[str, Any]] = []
    status = 0
    with open_gallery(location, key_file, site, cropped) as gallery:
        for image in images:
            try:
                found = gallery.identify(image, top, fpir)
            except UnusableImage as error:  # the other images still get their answers
                typer.echo(f"Error: {printable(error)}", err=True)
                results.append({"image": str(image), "identity": None, "error": str(error), "reason": error.reason})
                status = BAD_INPUT
                continue
            results.append({"image": str(image), "identity": found.identity, "score": found.score, **asdict(found)})
            status = max(status, 0 if found else NO_MATCH)
            if not as_json:
                typer.echo(describe(image, found))
    if as_json:
        report(results, "", as_json)
    raise typer.Exit(status)


def describe(image: Path, found: "Identification") -> str:
    verdict = f"{printable(image)}: {found.identity or 'unknown'} (threshold {found.threshold:.2f})"
    return "\n".join([verdict, *(f"  {other.score:6.2f}  {other.identity}" for other in found.candidates)])
