"""A forearm with its hand, open or closed, at any angle: the scene of the wrist and of the back of the hand.

The body is drawn flat, in skin pixels from the palm's centre with the fingers along +x, and then laid into the frame.
"""

import cv2
import numpy as np

from venule.datasets.synthetic.anatomy import Anatomy
from venule.datasets.synthetic.fields import blur, draw_line, log_uniform, smooth_field
from venule.datasets.synthetic.poses import FINGER_ROOTS, Pose, body_axes, open_fingers, place_on_body, slip
from venule.datasets.synthetic.sensor import Sensor
from venule.sites import Site

_CANVAS = (260, 520)
_ORIGIN = np.array([360, 130])  # the palm's centre on the canvas
_ALONG, _ACROSS = np.meshgrid(*(np.arange(_CANVAS[1 - axis], dtype=np.float32) - int(_ORIGIN[axis]) for axis in (0, 1)))
_JOINT = -72.0  # where the hand meets the forearm
_STATIONS = (-360, -220, -140, -95, -76, -55, -25, 10, 48)
_HALF_WIDTHS = (60, 53, 46, 43, 43, 50, 60, 63, 60)
_REGIONS = {Site.WRIST: (-125.0, 90.0), Site.DORSAL: (-10.0, 95.0)}  # the centre along x, and the width


def pose_arm(
    rng: np.random.Generator, site: Site, anatomy: Anatomy, sensor: Sensor, spread: float | None, fist: bool
) -> Pose:
    sway, build = sensor.difficulty, anatomy.build
    centre, width = _REGIONS[site]
    zoom = sensor.magnification * min(sensor.shape) / 290 * np.exp(rng.normal(0, 0.05))
    angle, offset = rng.uniform(-np.pi, np.pi), rng.normal([centre + 12, 0], 4 + 6 * sway)
    roll = float(np.clip(rng.normal(0, 0.05 + 0.2 * sway), -0.5, 0.5))
    along, across = body_axes(sensor, angle, zoom, offset)
    side = 1 if build[9] > 0 else -1  # left or right
    along, across = _bent(along, across * np.float32(side), rng.normal(0, 0.05 + 0.15 * sway), site)

    girth = np.interp(_STATIONS, (_JOINT, 0), 1 + 0.035 * build[:2] - 0.1 * roll**2)
    half_widths = blur(np.interp(_ALONG[:1], _STATIONS, girth * _HALF_WIDTHS).astype(np.float32), 7)
    body, relief = _bare_arm(rng, half_widths, build, spread, fist)
    if site is Site.DORSAL:
        relief += _knuckles(rng, build) * (1 if fist else 0.3)
    worn, cloth = _sleeve_and_watch(rng, half_widths, centre - width / 2 if site is Site.WRIST else _JOINT - 10)
    body = np.maximum(body, worn)
    depth = cv2.distanceTransform((body > 0.5).astype(np.uint8), cv2.DIST_L2, 5)
    shading = 1.5 * sensor.rim * np.exp(-blur(depth, 2) / (5 + 30 * sensor.rim_width)) + relief + worn * cloth

    places = (along + np.float32(_ORIGIN[0]), across + np.float32(_ORIGIN[1]))

    def laid(canvas: np.ndarray) -> np.ndarray:
        return cv2.remap(canvas, *places, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    if site is Site.WRIST:
        across = (np.arcsin(0.97 * np.clip(across / laid(half_widths), -1, 1)) + roll) * np.float32(40)
    else:
        across = across * np.float32(1 + roll**2 / 2) + np.float32(12 * roll)
    slip_x, slip_y = slip(rng, sensor, 0.4 + 1.2 * sway)
    place = place_on_body(sensor, angle, zoom, offset, centre, width)
    cover = np.clip(2 * laid(body) - 0.5, 0, 1)
    return Pose(along - centre + slip_x, across + slip_y, -4 * roll, cover, laid(shading), place, laid(worn))


def _bent(along: np.ndarray, across: np.ndarray, bend: float, site: Site) -> tuple[np.ndarray, np.ndarray]:
    """The site stays where it is, and what lies beyond the joint swings sideways."""
    reach = along - np.float32(_JOINT)
    turn = np.float32(bend) * np.clip(reach / np.float32(40 if site is Site.WRIST else -40), 0, 1)
    cos, sin = np.cos(turn), np.sin(turn)
    return np.float32(_JOINT) + cos * reach + sin * across, cos * across - sin * reach


def _bare_arm(
    rng: np.random.Generator, half_widths: np.ndarray, build: np.ndarray, spread: float | None, fist: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The silhouette, and the log brightness of what turns away from the light."""
    digits, grooves = np.zeros((2, *_CANVAS), np.uint8)
    if fist:
        showing = rng.uniform(4, 26)  # of the fingers' first bones, as the fist tips up or down
        tips = FINGER_ROOTS[:4] + np.column_stack([showing * rng.uniform(0.75, 1.1, 4), np.zeros(4)])
        thumb = np.array([[-35, 36], [2, rng.uniform(50, 66)], [rng.uniform(25, 55), rng.uniform(48, 60)]])
        bones = [*np.stack([FINGER_ROOTS[:4] - (20, 0), tips], axis=1), thumb]
        for gap in (FINGER_ROOTS[:3] + FINGER_ROOTS[1:4]) / 2:
            draw_line(grooves, gap + _ORIGIN + [[4, 0], [60, 0]], 1, 3)
        draw_line(grooves, _ORIGIN + np.array([[0, 63], [70, 60]]), 0.6, 3)
    else:
        bones = open_fingers(rng, build, rng.uniform(0.02, 0.2) if spread is None else spread)
    for bone in bones:
        draw_line(digits, bone + _ORIGIN, 1, 30 if fist else 26)
    knuckle_line = np.interp(_ACROSS[:, :1], (-62, -14, 16, 62), (44, 60, 62, 52)).astype(np.float32)
    trunk = np.clip(np.minimum(half_widths - np.abs(_ACROSS), knuckle_line - _ALONG) + 0.5, 0, 1)
    relief = -0.6 * blur(grooves.astype(np.float32) / 255, 1.5)
    if fist:
        relief -= rng.uniform(0.1, 0.5) * np.clip((_ALONG - knuckle_line) / 12, 0, 1)
    return blur(np.maximum(trunk, digits.astype(np.float32) / 255), 0.8), relief


def _knuckles(rng: np.random.Generator, build: np.ndarray) -> np.ndarray:
    """Knuckles and the tendons that run to them catch the light, much alike on every hand."""
    canvas = np.zeros(_CANVAS, np.uint8)
    for root in FINGER_ROOTS[:4] - (6, 0):
        draw_line(canvas, np.array([root, (-45, 0.3 * root[1])]) + _ORIGIN, 0.3 + 0.1 * build[10], 6)
        draw_line(canvas, np.array([root, root]) + _ORIGIN, 1, 16)
    return blur(canvas.astype(np.float32), 4) * rng.uniform(0.1, 0.3) / 255


def _sleeve_and_watch(
    rng: np.random.Generator, half_widths: np.ndarray, clear_of: float
) -> tuple[np.ndarray, np.ndarray]:
    """Where the arm is covered, and the log brightness there. Either may reach a little past `clear_of` along x."""
    worn, shade = np.zeros((2, *_CANVAS), np.float32)

    def wear(inside: np.ndarray, brightness: np.ndarray | float) -> None:
        np.maximum(worn, np.clip(inside + 0.5, 0, 1), out=worn)
        np.copyto(shade, brightness, where=inside > -1, casting="same_kind")

    beside = np.abs(_ACROSS) - half_widths
    if rng.random() < 0.35:
        half = rng.uniform(3, 16)  # from a bracelet to a broad strap
        middle = clear_of - half - rng.uniform(-12, 35)
        off_strap = _ALONG - middle + rng.normal(0, 0.08) * _ACROSS
        links = rng.uniform(0, 0.5) * np.sin(_ACROSS * rng.uniform(0.5, 1.2))
        wear(np.minimum(half - np.abs(off_strap), 3 - beside), np.log(log_uniform(rng, 0.05, 1.5)) + links)
        if half > 8 and rng.random() < 0.6:  # the watch's face, or its clasp
            dial = np.hypot(off_strap, _ACROSS - rng.uniform(-45, 45))
            wear(1.5 * half - dial, rng.uniform(-2, 0) + 0.7 * smooth_field(rng, _CANVAS, 7))
    if rng.random() < 0.45:
        cuff = clear_of - rng.uniform(-12, 60) + rng.normal(0, 0.12) * _ACROSS
        folds = smooth_field(rng, _CANVAS, 14, 2.5)
        ribs = rng.uniform(0, 0.12) * np.sin(_ACROSS * rng.uniform(0.8, 1.6))
        inside = np.minimum(cuff - _ALONG, rng.uniform(3, 16) - beside) + 1.5 * folds
        shade -= rng.uniform(0.1, 0.6) * np.clip(inside + 4, 0, 1)  # the cuff's shadow
        np.maximum(worn, np.clip(np.minimum(inside + 3, -beside), 0, 1), out=worn)
        # Many dyes are clear in the near infrared, so cloth may outshine skin.
        wear(inside, np.log(log_uniform(rng, 0.12, 1.8)) + rng.uniform(0.05, 0.25) * folds + ribs)
    return worn, shade
