"""Where in a frame a site's region lies. A network says what is in view and about where; the image says exactly."""

import math
from itertools import islice
from statistics import fmean
from typing import NamedTuple

import numpy as np

from venule.errors import Reason, UnusableImage
from venule.regions.finger import Finger
from venule.regions.looks import HAND_SPAN, WRIST_SPAN, Frame, Look, Placement, Sight, Vote
from venule.regions.region import SHAPES
from venule.regions.sampling import Grid
from venule.regions.squares import bare_square, dorsal_square, square_grid
from venule.regions.valleys import settled_on_valleys
from venule.regions.wrist import unwrap_wrist
from venule.sites import Site

# Chances, from the network's sights. Real frames are less like its training than empty scenes are, so the bars are low,
# and `check_veins` asks more of a region for which they were only just passed.
_LEAST_FINGER, _LEAST_ARM, _LEAST_BARE_SKIN = 0.3, 0.12, 0.3
_LEAST_WITHOUT_EDGES = 0.85  # for a finger that overflows the frame, since a bare wall looks much the same
_SURELY = 0.95  # that the image shows something else than was asked for
_FIST = 0.6  # both looks' chances multiplied; an open hand whose fingers lie in the dark reaches about 0.3
_LIKELY = 0.5  # enough to name that in a refusal
# Confidences in a square. A good placement has about 0.75, and one on clutter seldom 0.4.
_LEAST_CONFIDENCE, _ENOUGH_CONFIDENCE = 0.33, 0.45
_RIVAL = 0.4  # of the best vote
_LEAST_VOTE, _WORTH_TURNING = 0.01, 0.1  # votes of the first look that earn a closer one, and turned ones too
_MOST_PLACES, _MOST_LOOKS = 3, 3  # that are tried, and at each
_SETTLED = 0.25  # of a square's width; a look that moves it less than this was well enough aimed
_SPANS = {Sight.HAND: HAND_SPAN, Sight.WRIST: WRIST_SPAN}
_SMALL_OPENING = 0.4  # of the frame; bare skin that is smaller is looked at again,
_OPENING_SPAN = 1.7  # in a look this many times as wide
_INSIDE_OPENING = 0.85, 1  # of its square, for two looks whose chances are averaged
_LEAST_WIDTH = 20  # pixels of the frame, across a region; anything smaller shows no veins
_MOST_HAND = 0.8  # of a frame that shows the hand's outline
_CLEAR_EDGES = 0.3  # the mean trust in a limb's edges at which they are more than shading

_MISSING = {
    Site.FINGER: "no finger is in view",
    Site.PALM: "no palm is in view",
    Site.DORSAL: "no back of a hand is in view",
    Site.WRIST: "no bare wrist is in view",
}


class _Find(NamedTuple):
    look: Look
    square: Placement
    confidence: float
    certainty: float

    def marked(self, grid: Grid) -> Grid:
        return grid._replace(confidence=self.confidence, certainty=self.certainty)


def locate(grey: np.ndarray, site: Site) -> Grid:
    frame = Frame(grey)
    first = Look(frame, frame.whole)
    grid = _on_finger(first) if site is Site.FINGER else _on_arm(first, site)
    if grid is None or grid.pitch() * len(grid.x) < _LEAST_WIDTH:
        raise UnusableImage(Reason.NO_REGION, _MISSING[site] + _instead(first, site))
    return grid


def shows_outline(grey: np.ndarray, is_limb: bool) -> bool:
    """Whether an image that should be skin alone shows a limb's two edges, or a hand."""
    frame = Frame(grey)
    look = Look(frame, frame.whole)
    if not is_limb:
        return look.sights[Sight.HAND] > _SURELY and bool(
            look.skin.mean() < _MOST_HAND * min(grey.shape) / max(grey.shape)
        )
    finger = Finger.seen_in(look)
    edges = finger and finger.edges()
    return edges is not None and bool(edges.trust.mean() > _CLEAR_EDGES)


def _on_finger(first: Look) -> Grid | None:
    if first.sights[Sight.HAND] > _SURELY:  # from nearer, one of its fingers would pass
        return None
    finger = Finger.seen_in(first)
    if not (finger := finger and finger.from_nearer()):
        return None
    sights = finger.look.sights
    certainty = math.sqrt(first.sights[Sight.FINGER] * sights[Sight.FINGER])
    is_oblique = bool(round(finger.axis.real * finger.axis.imag, 3))
    if is_oblique and certainty < _LEAST_WITHOUT_EDGES and (level := finger.lying_level()):
        # It is chosen to look like a finger, so it can only make one possible, never probable.
        certainty = max(certainty, _LIKELY * level.look.sights[Sight.FINGER])
    if certainty < _LEAST_FINGER or not (edges := finger.edges()):
        return None
    if edges.trust.mean() < _CLEAR_EDGES and certainty < _LEAST_WITHOUT_EDGES:
        return None
    # A real finger whose ends are hidden looks like a rod too, so that is only a doubt.
    certainty *= 1 - sights[Sight.THING] ** 2
    return finger.unwrapped(edges, SHAPES[Site.FINGER])._replace(certainty=certainty)


def _on_arm(first: Look, site: Site) -> Grid | None:
    part, shape = Sight.WRIST if site is Site.WRIST else Sight.HAND, SHAPES[site]
    find = _best_place(first, part)
    bare = None if find and min(find.confidence / _ENOUGH_CONFIDENCE, find.certainty / _LIKELY) >= 1 else _bare(first)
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
    if not (is_fist := look.sights[Sight.FIST] > _LIKELY):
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
    return _Find(look, vote.square, vote.weight * min(chance / _LIKELY, 1), math.sqrt(first.sights[part] * chance))


def _distance(square: Placement, other: Placement) -> float:
    """In widths of the other."""
    return (abs(square.centre - other.centre) + abs(square.up - other.up)) / abs(other.up)


def _bare(first: Look) -> _Find | None:
    """Skin with no outline of its own: behind a window, in a hole, or filling the frame."""
    look, square = first, bare_square(first)
    if square and abs(square.up) < _SMALL_OPENING * abs(look.square.up):
        look = Look(look.frame, square.scaled(_OPENING_SPAN))
        square = bare_square(look)
    if not square or first.sights[Sight.FINGER] > max(first.sights[Sight.BARE_SKIN], _LIKELY):
        return None
    # Faint veins show best in a look at the skin alone, without the wall's contrast.
    alone = fmean(Look(look.frame, square.scaled(span)).sights[Sight.BARE_SKIN] for span in _INSIDE_OPENING)
    certainty = max(math.sqrt(look.sights[Sight.BARE_SKIN] * alone), _LIKELY * alone**3)
    return _Find(look, square, certainty, certainty) if certainty >= _LEAST_BARE_SKIN else None


def _instead(look: Look, site: Site) -> str:
    """What the image seems to show, as the end of a refusal."""
    sights = look.sights
    if sights[Sight.THING] > _LIKELY:
        return "; the image seems to show an object"
    if sights[Sight.HAND] > _LIKELY:
        is_fist = sights[Sight.FIST] > _LIKELY
        what, sites = ("a fist", [Site.DORSAL]) if is_fist else ("an open hand", [Site.PALM, Site.DORSAL])
    elif max(sights[Sight.FINGER], sights[Sight.WRIST]) > _LIKELY:
        is_finger = sights[Sight.FINGER] > sights[Sight.WRIST]
        what, sites = ("a finger", [Site.FINGER]) if is_finger else ("a wrist", [Site.WRIST])
    else:
        return ""
    return "" if site in sites else f"; the image seems to show {what}, for which the site is {' or '.join(sites)}"
