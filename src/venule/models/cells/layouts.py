"""The shape of each site's grid of cells, and how far it is searched. A model's file carries its own layout."""

from typing import Any, NamedTuple

from venule.sites import Site


class CellLayout(NamedTuple):
    """Lengths are in fine cells. Pairs of settings are down the rows, then across them."""

    shape: tuple[int, int]
    pool: tuple[int, int]  # fine cells to a coarse one
    reach: tuple[int, int]  # of the whole grid
    play: tuple[int, int]  # of a block
    spine_costs: tuple[int, int]  # differing bits that a row of blocks pays for each cell it moves from the last row
    rib_costs: tuple[int, int]  # the same between the blocks of a row, from its middle outwards
    turns: int  # 2 if either end may come first
    candidates: int  # coarse shifts that get a closer look
    promising: float  # the similarity at step 2 that earns step 3
    close: float = 0.0  # the similarity at step 3 that earns the neighbouring warps and the second fine grid
    usual_trust: float = 0.0  # where less of the overlap than this is trusted, `promising` is lowered to suit

    tilts: int = 0  # small turns that are tried to each side,
    tilt_step: float = 0.0  # this many radians apart
    zooms: int = 0  # likewise,
    zoom_step: tuple[float, float] = (1.0, 1.0)  # this many times apart
    widenings: int = 0  # zooms across the rows alone,
    widening_step: float = 1.0  # this many times apart
    warp_cost: int = 0  # differing coarse bits for each such step, so that chance alone seldom picks a warp

    roll_allowance: float = 0.0  # added for each cell of shift across: strangers peak where the overlap is full
    unrolled_cost: float = 0.0  # taken off at no shift across, where the rims and joints of one person's fingers meet
    slide_cost: float = 0.0  # taken off at the full reach down the rows, where mates rarely lie
    block_limit: int = 512  # the most that one block's 512 bits add to the agreement, so that no single mark decides
    second_lead: float = 1.0  # a second fine grid counts for at most this many times the first one's similarity

    fine_grids: int = 1  # with 2, a close pair's similarity is the mean of both
    odd_bits: int = 0  # those of the coarse and the first fine grid that a half turn inverts
    lags: tuple[int, int] = (8, 4)  # how far a code is compared with itself, to measure its redundancy

    def grid(self) -> dict[str, Any]:
        """The fields that decide a code's bytes. The others only decide how codes are compared."""
        return {name: getattr(self, name) for name in ("shape", "pool", "fine_grids", "odd_bits", "lags")}


# These were chosen on the benchmark sets. Lower gates would find a few more mates, and cost time on every stranger.
_PALM = CellLayout(
    shape=(48, 48),
    pool=(2, 2),
    reach=(10, 10),
    play=(4, 4),
    spine_costs=(22, 25),
    rib_costs=(18, 18),
    turns=1,
    candidates=2,
    promising=10.5,
    close=14.0,
    usual_trust=0.8,
    tilts=2,
    tilt_step=0.14,
    zooms=2,
    zoom_step=(1.1, 1.1),
    warp_cost=10,
    block_limit=300,
    second_lead=1.5,
)
# A finger's rows run across it. Veins mostly run along it, so its coarse grid can be coarser that way. Its edges fix
# its direction. Its width changes as it rolls, and its length does not, so the two scales are searched apart.
_FINGER = _PALM._replace(
    shape=(80, 32),
    pool=(4, 2),
    reach=(20, 18),
    play=(4, 3),
    spine_costs=(16, 28),
    rib_costs=(16, 22),
    turns=2,
    candidates=3,
    promising=9.3,
    close=11.5,
    tilts=0,
    zooms=1,
    zoom_step=(1.14, 1.0),
    widenings=2,
    widening_step=1.09,
    warp_cost=12,
    roll_allowance=0.12,
    unrolled_cost=1.0,
    slide_cost=1.0,
)
# A fist's outline says less than an open hand's about its middle, and may not say which way it points.
_DORSAL = _PALM._replace(reach=(12, 12), turns=2)
# Only the hand's gentle flare says where along the arm a wrist's region lies, but its edges fix its direction.
_WRIST = _PALM._replace(reach=(10, 20), turns=2, tilts=1, tilt_step=0.1, zooms=1)
LAYOUTS = {Site.FINGER: _FINGER, Site.PALM: _PALM, Site.DORSAL: _DORSAL, Site.WRIST: _WRIST}
