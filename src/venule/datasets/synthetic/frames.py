"""An anatomy, in a pose, before a sensor: one raw frame."""

from dataclasses import dataclass

import cv2
import numpy as np

from venule.datasets.synthetic.anatomy import SKIN_SHAPE, Anatomy
from venule.datasets.synthetic.arms import pose_arm
from venule.datasets.synthetic.fields import blur, log_uniform, smooth_field
from venule.datasets.synthetic.poses import Place, Pose, pose_finger, pose_palm
from venule.datasets.synthetic.sensor import Sensor, expose
from venule.sites import Site


@dataclass(frozen=True, eq=False)
class SyntheticFrame:
    image: np.ndarray  # uint8
    mask: np.ndarray  # bool: the true outline of the body, with whatever it wears
    skin_x: np.ndarray  # the point of the skin that each pixel shows, which ties two frames of one identity together
    skin_y: np.ndarray
    place: Place
    worn: np.ndarray  # bool: where a sleeve or a watch hides the skin


def render(
    rng: np.random.Generator, site: Site, anatomy: Anatomy, sensor: Sensor, spread: float | None, fist: bool
) -> SyntheticFrame:
    if site is Site.FINGER:
        pose = pose_finger(rng, anatomy, sensor)
    elif site is Site.PALM:
        pose = pose_palm(rng, anatomy, sensor, spread)
    else:
        pose = pose_arm(rng, site, anatomy, sensor, spread, fist)
    body = np.exp(pose.shading + _lighting(rng, sensor) - _absorption(rng, anatomy, sensor, pose) * (1 - pose.worn))
    mask = pose.cover > 0.5
    worn = mask & (pose.worn > 0.5)
    level = float(np.median(body[::4, ::4][(mask & ~worn)[::4, ::4]]))
    scene = pose.cover * body + (1 - pose.cover) * (sensor.ground * level)
    return SyntheticFrame(expose(rng, sensor, scene, level), mask, pose.skin_x, pose.skin_y, pose.place, worn)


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
    x, y = pose.skin_x + SKIN_SHAPE[1] / 2, pose.skin_y + SKIN_SHAPE[0] / 2
    return cv2.remap(skin, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def _lighting(rng: np.random.Generator, sensor: Sensor) -> np.ndarray:
    width = sensor.shape[1]
    light = rng.uniform(0.03, 0.08 + 0.2 * sensor.difficulty) * smooth_field(rng, sensor.shape, width / 4, 1.3)
    if rng.random() < 0.25 * sensor.difficulty:  # glare
        light += rng.uniform(0.3, 1) * np.maximum(smooth_field(rng, sensor.shape, width / 6) - 1, 0) ** 2
    return light
