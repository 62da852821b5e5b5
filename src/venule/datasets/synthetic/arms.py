"""A hand with its forearm before the camera: the scene of the palm, the back of the hand and the wrist.

The body is shaped and lit on a flat canvas, in the coordinates of `hands`, and then laid into the frame.
"""

import cv2
import numpy as np

from venule.datasets.synthetic.anatomy import Anatomy
from venule.datasets.synthetic.fields import log_uniform, smooth_field
from venule.datasets.synthetic.hands import JOINT, VALLEYS, Grip, Relief, half_widths, shape_hand
from venule.datasets.synthetic.poses import Pose, Stance, slip
from venule.datasets.synthetic.rigs import AIMS
from venule.datasets.synthetic.sensor import Sensor
from venule.sites import Site

_SQUARES = {Site.PALM: (7.0, 85.0), Site.DORSAL: (-8.0, 96.0)}  # each region's centre along x, and its side
_FIST_SQUARE = (-16.0, 91.0)  # a fist has no valleys, so its square goes by its width and its front
_BOUNDS = ((-360, 190), (-150, 150))  # of the body, along x and y
_HAND_BEGINS, _WRIST_SETBACK = 1.14, 0.66  # a wrist's region lies this many widths before the arm is this much wider
_NEAR_JOINT = np.arange(-110.0, 0)
_WRIST_RADIUS = 40.0  # skin pixels to a radian around it


def pose_arm(
    rng: np.random.Generator, site: Site, anatomy: Anatomy, sensor: Sensor, spread: float | None, fist: bool
) -> Pose:
    sway, build, freedom = sensor.difficulty, anatomy.build, sensor.rig.freedom
    placement = _placement(rng, site, build, sensor)
    roll = float(np.clip(rng.normal(0, 0.05 + 0.2 * sway), -0.5, 0.5)) * (0.3 if site is Site.PALM else 1)
    bend = rng.normal(0, 0.05 + 0.15 * sway + 0.2 * freedom)
    along, across = _bent(*placement.body_axes(), bend, site)

    def widths_at(x: np.ndarray) -> np.ndarray:
        return half_widths(x, build, 1 + freedom) * np.float32(1 - 0.1 * roll**2)

    regions = {**_SQUARES, Site.WRIST: _wrist_region(widths_at(_NEAR_JOINT))}
    if fist:
        regions[Site.DORSAL] = _FIST_SQUARE
    centre, width = regions[site]
    relief = _canvas(along, across, placement.zoom)
    widths = widths_at(relief.x)
    shape_hand(rng, relief, widths, build, _grip(rng, site, spread, fist, freedom), freedom)
    worn, cloth = _sleeve_and_watch(rng, relief, widths, centre - width / 2 if site is Site.WRIST else JOINT - 10)
    shading = _lit(relief, sensor, placement.to_body(sensor.rig.lamp), site) + worn * cloth
    shading += relief.rings * rng.choice([-1.5, -0.8, 0.6])
    if site is not Site.PALM and build[12] > 0.5:
        shading -= _hair(rng, relief, site) * (0.06 * build[12]) * (1 - worn)
    outline = np.maximum(relief.blurred(np.clip(relief.inside, -3, 3), 1.2), 6 * worn - 3)

    places = [(axis - float(ticks.flat[0])) / relief.step for axis, ticks in ((along, relief.x), (across, relief.y))]

    def laid(canvas: np.ndarray) -> np.ndarray:
        return cv2.remap(canvas, places[0], places[1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    if site is Site.WRIST:
        around = (np.arcsin(0.97 * np.clip(across / laid(widths), -1, 1)) + roll) * np.float32(_WRIST_RADIUS)
        along = along - np.float32(centre)
    else:
        stretch = _SQUARES[site][1] / width  # a fist's square holds the same skin as the open hand's
        around = across * np.float32(stretch * (1 + roll**2 / 2)) + np.float32(12 * roll)
        along = (along - np.float32(centre)) * np.float32(stretch)
    turns = {part: bend * ((part is Site.WRIST) != (site is Site.WRIST)) for part in regions}
    stations = regions[Site.WRIST][0] + np.linspace(-0.55, 0.55, 12) * regions[Site.WRIST][1]
    edges = _swung(stations + np.array([[-1j], [1j]]) * widths_at(stations), turns[Site.WRIST])
    slip_x, slip_y = slip(rng, sensor, 0.6 + 1.8 * sway if site is Site.PALM else 0.4 + 1.2 * sway)
    return Pose(
        skin_x=along + slip_x,
        skin_y=around + slip_y,
        parallax=-4 * roll,
        cover=np.clip(laid(outline) * np.float32(max(placement.zoom, 0.4)) + 0.5, 0, 1),
        shading=laid(shading),
        places={
            part: placement.place(complex(_swung(x, turns[part])), size, turns[part])
            for part, (x, size) in regions.items()
        },
        worn=laid(np.maximum(worn, np.minimum(relief.rings, 1))),
        edges=placement.to_frame(edges),
        valleys=None if fist else placement.to_frame(_swung(VALLEYS, turns[Site.PALM])),
    )


def _placement(rng: np.random.Generator, site: Site, build: np.ndarray, sensor: Sensor) -> Stance:
    sway, rig = sensor.difficulty, sensor.rig
    angle = rng.uniform(-np.pi, np.pi) if rig.heading is None else rng.normal(rig.heading, 0.1 + 0.2 * sway)
    side = 1 if build[9] > 0 else -1  # left or right
    breadth = np.exp((0.015 + 0.03 * rig.freedom) * build[1] + rng.normal(0, 0.03 * sway))
    return Stance(
        sensor.shape,
        zoom=sensor.zoom * np.exp(rng.normal(0, 0.05)),
        angle=angle,
        offset=complex(*rng.normal([AIMS[site], 0], 4 + 4 * sway)) + complex(*rig.aim),
        breadth=side * breadth,
        tilt=complex(*rng.normal(0, 5e-4 * rig.freedom, 2)),
    )


def _grip(rng: np.random.Generator, site: Site, spread: float | None, fist: bool, freedom: float) -> Grip:
    usual_spread = rng.uniform(0.04 - 0.08 * freedom, 0.2 + 0.06 * freedom)
    return Grip(
        shows_palm=site is not Site.DORSAL,
        fist=fist,
        spread=max(usual_spread, 0) if spread is None else spread,
        thumb=rng.random() ** 2 * (0.7 + 0.3 * freedom)
        if fist
        else rng.uniform(0.6 - 0.7 * freedom, 1 + 0.3 * freedom),
        cupping=rng.random() ** 2 * (0.2 + 0.8 * freedom),
    )


def _wrist_region(widths: np.ndarray) -> tuple[float, float]:
    """Its centre along x, and its width, from the half-widths near the joint."""
    begins = _NEAR_JOINT[np.flatnonzero(widths < _HAND_BEGINS * widths.min())[-1]]
    width = 2.13 * float(widths.min())  # the arm has widened a little by the region's centre
    return float(begins - _WRIST_SETBACK * width), width


def _bent(along: np.ndarray, across: np.ndarray, bend: float, site: Site) -> tuple[np.ndarray, np.ndarray]:
    """The site stays where it is, and what lies beyond the joint swings sideways."""
    reach = along - np.float32(JOINT)
    turn = np.float32(bend) * np.clip(reach / np.float32(40 if site is Site.WRIST else -40), 0, 1)
    cos, sin = np.cos(turn), np.sin(turn)
    return np.float32(JOINT) + cos * reach + sin * across, cos * across - sin * reach


def _swung(points: np.ndarray | float, turn: float) -> np.ndarray:
    """Where `_bent` leaves points that lie well beyond the joint."""
    return JOINT + (points - JOINT) * np.exp(1j * turn)


def _canvas(along: np.ndarray, across: np.ndarray, zoom: float) -> Relief:
    """As much of the body as is in view, about as fine as the frame."""
    step = float(np.clip(1 / zoom, 1, 2.5))
    x, y = (
        np.arange(max(axis.min() - 12, low), min(axis.max() + 12, high), step, dtype=np.float32)
        for axis, (low, high) in zip((along, across), _BOUNDS, strict=True)
    )
    return Relief(x, y, step)


def _lit(relief: Relief, sensor: Sensor, lamp: complex, site: Site) -> np.ndarray:
    """Log brightness: skin darkens as it turns from the lamp, in hollows, in shadow, and further off."""
    rig, height = sensor.rig, relief.height
    slope_x, slope_y = (cv2.Sobel(height, -1, dx, 1 - dx, scale=1 / (8 * relief.step)) for dx in (1, 0))
    facing = (1 - lamp.real * slope_x - lamp.imag * slope_y) / np.sqrt(1 + slope_x**2 + slope_y**2)
    run = 12 * lamp / (abs(lamp) + 1e-6) / relief.step
    towards_lamp = cv2.warpAffine(height, np.array([[1, 0, -run.real], [0, 1, -run.imag]]), height.shape[::-1])
    facing *= np.clip(1 - (towards_lamp - height - 6 / (abs(lamp) + 0.05)) / 6, 0, 1)
    light = relief.blurred(rig.fill + (1 - rig.fill) * np.maximum(facing, 0), 1.2)  # light spreads inside skin
    hollows = np.minimum(height - relief.blurred(height, 3.5), 0) * (relief.inside > 0)
    lit_from, lit_to = (-200, -40) if site is Site.WRIST else (-70, 60)
    further = np.clip(np.maximum(lit_from - relief.x, relief.x - lit_to) / 70, 0, 1.5)
    return np.log(light) + 0.12 * hollows - rig.reach * (further + np.clip(0.5 - height / 20, 0, 1))


def _hair(rng: np.random.Generator, relief: Relief, site: Site) -> np.ndarray:
    """Short strokes, combed to one side, which never lie the same way twice. The inner wrist has few."""
    canvas, count = np.zeros(relief.height.shape, np.uint8), 900 if site is Site.DORSAL else 150
    roots = rng.uniform(-260, 30, count) + 1j * rng.normal(-15, 30, count)
    strokes = np.column_stack([roots, roots + rng.uniform(4, 11, count) * np.exp(1j * rng.normal(-1, 0.35, count))])
    strokes = (strokes - complex(relief.x.flat[0], relief.y.flat[0])) * 16 / relief.step
    cv2.polylines(canvas, list(np.dstack([strokes.real, strokes.imag]).astype(np.int32)), False, [255], 1, 16, 4)
    return canvas.astype(np.float32) / (255 * relief.step)


def _sleeve_and_watch(
    rng: np.random.Generator, relief: Relief, widths: np.ndarray, clear_of: float
) -> tuple[np.ndarray, np.ndarray]:
    """Where the arm is covered, and the log brightness there. Either may reach a little past `clear_of` along x."""
    x, y, shape = relief.x, relief.y, relief.height.shape
    worn, shade = np.zeros((2, *shape), np.float32)

    def wear(inside: np.ndarray, brightness: np.ndarray | float) -> None:
        np.maximum(worn, np.clip(inside + 0.5, 0, 1), out=worn)
        np.copyto(shade, brightness, where=inside > -1, casting="same_kind")

    beside = np.abs(y) - widths
    has_watch, has_sleeve = rng.random(2) < (0.35, 0.45)
    if has_watch:
        half = rng.uniform(3, 16)  # from a bracelet to a broad strap
        middle = clear_of - half - rng.uniform(-12, 35)
        off_strap = x - middle + rng.normal(0, 0.08) * y
        links = rng.uniform(0, 0.5) * np.sin(y * rng.uniform(0.5, 1.2))
        wear(np.minimum(half - np.abs(off_strap), 3 - beside), np.log(log_uniform(rng, 0.05, 1.5)) + links)
        if half > 8 and rng.random() < 0.6:  # the watch's face, or its clasp
            dial = np.hypot(off_strap, y - rng.uniform(-45, 45))
            wear(1.5 * half - dial, rng.uniform(-2, 0) + 0.7 * smooth_field(rng, shape, 7 / relief.step))
    if has_sleeve:
        cuff = clear_of - rng.uniform(-12, 60) + rng.normal(0, 0.12) * y
        folds = smooth_field(rng, shape, 14 / relief.step, 2.5)
        ribs = rng.uniform(0, 0.12) * np.sin(y * rng.uniform(0.8, 1.6))
        inside = np.minimum(cuff - x, rng.uniform(3, 16) - beside) + 1.5 * folds
        shade -= rng.uniform(0.1, 0.6) * np.clip(inside + 4, 0, 1)  # the cuff's shadow
        np.maximum(worn, np.clip(np.minimum(inside + 3, -beside), 0, 1), out=worn)
        # Many dyes are clear in the near infrared, so cloth may outshine skin.
        wear(inside, np.log(log_uniform(rng, 0.12, 1.8)) + rng.uniform(0.05, 0.25) * folds + ribs)
    return worn, shade
