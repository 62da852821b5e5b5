"""How a camera is mounted and lit: what it sees of the body, from where, and through what."""

from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from venule.datasets.synthetic.fields import log_uniform
from venule.sites import Site

FINGER_WIDTH = 64.0  # in skin pixels
AIMS = {Site.PALM: 35.0, Site.DORSAL: 4.0, Site.WRIST: -110.0}  # where along the arm an ordinary camera looks

_HAND_FRAMES = ((360, 480), (360, 480), (480, 360), (300, 520), (400, 400))
_CLOSEST = {Site.PALM: 105, Site.DORSAL: 150, Site.WRIST: 115}  # skin pixels across the frame's shorter side
_TINTS = ((2.2, 0.5, 1.2), (1.0, 0.75, 1.9), (1.5, 0.9, 1.4), (2.5, 1.0, 0.8), (1.1, 1.0, 0.9))  # no infrared filter


class RigKind(StrEnum):
    ORDINARY = "ordinary"  # the whole site in view, lit evenly, in grey
    VARIED = "varied"  # anything that people build: close-ups, wide views, windows, housings, side light, colour casts
    BARE = "bare"  # bodies and light as varied, but the whole body shows, on a plain ground, for others to crop
    CLOSE = "close"  # bodies, light and exposure as varied, in a small grey frame that holds just the site


@dataclass(frozen=True)
class Rig:
    """The defaults are an ordinary rig: the whole site in view, lit evenly from the camera, in grey."""

    heading: float | None = 0.0  # where the fingertips point, in radians; None if users may come from any side
    aim: tuple[float, float] = (0.0, 0.0)  # how far the camera's centre is from its usual point of the skin
    freedom: float = 0.0  # from 0 to 1: how much more than usual bodies differ, tilt, bend, and wear rings
    lamp: complex = 0j  # how far to one side the light stands, as the tangent of its angle
    fill: float = 0.45  # the share of light that reaches skin which faces away from the lamp
    falloff: float = 0.0  # log brightness lost from the lamp's spot to the frame's corner
    spot: complex = 0j  # in half diagonals from the frame's centre
    reach: float = 0.0  # log brightness lost where fingers and forearm lie further from the lamp
    halo: float = 0.0  # how brightly the body lights what is around it
    gain: float = 1.0  # of the exposure: dim below 1, burnt out above 2
    black: float = 0.0  # the share of full brightness that the camera cuts off as black
    tint: tuple[float, ...] | None = None  # the gains of red, green and blue, for a colour camera


def draw_rig(rng: np.random.Generator, site: Site) -> tuple[Rig, tuple[int, int], float]:
    """A rig as anyone might build it, with the shape of its frames and its frame pixels to a skin pixel."""
    quarter_turns = int(rng.integers(4))
    heading: float | None = quarter_turns * np.pi / 2 + rng.normal(0, 0.04)
    if site is Site.FINGER:
        shape, zoom, aim = _finger_view(rng)
        shape = shape[::-1] if quarter_turns % 2 else shape
        if min(shape) > 2.5 * FINGER_WIDTH * zoom and rng.random() < 0.3:
            heading = rng.uniform(-np.pi, np.pi)
    else:
        shape, zoom, aim = _hand_view(rng, site)
        heading = None if rng.random() < 0.3 else heading
    is_spotlit, is_dim, is_burnt = rng.random(3) < (0.35, 0.2, 0.08)
    tint = np.array(_TINTS[rng.integers(len(_TINTS))]) * np.exp(rng.normal(0, 0.15, 3))
    rig = Rig(
        heading=heading,
        aim=aim,
        freedom=rng.uniform(0.3, 1),
        lamp=complex(*rng.normal(0, 0.7 if rng.random() < 0.35 else 0.15, 2)),
        fill=rng.uniform(0.08, 0.6),
        falloff=rng.uniform(0.8, 3) if is_spotlit else rng.uniform(0, 0.6),
        spot=complex(*rng.normal(0, 0.2, 2)),
        reach=rng.uniform(0, 1) ** 2 * 1.6,
        halo=log_uniform(rng, 0.05, 0.7) if rng.random() < (0.5 if site is Site.FINGER else 0.15) else 0.0,
        gain=log_uniform(rng, 0.15, 0.6) if is_dim else rng.uniform(1.5, 2.2) if is_burnt else rng.uniform(0.7, 1.4),
        black=rng.uniform(0.05, 0.25) if not is_dim and rng.random() < 0.2 else 0.0,
        tint=tuple(tint) if rng.random() < (0.05 if site is Site.FINGER else 0.2) else None,
    )
    return rig, shape, zoom


def draw_bare_rig(rng: np.random.Generator, site: Site) -> tuple[Rig, tuple[int, int], float]:
    """It shows a finger from its root, or a hand with two widths of its forearm, pointing along +x."""
    varied, *_ = draw_rig(rng, site)
    rig = Rig(freedom=varied.freedom, lamp=varied.lamp, fill=varied.fill, reach=varied.reach)
    if site is Site.FINGER:
        return replace(rig, aim=(10, 0)), (160, 480), 1.4
    return replace(rig, aim=(-45 - AIMS[site], 0)), (360, 480), 0.98


def draw_close_rig(rng: np.random.Generator, site: Site) -> tuple[Rig, tuple[int, int], float]:
    rig = replace(draw_rig(rng, site)[0], heading=0.0, halo=0.0, tint=None)
    rig = replace(rig, falloff=rig.falloff / 3, gain=float(np.clip(rig.gain, 0.4, 0.85)), black=rig.black / 2)
    if site is Site.FINGER:
        return replace(rig, aim=(0, 0)), (170, 360), 1.6
    return replace(rig, aim=(-28 if site is Site.PALM else -12, 0)), (208, 208), 1.4


def _finger_view(rng: np.random.Generator) -> tuple[tuple[int, int], float, tuple[float, float]]:
    """From a finger that overflows the frame to one that is small in it."""
    length = rng.uniform(2, 3.2) if rng.random() < 0.7 else rng.uniform(3.2, 6.5)  # in finger widths
    is_tight = length < 3.2 and rng.random() < 0.35
    breadth = rng.uniform(0.85, 1.3) if is_tight else length * rng.uniform(0.55, 1.35 if length > 3.2 else 0.85)
    zoom = 320 / (max(length, breadth) * FINGER_WIDTH)
    shape = round(breadth * FINGER_WIDTH * zoom), round(length * FINGER_WIDTH * zoom)
    return shape, zoom, (rng.normal(0, 8), rng.normal(0, 5 * max(breadth - 1, 0.2)))


def _hand_view(rng: np.random.Generator, site: Site) -> tuple[tuple[int, int], float, tuple[float, float]]:
    """From skin that fills the frame, through fingers that it cuts off, to an arm in a room."""
    shape = _HAND_FRAMES[rng.integers(len(_HAND_FRAMES))]
    across = log_uniform(rng, _CLOSEST[site], 330) if rng.random() < 0.8 else rng.uniform(330, 620)
    room = max(across - _CLOSEST[site], 0)
    along = rng.normal(0, 3 + 0.08 * room) + (16 if site is Site.DORSAL else -22 * np.exp(-room / 70))
    return shape, min(shape) / across, (along, rng.normal(0, 2 + 0.07 * room))
