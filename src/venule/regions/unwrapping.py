"""A finger or a wrist, unwrapped as a cylinder so that a roll about its axis becomes a shift."""

import cmath
import math
from collections.abc import Callable
from functools import cache

import numpy as np

from venule.regions.edges import Edges
from venule.regions.sampling import Grid
from venule.runtime.jit import inlined, kernel

HALF_ANGLE = 1.15  # radians to each side; beyond it the skin is seen too obliquely

_KNOTS = 14  # of each edge's curve
_STIFFNESS = 0.5
_RIGIDITIES = (30, 5, 1, 1)  # times that stiffness, in each round of the fit
_PARALLEL = 0.05  # how strongly the edges are held to one width
_STRAY = 0.04  # of the width: a point further from the curve than this counts less
_BEND, _TAPER = (np.diff(np.eye(_KNOTS), order, axis=0) for order in (2, 1))
_SPRINGS = np.kron(np.eye(2), _STIFFNESS * _BEND.T @ _BEND) + np.kron([[1, -1], [-1, 1]], _PARALLEL * _TAPER.T @ _TAPER)


def unwrap(
    edges: Edges, shape: tuple[int, int], length_for: Callable[[float], float], centre: float | None = None
) -> Grid:
    """Rows at equal angles around the limb, and columns at equal steps over a length that suits its width.

    They are centred on the column `centre`, or else on the limb.
    """
    body = without_tip(edges)
    columns = edges.columns[body]
    top, bottom = _smooth_outline(edges.rows[:, body].copy(), edges.trust[:, body].copy())
    middle, radius = (top + bottom) / 2, (bottom - top) / 2
    first, last = int(columns[0]), int(columns[-1])
    offsets = columns - (first + last) / 2
    tilt = math.atan(offsets @ middle / (offsets @ offsets))

    span = length_for(2 * radius.sum() / len(radius) * math.cos(tilt)) * math.cos(tilt)
    along = ((first + last) / 2 if centre is None else centre) + span * (np.arange(shape[1]) / (shape[1] - 1) - 0.5)
    corner, step = edges.axes
    spine = corner + step * (along + 1j * np.interp(along, columns, middle))
    ribs = 1j * step * cmath.rect(math.cos(tilt), tilt) * np.interp(along, columns, radius)
    lines = np.array([spine, ribs], np.complex64)
    x, y = (_around(shape[0]) @ np.ascontiguousarray(part) for part in (lines.real, lines.imag))
    return Grid(x, y, np.broadcast_to((along >= first - 1) & (along <= last + 1), shape))


@cache
def _around(rows: int) -> np.ndarray:
    """For each row, the weights of a point on the limb's axis and of the radius there."""
    return np.column_stack([np.ones(rows), np.sin(np.linspace(-HALF_ANGLE, HALF_ANGLE, rows))]).astype(np.float32)


def without_tip(edges: Edges) -> slice:
    """The stretch before the edges curve together."""
    widths = edges.rows[1] - edges.rows[0]
    full = np.flatnonzero(widths >= min(0.65 * np.sort(widths)[len(widths) // 2], widths.max()))
    return slice(full[0], full[-1] + 1)


@kernel
def _smooth_outline(rows: np.ndarray, trust: np.ndarray) -> np.ndarray:
    """Stiff curves through both edges. They ignore points that stray onto the housing, and where one edge is hidden
    it runs parallel to the other."""
    count = rows.shape[1]
    tolerance = _STRAY * (rows[1].sum() - rows[0].sum()) / count
    fitted = rows.copy()
    for rigidity in _RIGIDITIES:
        system, knots = _SPRINGS * (rigidity * count / _KNOTS), np.zeros(2 * _KNOTS)
        for edge in range(2):
            for x in range(count):
                knot, ahead = _knot_before(edge, x, count)
                weight = trust[edge, x] / (1 + ((fitted[edge, x] - rows[edge, x]) / tolerance) ** 2) ** 2 + 1e-3
                for one, share in ((knot, 1 - ahead), (knot + 1, ahead)):
                    knots[one] += weight * share * rows[edge, x]
                    system[one, knot] += weight * share * (1 - ahead)
                    system[one, knot + 1] += weight * share * ahead
        _solve(system, knots)
        for edge in range(2):
            for x in range(count):
                knot, ahead = _knot_before(edge, x, count)
                fitted[edge, x] = knots[knot] * (1 - ahead) + knots[knot + 1] * ahead
    return fitted


@inlined
def _knot_before(edge: int, x: int, count: int) -> tuple[int, float]:
    place = x * (_KNOTS - 1) / (count - 1)
    knot = min(int(place), _KNOTS - 2)
    return edge * _KNOTS + knot, place - knot


@inlined
def _solve(system: np.ndarray, values: np.ndarray) -> None:
    """In place, for a positive definite system. Numba's own solver would load SciPy, and slow every command's start."""
    for pivot in range(len(values)):
        for row in range(len(values)):
            if row != pivot and system[row, pivot]:
                factor = system[row, pivot] / system[pivot, pivot]
                values[row] -= factor * values[pivot]
                for column in range(pivot, len(values)):
                    system[row, column] -= factor * system[pivot, column]
    for row in range(len(values)):
        values[row] /= system[row, row]
