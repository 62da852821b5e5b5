"""The wrist: the stretch of bare forearm before it flares into the hand, unwrapped as a finger is."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from venule.errors import Reason, UnusableImage
from venule.regions.arm import RADIUS, Arm, Pyramid, follow_arm
from venule.regions.corners import without_black_corners
from venule.regions.discs import Disc, find_discs
from venule.regions.edges import Edges
from venule.regions.finger import unwrap
from venule.regions.sampling import Grid
from venule.runtime.jit import kernel

LENGTH = 1.1  # of the region, in wrist widths
SETBACK = 0.72  # from where the hand begins to the region's centre, likewise

_REACH = 5
_HAND_BEGINS = 1.14  # times the wrist's width
_LEAST_FLARE = 1.19  # in under a width; a forearm widens less towards the elbow
_LEAST_TRUST = 0.2
_LEAST_CLARITY = 0.3
_LEAST_STANDING = 0.13
_LEAST_CLOSE_UP = 0.22  # of the frame's shorter side: a narrower wrist must show its hand
_LEAST_SHARE = 0.08  # of the frame's longer side
_GENTLE = 0.19  # widths over which a hand begins; a cuff as bright as the skin shows only by being more abrupt
_HAND_WORTH = 3  # a hand beyond a stretch of limb makes it this much likelier to be a wrist
_LEAST_MERIT, _CLEAR_MERIT = 0.12, 0.55
_BEFORE_LESS_AFTER = np.repeat([1 / 4, 0, -1 / 4], [4, 7, 4])
_SEAM = 0.07  # the log step a pixel, right across the arm, of a cuff or a strap; a crease is fainter
_LEDGE = 0.55  # both edges step out this steeply at a cuff; a hand flares more gently
_OTHER_SHADE = 0.28  # the log brightness by which cloth differs from the skin beside it


class _Wrist(NamedTuple):
    merit: float
    disc: Disc  # at the region's centre, heading for the hand
    has_hand: bool


def locate_wrist(grey: np.ndarray, shape: tuple[int, int]) -> Grid:
    grey = without_black_corners(grey)
    frame, best = Pyramid(grey), None
    for disc in find_discs(grey):
        for wrist in _wrists(_followed_straight(frame, disc), frame):
            best = wrist if best is None or wrist.merit > best.merit else best
        if best and best.merit > _CLEAR_MERIT:
            break
    if best is None or best.merit < _LEAST_MERIT:
        raise UnusableImage(Reason.NO_REGION, "no wrist is in view: bare skin and both of its edges must show")
    disc = best.disc
    if best.has_hand:  # seen along its own axis, the flare is placed more truly
        again = (wrist.disc for wrist in _wrists(follow_arm(frame, disc, 3.5), frame) if wrist.has_hand)
        same_way = (other for other in again if abs(other.heading - disc.heading) < 1)
        disc = next((other for other in same_way if abs(other.centre - disc.centre) < disc.radius), disc)
    return _unwrapped(follow_arm(frame, disc, 1.5), shape)


def _followed_straight(frame: Pyramid, disc: Disc) -> Arm:
    """A disc's heading is rough, and a cuff shows as a seam only if it runs nearly square to the view."""
    arm = follow_arm(frame, disc, _REACH)
    middle = len(arm.widths) // 2
    near = arm.stretch(middle - RADIUS, middle + RADIUS)
    if abs(near.slope) > 0.2 and near.clarity > _LEAST_TRUST:
        return follow_arm(frame, arm.disc_at(middle, near, near.width, 1), _REACH)
    return arm


def _wrists(arm: Arm, frame: Pyramid) -> Iterator[_Wrist]:
    """In each bare stretch: the place before a flare and, for a close-up, the one nearest the frame's centre."""
    middle, zoom = len(arm.widths) // 2, arm.disc.radius / RADIUS
    nearest = middle + ((frame.size / 2 - arm.disc.centre) / arm.disc.heading).real / zoom
    for run in _runs((arm.trust.max(axis=0) > _LEAST_TRUST) & ~_seams(arm)):
        outlined = run[arm.trust[:, run].min(axis=0) > _LEAST_TRUST]
        if len(outlined) < RADIUS:
            continue
        widths, places = np.interp(run, outlined, arm.widths[outlined]), []
        for way in (1, -1):
            flare, steps, rise = _flare(widths[::way].copy())
            if flare > _LEAST_FLARE:
                places.append((run[::way][0] + way * steps, way, _HAND_WORTH * min(max(rise / _GENTLE, 0.6), 1) ** 2))
        width = widths[len(run) // 2]
        gap = min(middle + frame.room(arm.disc, 1) - run[-1], run[0] - middle + frame.room(arm.disc, -1))
        is_limb = gap < 0.4 * width or len(run) > 1.5 * width  # it leaves the frame, or is longer than a lump
        if is_limb and width * zoom > _LEAST_CLOSE_UP * min(frame.size.real, frame.size.imag):
            margin = min(LENGTH * width, len(run) - 1) / 2
            places.append((min(max(nearest, run[0] + margin), run[-1] - margin), 0, 1))
        for column, way, worth in places:
            wrist = _judged(arm, run, widths, column, way)
            if wrist and frame.share(wrist.disc) > _LEAST_SHARE:
                yield wrist._replace(merit=wrist.merit * worth * frame.prominence(wrist.disc))


def _judged(arm: Arm, run: np.ndarray, widths: np.ndarray, column: float, way: int) -> _Wrist | None:
    """A wrist at `column`, if it has two clear, straight and nearly parallel edges there. `way` points to its hand."""
    width = float(np.interp(column, run, widths))
    start, stop = max(column - LENGTH * width / 2, run[0]), min(column + LENGTH * width / 2, run[-1])
    if stop - start < max(0.4 * LENGTH * width, 8):
        return None
    near = arm.stretch(start, stop)
    if near.clarity < _LEAST_CLARITY or near.standing < _LEAST_STANDING or near.crookedness > 0.03 or near.taper > 0.35:
        return None
    beside = np.s_[max(round(column - 1.3 * width), 0) : round(column + 1.3 * width)]
    narrower = (arm.widths[beside] < 0.82 * width) & (arm.trust[:, beside].min(axis=0) > 2 * _LEAST_TRUST)
    if not way and np.count_nonzero(narrower) > 0.15 * width:  # a hand or a sleeve; the wrist is narrower
        return None
    merit = near.clarity * ((stop - start) / width) ** 0.5 / (1 + 30 * near.crookedness + 10 * near.roughness)
    disc = arm.disc_at(column, near, near.width, way or 1)
    return _Wrist(merit * disc.lit, disc, way != 0)


@kernel
def _flare(widths: np.ndarray) -> tuple[float, float, float]:
    """The most that an even stretch goes on to widen; the step at which a region before that is centred; and the
    length, in widths, over which the widening sets in.
    """
    last, flare, neck, neck_width = len(widths) - 1, 0.0, 0, 1.0
    for step in range(len(widths)):
        if step > 0.3 * widths[step]:
            behind = widths[max(int(step - 0.4 * widths[step]), 0) : int(step - 0.1 * widths[step]) + 1]
            width = behind.mean()
            gain = widths[min(round(step + 0.6 * width), last)] / width * behind.min() / behind.max()
            if gain > flare:
                flare, neck, neck_width = gain, step, width
    while neck < last and widths[neck] < _HAND_BEGINS * neck_width:
        neck += 1
    slope = (widths[min(neck + 1, last)] - widths[max(neck - 2, 0)]) / 3
    return flare, neck - SETBACK * neck_width, (_HAND_BEGINS - 1) / max(slope, 1e-3)


def _seams(arm: Arm) -> np.ndarray:
    """The columns where the edge of a sleeve or a strap runs across, perhaps askew."""
    steps = np.abs(cv2.Sobel(arm.lanes[::2], -1, 1, 0, ksize=1, scale=0.5))
    steps = np.sort(cv2.dilate(steps, np.ones((1, 5), np.uint8)), axis=0)[2]
    changes = np.abs(np.convolve(np.pad(arm.lanes.mean(axis=0), 7, "edge"), _BEFORE_LESS_AFTER, "valid"))
    upper, lower = cv2.Sobel(arm.rows, -1, 1, 0, ksize=1, scale=0.5)
    ledges = (
        (upper * lower < 0) & (np.minimum(abs(upper), abs(lower)) > _LEDGE) & (arm.trust.min(axis=0) > _LEAST_TRUST)
    )
    # A crease has the same skin on both sides.
    return ledges | (steps > _SEAM * np.where(changes > _OTHER_SHADE / 2, 0.7, 1))


def _runs(flags: np.ndarray) -> list[np.ndarray]:
    ends = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
    return [np.arange(start, stop) for start, stop in ends if stop - start > RADIUS]


def _unwrapped(arm: Arm, shape: tuple[int, int]) -> Grid:
    """The region at the view's centre, less what is worn on it."""
    columns, seams, shade = np.arange(len(arm.widths)), _seams(arm), arm.lanes.mean(axis=0)
    skin = max(_runs(~seams), key=lambda run: len(run) + run[-1] / 2, default=columns)  # long, and near the hand
    alike = ~seams & (np.abs(shade - shade[skin].mean()) < _OTHER_SHADE)
    bare = cv2.morphologyEx(alike.view(np.uint8)[None], cv2.MORPH_OPEN, np.ones((1, 5), np.uint8))[0] > 0
    bare[skin] = True
    edges = Edges(columns, arm.rows, arm.trust * bare, arm.to_frame, len(columns), 1)
    grid = unwrap(edges, shape, lambda width: LENGTH * width)
    along = columns.mean() + np.linspace(-LENGTH, LENGTH, shape[1]) * RADIUS
    return grid._replace(on_skin=grid.on_skin & (np.interp(along, columns, bare) > 0.5))
