"""How a finger or a palm lies in front of the camera."""

from typing import NamedTuple

import cv2
import numpy as np

from venule.datasets.synthetic.anatomy import Anatomy
from venule.datasets.synthetic.fields import blur, draw_line, smooth_field
from venule.datasets.synthetic.sensor import Sensor

_PALM_X = (50, 60, 62, 56, -20, -72, -170, -170, -72, -30)  # the outline of palm and forearm, in skin pixels
_PALM_Y = (-58, -14, 16, 60, 68, 44, 44, -42, -44, -62)
FINGER_ROOTS = np.array([[46, -46], [56, -16], [60, 15], [55, 46], [-28, 52]])  # little finger to thumb
_FINGER_RADIUS = 32.0


class Place(NamedTuple):
    """Where the site's region truly lies in the frame."""

    x: float  # its centre, in pixels
    y: float
    size: float  # its width across the finger, hand or arm, in pixels
    angle: float  # the direction of the fingertips, in radians from +x towards +y


class Pose(NamedTuple):
    """Maps over the frame."""

    skin_x: np.ndarray  # the point of the skin that each pixel shows, from the skin's centre
    skin_y: np.ndarray
    parallax: float  # how far deep vessels seem to move along y against shallow ones
    cover: np.ndarray  # 1 on the body, 0 off it
    shading: np.ndarray  # log brightness that comes from the body's shape
    place: Place
    worn: np.ndarray | float = 0.0  # 1 where a sleeve or a watch hides the skin


def pose_finger(rng: np.random.Generator, anatomy: Anatomy, sensor: Sensor) -> Pose:
    """A tapering, slightly oval cylinder that rolls, twists and bends."""
    sway, build = sensor.difficulty, anatomy.build
    radius = _FINGER_RADIUS
    zoom = sensor.magnification * sensor.shape[1] / (5.0 * radius) * np.exp(rng.normal(0, 0.02))
    angle, offset = rng.normal(0, 0.03 + 0.04 * sway), rng.normal(0, [2 + 5 * sway, 2])
    along, across = body_axes(sensor, angle, zoom, offset)
    roll = float(np.clip(rng.normal(0, 0.08 + 0.25 * sway), -0.7, 0.7))

    stations = np.arange(-300, 300, dtype=np.float32)
    radii = radius * (1 + 0.04 * build[0] - 0.08 * np.sin(roll) ** 2 - stations / 1100 * (1 + 0.3 * build[1]))
    glow = np.zeros_like(stations)
    for joint, size in zip(anatomy.joints, build[2:4], strict=False):
        bump = np.exp(-0.5 * np.minimum(((stations - joint) / (14 + 2 * size)) ** 2, 40))
        radii, glow = radii + 1.2 * bump, glow + bump * (1 + 0.2 * size)
    radii = radii * np.sqrt(np.clip(1 - (np.maximum(stations - sensor.tip + radius, 0) / radius) ** 2, 0, 1))
    station = np.clip(along + 300, 0, 599).astype(np.intp)
    radius_map = radii.astype(np.float32)[station]

    across = across - along * along * np.float32(rng.normal(0, 3e-4 * sway))
    sine = np.clip(across / (radius_map + 1e-3), -1, 1)
    twist = along * np.float32(rng.normal(0, 7e-4 * sway))
    slip_x, slip_y = slip(rng, sensor, 0.3 + 0.9 * sway)
    around = (np.arcsin(0.97 * sine) + roll + twist) * (0.87 * radius)

    lean = np.tanh(rng.normal(0, 0.6))
    rim = sensor.rim * (1 + np.float32(lean) * sine) * np.exp((np.abs(sine) - 1) / sensor.rim_width)
    shading = rim + sensor.joint_glow * glow.astype(np.float32)[station] * (1.2 - sine * sine)
    cover = np.clip((radius_map - np.abs(across)) * np.float32(zoom), 0, 1)
    along = along * np.float32(np.exp(rng.normal(0, 0.04 * sway)))  # a finger that is tipped looks shorter
    place = place_on_body(sensor, angle, zoom, offset, 0, 2 * radius)
    return Pose(along + slip_x, around + slip_y, -4 * roll, cover, shading, place)


def pose_palm(rng: np.random.Generator, anatomy: Anatomy, sensor: Sensor, spread: float | None = None) -> Pose:
    """An open hand. At a `spread` of 0 the fingers touch."""
    sway, build = sensor.difficulty, anatomy.build
    zoom = sensor.magnification * min(sensor.shape) / 270 * np.exp(rng.normal(0, 0.05))
    offset = rng.normal([28, 8], 5)
    angle = rng.normal(0, 0.1 + 0.25 * sway)
    along, across = body_axes(sensor, angle, zoom, offset)
    spread = rng.uniform(0.02, 0.2) if spread is None else spread

    outline = np.zeros((520, 640), np.uint8)  # drawn at twice the skin's scale, the palm's centre in the middle
    centre = np.array([320, 260])
    palm = np.column_stack([_PALM_X, _PALM_Y])
    cv2.fillPoly(outline, [(2 * palm + centre).astype(np.int32)], 255, cv2.LINE_AA)
    for bone in open_fingers(rng, build, spread):
        draw_line(outline, 2 * bone + centre, 1, 55)
    body = blur(outline.astype(np.float32) / 255, 1.5)

    side = 1 if build[9] > 0 else -1  # left or right
    across = across * np.float32(side * np.exp(rng.normal(0, 0.03 * sway)))
    places = (2 * along + np.float32(centre[0]), 2 * across + np.float32(centre[1]))
    cover = cv2.remap(np.clip(2 * body - 0.5, 0, 1), *places, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    fullness = cv2.resize(blur(cv2.resize(body, (80, 65), interpolation=cv2.INTER_AREA), 1.5), body.shape[::-1])
    shading = 0.9 * (cv2.remap(fullness, *places, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE) - 1)
    slip_x, slip_y = slip(rng, sensor, 0.6 + 1.8 * sway)
    place = place_on_body(sensor, angle, zoom, offset, 7, 86)
    return Pose(along + slip_x, across + slip_y, rng.normal(0, 0.7 * sway), cover, shading, place)


def open_fingers(rng: np.random.Generator, build: np.ndarray, spread: float) -> list[np.ndarray]:
    """The root and the tip of each finger and of the thumb."""
    angles = np.append(np.array([-1.7, -0.5, 0.4, 1.3]) * spread * rng.uniform(0.8, 1.2, 4), rng.uniform(0.8, 1.15))
    lengths = np.array([58, 74, 80, 72, 66]) + 2 * build[4:9]
    return [
        np.array([root, root + length * np.array([np.cos(angle), np.sin(angle)])])
        for root, angle, length in zip(FINGER_ROOTS, angles, lengths, strict=True)
    ]


def place_on_body(sensor: Sensor, angle: float, zoom: float, offset: np.ndarray, along: float, width: float) -> Place:
    """The place in the frame of a point on the body's axis, under the `body_axes` of the same arguments."""
    point = complex(*sensor.shape[::-1]) / 2 + (along - complex(*offset)) * zoom * np.exp(1j * angle)
    return Place(float(point.real), float(point.imag), float(width * zoom), float(angle))


def body_axes(sensor: Sensor, angle: float, zoom: float, offset: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's place along and across the body, in skin pixels."""
    y, x = ((np.arange(side, dtype=np.float32) - side / 2) / np.float32(zoom) for side in sensor.shape)
    cos, sin = np.float32(np.cos(angle)), np.float32(np.sin(angle))
    return cos * x + float(offset[0]) + sin * y[:, None], cos * y[:, None] + float(offset[1]) - sin * x


def slip(rng: np.random.Generator, sensor: Sensor, amount: float) -> list[np.ndarray]:
    """Skin stretches and slides a little between placements."""
    return [amount * smooth_field(rng, sensor.shape, sensor.shape[1] / 5) for _ in range(2)]
