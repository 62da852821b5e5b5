"""Commands that look at single images."""

from pathlib import Path
from typing import Annotated

import typer

from venule.cli.common import (
    NO_MATCH,
    CroppedOption,
    FmrOption,
    JsonOption,
    ModelOption,
    SiteOption,
    report,
)
from venule.decision import DEFAULT_FMR
from venule.errors import UnusableImage
from venule.runtime.files import check_writable
from venule.sites import Site

app = typer.Typer()


@app.command()
def demo(site: SiteOption = Site.FINGER, as_json: JsonOption = False) -> None:
    """Enrol, verify and identify synthetic people."""
    from venule.cli.demo import run_demo

    if not as_json:
        typer.echo(f"Every image here is a synthetic raw {site} frame. The first run also compiles the kernels.\n")
    steps = run_demo(site)
    lines = (f"{step.action:<46}{step.outcome}" for step in steps)
    report({"synthetic": True, "steps": [step._asdict() for step in steps]}, "\n".join(lines), as_json)


@app.command()
def compare(
    a: Path,
    b: Path,
    site: SiteOption,
    show: Annotated[Path | None, typer.Option(help="Draw both regions and their overlay to this picture.")] = None,
    model: ModelOption = None,
    cropped: CroppedOption = False,
    fmr: FmrOption = DEFAULT_FMR,
    as_json: JsonOption = False,
) -> None:
    """Say whether two images show the same finger or hand."""
    from venule.recognizer import Recognizer

    if show:
        check_writable(show, inputs=(a, b, model))
    recognizer = Recognizer(site, model, cropped)
    regions = recognizer.region(a), recognizer.region(b)
    decision = recognizer.compare(*regions, fmr)
    verdict = f"{'match' if decision else 'no match'}: score {decision.score:.2f}, threshold {decision.threshold:.2f}"
    if show:
        from venule.drawing import draw_comparison, save_picture

        save_picture(draw_comparison(recognizer, regions, verdict), show)
    report({"match": decision.match, "score": decision.score, "threshold": decision.threshold}, verdict, as_json)
    if not decision:
        raise typer.Exit(NO_MATCH)


@app.command()
def inspect(
    image: Path,
    site: SiteOption,
    show: Annotated[
        Path | None, typer.Option(help="Where to draw the stages.  [default: NAME-stages.png in this folder]")
    ] = None,
    model: ModelOption = None,
    cropped: CroppedOption = False,
    as_json: JsonOption = False,
) -> None:
    """Draw each stage of encoding an image, and say why if it is refused."""
    from venule.drawing import draw_stages, save_picture
    from venule.recognizer import Recognizer

    show = show or Path(f"{image.stem}-stages.png")
    check_writable(show, inputs=(image, model))
    recognizer = Recognizer(site, model, cropped)
    picture, outcome = draw_stages(recognizer, image)
    if picture:
        save_picture(picture, show)
    if isinstance(outcome, UnusableImage):
        raise UnusableImage(outcome.reason, outcome.message + (f"; the stages are in {show}" if picture else ""))
    can_enroll = recognizer.model.can_enroll(outcome.quality)
    advice = "good enough to enrol" if can_enroll else f"too poor to enrol (needs {recognizer.model.minimum_quality})"
    if outcome.flaw:
        advice += f": {outcome.flaw.advice}"
    report(
        {"quality": outcome.quality, "flaw": outcome.flaw, "can_enroll": can_enroll, "picture": str(show)},
        f"quality {outcome.quality:.2f}, {advice}; the stages are in {show}",
        as_json,
    )
