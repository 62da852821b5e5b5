"""Training pictures with their answers: a stock frame, cut and placed in a rig that is made up for it."""

from typing import NamedTuple

import cv2
import numpy as np

from venule.datasets.synthetic.fields import blur, log_uniform
from venule.regions.looks import MAP_SIDE, SIDE, Placement, Sight, network_input
from venule.regions.valleys import square_on_valleys
from venule.training.finder import rigs
from venule.training.finder.clutter import Clutter, cut
from venule.training.finder.stock import NOWHERE, SHAPE, Stock, Subject
from venule.training.finder.views import POINTS, Cut, arm_cut, close_cut, finger_cut, plain_cut

_WHOLE_STOCK = Placement(complex(*SHAPE[::-1]) / 2, SHAPE[0] / 2)
_BARE_SHARE = 0.2  # of arms, seen only through an opening or from very near
_LEAST_BARE = 0.4  # of the picture; smaller skin shows no veins, and cannot be told from a lamp
# How often a ring or a plaster is worn, under which the outline runs on.
_BANDED = {Subject.FINGER: 0.2, Subject.ROD: 0.2, Subject.PALM: 0.06, Subject.DORSAL: 0.06}
_BEFORE_AN_EMPTY_SCENE = 0.25
_ROOM_SHARE = 0.04  # of all pictures, which show a rig with nothing in it
_OWN_GROUND = {Subject.EMPTY: 1, Subject.ROD: 0.5, Subject.SLAB: 0.5}  # how often the stock's ground is kept
_SQUARE = (np.linspace(-0.4, 0.4, 5) + 1j * np.linspace(-0.4, 0.4, 5)[:, None]).ravel()
_AROUND = (np.array([0.7, 0.9, 1.15])[:, None] * np.exp(2j * np.pi * np.arange(24) / 24)).ravel()
_SKEW = 0.2  # of an open hand: the line of its valleys may run far from square to its fingers
_HAND_BEGINS = 0.95  # wrist widths from the wrist's region to where the flare is plain


class Scene(NamedTuple):
    """NaN stands for an answer that the picture does not settle, and that is not trained."""

    picture: np.ndarray
    sights: np.ndarray  # 0 or 1 for each Sight
    skin: np.ndarray  # [MAP_SIDE, MAP_SIDE]
    valleys: np.ndarray  # [3], complex; far outside the picture where there are none
    squares: np.ndarray  # [2, 2], complex: the Placement of the hand and of the wrist


class Scenes:
    def __init__(self, stock: Stock, clutter: Clutter) -> None:
        self._stock, self._clutter = stock._replace(layers=np.empty(0)), clutter
        self._pyramids = [_pyramid(layers) for layers in stock.layers]
        self._empties = np.flatnonzero(stock.subjects == Subject.EMPTY)

    def draw(self, rng: np.random.Generator) -> Scene:
        stock, clutter, index = self._stock, self._clutter, rng.integers(len(self._pyramids))
        subject, hand, limb = stock.subjects[index], Placement(*stock.hands[index]), Placement(*stock.limbs[index])
        is_arm = Subject.PALM <= subject <= Subject.WRIST
        is_bare = (is_arm and rng.random() < _BARE_SHARE) or (subject > Subject.ROD and rng.random() < 0.25)
        square = limb if subject in (Subject.FINGER, Subject.WRIST) else hand if is_arm else _WHOLE_STOCK
        view = _cut_for(
            rng, subject, square, is_bare, 0.04 if stock.fists[index] or subject == Subject.WRIST else _SKEW
        )
        image, body, skin, reached = view.layers(self._pyramids[index])
        if is_empty := rng.random() < _ROOM_SHARE:
            body, skin, reached = 0 * body, 0 * skin, 0 * reached
        centre, up = view.placed(square)
        x, y = view.in_frame()
        shown = (np.abs(x) <= 1) & (np.abs(y) <= 1)

        image /= cv2.mean(image, (skin > 0.5).view(np.uint8) if skin.any() else None)[0] + 0.02
        behind = rigs.ground(rng, clutter, x, y, housed=subject in (Subject.FINGER, Subject.ROD))
        if subject != Subject.EMPTY and rng.random() < _BEFORE_AN_EMPTY_SCENE:
            behind = self._empty_scene(rng, behind)
        behind = rigs.beside(rng, behind, body, abs(up))
        if rng.random() < _OWN_GROUND.get(subject, 0.2):
            behind += reached * (image - behind)
        light = rigs.relit(rng, clutter, body, centre, abs(up), subject in (Subject.FINGER, Subject.ROD))
        if is_bare:  # the veins must show, since nothing else says that this is skin
            light = blur(light, 3) * rng.uniform(0.2, 1)
        if is_arm and rng.random() < 0.4:  # cloth may be far brighter or darker than skin
            light += (body - skin) * (rng.normal(0.5, 1.2) + rng.uniform(0, 0.6) * cut(rng, clutter.mottle))
        if rng.random() < 0.08:  # glints
            light += np.float32(rng.uniform(0.5, 2)) * (cut(rng, clutter.grain) * cut(rng, clutter.mottle) > 1.5)
        scene = behind + body * (image * cv2.exp(light) - behind)
        if not is_empty and rng.random() < _BANDED.get(subject, 0):
            scene = rigs.banded(rng, clutter, scene, body, Placement(centre, up), is_finger=not is_arm)
        clear = self._opening(rng, view, Placement(centre, up), is_bare, x, y)
        if clear is not None:
            scene = rigs.behind_wall(rng, clutter, scene, clear, x, y)
        visible = shown * (np.float32(1) if clear is None else clear)
        picture = network_input(rigs.exposed(rng, clutter, scene), shown)

        sights, skin = np.zeros(len(Sight), np.float32), skin * visible
        valleys, squares = np.full(3, -9.0 * SIDE, complex), [NOWHERE, NOWHERE]
        if is_empty or subject > Subject.ROD:  # the map need only outline what the sights take for skin
            skin *= np.nan
        elif subject == Subject.ROD:
            sights[[Sight.THING, Sight.FINGER]] = 1, np.nan
        elif subject == Subject.FINGER:
            sights[[Sight.FINGER, Sight.BARE_SKIN]] = 1, 0 if ((1 - body) * visible).mean() > 0.1 else np.nan
        else:
            squares = [view.placed(hand), view.placed(limb)]
            if not stock.fists[index]:
                valleys = view.seen(stock.valleys[index])
                squares[0] = square_on_valleys(valleys[0], valleys[2], squares[0])
                valleys[_at(visible, valleys) < 0.5] = -9.0 * SIDE
            sights, squares = _arm_answers(
                view, squares[0], squares[1], subject, skin, (1 - body) * visible, stock.fists[index]
            )
        skin = cv2.resize(skin, (MAP_SIDE, MAP_SIDE), interpolation=cv2.INTER_AREA)
        return Scene(picture, sights, skin, valleys.astype(np.complex64), np.array(squares, np.complex64))

    def _empty_scene(self, rng: np.random.Generator, beyond: np.ndarray) -> np.ndarray:
        """As a ground. Were these never behind a body, their look alone would say that nobody is there."""
        image, _, _, reached = plain_cut(rng, SHAPE).layers(self._pyramids[rng.choice(self._empties)])
        return beyond + reached * (image * np.float32(log_uniform(rng, 0.05, 1.1) / (image.mean() + 0.01)) - beyond)

    def _opening(
        self, rng: np.random.Generator, view: Cut, square: Placement, is_bare: bool, x: np.ndarray, y: np.ndarray
    ) -> np.ndarray | None:
        """Where a wall before the body leaves it in view, if there is one."""
        size = abs(square.up)
        if is_bare and size < 0.7 * SIDE:
            places = (POINTS - np.complex64(square.centre)) / np.complex64(view.frame_axis * size)
            return rigs.opening(
                rng, places.real / rng.uniform(0.45, 0.8), places.imag / rng.uniform(0.4, 0.65), log_uniform(rng, 5, 40)
            )
        if rng.random() < 0.75:
            return None
        least = min(max(2.2 * size / view.frame_size.real, 0.4), 0.9)
        width = rng.uniform(least, 1.05)
        height = np.clip(width * rng.uniform(0.8, 1.6), 1.5 * size / view.frame_size.imag, 2)
        off = (square.centre - view.frame_centre) / view.frame_axis * 2 * (1 - width)
        x, y = x - off.real / view.frame_size.real, y - off.imag / view.frame_size.imag
        return rigs.opening(
            rng, (x / width).astype(np.float32), (y / height).astype(np.float32), log_uniform(rng, 10, 80)
        )


def _cut_for(rng: np.random.Generator, subject: int, square: Placement, is_bare: bool, skew: float) -> Cut:
    if is_bare:
        return close_cut(rng, square, log_uniform(rng, 0.7, 1.8) if rng.random() < 0.7 else log_uniform(rng, 2, 7))
    if subject in (Subject.FINGER, Subject.ROD):
        return finger_cut(rng, square)
    if subject > Subject.ROD:
        # Cut in every way that a body is, or the cut alone would give a body away.
        way, off = rng.random(), complex(*rng.normal(0, 25, 2))
        part = Placement(square.centre + off, log_uniform(rng, 30, 110) * np.exp(2j * np.pi * rng.random()))
        if way < 0.45:
            return plain_cut(rng, SHAPE)
        return finger_cut(rng, part) if way < 0.6 else arm_cut(rng, part, False, 0)
    return arm_cut(rng, square, subject == Subject.WRIST, skew)


def _arm_answers(
    view: Cut, hand: Placement, wrist: Placement, subject: int, skin: np.ndarray, ground: np.ndarray, is_fist: bool
) -> tuple[np.ndarray, list[Placement]]:
    """A part counts as seen if most of its square is bare skin and some of its outline shows."""

    def shares(square: Placement) -> tuple[float, float]:
        return _at(skin, square.centre + square.up * _SQUARE).mean(), _at(
            ground, square.centre + square.up * _AROUND
        ).mean()

    sights = np.zeros(len(Sight), np.float32)
    shows_flare = _at(skin, np.array([wrist.centre + _HAND_BEGINS * wrist.up]))[0] > 0.5
    if subject == Subject.WRIST and not shows_flare:  # a close-up's region is the stretch nearest the frame's centre
        wrist = wrist._replace(centre=wrist.centre + wrist.up * ((view.frame_centre - wrist.centre) / wrist.up).real)
    (hand_skin, hand_ground), (wrist_skin, wrist_ground) = shares(hand), shares(wrist)
    sights[Sight.HAND] = (
        _verdict(hand_skin, 0.25, 0.6) * _verdict(hand_ground, 0.02, 0.07)
        if hand_skin > 0.25 and hand_ground > 0.02
        else 0
    )
    sights[Sight.WRIST] = (
        _verdict(wrist_skin, 0.15, 0.5) * _verdict(wrist_ground, 0.03, 0.12)
        if wrist_skin > 0.15 and wrist_ground > 0.03
        else 0
    )
    own_skin, own_ground = (wrist_skin, wrist_ground) if subject == Subject.WRIST else (hand_skin, hand_ground)
    sights[Sight.BARE_SKIN] = 1 - _verdict(own_ground, 0.03, 0.1) if own_skin > 0.4 else 0
    if sights[Sight.BARE_SKIN] and abs((wrist if subject == Subject.WRIST else hand).up) < _LEAST_BARE * SIDE:
        sights[Sight.BARE_SKIN] = np.nan
    sights[Sight.FIST] = is_fist if sights[Sight.HAND] == 1 else np.nan
    sights[Sight.FINGER] = 0 if sights[Sight.HAND] == 1 or (shows_flare and sights[Sight.WRIST] == 1) else np.nan
    seen = (sights[Sight.HAND] != 0, sights[Sight.WRIST] != 0)
    return sights, [square if is_seen else NOWHERE for square, is_seen in zip((hand, wrist), seen, strict=True)]


def _verdict(share: float, absent: float, present: float) -> float:
    return 0 if share <= absent else 1 if share >= present else np.nan


def _at(plane: np.ndarray, points: np.ndarray) -> np.ndarray:
    x, y = (axis.astype(np.float32)[None] for axis in (points.real, points.imag))
    return cv2.remap(plane, x, y, cv2.INTER_NEAREST)[0]


def _pyramid(layers: np.ndarray) -> list[np.ndarray]:
    levels = [layers]
    for _ in range(3):
        levels.append(cv2.pyrDown(levels[-1]))
    return levels
