"""From the finder's recipe to its network."""

import hashlib
from pathlib import Path

import numpy as np
import torch

from venule.regions.looks import SIDE
from venule.runtime.files import check_writable, write_atomically
from venule.runtime.parallel import Progress, no_progress
from venule.training.eight_bits import trunk_to_int8
from venule.training.export import to_onnx
from venule.training.finder.clutter import Clutter
from venule.training.finder.network import Chances
from venule.training.finder.scenes import Scenes
from venule.training.finder.stock import ROTA, render_stock
from venule.training.finder.task import FinderTask
from venule.training.loop import Epoch, fit, make_accelerator
from venule.training.recipe import FinderRecipe

_HELD_OUT = 0.08  # frames that choose the checkpoint, to those that are trained on
_FRAMES_A_ROOM = 5
_TYPICAL_PICTURES = 200  # that set the ranges of the eight-bit layers
_HEADS = ("network.sights", "network.votes", "network.maps")


def train_finder(recipe: FinderRecipe, out: Path, seed: int = 0, progress: Progress = no_progress) -> list[Epoch]:
    """Write the ONNX graph to `out`. Training and validation share no body, sensor or ground."""
    check_writable(out)
    name = hashlib.sha256(repr((recipe, seed)).encode()).hexdigest()[:8]
    checkpoint, accelerator = out.with_name(f"{out.name}.{name}.safetensors"), make_accelerator()
    spare = range(recipe.frames, recipe.frames + max(round(recipe.frames * _HELD_OUT), len(ROTA)))
    training, validation = _scenes(range(recipe.frames), seed, progress), _scenes(spare, seed, no_progress)
    torch.manual_seed(seed)
    task = FinderTask(training, validation, recipe.batch, recipe.schedule.steps)
    history = fit(task, recipe.schedule, accelerator, checkpoint, seed, progress)
    accelerator.end_training()
    if accelerator.is_main_process:
        graph = to_onnx(Chances(task.network), (2, SIDE, SIDE))
        write_atomically(out, trunk_to_int8(graph, task.held_out.picture[:_TYPICAL_PICTURES], _HEADS))
        checkpoint.unlink()
    return history


def _scenes(numbers: range, seed: int, progress: Progress) -> Scenes:
    clutter = Clutter(np.random.default_rng([seed, numbers.start, len(numbers)]), len(numbers) // _FRAMES_A_ROOM + 1)
    return Scenes(render_stock(numbers, seed, progress), clutter)
