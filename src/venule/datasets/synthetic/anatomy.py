"""One identity's skin, laid flat: vessels at two depths, mottled tissue and creases.

Lengths are in skin pixels, each about as large as a region's pixel. Limbs and hands point along +x.
"""

from dataclasses import dataclass

import numpy as np

from venule.datasets.synthetic.fields import blur, draw_line, log_uniform, smooth_field
from venule.sites import Site

SKIN_SHAPE = (192, 288)

_SMOOTH_TURNS = np.hanning(9) / 1.7


@dataclass(frozen=True, eq=False)
class Anatomy:
    """Each map holds how much light is absorbed; a clear vein is about 1."""

    shallow: np.ndarray
    deep: np.ndarray
    creases: np.ndarray
    joints: tuple[float, ...]  # along x, from the centre; light passes more easily there
    build: np.ndarray  # standard normal values that set the shape of the outline


def grow_anatomy(rng: np.random.Generator, site: Site) -> Anatomy:
    wander = rng.uniform(0.2, 0.7) if site.is_limb else rng.uniform(0.6, 1.5)
    calibre = log_uniform(rng, 0.8, 1.6) * (1.25 if site is Site.DORSAL else 1)
    stretch = rng.uniform(1.2, 2.5) if site.is_limb else rng.uniform(1, 1.4)

    shallow = _vessels(rng, rng.integers(4, 10), wander, 1.4 * calibre)
    shallow += rng.uniform(0.2, 0.6) * _vessels(rng, rng.integers(8, 16), 1.6 * wander, 0.9 * calibre)
    shallow += rng.uniform(0, 0.3) * _mesh(rng, rng.uniform(8, 16), stretch, 1.1 * calibre)
    shallow += rng.uniform(0.02, 0.08) * smooth_field(rng, SKIN_SHAPE, 3.5 * calibre, stretch)
    deep = rng.uniform(0.4, 1.1) * _vessels(rng, rng.integers(3, 8), wander, 2.8 * calibre)
    deep += rng.uniform(0.05, 0.2) * smooth_field(rng, SKIN_SHAPE, 8 * calibre, stretch)

    if site is Site.DORSAL:
        shallow = rng.uniform(0.2, 0.7) * shallow + _dorsal_arch(rng, 1.5 * calibre)

    joints = (rng.normal(-52, 7), rng.normal(32, 7)) if site is Site.FINGER else ()
    return Anatomy(shallow, deep, _creases(rng, site, joints), joints, rng.standard_normal(13).clip(-2, 2))


def _vessels(rng: np.random.Generator, trunks: np.integer, wander: float, radius: float) -> np.ndarray:
    """Trees of wandering vessels whose branches thin out, and which fade as they dive."""
    height, width = SKIN_SHAPE
    vessels = []
    for trunk in range(trunks):
        start = complex(rng.uniform(-40, width / 3), (trunk + rng.random()) * height / trunks)
        heading = rng.normal(0, wander / 2)
        if rng.random() < 0.4:
            start, heading = width - start.conjugate(), heading + np.pi
        vessels.append((start, heading, 90, rng.uniform(0.5, 1)))
    drawn = []
    while vessels:
        start, heading, steps, shade = vessels.pop()
        turns = np.correlate(rng.standard_normal(steps + 8), _SMOOTH_TURNS)
        headings = wander * 0.7 * turns + rng.normal(heading, 0.12, steps)
        path = np.concatenate(([start], 3.5 * np.exp(1j * headings))).cumsum()
        drawn.append((shade, path))
        for fork in rng.integers(0, steps, rng.poisson(steps / 24)) if steps > 12 else ():
            side = (2 * rng.integers(2) - 1) * rng.uniform(0.4, 1.2)
            length = int(steps * rng.uniform(0.15, 0.4)) + 2
            vessels.append((path[fork + 1], headings[fork] + side, length, shade * rng.uniform(0.5, 0.95)))
    canvas = np.zeros(SKIN_SHAPE, np.uint8)
    for shade, path in sorted(drawn, key=lambda vessel: vessel[0]):
        draw_line(canvas, path.view(float).reshape(-1, 2), shade, 1.4 * radius * shade)
    surfacing = np.exp(0.4 * smooth_field(rng, SKIN_SHAPE, 22))
    return blur(canvas.astype(np.float32), radius * 0.85) * surfacing / 170


def _dorsal_arch(rng: np.random.Generator, radius: float) -> np.ndarray:
    """The bold veins of the back of a hand. They rise between the knuckles, and fork and join towards the wrist."""
    height, width = SKIN_SHAPE
    canvas = np.zeros(SKIN_SHAPE, np.uint8)
    ends = rng.normal(76, 4, 5) + 1j * rng.normal([-58, -32, 0, 32, 58], 3)
    for x in (42, 10, -25, -65, -105, -150):
        count, half_width = rng.integers(3, 7), np.interp(x, (-70, 20), (40, 56))
        forks = rng.normal(x, 11, count) + 1j * half_width * (2 * (np.arange(count) + rng.random(count)) / count - 1)
        nearest = np.abs(ends.imag[:, None] - forks.imag + rng.normal(0, 7, (len(ends), count))).argsort(axis=1)
        links = [(end, forks[near[0]]) for end, near in zip(ends, nearest, strict=True)]
        links += [(end, forks[near[1]]) for end, near in zip(ends, nearest, strict=True) if rng.random() < 0.35]
        for start, end in links:
            steps, shade = np.linspace(0, 1, 10), rng.uniform(0.45, 1)
            bows = np.sin(np.pi * steps[:, None] * (1, 2)) @ rng.normal(0, (0.08, 0.04))
            path = start + (end - start) * (steps + 1j * bows) + complex(width, height) / 2
            draw_line(canvas, np.column_stack([path.real, path.imag]), shade, 1.5 * radius * shade)
        ends = np.unique([end for _, end in links])
    return blur(canvas.astype(np.float32), 0.7 * radius) * np.exp(0.25 * smooth_field(rng, SKIN_SHAPE, 25)) / 170


def _mesh(rng: np.random.Generator, cell: float, stretch: float, radius: float) -> np.ndarray:
    """A net of fine vessels along the zero lines of a random field."""
    field = smooth_field(rng, SKIN_SHAPE, cell, stretch)
    distance = field / (np.hypot(*np.gradient(field)) + 0.02)
    return np.exp(-0.5 * np.minimum((distance / radius) ** 2, 40) + 0.5 * smooth_field(rng, SKIN_SHAPE, 14))


def _creases(rng: np.random.Generator, site: Site, joints: tuple[float, ...]) -> np.ndarray:
    height, width = SKIN_SHAPE
    canvas = np.zeros(SKIN_SHAPE, np.uint8)
    along = np.linspace(-1, 1, 12)

    def crease(place: np.ndarray, half_length: float, bow: float, shade: float) -> None:
        x, y, angle = place
        line = (along * half_length + 1j * bow * along**2) * np.exp(1j * angle) + complex(x + width / 2, y + height / 2)
        draw_line(canvas, np.column_stack([line.real, line.imag]), shade)

    for x in joints or ((40.0,) if site is Site.WRIST else ()):
        for _ in range(rng.integers(2, 6)):
            place = rng.normal([x, 0, np.pi / 2], [4, 12, 0.06])
            crease(place, rng.uniform(20, 60), rng.normal(0, 2), rng.uniform(0.3, 1))
    if site is Site.PALM:
        # Everyone has the three main lines in about the same place, so they say little about who it is.
        for x, y, angle, bow in ((30, -18, 1.3, -8), (12, 8, 1.05, 5), (-15, 16, 0.4, 14)):
            crease(rng.normal([x, y, angle], [4, 4, 0.1]), 42, rng.normal(bow, 3), 1)
        for _ in range(rng.integers(20, 90)):
            crease(rng.uniform(-80, 80, 3), rng.uniform(4, 18), rng.normal(0, 1.5), rng.uniform(0.15, 0.6))
    creases = blur(canvas.astype(np.float32), 0.7) / 160
    if site is Site.PALM:  # fine wrinkles, which run one way here and another way there
        lengthwise, crosswise = smooth_field(rng, SKIN_SHAPE, 2, 4), smooth_field(rng, SKIN_SHAPE, 8, 0.25)
        which = smooth_field(rng, SKIN_SHAPE, 30).clip(-0.5, 0.5) + 0.5
        creases += rng.uniform(0.03, 0.16) * (which * lengthwise + (1 - which) * crosswise)
    return creases
