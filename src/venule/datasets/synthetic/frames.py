"""An anatomy, in a pose, before a sensor: one raw frame."""

from dataclasses import dataclass

import cv2
import numpy as np

from venule.datasets.synthetic.anatomy import SKIN_SHAPE, Anatomy
from venule.datasets.synthetic.arms import pose_arm
from venule.datasets.synthetic.fields import blur, frame_axes, log_uniform, smooth_field
from venule.datasets.synthetic.fingers import pose_finger
from venule.datasets.synthetic.poses import Place, Pose
from venule.datasets.synthetic.sensor import Sensor, expose
from venule.sites import Site


@dataclass(frozen=True, eq=False)
class SyntheticFrame:
    """An image with its ground truth. Landmarks are (x, y) in the frame, and may lie outside it or behind a wall."""

    image: np.ndarray  # uint8: grey, or RGB from a colour camera
    mask: np.ndarray  # bool: what shows of the body, with whatever it wears
    skin_x: np.ndarray  # the point of the skin that each pixel shows, which ties two frames of one identity together
    skin_y: np.ndarray
    place: Place
    places: dict[Site, Place]  # of every site on the body, in view or not
    fist: bool
    worn: np.ndarray  # bool: where a sleeve, a watch or a ring hides the skin
    edges: np.ndarray | None  # [2 sides, points, 2] towards the fingertips: of a finger, or of a wrist's region
    valleys: np.ndarray | None  # [3, 2] between an open hand's fingers, from the little one's side

    @property
    def skin(self) -> np.ndarray:
        """Where bare skin shows."""
        return self.mask & ~self.worn


def render(
    rng: np.random.Generator, site: Site, anatomy: Anatomy, sensor: Sensor, spread: float | None, fist: bool
) -> SyntheticFrame:
    pose = (
        pose_finger(rng, anatomy, sensor) if site is Site.FINGER else pose_arm(rng, site, anatomy, sensor, spread, fist)
    )
    body = np.exp(pose.shading + _lighting(rng, sensor) - _absorption(rng, anatomy, sensor, pose) * (1 - pose.worn))
    mask = (pose.cover * sensor.opening.clear if sensor.opening else pose.cover) > 0.5
    worn = mask & (pose.worn > 0.5)
    level = _metered(body, mask & ~worn, pose)
    scene = pose.cover * body + (1 - pose.cover) * (_ground(rng, sensor, pose) * level)
    if sensor.opening:
        scene += (1 - sensor.opening.clear) * (sensor.opening.wall * level - scene)
    image = expose(rng, sensor, scene, level)
    return SyntheticFrame(
        image, mask, pose.skin_x, pose.skin_y, pose.places[site], pose.places, fist, worn, pose.edges, pose.valleys
    )


def _metered(body: np.ndarray, skin: np.ndarray, pose: Pose) -> float:
    """The brightness that the camera exposes for: that of the skin on and near the site."""
    shown = body[::4, ::4][skin[::4, ::4] & (np.abs(pose.skin_x[::4, ::4]) < 100)]
    return float(np.median(shown)) if shown.size else 1.0


def _ground(rng: np.random.Generator, sensor: Sensor, pose: Pose) -> np.ndarray:
    """Light that the body scatters brightens what is near it, by more in one sitting than in another."""
    if not sensor.rig.halo:
        return sensor.ground
    nearness = blur(cv2.resize(pose.cover, (32, 32), interpolation=cv2.INTER_AREA), rng.uniform(1.5, 4))
    halo = cv2.resize(nearness, sensor.shape[::-1]) * (2 * sensor.rig.halo * log_uniform(rng, 0.4, 1.5))
    return sensor.ground * log_uniform(rng, 0.6, 1.5) + halo * np.minimum(0.5 + 2 * sensor.ground, 1.5)


def _absorption(rng: np.random.Generator, anatomy: Anatomy, sensor: Sensor, pose: Pose) -> np.ndarray:
    """Vessels swell and fade with warmth and pressure, so no two sittings show them alike."""
    change = 0.15 + 0.3 * sensor.difficulty

    def sitting(layer: np.ndarray) -> np.ndarray:
        return layer * np.exp(change * (0.6 * rng.normal() + smooth_field(rng, SKIN_SHAPE, 35)))

    deep = cv2.warpAffine(anatomy.deep, np.array([[1, 0, 0], [0, 1, pose.parallax]]), SKIN_SHAPE[::-1])
    vessels = blur(sitting(anatomy.shallow) + sitting(deep), sensor.scattering * log_uniform(rng, 0.7, 1.4))
    for size, amount in ((2.5, 0.16), (6, 0.18), (16, 0.3)):  # blood in the skin, which comes and goes
        vessels += rng.uniform(0, amount * sensor.difficulty) * smooth_field(rng, SKIN_SHAPE, size)
    skin = sensor.contrast * vessels + sensor.crease_contrast * sitting(anatomy.creases)
    if sensor.zoom < 0.8:  # each pixel covers several of the skin's
        skin = blur(skin, 0.4 / sensor.zoom)
    x, y = pose.skin_x + SKIN_SHAPE[1] / 2, pose.skin_y + SKIN_SHAPE[0] / 2
    return cv2.remap(skin, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def _lighting(rng: np.random.Generator, sensor: Sensor) -> np.ndarray:
    width, rig = sensor.span, sensor.rig
    light = rng.uniform(0.03, 0.08 + 0.2 * sensor.difficulty) * smooth_field(rng, sensor.shape, width / 4, 1.3)
    if rng.random() < 0.25 * sensor.difficulty:  # glare
        light += rng.uniform(0.3, 1) * np.maximum(smooth_field(rng, sensor.shape, width / 6) - 1, 0) ** 2
    if rig.falloff:
        x, y = frame_axes(sensor.shape, np.hypot(*sensor.shape) / 2, 0)
        light -= rig.falloff * ((x - rig.spot.real) ** 2 + (y - rig.spot.imag) ** 2)
    return light
