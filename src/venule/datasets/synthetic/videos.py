"""Videos of a hand before a synthetic camera. One rendered hand is moved about; the ground and the glass stay put."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import cv2
import numpy as np

from venule.datasets.synthetic import Studio
from venule.datasets.synthetic.fields import blur
from venule.datasets.synthetic.poses import Place


class Offset(NamedTuple):
    """From where the hand was rendered."""

    along: float = 0.0  # towards the fingertips, in widths of the region
    across: float = 0.0
    turn: float = 0.0  # radians
    zoom: float = 1.0


Path: TypeAlias = Callable[[float], Offset | None]  # from seconds; None while no hand is in view

_REST = Offset()


class Film:
    """One sitting of one identity, seen by a studio's camera at any `shape` (height, width)."""

    def __init__(
        self,
        site: str,
        seed: int = 0,
        difficulty: float = 0.3,
        identity: int = 0,
        sitting: int = 0,
        shape: tuple[int, int] = (480, 640),
    ) -> None:
        studio = Studio(site, seed, difficulty)
        sensor, self.shape = studio.sensor, shape
        self._rng = np.random.default_rng([seed, identity, sitting])
        # The hand alone, on a stage twice as large as the view, so that more of it can come into view.
        stage = (2 * sensor.shape[0], 2 * sensor.shape[1])
        studio.sensor = replace(
            sensor,
            shape=stage,
            ground=np.full(stage, np.median(sensor.ground), np.float32),
            marks=np.zeros(stage, np.float32),
            noise=0.0,
            jpeg_quality=None,
        )
        frame = studio.frames(identity, sitting + 1)[-1]
        self._place, self._body = frame.place, frame.image
        self._cover = blur(frame.mask.astype(np.uint8) * 255, sensor.defocus)
        self._scale = shape[0] / sensor.shape[0]

        level = float(np.median(frame.image[frame.skin]))
        self._ground = cv2.resize(
            (level * blur(sensor.ground, sensor.defocus) ** sensor.gamma).astype(np.float32), shape[::-1]
        )
        self._glass = cv2.resize(np.exp(sensor.gamma * sensor.marks).astype(np.float32), shape[::-1])
        # Each frame reads its own window of this.
        grain = self._rng.standard_normal((shape[0] + 64, shape[1] + 64), np.float32)
        self._grain = blur(grain, 0.5) * np.float32(sensor.noise * np.sqrt(level))

    def place(self, offset: Offset = _REST) -> Place:
        """Where the region truly lies."""
        x, y = self._to_frame(offset) @ (self._place.x, self._place.y, 1)
        return Place(x, y, self._place.size * self._scale * offset.zoom, self._place.angle + offset.turn)

    def frame(self, offset: Offset | None = _REST) -> np.ndarray:
        scene, (height, width) = self._ground, self.shape
        if offset is not None:
            body, cover = (
                cv2.warpAffine(layer, self._to_frame(offset), (width, height), borderMode=cv2.BORDER_REPLICATE)
                for layer in (self._body, self._cover)
            )
            scene = scene + cover * np.float32(1 / 255) * (body - scene)
        scene = scene * self._glass
        y, x = self._rng.integers(64, size=2)
        return cv2.convertScaleAbs(scene + cv2.sqrt(scene + 10) * self._grain[y : y + height, x : x + width])

    def play(self, path: Path, seconds: float, rate: float = 30) -> Iterator[tuple[np.ndarray, float]]:
        """Frames with their times, as a camera gives them."""
        for number in range(round(seconds * rate)):
            yield self.frame(path(number / rate)), number / rate

    def _to_frame(self, offset: Offset) -> np.ndarray:
        place = self._place
        centre, stage_centre = complex(place.x, place.y), complex(*self._body.shape[::-1]) / 2
        shift = complex(offset.along, offset.across) * place.size * np.exp(1j * place.angle)
        linear = self._scale * offset.zoom * np.exp(1j * offset.turn)
        origin = complex(*self.shape[::-1]) / 2 + self._scale * (centre - stage_centre + shift) - linear * centre
        return np.array([[linear.real, -linear.imag, origin.real], [linear.imag, linear.real, origin.imag]])


def trembling(rng: np.random.Generator, amount: float = 0.015, zoom: float = 1.0) -> Callable[[float], Offset]:
    """A hand held in the air: a slow sway of about `amount` widths (root mean square), and a finer tremor."""
    hertz = rng.uniform([0.1, 0.5, 6], [0.5, 2, 11], (4, 3))
    phases = rng.uniform(0, 2 * np.pi, (4, 3))

    def path(time: float) -> Offset:
        along, across, turn, nearness = amount * np.sin(2 * np.pi * hertz * time + phases) @ (1.2, 0.7, 0.3)
        return Offset(along, across, turn / 2, zoom * (1 + nearness / 2))

    return path
