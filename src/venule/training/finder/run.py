"""From the finder's recipe to its network."""

import numpy as np
import torch

from venule.regions.looks import SIDE
from venule.runtime.parallel import Progress, no_progress
from venule.training.export import to_onnx
from venule.training.finder.clutter import Clutter
from venule.training.finder.network import Chances
from venule.training.finder.scenes import Scenes
from venule.training.finder.stock import render_stock
from venule.training.finder.task import FinderTask
from venule.training.job import Job
from venule.training.loop import Epoch
from venule.training.recipe import FinderRecipe

_HELD_OUT = 0.08  # frames that choose the checkpoint, to those that are trained on
_FRAMES_A_ROOM = 5


def train_finder(job: Job, recipe: FinderRecipe) -> tuple[bytes, list[Epoch]]:
    """The ONNX graph, and the run's history. Training and validation share no body, sensor or ground."""
    spare = range(recipe.frames, recipe.frames + max(round(recipe.frames * _HELD_OUT), 1))
    training, validation = _scenes(range(recipe.frames), job.seed, job.progress), _scenes(spare, job.seed, no_progress)
    torch.manual_seed(job.seed)
    task = FinderTask(training, validation, recipe.batch, recipe.schedule.steps)
    history = job.fit(task, recipe.schedule)
    return to_onnx(Chances(task.network), (2, SIDE, SIDE)), history


def _scenes(numbers: range, seed: int, progress: Progress) -> Scenes:
    clutter = Clutter(np.random.default_rng([seed, numbers.start, len(numbers)]), len(numbers) // _FRAMES_A_ROOM + 1)
    return Scenes(render_stock(numbers, seed, progress), clutter)
