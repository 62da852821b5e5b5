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
    model: Annotated[list[str] | None, typer.Option(help="A model's name or file. Repeat it to compare.")] = None,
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
    from venule.datasets.protocols import make_protocol, protocol_after
    from venule.datasets.splits import SPLITS
    from venule.evaluation.benchmark import Settings
    from venule.evaluation.overlap import split_for
    from venule.evaluation.report.folder import write_report, write_scores
    from venule.evaluation.report.tables import as_text
    from venule.evaluation.results import to_json
    from venule.evaluation.score_files import is_score_file, read_score_file, read_score_lists
    from venule.evaluation.study import Study
    from venule.recognizer import Recognizer

    if data and is_score_file(data):
        scores = [data, *(scores or [])]
        data = None
    _require(data or scores or genuine or impostor, "give a data set, --scores FILE, or --genuine and --impostor")
    _require(bool(genuine) == bool(impostor), "--genuine and --impostor go together")
    _require(out or not (save_scores or pictures), "--save-scores and --pictures need --out")
    _require(scores or genuine or not distances, "--distances describes score files, and none was given")
    for_images = model, protocol, ratio, enroll, layout, images, include, exclude, split, save_scores, pictures
    _require(data or not any(for_images), "options that choose models, images or protocols need a data set")

    # Everything that can be wrong with the input comes out before the long work starts.
    study, recognizers = Study(Settings(fmr, fpir, seed)), []
    if data:
        dataset = load_dataset(data, site, cropped, layout, images).select(include or (), exclude or (), split)
        if site is None:
            raise InvalidArgument(f"images need --site: one of {', '.join(Site)}")
        recognizers = [(Path(name).name, Recognizer(site, name or None, cropped)) for name in model or [""]]
        if protocol in SPLITS:
            models = [recognizer.model for _, recognizer in recognizers]
            plan = protocol_after(dataset, split_for(protocol, models, ratio, seed), enroll)
        else:
            _require(not ratio, f"--ratio goes with --protocol {' or '.join(SPLITS)}")
            plan = make_protocol(dataset, protocol, enroll)
        study.describe(data, dataset, plan, site, cropped)
    for file in scores or []:
        study.add_scores(file.name, read_score_file(file), distances)
    if genuine and impostor:
        study.add_scores(f"{genuine.name}, {impostor.name}", read_score_lists(genuine, impostor), distances)
    if out:
        out.mkdir(parents=True, exist_ok=True)

    with progress_bars() as progress:
        for name, recognizer in recognizers:
            system, comparisons = study.add_model(name or recognizer.model.name, recognizer, plan, progress)
            if out and save_scores:
                write_scores(comparisons, out, system.name)
            del comparisons  # or two models' scores would be in memory at once
    evaluation = study.conclude(context.meta["typed"])
    text = as_text(evaluation)
    if out:
        page = write_report(evaluation, out, {s.name: s.path for s in plan.samples} if pictures else None)
        text += f"\nReport: {page}"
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


def _require(condition: Any, message: str) -> None:
    if not condition:
        raise InvalidArgument(message)
