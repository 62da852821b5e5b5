"""What the training loop needs to know to train the local code."""

from collections.abc import Iterator

import numpy as np
import torch
from torch.nn import functional

from venule.errors import DatasetError
from venule.models.cells.codes import coarse_pool
from venule.models.cells.local_code import LEAST_RELIABILITY
from venule.models.contrast import Contrast
from venule.sites import Site
from venule.training.examples import GROUP_SIZE, Examples
from venule.training.hardships import CutSample, Hardships
from venule.training.loop import Task
from venule.training.losses.block_contrast import BlockContrastLoss
from venule.training.networks.local_code import LocalCodeNetwork
from venule.training.recipe import LocalCodeRecipe

Batch = tuple[torch.Tensor, ...]  # the fields of `CutSample`, each led by [groups, identities, 2 samples]

_COARSE_WEIGHT = 0.4
_FOREIGN_WEIGHT = 2.0  # of trust in cells that show something other than skin
_VALIDATION_STEPS = 60


class LocalCodeTask(Task):
    def __init__(
        self, training: Examples, validation: Examples, site: Site, contrast: Contrast, recipe: LocalCodeRecipe
    ) -> None:
        super().__init__()
        self.steps, self._coarse_pool = recipe.schedule.steps, coarse_pool(site)
        self.network = LocalCodeNetwork().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        is_long = self._coarse_pool[0] != self._coarse_pool[1]
        self.fine_loss = BlockContrastLoss((12, 20) if is_long else (16, 16), slack=1, tolerance=2.5)
        self.coarse_loss = BlockContrastLoss((10, 14) if is_long else (14, 14), slack=0, tolerance=5.5)
        self._training, self._validation = (
            _Sampler(examples, recipe.groups, site, contrast) for examples in (training, validation)
        )
        self._from_scratch = recipe.start == "scratch"

    def batches(self, rng: np.random.Generator, count: int) -> Iterator[Batch]:
        return (self._training.draw(rng) for _ in range(count))

    def forward(self, batch: Batch, done: float) -> torch.Tensor:
        inputs, cells, undo = (part.to(self.fine_loss.sharpness.device).flatten(0, 2) for part in batch)
        fine, coarse = self.network(inputs.contiguous(memory_format=torch.channels_last))
        cells = torch.cat([cells, (functional.avg_pool2d(inputs[:, 1:], 2) == 1).float()], 1)
        fine, coarse, cells = (_undone(part, undo).unflatten(0, batch[0].shape[:3]) for part in (fine, coarse, cells))
        places, foreign, on_skin = cells.split([2, 1, 1], 3)

        # Soft values learn faster at first; by the last stretch the loss sees the very bits that the matcher will.
        hardness = min(max((done - 0.2) / 0.4, 0), 1) if self._from_scratch else 1
        loss = self.fine_loss(fine, on_skin, places, foreign, hardness) + _misplaced_trust(fine, on_skin * foreign)
        coarse = _pooled(coarse, tuple(size // 2 for size in self._coarse_pool))
        share, foreign = (_pooled(planes, self._coarse_pool) for planes in (on_skin, foreign))
        places, on_skin = _pooled(places * on_skin, self._coarse_pool) / share.clamp(min=1e-3), (share >= 0.5).float()
        coarse_loss = self.coarse_loss(coarse, on_skin, places, foreign, hardness)
        return loss + _COARSE_WEIGHT * (coarse_loss + _misplaced_trust(coarse, on_skin * foreign))

    def validate(self) -> float:
        rng = np.random.default_rng(0)
        steps = min(_VALIDATION_STEPS, self._validation.identities // 2)
        return float(np.mean([float(self(self._validation.draw(rng), 1)) for _ in range(steps)]))

    def typical_inputs(self) -> np.ndarray:
        rng = np.random.default_rng(0)
        return np.array([self._validation.draw(rng)[0][0, 0, 0].numpy() for _ in range(_VALIDATION_STEPS)])


class _Sampler:
    def __init__(self, examples: Examples, groups: int, site: Site, contrast: Contrast) -> None:
        self._examples, self._groups, self._site, self._contrast = examples, groups, site, contrast
        sensors: dict[int, dict[int, list[int]]] = {}
        for index, (sensor, identity) in enumerate(zip(examples.sensors, examples.identities, strict=True)):
            sensors.setdefault(sensor, {}).setdefault(identity, []).append(index)
        self._sensors = [list(people.values()) for people in sensors.values() if len(people) >= GROUP_SIZE]
        self.identities = sum(map(len, self._sensors))
        if not self._sensors:
            raise DatasetError(
                f"training and validation each need {GROUP_SIZE} identities with two usable images that match; "
                "add people, or look for faults with `venule audit`"
            )

    def draw(self, rng: np.random.Generator) -> Batch:
        cuts: list[CutSample] = []
        for sensor in rng.integers(len(self._sensors), size=self._groups):
            people, hardships = self._sensors[sensor], Hardships(rng, self._site, self._contrast)
            for identity in rng.choice(len(people), GROUP_SIZE, replace=False):
                for index in rng.choice(people[identity], 2, replace=False):
                    cuts.append(hardships.cut(*(part[index] for part in self._examples[:3])))
        fields = (torch.from_numpy(np.stack(field)) for field in zip(*cuts, strict=True))
        return tuple(field.unflatten(0, (self._groups, GROUP_SIZE, 2)) for field in fields)


def _undone(planes: torch.Tensor, undo: torch.Tensor) -> torch.Tensor:
    """Whole cells are moved, as the matcher moves them when it tries a turn or a scale."""
    with torch.autocast(undo.device.type, enabled=False):  # bfloat16 cannot tell neighbouring cells apart
        grid = functional.affine_grid(undo, list(planes.shape), align_corners=False)
    return functional.grid_sample(planes.float(), grid, mode="nearest", align_corners=False)


def _misplaced_trust(logits: torch.Tensor, foreign: torch.Tensor) -> torch.Tensor:
    """A sharp edge can drive the reliability far up, so the logarithm keeps a few cells from ruling a step."""
    trust = functional.softplus(logits[:, :, :, :1] - LEAST_RELIABILITY + 1).log1p()
    return _FOREIGN_WEIGHT * (trust * foreign).mean()


def _pooled(planes: torch.Tensor, size: tuple[int, ...]) -> torch.Tensor:
    return functional.avg_pool2d(planes.flatten(0, 2), size).unflatten(0, planes.shape[:3])
