"""A finger: the network's map of its skin, with the edges traced on the image."""

import cmath
import math
from typing import NamedTuple, Self

import cv2
import numpy as np

from venule.regions.edges import Edges, trace_edges
from venule.regions.looks import LIKELY, SURELY, Axes, Look, Placement, Sight
from venule.regions.sampling import Grid
from venule.regions.unwrapping import unwrap

LENGTH = 2.5  # the finger widths that a typical frame shows

_LEAST_CERTAINTY = 0.3  # low, since real fingers are less like the network's training than empty scenes are
_LEAST_WITHOUT_EDGES = 0.85  # for a finger that overflows the frame, since a bare wall looks much the same
_VIEW_LENGTH = 160  # pixels along the finger, in the view where its edges are traced
_VIEW_MARGIN = 3 + 8j  # pixels past its ends and its sides
_LEAST_SHARE = 0.62  # of a look's side; a shorter finger is looked at again from nearer
_NEARER = 1.15  # the side of that look, in finger lengths
_LEVEL = 0.85  # likewise, of a look along the finger that leaves out its ends
_SQUARE_ON = 0.2  # radians; paths follow a smaller tilt by themselves, and an unturned view keeps the frame's corners
_TIP = 0.7  # of the finger's width; an end that is narrower is its tip, and one that is not has been cut off
_LOST_RIM = 0.11  # of the width: how far beyond the frame an edge is taken to lie, where the frame cuts off both


class Finger(NamedTuple):
    """The box around what a look takes for skin."""

    look: Look
    centre: complex
    axis: complex  # of length 1, along the finger
    size: complex  # its length + i its breadth

    @classmethod
    def seen_in(cls, look: Look) -> Self | None:
        outlines, _ = cv2.findContours(
            (look.main_skin > 0.5).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
        )
        if not outlines:
            return None
        moments = cv2.moments(look.main_skin)
        angle = math.atan2(2 * moments["mu11"], moments["mu20"] - moments["mu02"]) / 2
        if abs(off_square := math.remainder(angle, math.pi / 2)) < _SQUARE_ON:
            angle -= off_square
        axis = cmath.rect(1, (angle + 0.01) % math.pi - 0.01)
        places = outlines[0][:, 0] @ np.array([[axis.real, -axis.imag], [axis.imag, axis.real]])
        low, high = complex(*places.min(axis=0)), complex(*places.max(axis=0))
        cells = look.map_axes
        return cls(look, cells.point((low + high) / 2 * axis), axis, (high - low + 1 + 1j) * abs(cells.step))

    def from_nearer(self) -> Self | None:
        """Itself, if it is large in its look."""
        if self.size.real >= _LEAST_SHARE * abs(self.look.square.up):
            return self
        return self.seen_in(Look(self.look.frame, Placement(self.centre, -1j * _NEARER * self.size.real)))

    def lying_level(self) -> Self | None:
        """As most rigs show a finger, and so as the network knows it best."""
        return self.seen_in(Look(self.look.frame, Placement(self.centre, -1j * self.axis * _LEVEL * self.size.real)))

    def edges(self) -> Edges | None:
        step = self.axis * self.size.real / _VIEW_LENGTH
        size = self.size / abs(step) + 2 * _VIEW_MARGIN
        shape = (min(round(size.imag), 2 * _VIEW_LENGTH), round(size.real))
        axes = Axes(self.centre - step * complex(shape[1] - 1, shape[0] - 1) / 2, step)
        return trace_edges(self.look.frame, axes, self.look.laid(self.look.main_skin, axes, shape))

    def unwrapped(self, edges: Edges, shape: tuple[int, int]) -> Grid:
        room = _room(self.look, edges)
        # The width follows the finger's distance but also its roll; the frame's length follows neither. Their
        # geometric mean halves both errors, and leaves the matcher a stretch that it can absorb.
        return unwrap(_widened(edges), shape, lambda width: math.sqrt(LENGTH * width * min(room, 1.4 * LENGTH * width)))


def locate_finger(first: Look, shape: tuple[int, int]) -> Grid | None:
    if first.sights[Sight.HAND] > SURELY:  # from nearer, one of its fingers would pass
        return None
    finger = Finger.seen_in(first)
    if not (finger := finger and finger.from_nearer()):
        return None
    sights = finger.look.sights
    certainty = math.sqrt(first.sights[Sight.FINGER] * sights[Sight.FINGER])
    is_oblique = bool(round(finger.axis.real * finger.axis.imag, 3))
    if is_oblique and certainty < _LEAST_WITHOUT_EDGES and (level := finger.lying_level()):
        # It is chosen to look like a finger, so it can only make one possible, never probable.
        certainty = max(certainty, LIKELY * level.look.sights[Sight.FINGER])
    if certainty < _LEAST_CERTAINTY or not (edges := finger.edges()):
        return None
    if not edges.are_clear and certainty < _LEAST_WITHOUT_EDGES:
        return None
    # A real finger whose ends are hidden looks like a rod too, so that is only a doubt.
    certainty *= 1 - sights[Sight.THING] ** 2
    return finger.unwrapped(edges, shape)._replace(certainty=certainty)


def _room(look: Look, edges: Edges) -> float:
    """The columns over which the rig can show a finger. Ground beyond a tip counts, and padding or a wall does not."""
    widths, step = edges.rows[1] - edges.rows[0], edges.axes.step
    if min(widths[0], widths[-1]) > _TIP * widths[len(widths) // 2]:
        return len(widths)
    return 1 / max(abs(step.real) / look.frame.size.real, abs(step.imag) / look.frame.size.imag)


def _widened(edges: Edges) -> Edges:
    lost = np.count_nonzero(edges.trust.sum(axis=0) == 0) / len(edges.columns)
    return edges._replace(rows=edges.rows + lost * _LOST_RIM * (edges.rows - edges.rows[::-1]))
