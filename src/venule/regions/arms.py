"""A palm, the back of a hand or a wrist: the network's votes for a square, checked by closer looks."""

import math
from itertools import islice
from statistics import fmean
from typing import NamedTuple

from venule.regions.looks import HAND_SPAN, LIKELY, WRIST_SPAN, Look, Placement, Sight, Vote
from venule.regions.sampling import Grid
from venule.regions.squares import bare_square, dorsal_square, square_grid
from venule.regions.valleys import settled_on_valleys
from venule.regions.wrist import unwrap_wrist
from venule.sites import Site

# Certainties. Real frames are less like the network's training than empty scenes are, so the bars are low, and
# `check_veins` asks more of a region that only just passed them.
_LEAST_ARM, _LEAST_BARE_SKIN = 0.12, 0.3
_FIST = 0.6  # both looks' chances multiplied; an open hand whose fingers lie in the dark reaches about 0.3
# Confidences in a square. A good placement has about 0.75, and one on clutter seldom 0.4.
_LEAST_CONFIDENCE, _ENOUGH_CONFIDENCE = 0.33, 0.45
_LEAST_VOTE, _WORTH_TURNING = 0.01, 0.1  # votes of the first look that earn a closer one, and turned ones too
_RIVAL = 0.4  # of the best vote; a place with more is tried however good the best has proved
_MOST_PLACES, _MOST_LOOKS = 3, 3  # that are tried, and at each
_SETTLED = 0.25  # of a square's width; a look that moves it less than this was well enough aimed
_SPANS = {Sight.HAND: HAND_SPAN, Sight.WRIST: WRIST_SPAN}
_SMALL_OPENING = 0.4  # of the frame; bare skin that is smaller is looked at again,
_OPENING_SPAN = 1.7  # in a look this many times as wide
_INSIDE_OPENING = 0.85, 1  # of its square, for two looks whose chances are averaged


class _Find(NamedTuple):
    look: Look
    square: Placement
    confidence: float
    certainty: float

    def marked(self, grid: Grid) -> Grid:
        return grid._replace(confidence=self.confidence, certainty=self.certainty)


def locate_on_arm(first: Look, site: Site, shape: tuple[int, int]) -> Grid | None:
    part = Sight.WRIST if site is Site.WRIST else Sight.HAND
    find = _best_place(first, part)
    is_sure = find and find.confidence >= _ENOUGH_CONFIDENCE and find.certainty >= LIKELY
    bare = None if is_sure else _bare(first)
    if bare and not (find and find.certainty > first.sights[Sight.BARE_SKIN]):
        return bare.marked(square_grid(bare.look, bare.square, shape))
    if not find:
        return None
    look, square = find.look, find.square
    if site is Site.WRIST:
        grid = unwrap_wrist(look, square, shape)
        return grid and find.marked(grid)
    if site is Site.PALM and look.sights[Sight.FIST] * first.sights[Sight.FIST] > _FIST:
        return None
    if not (is_fist := look.sights[Sight.FIST] > LIKELY):
        square = settled_on_valleys(look, square) or square
    return find.marked(square_grid(look, dorsal_square(square, is_fist) if site is Site.DORSAL else square, shape))


def _best_place(first: Look, part: Sight) -> _Find | None:
    """The first look's next places are tried too, if they rival its best or that does not bear a closer look."""
    best, best_merit, best_vote = None, 0.0, 0.0
    for vote in islice(first.votes(part), _MOST_PLACES):
        is_settled = best and best.confidence >= _ENOUGH_CONFIDENCE and vote.weight < _RIVAL * best_vote
        if is_settled or vote.weight < _LEAST_VOTE:
            break
        find = _from_nearer(first, vote, part)
        if not best and find.confidence < _ENOUGH_CONFIDENCE and vote.weight >= _WORTH_TURNING:
            # The likeliest place may be right, and only its direction wrong.
            turned = (vote._replace(square=vote.square.scaled(turn)) for turn in (-1, 1j, -1j))
            find = max([find, *(_from_nearer(first, each, part) for each in turned)], key=lambda find: find.confidence)
        if (merit := find.confidence * math.sqrt(vote.weight)) > best_merit:
            best, best_merit, best_vote = find, merit, vote.weight
    return best if best and best.confidence >= _LEAST_CONFIDENCE and best.certainty >= _LEAST_ARM else None


def _from_nearer(first: Look, vote: Vote, part: Sight) -> _Find:
    """Centred and upright, which is how the network places a square best."""
    for _ in range(_MOST_LOOKS):
        aim = vote.square
        look = Look(first.frame, aim.scaled(_SPANS[part]))
        vote = next(look.votes(part))
        if _distance(vote.square, aim) < _SETTLED or vote.weight < _LEAST_VOTE:
            break
    chance = look.sights[part]
    return _Find(look, vote.square, vote.weight * min(chance / LIKELY, 1), math.sqrt(first.sights[part] * chance))


def _distance(square: Placement, other: Placement) -> float:
    """In widths of the other."""
    return (abs(square.centre - other.centre) + abs(square.up - other.up)) / abs(other.up)


def _bare(first: Look) -> _Find | None:
    """Skin with no outline of its own: behind a window, in a hole, or filling the frame."""
    look, square = first, bare_square(first)
    if square and abs(square.up) < _SMALL_OPENING * abs(look.square.up):
        look = Look(look.frame, square.scaled(_OPENING_SPAN))
        square = bare_square(look)
    if not square or first.sights[Sight.FINGER] > max(first.sights[Sight.BARE_SKIN], LIKELY):
        return None
    # Faint veins show best in a look at the skin alone, without the wall's contrast.
    alone = fmean(Look(look.frame, square.scaled(span)).sights[Sight.BARE_SKIN] for span in _INSIDE_OPENING)
    certainty = max(math.sqrt(look.sights[Sight.BARE_SKIN] * alone), LIKELY * alone**3)
    return _Find(look, square, certainty, certainty) if certainty >= _LEAST_BARE_SKIN else None
