"""A region's quality: the product of one factor for each thing that can be wrong with it."""

from typing import NamedTuple

import numpy as np

from venule.flaws import Flaw
from venule.regions.signal import Signal
from venule.sites import Site

# The value of each measure at which its factor is a half.
_HALF_SHARP = 0.008  # see `Signal.sharpness`
_HALF_GRAINY = 20.0  # the grain over the pattern; matching hardly suffers from grain alone
_HALF_DARK = 2.0  # grey levels
_HALF_BUSY = 1.25
# For a finger, and elsewhere. Real fingers have a noisiness of up to 0.9, and thermal pictures of them about 1;
# a hand's fine lines raise it without harm. The straightest real fingers have 0.2, and the backs of hands 0.3.
_HALF_NOISY = 0.92, 1.12
_HALF_STRAIGHT = 0.36, 0.5
_COVER_POWER = 0.5  # half of a finger is still enough to enrol
_GOOD = 0.5  # a quality from here on needs no advice
DIM = 32  # grey levels; in skin darker than this, the noise is for want of light


class Assessment(NamedTuple):
    quality: float
    flaw: Flaw | None


def assess(signal: Signal, site: Site, levels: float, is_burnt: bool, confidence: float) -> Assessment:
    """`levels` is the skin's brightness in the camera's grey levels, and `confidence` the finder's."""
    which = 0 if site is Site.FINGER else 1
    graininess = signal.grain / (signal.pattern + 1e-9)
    clarity = _falling(signal.noisiness / _HALF_NOISY[which]) / (1 + graininess / _HALF_GRAINY)
    likeness = _falling(signal.straightness / _HALF_STRAIGHT[which]) * _falling(signal.busyness / _HALF_BUSY)
    factors = [
        (signal.sharpness / (signal.sharpness + _HALF_SHARP), Flaw.OUT_OF_FOCUS),
        (clarity, Flaw.TOO_DARK if levels < DIM else Flaw.NOISY),
        (1 / (1 + _HALF_DARK / (levels + 1e-9)), Flaw.TOO_DARK),
        (signal.coverage**_COVER_POWER, Flaw.TOO_BRIGHT if is_burnt else Flaw.COVERED),
        (likeness, Flaw.NOT_SKIN),
        (min(confidence / 0.5, 1.0), Flaw.MISPLACED),
    ]
    quality = float(np.prod([factor for factor, _ in factors]))
    return Assessment(quality, min(factors)[1] if quality < _GOOD else None)


def is_burnt_out(pixels: np.ndarray, mask: np.ndarray) -> bool:
    """Whether light is the cause of much of what the mask leaves out."""
    return bool(np.count_nonzero(~mask & (pixels >= 0.98 * pixels.max())) > 0.4 * np.count_nonzero(~mask))


def _falling(ratio: float) -> float:
    """Nearly 1 up to a ratio of 0.7, a half at 1, and nearly 0 from 1.4 on."""
    return 1 / (1 + min(ratio, 100) ** 10)
