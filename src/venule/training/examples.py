"""Regions to train the local code on, each with the point of the skin that lies under every cell."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from venule.datasets import Dataset, Sample
from venule.datasets.synthetic import Studio
from venule.errors import UnusableImage
from venule.images import load_grey
from venule.models.cells.codes import pool
from venule.models.contrast import network_input
from venule.recognizer import Recognizer
from venule.regions import Region, find_region
from venule.runtime.parallel import Progress, parallel_map
from venule.sites import Site

GROUP_SIZE = 8  # identities that are each other's strangers in a step
_LEAST_SCORE = 2.0  # below this, the alignment of two real samples is not to be trusted
_SEEDS_APART = 1_000_000  # keeps training's sensors clear of those that calibrate, and of other seeds' runs

Placed = list[tuple[Region, np.ndarray]]  # one identity's regions, each with its (x, y) on the skin for every pixel


class Examples(NamedTuple):
    inputs: np.ndarray  # [samples, 2, height, width]
    places: np.ndarray  # [samples, 2, height / 2, width / 2]; equal places of one identity show the same skin
    identities: np.ndarray  # [samples]
    sensors: np.ndarray  # [samples]


def render_examples(site: Site, sensors: range, seed: int, progress: Progress) -> Examples:
    """One group of synthetic identities before each sensor, in two samples each."""

    def render(sensor: int) -> list[tuple[int, Placed]]:
        studio_seed = (seed + 1) * _SEEDS_APART + sensor
        studio = Studio(site, studio_seed, np.random.default_rng(studio_seed).uniform(0.2, 1))
        people: list[tuple[int, Placed]] = []
        for identity in range(2 * GROUP_SIZE):
            if len(people) < GROUP_SIZE and (placed := _render_identity(studio, identity)):
                people.append((sensor, placed))
        return people

    def rendered() -> Iterable[tuple[int, Placed]]:
        for done, people in enumerate(parallel_map(render, sensors), 1):
            progress("Rendering", done, len(sensors))
            yield from people

    return _gather(rendered())


def align_examples(recognizer: Recognizer, dataset: Dataset, progress: Progress) -> Examples:
    """Real images, each placed by aligning it with the most typical sample of its identity."""
    identities = list(dataset.by_identity().values())

    def aligned() -> Iterable[tuple[int, Placed]]:
        for done, placed in enumerate(parallel_map(lambda samples: _align(recognizer, samples), identities), 1):
            progress("Aligning", done, len(identities))
            if len(placed) > 1:
                yield 0, placed

    return _gather(aligned())


def _render_identity(studio: Studio, identity: int) -> Placed:
    placed = []
    for frame in studio.frames(identity, 2):
        try:
            region = find_region(load_grey(frame.image), studio.site)
        except UnusableImage:
            return []
        assert region.grid
        skin = (cv2.remap(axis, *region.grid[:2], cv2.INTER_LINEAR) for axis in (frame.skin_x, frame.skin_y))
        placed.append((region, np.stack(list(skin))))
    return placed


def _align(recognizer: Recognizer, samples: list[Sample]) -> Placed:
    regions = []
    for sample in samples:
        try:
            regions.append(recognizer.region(sample.path))
        except UnusableImage:
            continue
    if not regions:
        return []
    codes = recognizer.stack([recognizer.encode(region) for region in regions])
    scores = recognizer.model.scores(codes, codes)
    anchor = np.minimum(scores, 10).sum(axis=1).argmax()
    y, x = np.indices(regions[0].pixels.shape)
    pixels = np.stack([x, y, np.ones_like(x)])
    return [
        (region, np.tensordot(to_anchor, pixels, 1))
        for region, code, score in zip(regions, codes, scores[anchor], strict=True)
        if score >= _LEAST_SCORE and (to_anchor := recognizer.model.align(codes[anchor], code))[0, 0] > 0
    ]


def _gather(people: Iterable[tuple[int, Placed]]) -> Examples:
    rows = [
        (network_input(region).astype(np.float16), pool(places, (2, 2)).astype(np.float16), identity, sensor)
        for identity, (sensor, placed) in enumerate(people)
        for region, places in placed
    ]
    return Examples(*(np.array([row[column] for row in rows]) for column in range(4)))
