"""The wrist: the stretch of bare forearm before it flares into the hand, unwrapped as a finger is."""

import numpy as np

from venule.regions.edges import trace_edges
from venule.regions.looks import Look, Placement
from venule.regions.sampling import Grid
from venule.regions.unwrapping import unwrap

LENGTH = 1.1  # of the region, in wrist widths

_VIEW_SPAN, _VIEW_SIDE = 1.6, 64  # wrist widths and pixels, of the view in which the edges are traced


def unwrap_wrist(look: Look, wrist: Placement, shape: tuple[int, int]) -> Grid | None:
    """The region, less what is worn on it."""
    axes = Placement(wrist.centre, -1j * _VIEW_SPAN * wrist.up).axes(_VIEW_SIDE)
    skin = look.laid((2 * look.skin - 0.5).clip(0, 1), axes, (_VIEW_SIDE, _VIEW_SIDE))
    if not (edges := trace_edges(look.frame, axes, skin)):
        return None
    bare = skin[_VIEW_SIDE // 2 - 10 : _VIEW_SIDE // 2 + 10].mean(axis=0) > 0.6
    middle = (_VIEW_SIDE - 1) / 2
    grid = unwrap(edges._replace(trust=edges.trust * bare[edges.columns]), shape, lambda width: LENGTH * width, middle)
    along = middle + np.linspace(-0.5, 0.5, shape[1]) * LENGTH * _VIEW_SIDE / _VIEW_SPAN
    return grid._replace(on_skin=grid.on_skin & bare[along.round().astype(np.intp)])
