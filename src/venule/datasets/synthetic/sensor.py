"""A camera with its light, its housing and the marks on its glass."""

from dataclasses import dataclass

import cv2
import numpy as np

from venule.datasets.synthetic.fields import blur, draw_line, log_uniform, smooth_field
from venule.sites import Site

_MAGNIFICATIONS = {Site.DORSAL: (0.7, 1.1), Site.WRIST: (0.8, 1.7)}


@dataclass(frozen=True, eq=False)
class Sensor:
    difficulty: float  # 0 is a clean studio rig with careful users; 1 is a poor one with careless users
    shape: tuple[int, int]
    magnification: float
    tip: float  # where a fingertip lies along the skin; often out of view
    contrast: float  # the share of light that a clear vein absorbs
    crease_contrast: float  # creases are dark in reflected light and bright in transmitted light
    scattering: float  # blur of the vessels, in skin pixels
    defocus: float  # blur of everything, in frame pixels
    rim: float  # light that leaks around a limb's sides
    rim_width: float
    joint_glow: float
    ground: np.ndarray  # brightness, with the body at about 1
    marks: np.ndarray  # log brightness that is the same in every frame: lamps, dust, scratches, column noise
    noise: float
    gamma: float
    jpeg_quality: int | None
    asks_for_fist: bool  # whether its users close their hands


def build_sensor(rng: np.random.Generator, site: Site, difficulty: float) -> Sensor:
    shape = (240, 320) if site is Site.FINGER else (360, 480)
    shows_arm = site in (Site.DORSAL, Site.WRIST)
    contrast = log_uniform(rng, 0.13 - 0.1 * difficulty, 0.22 - 0.06 * difficulty)
    transmits = site is Site.FINGER and rng.random() < 0.8
    return Sensor(
        difficulty=difficulty,
        shape=shape,
        magnification=rng.uniform(*_MAGNIFICATIONS.get(site, (0.85, 1.25))),
        tip=rng.uniform(80, 160),
        contrast=contrast,
        crease_contrast=contrast * (rng.uniform(-0.9, 0.3) if transmits else rng.uniform(0, 1.5)),
        scattering=rng.uniform(0.2, 0.6 + (2.2 if site.is_limb else 0.9) * difficulty),
        defocus=rng.uniform(0.4, 0.7 + difficulty),
        rim=rng.uniform(-0.4, 1.6) if transmits else rng.uniform(-0.7, -0.2),
        rim_width=rng.uniform(0.08, 0.5),
        joint_glow=rng.uniform(0.1, 0.7) if transmits else 0.0,
        ground=_room(rng, shape, difficulty)
        if shows_arm
        else _ground(rng, shape, bright=transmits and rng.random() < 0.2),
        marks=_marks(rng, shape, contrast, difficulty),
        noise=contrast * log_uniform(rng, 0.04 + 0.12 * difficulty, 0.1 + 1.1 * difficulty),
        gamma=rng.uniform(0.7, 1.1),
        jpeg_quality=int(rng.uniform(95 - 50 * difficulty, 96)) if rng.random() < 0.35 else None,
        asks_for_fist=shows_arm and rng.random() < 0.5,
    )


def expose(rng: np.random.Generator, sensor: Sensor, scene: np.ndarray, body_level: float) -> np.ndarray:
    """The 8-bit frame that the sensor records of a scene."""
    exposure = log_uniform(rng, 0.4 - 0.22 * sensor.difficulty, 0.5 + 0.25 * sensor.difficulty)
    light = blur(scene, sensor.defocus * rng.uniform(0.8, 1.25)) * np.exp(sensor.marks) / body_level
    grain = rng.standard_normal(sensor.shape, np.float32) * np.exp(0.3 * smooth_field(rng, sensor.shape, 90))
    light += blur(grain, rng.uniform(0.2, 0.9)) * np.sqrt(light + 0.1) * sensor.noise
    frame = cv2.convertScaleAbs(cv2.pow(np.clip(light * exposure, 1e-4, 1), sensor.gamma), alpha=255)
    if sensor.jpeg_quality is None:
        return frame
    _, compressed = cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, sensor.jpeg_quality])
    return cv2.imdecode(compressed, cv2.IMREAD_GRAYSCALE)


def _ground(rng: np.random.Generator, shape: tuple[int, int], bright: bool) -> np.ndarray:
    level = rng.uniform(3, 5) if bright else rng.uniform(0.03, 0.15)
    ground = level * np.exp(0.2 * smooth_field(rng, shape, 80))
    for _ in range(rng.integers(0, 4)):  # parts of the housing, near the frame's border
        x, y = rng.integers(0, shape[1]), rng.choice([0, shape[0]])
        half_width, half_height = rng.integers(5, 60), rng.integers(4, 20)
        ground[max(y - half_height, 0) : y + half_height, max(x - half_width, 0) : x + half_width] = rng.uniform(0, 1)
    return ground


def _room(rng: np.random.Generator, shape: tuple[int, int], difficulty: float) -> np.ndarray:
    """What lies behind a hand in the open: a bright backdrop, or a dark room with things in it."""
    if rng.random() < 0.15:
        return rng.uniform(1.8, 3.5) * np.exp(0.08 * smooth_field(rng, shape, 120))
    ground = _ground(rng, shape, bright=False)
    for _ in range(rng.poisson(8 * difficulty)):  # cables, furniture and legs, dimmer for being further off
        canvas = np.zeros(shape, np.uint8)
        draw_line(canvas, rng.uniform(-0.2, 1.2, (2, 2)) * shape[::-1], 1, log_uniform(rng, 3, 120))
        thing = blur(canvas.astype(np.float32) / 255, rng.uniform(1, 3))
        ground += thing * (log_uniform(rng, 0.03, 0.4) * np.exp(0.15 * smooth_field(rng, shape, 40)) - ground)
    return ground


def _marks(rng: np.random.Generator, shape: tuple[int, int], contrast: float, difficulty: float) -> np.ndarray:
    def present() -> bool:
        return rng.random() < min(difficulty, 0.55)

    def strength() -> float:
        return contrast * log_uniform(rng, 0.4, 2.5)

    size = np.array(shape[::-1])
    marks = rng.uniform(0.02, 0.15) * smooth_field(rng, shape, shape[1] / 4)
    for sign, most in ((-1, 30), (1, 6)):  # dust, and reflections of the lamps
        if present():
            canvas = np.zeros(shape, np.uint8)
            for place in rng.random((rng.integers(2, most), 2)) * size:
                draw_line(
                    canvas, np.array([place, place + rng.normal(0, 0.7, 2)]), rng.uniform(0.5, 1), rng.uniform(2, 10)
                )
            marks += sign * strength() * blur(canvas.astype(np.float32) / 200, rng.uniform(0.4, 2))
    if present():
        canvas = np.zeros(shape, np.uint8)
        for _ in range(rng.integers(1, 5)):
            middle, reach = rng.uniform(0.2, 0.8, 2) * size, rng.normal(0, 0.3, 2) * size
            steps = np.linspace(-1, 1, 9)[:, None]
            bow = steps**2 * rng.normal(0, 8, 2) * (rng.random() < 0.3)
            draw_line(canvas, middle + steps * reach + bow, rng.uniform(0.6, 1), rng.uniform(0.6, 3.4))
        marks += rng.choice([-1, -1, -1, 1]) * strength() * blur(canvas.astype(np.float32) / 220, rng.uniform(0.3, 1.2))
    for stripes in ((1, shape[1]), (shape[0], 1)):  # the sensor may be mounted either way
        if present() and rng.random() < 0.4:
            marks += 0.5 * strength() * blur(rng.standard_normal(stripes, np.float32), rng.uniform(0.1, 0.8))
    return marks
