"""Refusals for images that hold no signal, or that show something other than skin with veins."""

import math

import cv2
import numpy as np

from venule.errors import Reason, UnusableImage
from venule.flaws import Flaw
from venule.images import halve_down_to, shrink
from venule.regions.locating import shows_outline
from venule.regions.quality import DIM, is_burnt_out
from venule.regions.region import Region
from venule.regions.signal import blur, quantile, slopes
from venule.sites import Site

# Of a frame. A mostly burnt one may be a bright box with a hand in its hole, so it is only refused if none is found.
_MOSTLY_BURNT, _ALL_BURNT = 0.92, 0.99
_LEAST_SKIN = 0.25  # of the region
_LEAST_DETAIL = 0.012  # of the image's spread, once a smooth surface is taken out
_LEAST_PATTERN = 0.0004  # the faintest real fingers have about twice this
_MOST_NOISINESS = 1.3  # see `Signal.noisiness`
_LEAST_SHARPNESS = 0.0075
_SURELY_SHARP = 0.013  # the softest real images have this; below it, the outline is looked at
_MOST_BLUR = 3.0  # region pixels, as the sigma of a Gaussian; about the width of a vein
_MOST_STRAIGHTNESS = 0.6
# Where the finder is less certain of a body than these, the contrasts must also be those of clean skin.
_CERTAIN, _PROBABLE, _DOUBTFUL = 0.95, 0.6, 0.25
# How far the scale of veins falls below its neighbours, for a finger and elsewhere. A wall has about 4, and skin 1.2;
# a hand's broad shading and fine lines raise it.
_MOST_HOLLOWNESS = 2.1, 2.6
_DOUBTED_STRAIGHTNESS = 0.27, 0.36  # likewise; just past the straightest real skin
_MOST_CRISPNESS = 0.032  # strong, fine lines, as between bricks; a clear finger has about 0.015
_MOST_BUSYNESS = 0.78  # see `Signal.busyness`

_POLYNOMIALS = np.linalg.qr(np.vander(np.linspace(-1, 1, 32), 9))[0]
_SMOOTHER = (_POLYNOMIALS @ _POLYNOMIALS.T).astype(np.float32)  # fits a surface to a thumbnail, from either side


def grey_step(grey: np.ndarray) -> float:
    """The least difference between two shades, which is one grey level of the camera at any bit depth."""
    steps = np.diff(np.sort(grey[:: max(len(grey) // 32, 1), :: max(grey.shape[1] // 32, 1)], axis=None))
    return float(steps[steps > 0].min(initial=1))


def check_frame(grey: np.ndarray, step: float) -> None:
    """Refuse frames that are burnt out, pure noise or a smooth gradient, before any region is looked for."""
    rows = grey[:: max(len(grey) // 64, 1)]
    check_exposure(grey, _ALL_BURNT)
    grain, spread = (cv2.meanStdDev(values)[1].item() for values in (rows[:, 1:] - rows[:, :-1], rows))
    if grain > 1.1 * spread:
        raise UnusableImage(Reason.NOISE, "the image is noise")
    thumb = cv2.resize(halve_down_to(grey, 64), _SMOOTHER.shape, interpolation=cv2.INTER_AREA)
    detail = cv2.norm(blur(thumb - _SMOOTHER @ thumb @ _SMOOTHER, 0.7), cv2.NORM_L1) / thumb.size
    if detail < max(_LEAST_DETAIL * cv2.meanStdDev(thumb)[1].item(), 0.2 * step, 0.12 * grain):
        raise UnusableImage(Reason.BLANK, "the image is flat, or a smooth gradient")


def check_exposure(grey: np.ndarray, most: float = _MOSTLY_BURNT) -> None:
    rows = grey[:: max(len(grey) // 64, 1)]
    if np.count_nonzero(rows > 0.99) > most * rows.size:
        raise UnusableImage(Reason.SATURATED, "nearly the whole image is burnt out; lower the exposure")


def check_cropped(grey: np.ndarray, is_limb: bool) -> None:
    """Refuse a whole frame: strangers' outlines and the sensor's housing would match each other."""
    small = shrink(grey, 128)
    # The corners of a rotated crop are often filled with black.
    shown = cv2.erode((small > 0).view(np.uint8), np.ones((7, 7), np.uint8)).view(bool)
    rises = slopes(blur(cv2.log(small + np.float32(0.06 * small.max() + 1e-6)), 0.8))
    ranked = np.sort(rises[shown])
    typical, steep = (ranked[len(ranked) * share // 100] if len(ranked) else 0 for share in (50, 99))
    dark = np.count_nonzero(shown & (small < 0.2 * quantile(small, shown, 0.98))) / max(len(ranked), 1)
    has_outline = steep > 7 * typical and (steep > 0.32 or dark > 0.25)
    may_have_edges = steep > max(0.14, 6.5 * typical) or np.count_nonzero(shown) < 0.9 * shown.size
    if has_outline or (may_have_edges and shows_outline(small, is_limb)):
        raise UnusableImage(
            Reason.NOT_CROPPED,
            "the image shows outlines and ground, not skin alone; pass a raw frame without `cropped`",
        )


def check_in_view(pixels: np.ndarray, mask: np.ndarray) -> None:
    if np.count_nonzero(mask) < _LEAST_SKIN * mask.size:
        if is_burnt_out(pixels, mask):
            raise UnusableImage(Reason.SATURATED, "most of the skin is burnt out; lower the exposure")
        raise UnusableImage(Reason.NO_REGION, "too little skin is in view")


def check_veins(region: Region, frame: np.ndarray) -> None:
    """Refuse a region in which strangers would be alike, because what is left to see is not veins."""
    signal = region.signal
    is_bare = signal.coverage >= _LEAST_SKIN
    is_clear = signal.pattern >= _LEAST_PATTERN and signal.noisiness <= _MOST_NOISINESS
    if region.levels < DIM / 2 and not (is_bare and is_clear):
        raise UnusableImage(Reason.TOO_DARK, Flaw.TOO_DARK.advice)
    if not is_bare:
        raise UnusableImage(
            Reason.NO_REGION, "too little bare skin shows; it is covered, burnt out, or flattened by heavy compression"
        )
    if _is_blurred(region, frame, is_clear):
        raise UnusableImage(Reason.OUT_OF_FOCUS, Flaw.OUT_OF_FOCUS.advice)
    if not is_clear:
        raise UnusableImage(Reason.NO_PATTERN, "no veins stand out from the noise")
    certainty, which = region.grid.certainty if region.grid else 1, region.site is not Site.FINGER
    is_hollow = signal.noisiness > _MOST_HOLLOWNESS[which] * signal.busyness
    if (certainty < _CERTAIN and is_hollow) or (certainty < _PROBABLE and signal.noisiness > 1):
        raise UnusableImage(Reason.NO_PATTERN, "only shading and noise show, and no veins")
    is_unlike_skin = signal.busyness > _MOST_BUSYNESS or signal.straightness > _DOUBTED_STRAIGHTNESS[which]
    is_printed = certainty < _DOUBTFUL and signal.sharpness * signal.noisiness > _MOST_CRISPNESS
    if signal.straightness > _MOST_STRAIGHTNESS or (certainty < _PROBABLE and is_unlike_skin) or is_printed:
        raise UnusableImage(Reason.NO_PATTERN, Flaw.NOT_SKIN.advice)


def _is_blurred(region: Region, frame: np.ndarray, is_clear: bool) -> bool:
    """Noise can hide the softness of the veins, and an object may have none, so the outline is asked as well."""
    signal = region.signal
    if signal.sharpness >= _SURELY_SHARP and signal.noisiness < 1:
        return False
    if region.grid is not None and _blur_of_edges(frame, region.grid.pitch()) > _MOST_BLUR:
        return True
    return is_clear and signal.sharpness < _LEAST_SHARPNESS


def _blur_of_edges(frame: np.ndarray, pitch: float) -> float:
    """The blur of the frame's strongest edges, in region pixels, from how little a further blur flattens them."""
    small = shrink(frame, max(frame.shape) / pitch)
    near, far = (slopes(blur(small, sigma)) for sigma in (1, 3))
    strongest = far >= np.quantile(far[::2, ::2], 0.995)
    # An edge's slope is inversely as its width, and blurs add in squares.
    ratio = (float(near[strongest].sum()) / (float(far[strongest].sum()) + 1e-9)) ** 2
    return math.sqrt(max(3**2 - ratio, 0) / max(ratio - 1, 1e-3)) * len(frame) / len(small) / pitch
