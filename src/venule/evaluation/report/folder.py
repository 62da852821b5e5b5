"""The folder that an evaluation leaves: report.html, metrics.json, the plots and score files."""

import base64
import io
import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import jinja2
import numpy as np
from PIL import Image

from venule.errors import InvalidArgument
from venule.evaluation.metrics.comparisons import Comparisons
from venule.evaluation.report.tables import LEGEND, build_tables, describe_data
from venule.evaluation.results import Evaluation, to_json
from venule.evaluation.score_files import score_file_chunks
from venule.images import load_grey, shrink
from venule.runtime.files import check_writable, make_folder, write_atomically

PAGE, _METRICS = "report.html", "metrics.json"
_PICTURE_SIDE = 240


def prepare_folder(folder: Path, scored_systems: Sequence[str], inputs: Iterable[str | os.PathLike[str]]) -> None:
    """Make the folder, and refuse it if any file that may be written or removed there must be kept."""
    from venule.evaluation.report.plots import PLOTS

    score_files = [_score_file(folder, system) for system in scored_systems]
    if len(set(score_files)) < len(score_files):
        raise InvalidArgument("two models' names differ only in punctuation, so their scores would share a file")
    make_folder(folder)
    plots = (folder / f"{name}.{suffix}" for name in PLOTS for suffix in ("svg", "pdf"))
    check_writable(folder / _METRICS, folder / PAGE, *plots, *score_files, inputs=inputs)


def write_report(evaluation: Evaluation, folder: Path, pictures: Mapping[str, Path] | None = None) -> Path:
    """`pictures` maps images' names to their files; only with it does the page show the worst pairs."""
    from venule.evaluation.report.plots import PLOTS, draw_plots  # Matplotlib is loaded only for --out

    write_atomically(folder / _METRICS, json.dumps(to_json(evaluation), indent=1, allow_nan=False).encode())
    plots = draw_plots(evaluation.systems)
    for plot in plots:
        write_atomically(folder / f"{plot.name}.svg", plot.svg)
        write_atomically(folder / f"{plot.name}.pdf", plot.pdf)
    for name in PLOTS.keys() - {plot.name for plot in plots}:  # an earlier run's plot must not pass for this one's
        for suffix in ("svg", "pdf"):
            (folder / f"{name}.{suffix}").unlink(missing_ok=True)
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    page = environment.from_string(Path(__file__).with_name("report.html").read_text("utf-8")).render(
        evaluation=evaluation,
        summary=describe_data(evaluation),
        tables=build_tables(evaluation),
        legend=LEGEND,
        plots=plots,
        pictures=pictures or {},
        thumbnail=_thumbnail,
    )
    write_atomically(folder / PAGE, page.encode(errors="replace"))
    return folder / PAGE


def write_scores(comparisons: Comparisons, folder: Path, system: str) -> None:
    write_atomically(_score_file(folder, system), score_file_chunks(comparisons))


def _score_file(folder: Path, system: str) -> Path:
    name = re.sub(r"[^\w.]+", "-", system).strip("-")
    return folder / f"scores-{name}.csv"


def _thumbnail(path: Path) -> bytes:
    file = io.BytesIO()
    Image.fromarray((255 * shrink(load_grey(path), _PICTURE_SIDE)).round().astype(np.uint8)).save(
        file, "JPEG", quality=85
    )
    return file.getvalue()
