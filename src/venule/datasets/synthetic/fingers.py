"""A finger before the camera: a tapering, slightly oval cylinder that rolls, twists and bends."""

import numpy as np

from venule.datasets.synthetic.anatomy import Anatomy
from venule.datasets.synthetic.poses import Pose, Stance, slip
from venule.datasets.synthetic.rigs import FINGER_WIDTH
from venule.datasets.synthetic.sensor import Sensor
from venule.sites import Site

_RADIUS = FINGER_WIDTH / 2
_REACH = 300  # skin pixels to each side of the centre; beyond, the finger goes on unchanged
_STATIONS = np.arange(-_REACH, _REACH, dtype=np.float32)


def pose_finger(rng: np.random.Generator, anatomy: Anatomy, sensor: Sensor) -> Pose:
    sway, rig = sensor.difficulty, sensor.rig
    zoom = sensor.zoom * np.exp(rng.normal(0, 0.02))
    angle = rng.normal(rig.heading or 0, 0.03 + 0.04 * sway)
    placement = Stance(sensor.shape, zoom, angle, complex(*rng.normal(rig.aim, [2 + 5 * sway, 2])))
    along, across = placement.body_axes()
    roll = float(np.clip(rng.normal(0, 0.08 + 0.25 * sway), -0.7, 0.7))
    radii, glow = _profile(anatomy, sensor, roll)
    station = np.clip(along + _REACH, 0, 2 * _REACH - 1).astype(np.intp)

    # A rolled finger shows the bend of its joints from the side.
    middles = _STATIONS**2 * np.float32(rng.normal(0, 3e-4 * sway))
    middles += np.float32(0.25 * rig.freedom * roll) * np.hypot(_STATIONS - anatomy.joints[1], 14)
    middles -= middles[_REACH]
    across = across - np.interp(along, _STATIONS, middles).astype(np.float32)
    radius_map = radii[station]
    sine = np.clip(across / (radius_map + 1e-3), -1, 1)
    twist = along * np.float32(rng.normal(0, 7e-4 * sway))
    slip_x, slip_y = slip(rng, sensor, 0.3 + 0.9 * sway)
    around = (np.arcsin(0.97 * sine) + roll + twist) * (0.87 * _RADIUS)

    lean = np.tanh(rng.normal(0, 0.6))
    rim = sensor.rim * (1 + np.float32(lean) * sine) * np.exp((np.abs(sine) - 1) / sensor.rim_width)
    shading = (
        rim + sensor.joint_glow * glow[station] * (1.2 - sine * sine) + placement.to_body(rig.lamp).imag * sine / 2
    )
    cover = np.clip((radius_map - np.abs(across)) * np.float32(zoom), 0, 1)
    along = along * np.float32(np.exp(rng.normal(0, 0.04 * sway)))  # a finger that is tipped looks shorter
    body = np.flatnonzero(radii > 0.65 * _RADIUS)[::4]
    edges = placement.to_frame(_STATIONS[body] + 1j * (middles[body] + np.array([[-1], [1]]) * radii[body]))
    places = {Site.FINGER: placement.place(0, FINGER_WIDTH)}
    return Pose(along + slip_x, around + slip_y, -4 * roll, cover, shading, places, 0, edges)


def _profile(anatomy: Anatomy, sensor: Sensor, roll: float) -> tuple[np.ndarray, np.ndarray]:
    """At each station, the radius, and how much more light the joints let through."""
    build, freedom = anatomy.build, sensor.rig.freedom
    taper = _STATIONS / 1100 * (1 + 0.3 * build[1]) * (1 + freedom * (0.4 + 0.2 * build[4]))
    radii = _RADIUS * (1 + 0.04 * (1 + freedom) * build[0] - 0.08 * np.sin(roll) ** 2 - taper)
    glow = np.zeros_like(_STATIONS)
    for joint, size in zip(anatomy.joints, build[2:4], strict=True):
        bump = np.exp(-0.5 * np.minimum(((_STATIONS - joint) / (14 + 2 * size)) ** 2, 40))
        radii, glow = radii + 1.2 * bump, glow + bump * (1 + 0.2 * size)
    radii = radii * np.sqrt(np.clip(1 - (np.maximum(_STATIONS - sensor.tip + _RADIUS, 0) / _RADIUS) ** 2, 0, 1))
    return radii.astype(np.float32), glow.astype(np.float32)
