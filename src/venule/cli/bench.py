"""The command that times Venule."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from venule.cli.common import (
    CroppedOption,
    ExcludeOption,
    IncludeOption,
    JsonOption,
    ModelOption,
    SiteOption,
    progress_bars,
    report,
)
from venule.errors import InvalidArgument
from venule.sites import Site

app = typer.Typer()

_SIZES = [10_000, 100_000, 1_000_000]


@app.command()
def bench(
    data: Annotated[Path | None, typer.Argument(help="A manifest or a folder.  [default: synthetic frames]")] = None,
    site: SiteOption = Site.FINGER,
    model: ModelOption = None,
    cropped: CroppedOption = False,
    size: Annotated[
        list[int] | None,
        typer.Option(help="Search among this many templates. Repeatable.  [default: 10,000, 100,000 and 1,000,000]"),
    ] = None,
    no_search: Annotated[bool, typer.Option("--no-search", help="Leave out the galleries.")] = False,
    include: IncludeOption = None,
    exclude: ExcludeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Time encoding, comparing, start-up and searching on this machine.

    A million templates need 7 GB of memory, as much disk in the cache folder while it runs, and some minutes.
    """
    from venule.bench.scale import Section, check_sizes, measure_scale
    from venule.bench.speed import measure_speed
    from venule.datasets import load_dataset
    from venule.datasets.synthetic import Studio
    from venule.evaluation.scoring import encode_usable
    from venule.models.cells.local_code import LocalCode
    from venule.recognizer import Recognizer

    recognizer = Recognizer(site, model, cropped)
    searches = isinstance(recognizer.model, LocalCode) and not no_search
    if size and not searches:
        raise InvalidArgument(f"--size goes with a search, which is measured for {LocalCode.name} models only")
    check_sizes(size or [])
    options = ["--site", site, *(["--model", model] if model else []), *["--cropped"] * cropped]
    images = str(data or f"synthetic {site} frames")
    with tempfile.TemporaryDirectory() as folder, progress_bars() as progress:
        source = data or Studio(site).write(Path(folder), identities=50, samples=4, progress=progress)
        dataset = load_dataset(source, site, cropped).select(include or (), exclude or ())
        usable = encode_usable(recognizer, dataset.samples, progress)
        figures = measure_speed(recognizer, usable, options, progress)
        refused = len(dataset) - len(usable)
        sections = measure_scale(recognizer, usable, refused, size or _SIZES, progress) if searches else []
    lines = []
    for title, section in [Section(f"{recognizer.model.name} on {images}", figures), *sections]:
        lines += ["", title, *(f"{name:<56}{value:10.3f} {unit}".rstrip() for name, value, unit in section)]
    result = {
        "model": recognizer.model.name,
        "images": images,
        "figures": [figure._asdict() for figure in figures],
        "search": {title: [figure._asdict() for figure in section] for title, section in sections},
    }
    report(result, "\n".join(lines[1:]), as_json)
