"""From a data set, models and score files to a finished evaluation."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

from venule.datasets import Dataset, load_dataset
from venule.datasets.protocols import Protocol, make_protocol, protocol_after
from venule.datasets.splits import SPLITS
from venule.decision import DEFAULT_FMR, DEFAULT_FPIR
from venule.errors import InvalidArgument
from venule.evaluation.benchmark import Settings
from venule.evaluation.overlap import split_for
from venule.evaluation.report.folder import prepare_folder, write_report, write_scores
from venule.evaluation.results import Evaluation
from venule.evaluation.score_files import read_score_file, read_score_lists
from venule.evaluation.study import Study
from venule.models import ModelSource
from venule.recognizer import Recognizer
from venule.runtime.parallel import Progress, no_progress
from venule.sites import Site

_Path: TypeAlias = str | os.PathLike[str]


def evaluate(
    data: Dataset | _Path | None = None,
    site: str | None = None,
    *,
    cropped: bool = False,
    models: Sequence[ModelSource] | ModelSource = (),
    protocol: str | None = None,
    ratio: str | None = None,
    enroll: int | None = None,
    scores: Sequence[_Path] = (),
    score_lists: tuple[_Path, _Path] | None = None,
    distances: bool | None = None,
    fmr: float = DEFAULT_FMR,
    fpir: float = DEFAULT_FPIR,
    seed: int = 0,
    out: _Path | None = None,
    save_scores: bool = False,
    pictures: bool = False,
    command: str = "venule.evaluate(...)",
    progress: Progress = no_progress,
) -> Evaluation:
    """Measure models on labelled images, beside other systems' score files, and with `out` write the report there.

    The arguments are the options of `venule evaluate`; `score_lists` are its genuine and impostor files.
    """
    sources = list(models) if isinstance(models, list | tuple) else [models]
    _require(data or scores or score_lists, "give a data set, --scores FILE, or --genuine and --impostor")
    _require(out or not (save_scores or pictures), "--save-scores and --pictures need --out")
    _require(scores or score_lists or not distances, "--distances describes score files, and none was given")
    for_images = sources, protocol, ratio, enroll, save_scores, pictures
    _require(data or not any(for_images), "options that choose models, images or protocols need a data set")

    # Everything that can be wrong with the request comes out before the long work starts.
    study, folder = Study(Settings(fmr, fpir, seed)), Path(out) if out else None
    inputs = [source for source in (*sources, *scores, *(score_lists or ())) if isinstance(source, str | os.PathLike)]
    recognizers: dict[str, Recognizer] = {}
    if data:
        if site is None:
            raise InvalidArgument(f"images need --site: one of {', '.join(Site)}")
        dataset = data if isinstance(data, Dataset) else load_dataset(data, site, cropped)
        recognizers = _named_recognizers(sources or [None], site, cropped)
        plan = _plan(dataset, protocol, ratio, enroll, list(recognizers.values()), seed)
        study.describe(dataset, plan, site, cropped)
        inputs += dataset.files
    _add_score_files(study, scores, score_lists, distances, list(recognizers))
    if folder:
        prepare_folder(folder, list(recognizers) if save_scores else [], inputs)

    for name, recognizer in recognizers.items():
        _, comparisons = study.add_model(name, recognizer, plan, progress)
        if folder and save_scores:
            write_scores(comparisons, folder, name)
        del comparisons  # or two models' scores would be in memory at once
    evaluation = study.conclude(command)
    if folder:
        write_report(evaluation, folder, {sample.name: sample.path for sample in plan.samples} if pictures else None)
    return evaluation


def _named_recognizers(sources: Sequence[Any], site: str, cropped: bool) -> dict[str, Recognizer]:
    recognizers: dict[str, Recognizer] = {}
    for source in sources:
        recognizer = Recognizer(site, source, cropped)
        name = Path(source).name if isinstance(source, str | os.PathLike) else recognizer.model.name
        recognizers[_unused(name, list(recognizers))] = recognizer
    return recognizers


def _plan(
    dataset: Dataset,
    protocol: str | None,
    ratio: str | None,
    enroll: int | None,
    recognizers: Sequence[Recognizer],
    seed: int,
) -> Protocol:
    if protocol in SPLITS:
        models = [recognizer.model for recognizer in recognizers]
        return protocol_after(dataset, split_for(protocol, models, ratio, seed), enroll)
    _require(not ratio, f"--ratio goes with --protocol {' or '.join(SPLITS)}")
    return make_protocol(dataset, protocol, enroll)


def _add_score_files(
    study: Study,
    files: Sequence[_Path],
    lists: tuple[_Path, _Path] | None,
    distances: bool | None,
    models: Sequence[str],
) -> None:
    def unused(name: str) -> str:
        return _unused(name, [*models, *(system.name for system in study.systems)])

    for file in map(Path, files):
        study.add_scores(unused(file.name), read_score_file(file), distances)
    if lists:
        genuine, impostor = map(Path, lists)
        study.add_scores(unused(f"{genuine.name}, {impostor.name}"), read_score_lists(genuine, impostor), distances)


def _unused(name: str, taken: Sequence[str]) -> str:
    while name in taken:
        name = f"{name} ({len(taken) + 1})"
    return name


def _require(condition: Any, message: str) -> None:
    if not condition:
        raise InvalidArgument(message)
