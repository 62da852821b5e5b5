"""The folder that an evaluation leaves: report.html, metrics.json, the plots and score files."""

import base64
import io
import json
import re
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import jinja2
import numpy as np
from PIL import Image

from venule.evaluation.metrics.comparisons import Comparisons
from venule.evaluation.report.tables import LEGEND, build_tables, describe_data
from venule.evaluation.results import Evaluation, to_json
from venule.evaluation.score_files import score_file_chunks
from venule.images import load_grey, shrink
from venule.runtime.files import write_atomically

_PICTURE_SIDE = 240


def write_report(evaluation: Evaluation, folder: Path, pictures: Mapping[str, Path] | None = None) -> Path:
    """`pictures` maps images' names to their files; only with it does the page show the worst pairs."""
    from venule.evaluation.report.plots import PLOTS, draw_plots  # ReportLab is loaded only for --out

    write_atomically(folder / "metrics.json", json.dumps(to_json(evaluation), indent=1, allow_nan=False).encode())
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
    write_atomically(folder / "report.html", page.encode(errors="replace"))
    return folder / "report.html"


def write_scores(comparisons: Comparisons, folder: Path, system: str) -> None:
    name = re.sub(r"[^\w.]+", "-", system).strip("-")
    with TemporaryDirectory(dir=folder, prefix=".") as scratch:  # streamed, since the file may run to gigabytes
        draft = Path(scratch) / "scores.csv"
        with draft.open("wb") as file:
            file.writelines(score_file_chunks(comparisons))
        draft.replace(folder / f"scores-{name}.csv")


def _thumbnail(path: Path) -> bytes:
    file = io.BytesIO()
    Image.fromarray((255 * shrink(load_grey(path), _PICTURE_SIDE)).round().astype(np.uint8)).save(
        file, "JPEG", quality=85
    )
    return file.getvalue()
