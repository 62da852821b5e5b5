"""A camera with its light, its housing and the marks on its glass."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from venule.datasets.synthetic.fields import blur, draw_line, frame_axes, log_uniform, smooth_field
from venule.datasets.synthetic.rigs import Rig, RigKind, draw_bare_rig, draw_close_rig, draw_rig
from venule.datasets.synthetic.scenery import Opening, any_ground, finger_housing, opening, plain_ground, room
from venule.sites import Site

# An ordinary camera's frame pixels to a skin pixel.
_ZOOMS = {Site.FINGER: (1.7, 2.5), Site.PALM: (1.1, 1.5), Site.DORSAL: (0.87, 1.37), Site.WRIST: (0.95, 1.8)}
_RIGS = {RigKind.VARIED: draw_rig, RigKind.BARE: draw_bare_rig, RigKind.CLOSE: draw_close_rig}


@dataclass(frozen=True, eq=False)
class Sensor:
    difficulty: float  # 0 is a clean studio rig with careful users; 1 is a poor one with careless users
    shape: tuple[int, int]
    zoom: float  # frame pixels to a skin pixel
    tip: float  # where a fingertip lies along the skin; often out of view
    contrast: float  # the share of light that a clear vein absorbs
    crease_contrast: float  # creases are dark in reflected light and bright in transmitted light
    scattering: float  # blur of the vessels, in skin pixels
    defocus: float  # blur of everything, in frame pixels
    rim: float  # light that leaks around a finger's sides
    rim_width: float
    joint_glow: float
    ground: np.ndarray  # brightness, with the body at about 1
    marks: np.ndarray  # log brightness that is the same in every frame: lamps, dust, scratches, column noise
    noise: float
    gamma: float
    jpeg_quality: int | None
    asks_for_fist: bool  # whether its users close their hands
    rig: Rig
    opening: Opening | None = None

    @property
    def span(self) -> int:
        return max(self.shape)


def build_sensor(rng: np.random.Generator, site: Site, difficulty: float, kind: RigKind, resolution: float) -> Sensor:
    rig = Rig(heading=0.0 if site in (Site.FINGER, Site.PALM) else None)
    shape, zoom = (240, 320) if site is Site.FINGER else (360, 480), None
    if kind is not RigKind.ORDINARY:
        rig, shape, zoom = _RIGS[kind](rng, site)
    shape = round(shape[0] * resolution), round(shape[1] * resolution)
    shows_arm = site in (Site.DORSAL, Site.WRIST)
    contrast = log_uniform(rng, 0.13 - 0.1 * difficulty, 0.22 - 0.06 * difficulty)
    transmits = site is Site.FINGER and rng.random() < 0.8
    sensor = Sensor(
        difficulty=difficulty,
        shape=shape,
        zoom=(zoom or rng.uniform(*_ZOOMS[site])) * resolution,
        tip=rng.uniform(80, 160),
        contrast=contrast,
        crease_contrast=contrast * (rng.uniform(-0.9, 0.3) if transmits else rng.uniform(0, 1.5)),
        scattering=rng.uniform(0.2, 0.6 + (2.2 if site is Site.FINGER else 0.9) * difficulty),
        defocus=rng.uniform(0.4, 0.7 + difficulty) * resolution,
        rim=rng.uniform(-0.4, 1.6) if transmits else rng.uniform(-0.7, -0.2),
        rim_width=rng.uniform(0.08, 0.5),
        joint_glow=rng.uniform(0.1, 0.7) if transmits else 0.0,
        ground=room(rng, shape, difficulty)
        if shows_arm
        else plain_ground(rng, shape, transmits and rng.random() < 0.2),
        marks=_marks(rng, shape, contrast, difficulty, resolution),
        noise=contrast * log_uniform(rng, 0.04 + 0.12 * difficulty, 0.1 + 1.1 * difficulty) * resolution,
        gamma=rng.uniform(0.7, 1.1),
        jpeg_quality=int(rng.uniform(95 - 50 * difficulty, 96)) if rng.random() < 0.35 else None,
        asks_for_fist=shows_arm and rng.random() < 0.5,
        rig=rig,
    )
    if kind is RigKind.ORDINARY:
        return sensor
    sensor = _more_strongly_lit(rng, site, sensor)
    if kind is RigKind.VARIED:
        return _surrounded(rng, site, sensor)
    sensor = replace(sensor, ground=np.full(shape, 0.03, np.float32))
    if kind is RigKind.BARE:
        return replace(sensor, marks=np.zeros(shape, np.float32))
    # A close frame stands for a finer one that has been shrunk, which averages its noise, and its stripes removed.
    marks = sensor.marks - np.median(sensor.marks, axis=0)
    marks = (marks - np.median(marks, axis=1, keepdims=True)) * (rng.random() < 0.5)
    return replace(sensor, marks=marks, noise=0.45 * sensor.noise, defocus=0.7 * sensor.defocus)


def expose(rng: np.random.Generator, sensor: Sensor, scene: np.ndarray, body_level: float) -> np.ndarray:
    """The 8-bit frame that the sensor records of a scene: grey, or RGB if its rig has a tint."""
    rig = sensor.rig
    exposure = log_uniform(rng, 0.4 - 0.22 * sensor.difficulty, 0.5 + 0.25 * sensor.difficulty) * rig.gain
    light = blur(scene, sensor.defocus * rng.uniform(0.8, 1.25)) * np.exp(sensor.marks) / body_level
    grain = rng.standard_normal(sensor.shape, np.float32) * np.exp(0.3 * smooth_field(rng, sensor.shape, 90))
    light += blur(grain, rng.uniform(0.2, 0.9)) * np.sqrt(light + 0.1) * sensor.noise
    if rig.tint:
        light = cv2.merge([light * float(gain) for gain in rig.tint])
    shades = cv2.pow(np.clip(light * exposure, 1e-4, 1), sensor.gamma)
    frame = cv2.convertScaleAbs(np.maximum(shades - rig.black, 0), alpha=255 / (1 - rig.black))
    if sensor.jpeg_quality is None:
        return frame
    _, compressed = cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, sensor.jpeg_quality])
    return cv2.imdecode(compressed, cv2.IMREAD_UNCHANGED)


def _surrounded(rng: np.random.Generator, site: Site, sensor: Sensor) -> Sensor:
    """With any ground or housing, and sometimes a wall in front."""
    rig, shape = sensor.rig, sensor.shape
    along, across = frame_axes(shape, sensor.zoom, rig.heading or 0)
    is_housed, is_walled = rng.random(2) < (0.75, 0.25 if site is Site.PALM else 0.12)
    if site is Site.FINGER:
        ground = finger_housing(rng, along, across + rig.aim[1]) if is_housed else any_ground(rng, shape)
        wall = opening(rng, along, across + rig.aim[1], (rng.uniform(62, 100), rng.uniform(38, 70)))
    else:
        ground, half = any_ground(rng, shape), rng.uniform(45, 85) * (1.3 if site is Site.DORSAL else 1)
        to_site = rig.aim[0] + (28 if site is Site.PALM else 0)  # the camera looks nearer the fingers than a palm lies
        wall = opening(rng, along + to_site, across + rig.aim[1], (half * rng.uniform(1, 1.4), half))
    return replace(sensor, ground=ground, opening=wall if is_walled else None)


def _more_strongly_lit(rng: np.random.Generator, site: Site, sensor: Sensor) -> Sensor:
    """Bolder veins, rims and joints than an ordinary rig shows, and more noise where it is dim."""
    boldness = log_uniform(rng, 1, 4 if site is Site.DORSAL else 2.2) if rng.random() < 0.5 else 1
    return replace(
        sensor,
        contrast=sensor.contrast * boldness,
        rim=sensor.rim * rng.uniform(1, 1.6),
        rim_width=sensor.rim_width * log_uniform(rng, 0.4, 1.2),
        joint_glow=sensor.joint_glow * rng.uniform(1, 2),
        noise=sensor.noise / min(sensor.rig.gain, 1) ** 0.5,
        asks_for_fist=sensor.asks_for_fist or (site is Site.DORSAL and rng.random() < 0.3),
    )


def _marks(
    rng: np.random.Generator, shape: tuple[int, int], contrast: float, difficulty: float, resolution: float
) -> np.ndarray:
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
                    canvas,
                    np.array([place, place + rng.normal(0, 0.7, 2)]),
                    rng.uniform(0.5, 1),
                    rng.uniform(2, 10) * resolution,
                )
            marks += sign * strength() * blur(canvas.astype(np.float32) / 200, rng.uniform(0.4, 2))
    if present():
        canvas = np.zeros(shape, np.uint8)
        for _ in range(rng.integers(1, 5)):
            middle, reach = rng.uniform(0.2, 0.8, 2) * size, rng.normal(0, 0.3, 2) * size
            steps = np.linspace(-1, 1, 9)[:, None]
            bow = steps**2 * rng.normal(0, 8, 2) * (rng.random() < 0.3)
            draw_line(canvas, middle + steps * reach + bow, rng.uniform(0.6, 1), rng.uniform(0.6, 3.4) * resolution)
        marks += rng.choice([-1, -1, -1, 1]) * strength() * blur(canvas.astype(np.float32) / 220, rng.uniform(0.3, 1.2))
    for stripes in ((1, shape[1]), (shape[0], 1)):  # the sensor may be mounted either way
        if present() and rng.random() < 0.4:
            marks += 0.5 * strength() * blur(rng.standard_normal(stripes, np.float32), rng.uniform(0.1, 0.8))
    return marks
