"""Measuring models on a data set, and checking the data set itself."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from venule.cli.common import (
    CroppedOption,
    ExcludeOption,
    FmrOption,
    FpirOption,
    ImagesOption,
    IncludeOption,
    JsonOption,
    LayoutOption,
    ModelOption,
    SeedOption,
    SiteOption,
    SplitOption,
    printable,
    progress_bars,
    report,
)
from venule.decision import DEFAULT_FMR, DEFAULT_FPIR
from venule.errors import InvalidArgument
from venule.sites import Site

app = typer.Typer()


class _RecordedCommand(TyperCommand):
    """Keeps the command line as it was typed, for the report."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.meta["typed"] = shlex.join(["venule", ctx.info_name, *args])
        return super().parse_args(ctx, args)


@app.command(cls=_RecordedCommand)
def evaluate(
    context: typer.Context,
    data: Annotated[
        Path | None, typer.Argument(help="A manifest, a folder, or a score file in bob's CSV form.")
    ] = None,
    site: Annotated[Site | None, typer.Option(help="The part of the hand in the images.", case_sensitive=False)] = None,
    model: Annotated[
        list[str] | None, typer.Option(help="A model's name, its file, or package.module:Class. Repeat it to compare.")
    ] = None,
    protocol: Annotated[
        str | None,
        typer.Option(
            help="all-pairs, cross-session, multi-sample, listed, closed-set or subject-disjoint. "
            "[default: by the labels]"
        ),
    ] = None,
    ratio: Annotated[
        str | None, typer.Option(help="Training to test, for the last two. [default: as the model was trained, or 2:1]")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="A folder for report.html, metrics.json and the plots.")] = None,
    cropped: CroppedOption = False,
    enroll: Annotated[
        int | None, typer.Option(min=1, help="Images enrolled an identity. [default: the first session, or half]")
    ] = None,
    fmr: FmrOption = DEFAULT_FMR,
    fpir: FpirOption = DEFAULT_FPIR,
    layout: LayoutOption = None,
    images: ImagesOption = None,
    include: IncludeOption = None,
    exclude: ExcludeOption = None,
    split: SplitOption = None,
    scores: Annotated[list[Path] | None, typer.Option(help="Another system's bob CSV score file. Repeatable.")] = None,
    genuine: Annotated[Path | None, typer.Option(help="Another system's genuine scores, one a line.")] = None,
    impostor: Annotated[Path | None, typer.Option(help="Its impostor scores, one a line.")] = None,
    distances: Annotated[
        bool | None, typer.Option("--distances/--similarities", help="Whether lower means more alike in score files.")
    ] = None,
    save_scores: Annotated[bool, typer.Option("--save-scores", help="Write every score as bob CSV.")] = False,
    pictures: Annotated[bool, typer.Option("--pictures", help="Show the worst pairs, which are biometrics.")] = False,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Measure error rates on labelled images or on score files."""
    from venule.datasets import load_dataset
    from venule.evaluation import run
    from venule.evaluation.report.folder import PAGE
    from venule.evaluation.report.tables import as_text
    from venule.evaluation.results import to_json
    from venule.evaluation.score_files import is_score_file

    if data and is_score_file(data):
        scores, data = [data, *(scores or [])], None
    if bool(genuine) != bool(impostor):
        raise InvalidArgument("--genuine and --impostor go together")
    if not data and any((layout, images, include, exclude, split)):
        raise InvalidArgument("options that choose images need a data set")
    dataset = data and load_dataset(data, site, cropped, layout, images).select(include or (), exclude or (), split)
    with progress_bars() as progress:
        evaluation = run.evaluate(
            dataset,
            site,
            cropped=cropped,
            models=model or (),
            protocol=protocol,
            ratio=ratio,
            enroll=enroll,
            scores=scores or (),
            score_lists=(genuine, impostor) if genuine and impostor else None,
            distances=distances,
            fmr=fmr,
            fpir=fpir,
            seed=seed,
            out=out,
            save_scores=save_scores,
            pictures=pictures,
            command=context.meta["typed"],
            progress=progress,
        )
    text = as_text(evaluation) + (f"\nReport: {out / PAGE}" if out else "")
    report(to_json(evaluation), printable(text, keep="\n"), as_json)


@app.command()
def audit(
    data: Annotated[Path, typer.Argument(help="A manifest or a folder.")],
    site: SiteOption,
    model: ModelOption = None,
    cropped: CroppedOption = False,
    layout: LayoutOption = None,
    images: ImagesOption = None,
    include: IncludeOption = None,
    exclude: ExcludeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find duplicates, probable wrong labels, unusable images and leaks across a split."""
    from venule.datasets import load_dataset
    from venule.evaluation.audit import audit_dataset
    from venule.evaluation.results import to_json
    from venule.recognizer import Recognizer

    dataset = load_dataset(data, site, cropped, layout, images).select(include or (), exclude or ())
    recognizer = Recognizer(site, model, cropped)
    with progress_bars() as progress:
        result = audit_dataset(dataset, recognizer, progress)
    report(to_json(result), printable(result.as_text(), keep="\n"), as_json)
