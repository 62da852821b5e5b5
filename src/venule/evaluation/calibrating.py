"""Fitting a model's scale to strangers: the user's own, or synthetic ones."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from venule.datasets import Dataset, Sample
from venule.datasets.synthetic import Studio
from venule.errors import DatasetError, UnusableImage
from venule.evaluation.scoring import checked_similarities, encode_usable
from venule.models import Calibration, Model
from venule.models.calibration import LEAST_PAIRS
from venule.recognizer import Recognizer
from venule.regions import find_region
from venule.runtime.parallel import Progress, no_progress, parallel_map
from venule.sites import Site

LEAST_PEOPLE = 10
_MOST_IMAGES = 4000  # 8 million pairs; more would cost time and support no lower rate worth having
_DIFFICULTIES = np.linspace(0, 0.5, 8)  # one synthetic sensor each
_FIRST_SEED = 7000
_SAMPLING_MARGIN = 1.1  # the tail hangs on a few look-alikes, whom a sample of people may well have missed
_WELL_MEASURED = 3.0  # a score; up to one pair in a thousand, different samples of people give much the same scale
# On top of each model's own margin: real fists share knuckles and large veins, which raises every method's strangers.
_SITE_MARGINS = {Site.DORSAL: 4 / 3}


class Fitted(NamedTuple):
    calibration: Calibration
    people: int
    pairs: int
    refused: int


def calibrate_on_dataset(recognizer: Recognizer, dataset: Dataset, progress: Progress = no_progress) -> Fitted:
    """The scale that pairs of different people in `dataset` give."""
    samples = dataset.at_most(_MOST_IMAGES)
    usable = encode_usable(recognizer, samples, progress)
    codes = recognizer.stack([template for _, template in usable])
    fitted = calibrate_on_codes(recognizer.model, codes, [sample for sample, _ in usable], progress)
    return fitted._replace(refused=len(samples) - len(usable))


def calibrate_on_codes(
    model: Model, codes: np.ndarray, samples: Sequence[Sample], progress: Progress = no_progress
) -> Fitted:
    """The same, from the samples' codes."""
    check_enough_to_calibrate(samples)
    sizes = Counter(person for person, _ in {(sample.person, sample.identity) for sample in samples})
    people = np.unique([sample.person for sample in samples], return_inverse=True)[1]
    impostors = _strangers(model, codes, people, progress)
    # More pictures of the same two hands are not more evidence: n pairs of identities support a rate of 3 / n.
    identity_pairs = (sizes.total() ** 2 - sum(size**2 for size in sizes.values())) // 2
    calibration = Calibration.fit(impostors, f"{len(sizes)} people", up_to=math.log10(identity_pairs / 3))
    return Fitted(_with_cautious_tail(calibration).widened(_SAMPLING_MARGIN), len(sizes), impostors.size, 0)


def _with_cautious_tail(calibration: Calibration) -> Calibration:
    """Past the well-measured part, each point of score costs at least as much similarity as its last point did.

    The far tail is made by a few pairs of look-alikes, and a sample without any makes it seem short. A search decides
    out there, so it would name strangers.
    """
    if calibration.measured_to <= _WELL_MEASURED:
        return calibration
    scores, knots = np.array(calibration.scores), np.array(calibration.similarities)
    before, last = np.interp([_WELL_MEASURED - 1, _WELL_MEASURED], scores, knots)
    line = last + (last - before) * (scores - _WELL_MEASURED)
    steep = np.where(scores > _WELL_MEASURED, np.maximum(knots, line), knots)
    steep[-1] = steep[-2] + max(knots[-1] - knots[-2], line[-1] - line[-2])  # this slope goes on for ever
    return replace(calibration, similarities=tuple(steep.tolist()))


def check_enough_to_calibrate(samples: Sequence[Sample]) -> None:
    sizes = Counter(sample.person for sample in samples)
    if len(sizes) < LEAST_PEOPLE:
        raise DatasetError(f"a calibration needs usable images of {LEAST_PEOPLE} people; there are {len(sizes)}")
    if (pairs := (len(samples) ** 2 - sum(size**2 for size in sizes.values())) // 2) < LEAST_PAIRS:
        raise DatasetError(
            f"a calibration needs {LEAST_PAIRS} pairs of different people; there are {pairs}: add images"
        )


def calibrate_on_synthetic(
    models: Sequence[Model], identities: int = 160, progress: Progress = no_progress
) -> list[Calibration]:
    """A scale for each of some models of one site, from strangers who share a synthetic sensor."""
    impostors: list[list[np.ndarray]] = [[] for _ in models]
    for number, difficulty in enumerate(_DIFFICULTIES):
        studio = Studio(models[0].site, _FIRST_SEED + number, difficulty)
        encoded = parallel_map(partial(_encode, models, studio), range(identities))
        people, *codes = map(np.array, zip(*(row for rows in encoded for row in rows), strict=True))
        for model, stack, found in zip(models, codes, impostors, strict=True):
            found.append(_strangers(model, stack, people))
        progress("Calibrating", number + 1, len(_DIFFICULTIES))
    return [
        Calibration.fit(_typical(found)).widened(model.safety_margin).widened(_SITE_MARGINS.get(model.site, 1))
        for model, found in zip(models, impostors, strict=True)
    ]


def _typical(sensors: list[np.ndarray]) -> np.ndarray:
    """The mean of the sensors' quantiles. Pooling their pairs would leave the whole tail to the worst sensor."""
    ranks = np.linspace(0, 1, sum(map(len, sensors)))
    return np.mean([np.interp(ranks, np.linspace(0, 1, len(pairs)), np.sort(pairs)) for pairs in sensors], axis=0)


def _encode(models: Sequence[Model], studio: Studio, identity: int) -> list[tuple[object, ...]]:
    """(identity, a code for each model), for each of two frames."""
    try:
        regions = [find_region(image, studio.site) for image in studio.images(identity, 2)]
        return [(identity, *(model.encode(region) for model in models)) for region in regions]
    except UnusableImage:
        return []


def _strangers(model: Model, codes: np.ndarray, people: np.ndarray, progress: Progress = no_progress) -> np.ndarray:
    """The similarity of every pair of codes from different people."""

    def row(index: int) -> np.ndarray:
        return checked_similarities(model, codes[index : index + 1], codes[:index])[0, people[:index] != people[index]]

    rows = []
    for similarities in parallel_map(row, range(1, len(codes))):
        rows.append(similarities)
        progress("Comparing", len(rows) ** 2, (len(codes) - 1) ** 2)
    return np.concatenate(rows)
