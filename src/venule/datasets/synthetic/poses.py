"""How a body lies in front of the camera."""

from typing import NamedTuple

import numpy as np

from venule.datasets.synthetic.fields import frame_axes, smooth_field
from venule.datasets.synthetic.sensor import Sensor
from venule.sites import Site


class Place(NamedTuple):
    """Where the site's region truly lies in the frame."""

    x: float  # its centre, in pixels
    y: float
    size: float  # its width across the finger, hand or arm, in pixels
    angle: float  # the direction of the fingertips, in radians from +x towards +y


class Pose(NamedTuple):
    """Maps over the frame, and landmarks in it as (x, y)."""

    skin_x: np.ndarray  # the point of the skin that each pixel shows, from the skin's centre
    skin_y: np.ndarray
    parallax: float  # how far deep vessels seem to move along y against shallow ones
    cover: np.ndarray  # 1 on the body, 0 off it
    shading: np.ndarray  # log brightness that comes from the body's shape
    places: dict[Site, Place]
    worn: np.ndarray | float = 0.0  # 1 where a sleeve, a watch or a ring hides the skin
    edges: np.ndarray | None = None
    valleys: np.ndarray | None = None


class Stance(NamedTuple):
    """Ties the frame to the body, whose points are `along + 1j * across` in skin pixels."""

    shape: tuple[int, int]
    zoom: float  # frame pixels to a skin pixel
    angle: float
    offset: complex  # the point of the body at the frame's centre
    breadth: float = 1.0  # stretches the body across; negative for its mirror image
    tilt: complex = 0j  # perspective: the share by which the body comes nearer with each skin pixel

    def body_axes(self) -> tuple[np.ndarray, np.ndarray]:
        """Each pixel's place along and across the body."""
        along, across = frame_axes(self.shape, self.zoom, self.angle)
        if self.tilt:
            nearness = np.maximum(1 + self.tilt.real * along + self.tilt.imag * across, 0.3)
            along, across = along / nearness, across / nearness
        return along + self.offset.real, across / float(self.breadth) + self.offset.imag

    def to_frame(self, points: np.ndarray) -> np.ndarray:
        """Points of the body as (x, y) in the frame."""
        flat = (points - self.offset).real + 1j * self.breadth * (points - self.offset).imag
        seen = flat / (1 - (flat * self.tilt.conjugate()).real) * self.zoom * np.exp(1j * self.angle)
        return np.stack([seen.real + self.shape[1] / 2, seen.imag + self.shape[0] / 2], axis=-1)

    def to_body(self, direction: complex) -> complex:
        """A direction in the frame, as one on the body."""
        turned = complex(direction * np.exp(-1j * self.angle))
        return turned if self.breadth > 0 else turned.conjugate()

    def place(self, centre: complex, width: float, turn: float = 0.0) -> Place:
        """Of a region on the body, turned from its axis by `turn`."""
        middle, left, right = self.to_frame(centre + np.array([0, -0.5j, 0.5j]) * width * np.exp(1j * turn)) @ (1, 1j)
        heading = -1j * (right - left) * self.breadth
        return Place(float(middle.real), float(middle.imag), float(abs(right - left)), float(np.angle(heading)))


def slip(rng: np.random.Generator, sensor: Sensor, amount: float) -> list[np.ndarray]:
    """Skin stretches and slides a little between placements."""
    return [amount * smooth_field(rng, sensor.shape, sensor.span / 5) for _ in range(2)]
