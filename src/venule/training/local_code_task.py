"""What the training loop needs to know to train the local code."""

from collections.abc import Iterator

import numpy as np
import torch
from torch.nn import functional

from venule.errors import DatasetError
from venule.training.examples import GROUP_SIZE, Examples
from venule.training.loop import Task
from venule.training.losses.block_contrast import BlockContrastLoss
from venule.training.networks.local_code import LocalCodeNetwork
from venule.training.recipe import LocalCodeRecipe

Batch = tuple[torch.Tensor, torch.Tensor]  # inputs and places, both [groups, identities, 2 samples, 2, rows, columns]

_COARSE_WEIGHT = 0.4
_VALIDATION_STEPS = 24


class LocalCodeTask(Task):
    def __init__(
        self, training: Examples, validation: Examples, coarse_pool: tuple[int, ...], recipe: LocalCodeRecipe
    ) -> None:
        super().__init__()
        self.steps, groups = recipe.schedule.steps, recipe.groups
        self.network = LocalCodeNetwork().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        is_long = coarse_pool[0] != coarse_pool[1]
        self.fine_loss = BlockContrastLoss((12, 20) if is_long else (16, 16), slack=1, tolerance=2.5)
        self.coarse_loss = BlockContrastLoss((10, 14) if is_long else (14, 14), slack=0, tolerance=5.5)
        self._training, self._validation = _Sampler(training, groups), _Sampler(validation, groups)
        self._coarse_pool, self._from_scratch = coarse_pool, recipe.start == "scratch"

    def batches(self, rng: np.random.Generator, count: int) -> Iterator[Batch]:
        return (self._training.draw(rng) for _ in range(count))

    def forward(self, batch: Batch, done: float) -> torch.Tensor:
        inputs, places = (part.to(self.fine_loss.sharpness.device).float() for part in batch)
        fine, coarse = self.network(inputs.flatten(0, 2).contiguous(memory_format=torch.channels_last))
        fine, coarse = fine.unflatten(0, inputs.shape[:3]), coarse.unflatten(0, inputs.shape[:3])
        # Soft values learn faster at first; by the last stretch the loss sees the very bits that the matcher will.
        hardness = min(max((done - 0.2) / 0.4, 0), 1) if self._from_scratch else 1
        on_skin = (_pooled(inputs[:, :, :, 1:], (2, 2)) == 1).float()
        coarse = _pooled(coarse, tuple(size // 2 for size in self._coarse_pool))
        coarsely_on_skin = (_pooled(on_skin, self._coarse_pool) >= 0.5).float()
        coarse_loss = self.coarse_loss(coarse, coarsely_on_skin, _pooled(places, self._coarse_pool), hardness)
        return self.fine_loss(fine, on_skin, places, hardness) + _COARSE_WEIGHT * coarse_loss

    def validate(self) -> float:
        rng = np.random.default_rng(0)
        steps = min(_VALIDATION_STEPS, self._validation.identities // 2)
        return float(np.mean([float(self(self._validation.draw(rng), 1)) for _ in range(steps)]))


class _Sampler:
    def __init__(self, examples: Examples, groups: int) -> None:
        self._examples, self._groups = examples, groups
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
        chosen = []
        for sensor in rng.integers(len(self._sensors), size=self._groups):
            people = self._sensors[sensor]
            group = rng.choice(len(people), GROUP_SIZE, replace=False)
            chosen.append([rng.choice(people[identity], 2, replace=False) for identity in group])
        mirror = [-2] * int(rng.integers(2))  # a mirrored hand is as real as any; half turns come free
        inputs, places = (torch.from_numpy(part[np.array(chosen)]).flip(mirror) for part in self._examples[:2])
        return inputs, places


def _pooled(planes: torch.Tensor, size: tuple[int, ...]) -> torch.Tensor:
    return functional.avg_pool2d(planes.flatten(0, 2), size).unflatten(0, planes.shape[:3])
