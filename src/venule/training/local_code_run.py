"""Training the default model's network, on synthetic frames or on the user's own."""

from pathlib import Path

import torch

from venule.datasets import Dataset
from venule.errors import InvalidArgument
from venule.evaluation.calibrating import calibrate_on_dataset, calibrate_on_synthetic
from venule.models import Model, load_model
from venule.models.card import read_card
from venule.models.cells.local_code import LocalCode
from venule.models.contrast import Contrast
from venule.recognizer import Recognizer
from venule.regions import SHAPES
from venule.runtime.parallel import no_progress
from venule.sites import Site
from venule.training.eight_bits import signs_to_int8
from venule.training.examples import GROUP_SIZE, Examples, align_examples, render_examples
from venule.training.export import load_onnx_weights, to_onnx
from venule.training.job import Job, TrainedModels
from venule.training.local_code_task import LocalCodeTask
from venule.training.recipe import LocalCodeRecipe

_CONTRAST = Contrast(closing=1)  # a closing turns a dim sensor's noise into blocks
_LOGIT_LIMITS = (2.0, 6.0)  # fine and coarse; the coarse logits are averaged before their signs are taken
_HELD_OUT_SENSORS = 0.04
_LEAST_PEOPLE = 3 * GROUP_SIZE // 2  # on each side


def starting_model(start: str | None, site: Site) -> Model:
    """A file's network may come from any site."""
    if start and Path(start).is_file():
        site = read_card(Path(start).read_bytes()).site
    model = load_model(start, site)
    if not isinstance(model, LocalCode):
        raise InvalidArgument(f"{start} has no local code to start from")
    return model


def train_local_code(
    job: Job, recipe: LocalCodeRecipe, dataset: Dataset | None, first: Model | None
) -> TrainedModels | None:
    """The two sides, training and validation, share no person or sensor."""
    site, progress, held_out = job.site, job.progress, None
    if dataset is None:
        count = recipe.synthetic_sensors or 0
        spare = range(count, count + max(round(count * _HELD_OUT_SENSORS), 1))
        training = job.cached("training", lambda: render_examples(site, range(count), job.seed, progress)._asdict())
        validation = job.cached("validation", lambda: render_examples(site, spare, job.seed, no_progress)._asdict())
    else:
        kept, held = job.hold_out_people(dataset, _LEAST_PEOPLE, _LEAST_PEOPLE)
        aligner, held_out = Recognizer(site, cropped=job.cropped), held
        training = job.cached("training", lambda: align_examples(aligner, kept, job.read, progress)._asdict())
        validation = job.cached("validation", lambda: align_examples(aligner, held, job.read, no_progress)._asdict())

    # A few steps on a user's images cannot teach a network to read another preprocessing.
    contrast = first.contrast if dataset and isinstance(first, LocalCode) else _CONTRAST
    torch.manual_seed(job.seed)
    task = LocalCodeTask(Examples(**training), Examples(**validation), site, contrast, recipe)
    if first and first.network:
        load_onnx_weights(task.network, first.network)
    history = job.fit(task, recipe.schedule)
    if not job.accelerator.is_main_process:
        return None

    network = signs_to_int8(to_onnx(task.network, (2, *SHAPES[site])), task.typical_inputs(), _LOGIT_LIMITS)
    model = LocalCode(site, network, contrast)
    if held_out:
        model.calibration = calibrate_on_dataset(Recognizer(site, model, job.cropped), held_out, progress).calibration
    else:
        [model.calibration] = calibrate_on_synthetic([model], recipe.calibration_identities, progress)
    return TrainedModels([model], history, [])
