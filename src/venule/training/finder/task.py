"""The finder's losses."""

from collections.abc import Iterator

import numpy as np
import torch
from torch.nn import functional

from venule.regions.looks import MAP_SIDE, SIDE, VOTE_REACH, VOTE_SIDE, cell_centres
from venule.training.finder.network import FinderNetwork
from venule.training.finder.scenes import Scene, Scenes
from venule.training.loop import Task

_VALLEY_SPREAD = 1.8  # pixels of the picture
_VOTER_SPREAD = 0.4  # of a square's width: the cells this near its centre vote for it
_TOLERANCE = 0.5  # the summed error of centre, size and axis at which a vote's weight should fall to 1/e
_ECHO_AFTER = 50  # steps
_VALIDATION_PICTURES = 768


class FinderTask(Task):
    def __init__(self, training: Scenes, validation: Scenes, batch: int, steps: int) -> None:
        super().__init__()
        self.network = FinderNetwork().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.steps, self._scenes, self._batch = steps, training, batch
        self.held_out = _stacked(validation, np.random.default_rng(0), _VALIDATION_PICTURES)

    def batches(self, rng: np.random.Generator, count: int) -> Iterator[Scene]:
        """Drawing a scene costs nearly as much as learning from it, so each is used again later, mirrored."""
        for start in range(0, count, 2 * _ECHO_AFTER):
            fresh = [_stacked(self._scenes, rng, self._batch) for _ in range(min(_ECHO_AFTER, count - start))]
            yield from fresh
            yield from map(_mirrored, fresh)

    def forward(self, batch: Scene, done: float) -> torch.Tensor:
        return torch.stack(list(self.losses(batch).values())).sum()

    def validate(self) -> float:
        return float(self.forward(self.held_out, 1))

    def losses(self, batch: Scene) -> dict[str, torch.Tensor]:
        device = next(self.parameters()).device
        pictures, true_sights, skin, valleys, squares = (torch.from_numpy(part).to(device) for part in batch)
        sights, maps, votes = (
            part.float() for part in self.network(pictures.contiguous(memory_format=torch.channels_last))
        )
        cells = torch.from_numpy(cell_centres(MAP_SIDE)).to(device)
        peaks = torch.exp(-0.5 * ((cells - valleys[..., None, None]).abs().amin(1).clamp(max=20) / _VALLEY_SPREAD) ** 2)
        return {
            "sights": 4 * _cross_entropy(sights, true_sights),
            "skin": 5 * _cross_entropy(maps[:, 0], skin),
            "valleys": 40 * _cross_entropy(maps[:, 1], peaks),
            **_vote_losses(votes.unflatten(1, (2, -1)).flatten(0, 1), squares.flatten(0, 1)),
        }


def _stacked(scenes: Scenes, rng: np.random.Generator, count: int) -> Scene:
    return Scene(*map(np.array, zip(*(scenes.draw(rng) for _ in range(count)), strict=True)))


def _mirrored(batch: Scene) -> Scene:
    picture, skin = (np.ascontiguousarray(planes[..., ::-1]) for planes in (batch.picture, batch.skin))
    squares = np.array([SIDE - 1, 0], np.complex64) - batch.squares.conj()
    return Scene(picture, batch.sights, skin, SIDE - 1 - batch.valleys.conj(), squares)


def _cross_entropy(logits: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
    known = truth.isfinite().float()
    return functional.binary_cross_entropy_with_logits(logits, truth.nan_to_num(), known)


def _vote_losses(votes: torch.Tensor, squares: torch.Tensor) -> dict[str, torch.Tensor]:
    """Cells near a square's centre learn to place it, and to weigh their own votes by how right they are."""
    seen = squares[:, 0].isfinite()
    centre, up = squares[seen, :, None, None].unbind(1)
    size, direction = up.abs(), up / up.abs()
    offset = centre - torch.from_numpy(cell_centres(VOTE_SIDE)).to(votes.device)
    nearness = torch.exp(-0.5 * (offset.abs() / (_VOTER_SPREAD * size).clamp(min=SIDE / VOTE_SIDE)).clamp(max=8) ** 2)
    shares = nearness**2 / (nearness**2).sum((1, 2), keepdim=True).clamp(min=1e-3)

    cast = votes[seen]
    misses = (
        (torch.complex(cast[:, 1], cast[:, 2]) * VOTE_REACH - offset) / size,
        cast[:, 3] - torch.log(size / VOTE_REACH),
        (torch.complex(cast[:, 6], cast[:, 7]) - direction**2) / 2,
        (torch.complex(cast[:, 4], cast[:, 5]) - direction) / 3,
    )
    sizes = torch.stack([miss.abs() for miss in misses])
    each = (shares * sizes).sum()
    together = torch.stack([(shares * miss).sum((1, 2)).abs() for miss in misses]).sum()
    weights = torch.zeros_like(votes[:, 0])
    weights[seen] = nearness * torch.exp(-((sizes[:3].detach().sum(0) / _TOLERANCE) ** 2))
    return {"votes": 2 * (each + together) / len(votes), "weights": 5 * _cross_entropy(votes[:, 0], weights)}
