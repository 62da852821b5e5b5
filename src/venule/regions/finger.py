"""A finger, unwrapped as a cylinder so that a roll about its axis becomes a shift."""

import math
from collections.abc import Callable
from functools import cache

import cv2
import numpy as np

from venule.errors import Reason, UnusableImage
from venule.regions.edges import Edges, find_edges
from venule.regions.sampling import Grid

HALF_ANGLE = 1.15  # radians to each side; beyond it the skin is seen too obliquely
LENGTH = 2.5  # the finger widths that a typical frame shows

_LEAST_EDGE_STEP = 0.35  # the faintest real fingers have about 0.5
_ACROSS_EDGE = np.linspace(-0.2, 0.3, 20, dtype=np.float32)[:, None, None]  # in widths, outwards
_KNOTS = 14  # of each edge's curve
_STIFFNESS = 0.5
_PARALLEL = 0.05  # how strongly the edges are held to one width
_STRAY = 0.04  # of the width: a point further from the curve than this counts less
_BEND, _TAPER = (np.diff(np.eye(_KNOTS), order, axis=0) for order in (2, 1))
_SPRINGS = np.kron(np.eye(2), _STIFFNESS * _BEND.T @ _BEND) + np.kron([[1, -1], [-1, 1]], _PARALLEL * _TAPER.T @ _TAPER)


def locate_finger(grey: np.ndarray, shape: tuple[int, int]) -> Grid:
    edges = find_edges(grey)
    if edges is None:
        raise UnusableImage(Reason.NO_REGION, "no finger is in view: both of its edges must show")
    # The width follows the finger's distance but also its roll; the frame's length follows neither. Their geometric
    # mean halves both errors, and leaves the matcher a stretch that it can absorb.
    grid = unwrap(edges, shape, lambda width: math.sqrt(LENGTH * width * min(edges.chord, 1.4 * LENGTH * width)))
    if edge_step(grey, grid) < _LEAST_EDGE_STEP:
        raise UnusableImage(Reason.NO_REGION, "no finger is in view: nothing stands out from the ground")
    return grid


def edge_step(grey: np.ndarray, grid: Grid) -> float:
    """How far the log brightness changes across a limb's clearer edge, along most of its length.

    In an empty scene, the best pair of edges is made of stripes and scratches, and this is small.
    """
    top, bottom = np.dstack([grid.x[[0, -1]], grid.y[[0, -1]]])
    steps = []
    for edge, other in ((top, bottom), (bottom, top)):
        places = edge + _ACROSS_EDGE * (edge - other)
        strip = cv2.remap(grey, places[..., 0], places[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        shades = cv2.blur(strip, (15, 3)) + (0.1 * cv2.mean(strip)[0] + 1e-6)
        steps.append(np.sort(shades.max(axis=0) / shades.min(axis=0))[int(0.35 * len(edge))])
    return math.log(max(steps))


def unwrap(edges: Edges, shape: tuple[int, int], length_for: Callable[[float], float]) -> Grid:
    """Rows at equal angles around the limb, and columns at equal steps over a length that suits its width."""
    body = _without_tip(edges.rows[1] - edges.rows[0])
    columns = edges.columns[body]
    top, bottom = _smooth_outline(edges.rows[:, body], edges.trust[:, body])
    middle, radius = (top + bottom) / 2, (bottom - top) / 2
    offsets = columns - columns.mean()
    tilt = np.arctan(offsets @ middle / (offsets @ offsets))

    span = length_for(2 * radius.mean() * np.cos(tilt)) * np.cos(tilt)
    along = columns.mean() + np.linspace(-span / 2, span / 2, shape[1])
    across = np.sin(np.linspace(-HALF_ANGLE, HALF_ANGLE, shape[0]))[:, None] * np.cos(tilt)
    across = across * np.interp(along, columns, radius)
    x = along - across * np.sin(tilt)
    y = np.interp(along, columns, middle) + across * np.cos(tilt)
    covered = (along >= columns[0] - 1) & (along <= columns[-1] + 1)
    return Grid.through(edges.to_frame, x, y, np.broadcast_to(covered, shape))


def _without_tip(widths: np.ndarray) -> slice:
    """The stretch before the edges curve together."""
    full = np.flatnonzero(widths > 0.65 * np.sort(widths)[len(widths) // 2])
    return slice(full[0], full[-1] + 1)


def _smooth_outline(rows: np.ndarray, trust: np.ndarray) -> np.ndarray:
    """Stiff curves through both edges. They ignore points that stray onto the housing, and where one edge is hidden
    it runs parallel to the other."""
    hats, stiffness = _curve_basis(rows.shape[1])
    tolerance = _STRAY * float((rows[1] - rows[0]).mean())
    weights = trust + 1e-3
    for rigidity in (30, 5, 1, 1):
        system = rigidity * stiffness
        upper, lower = (hats.T * weights[:, None]) @ hats
        system[:_KNOTS, :_KNOTS] += upper
        system[_KNOTS:, _KNOTS:] += lower
        fitted = (
            cv2.solve(system, ((weights * rows) @ hats).reshape(-1, 1), flags=cv2.DECOMP_CHOLESKY)[1].reshape(2, -1)
            @ hats.T
        )
        weights = trust / (1 + ((fitted - rows) / tolerance) ** 2) ** 2 + 1e-3
    return fitted


@cache
def _curve_basis(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each knot's share in each of `count` points, and the cost of bending for a curve that long."""
    hats = np.maximum(1 - abs(np.linspace(0, _KNOTS - 1, count)[:, None] - np.arange(_KNOTS)), 0)
    return hats, _SPRINGS * count / _KNOTS
