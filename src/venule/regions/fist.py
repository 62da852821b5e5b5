"""A closed fist: the swelling at the end of an arm, with ground beyond its knuckles."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from venule.regions.arm import MIDDLE_ROW, RADIUS, Arm, Pyramid, Stretch, follow_arm
from venule.regions.discs import Disc
from venule.runtime.jit import kernel

_CLEAR_MERIT = 0.75
_LEAST_MERIT = 0.22
_LEAST_SHARE = 0.09  # of the frame's longer side; clutter is full of smaller lumps
_REACH = 3.6
_TURNS = np.exp(1j * np.pi * np.array([1 / 4, 1 / 2, 3 / 4]))
_LEAST_DROP = 0.1  # in log brightness, from the knuckles to the ground
_CUT_OFF, _CUT_WORTH = 0.4, 0.55  # how far beyond the frame an unseen front is guessed to lie, and its merit
_SLEEVED_WORTH = 0.6
_ROUGH = 0.11

# A fist's shape, in half-widths of the hand from the middle of its back towards the knuckles.
_STATIONS = np.linspace(-1.8, 0.8, 27)
_NARROWING = np.interp(_STATIONS, (-1.3, -0.9, -0.5, 0, 0.5, 0.8), (0.3, 0.23, 0.1, 0, -0.02, 0.03))
_SWELLINGS = (0.05, 0.16, 0.43, 0.55)  # by what share a wrist is narrower: surely between the middle two
_BUILDS = (0.8, 1.05, 1.3)  # times that narrowing, from a thick wrist to a slender one
_LENGTH = 1.4  # to the fist's front
_LENGTHS = np.linspace(1, 2.2, 13)  # more or less of the fingers shows as the fist tips


class Fist(NamedTuple):
    merit: float
    disc: Disc  # on the middle of the back of the hand and as wide as it, heading for the knuckles
    length: float  # from there to its front, in the disc's radii
    arm: Arm


def find_fist(grey: np.ndarray, discs: list[Disc]) -> Fist | None:
    frame, best = Pyramid(grey), None
    for fist in _candidates(frame, discs):
        settled = _settled(frame, fist)
        if settled and settled.merit > _LEAST_MERIT and frame.share(settled.disc) > _LEAST_SHARE:
            best = max(best or settled, settled, key=lambda fist: fist.merit * frame.prominence(fist.disc))
            if best.merit > _CLEAR_MERIT:
                break
    return best


def _candidates(frame: Pyramid, discs: list[Disc]) -> Iterator[Fist]:
    """Those that look like a fist at first sight as they come, and then the best of the rest."""
    doubtful = []
    for arm in _views(frame, discs):
        for fist in filter(None, (_fist_along(frame, arm, way) for way in (1, -1))):
            if fist.merit > 0.6 * _CLEAR_MERIT:
                yield fist
            elif fist.merit > _LEAST_MERIT / 4:
                doubtful.append(fist)
    yield from sorted(doubtful, key=lambda fist: -fist.merit)[:4]


def _views(frame: Pyramid, discs: list[Disc]) -> Iterator[Arm]:
    """Along each disc. A fist in a dark sleeve is nearly round, so what ends both ways is tried at other angles too."""
    rounded = []
    for disc in discs:
        yield (arm := follow_arm(frame, disc, _REACH))
        if disc is discs[0] or min(_end(arm.logs, way)[1] for way in (1, -1)) > 3 * _LEAST_DROP:
            rounded.append(disc)
    for disc, turn in itertools.product(rounded[:3], _TURNS):
        yield follow_arm(frame, disc._replace(heading=disc.heading * turn), _REACH)


def _settled(frame: Pyramid, fist: Fist) -> Fist | None:
    """Each look along the fist's own axis places it more truly."""
    for look in range(3):
        before, again = fist.disc, _fist_along(frame, follow_arm(frame, fist.disc, _REACH), 1)
        if again is None or (look and again.merit < 0.6 * fist.merit):  # it is sliding off
            return fist if look else None
        fist = again
        if abs(fist.disc.heading - before.heading) + abs(fist.disc.centre - before.centre) / before.radius / 4 < 0.06:
            break
    return fist


def _fist_along(frame: Pyramid, arm: Arm, way: int) -> Fist | None:
    """The fist whose knuckles lie to the right (`way` 1) or the left (-1) of the view's centre."""
    middle, ahead, behind = len(arm.widths) // 2, frame.room(arm.disc, way), frame.room(arm.disc, -way)
    (front, drop, softness), (back, drop_behind, softness_behind) = _end(arm.logs, way), _end(arm.logs, -way)
    has_cuff = drop_behind > max(0.6 * drop, 3 * _LEAST_DROP) and abs(back - middle) < min(behind, 2.2 * RADIUS)
    is_cut = ahead < 2.2 * RADIUS and (drop < 2.5 * _LEAST_DROP or abs(front - middle) > ahead)
    if is_cut and not has_cuff:  # a close-up may leave out the knuckles, but then an arm must lead out of it
        front = middle + way * (ahead + _CUT_OFF * RADIUS)
    elif is_cut or drop < _LEAST_DROP:
        return None
    bare = abs(front - back) - 0.3 * RADIUS if has_cuff else math.inf  # the outline cuts the cuff's corners
    length, radius, misfit, swelling, forearm = _fit(arm.widths, arm.trust, front, way, bare)
    if not 0.6 < radius / RADIUS < 1.7 or bare < 1.1 * radius:
        return None

    def stretch(start: float, stop: float) -> Stretch:
        return arm.stretch(*(front - way * min((length - station) * radius, bare) for station in (start, stop)))

    centre, sides, hand = front - way * length * radius, stretch(-1.3, 0.5), stretch(-0.3, 0.5)
    unseen = min(max((2.8 - (behind + way * (centre - middle)) / radius) / 1.4, 0), 1)  # of the forearm
    outlined = sides.clarity * min(hand.standing / 0.25, 1)
    closed = _CUT_WORTH if is_cut else min(drop / max(hand.standing, _LEAST_DROP), 1)
    swells = float(np.interp(swelling, _SWELLINGS, (0, 1, 1, 0.3)))  # a sleeve or a finger ends without swelling
    armed = swells * (0.55 + 1.7 * forearm + 0.4 * unseen)
    if bare < (length + 1.05) * radius:
        # The sleeve hides the wrist, so the outline hardly says which way the fist points. But knuckles are
        # rougher than the back of the hand and round off more softly than a cuff, and tendons run towards them.
        knuckled = stretch(0.5, 1.1).roughness / (stretch(-0.4, 0.2).roughness + 0.01)
        cues = (knuckled, softness / softness_behind, _lengthwise(arm, centre, radius))
        pointing = math.prod(min(cue, 1.3) for cue in cues)
        armed = max(armed * min(0.5 + pointing, 1), _SLEEVED_WORTH * (2 + swells) / 3 * pointing)
    calm = 1 / (1 + (hand.roughness / _ROUGH) ** 4)
    merit = outlined * closed * armed * math.exp(-((misfit / 0.08) ** 2)) * calm * arm.disc.lit
    return Fist(merit, arm.disc_at(centre, sides, 2 * radius, way), length, arm)


def _lengthwise(arm: Arm, centre: float, radius: float) -> float:
    """Above 1 where lines run along the view rather than across it, as tendons and most veins run along a hand."""
    start = max(round(centre - 0.5 * radius), 0)
    lanes = arm.lanes[2:-2, start : start + round(radius)]
    across, along = (np.abs(np.diff(lanes, 2, axis=axis)).sum() + 1e-6 for axis in (0, 1))
    return float(across / along)


@kernel
def _end(logs: np.ndarray, way: int) -> tuple[float, float, float]:
    """The column at which the skin ends, the log brightness by which most of it falls there, and over what length."""
    middle, near = logs.shape[1] // 2, RADIUS // 3
    lanes = logs[MIDDLE_ROW - 8 : MIDDLE_ROW + 9 : 2]
    skin = lanes[:, middle - near : middle + near + 1].mean()
    falls = np.zeros((3 * RADIUS, len(lanes)))
    for step in range(near, len(falls)):
        for lane in range(len(lanes)):
            falls[step, lane] = max(falls[step - 1, lane], skin - lanes[lane, middle + way * step])
    drop = np.sort(falls[-1])[2]
    reaches = np.zeros(len(lanes))
    for fall in falls:
        reaches += fall < 0.6 * drop
    softness = 2 + ((falls > 0.15 * drop) & (falls < 0.85 * drop)).sum() / len(lanes)
    return middle + way * (np.sort(reaches)[2:-2].mean() - 0.5), drop, softness


@kernel
def _fit(
    widths: np.ndarray, trust: np.ndarray, front: float, way: int, bare: float
) -> tuple[float, float, float, float, float]:
    """The length and half-width of the fist that ends at `front`; its misfit; by what share it narrows to the wrist;
    and how clearly a forearm leads on. A cuff lies `bare` columns from the front."""

    def column(behind_front: float) -> int:
        return min(max(round(front - way * behind_front), 0), len(widths) - 1)

    radii, misfits = np.full(len(_LENGTHS), float(RADIUS)), np.ones(len(_LENGTHS))
    for index, length in enumerate(_LENGTHS):
        for _ in range(2):
            total = 0.0
            for station in range(-3, 7):
                total += widths[column(min((length - station / 10) * radii[index], bare))]
            radii[index] = total / 20
        for build in _BUILDS:
            error = total = 0.0
            for step, station in enumerate(_STATIONS):
                x = column((length - station) * radii[index])
                weight = (min(trust[0, x], trust[1, x]) + 1e-3) * (0.4 if station < -1.05 else 1)  # cuffs come here
                weight *= 1 if (length - station) * radii[index] < bare else 1e-3
                error += weight * min(abs(widths[x] / radii[index] / 2 - 1 + build * _NARROWING[step]), 0.15)
                total += weight
            misfits[index] = min(misfits[index], error / total + 0.08 * (length - _LENGTH) ** 2)
    shares = np.exp((misfits.min() - misfits) / 0.02)  # a blend is steadier than the single best
    length, radius = (shares * _LENGTHS).sum() / shares.sum(), (shares * radii).sum() / shares.sum()
    swelling = forearm = 0.0
    for step in range(8):
        swelling = max(swelling, 1 - widths[column(min((length + 0.5 + step / 10) * radius, bare))] / radius / 2)
        x = column((length + 1.4 + step / 5) * radius)
        forearm += min(trust[0, x], trust[1, x]) * (0.9 < widths[x] / radius < 2.5) / 8
    return length, radius, misfits.min(), swelling, forearm
