"""The gallery as witness: a match counts for less when its probe or its stored sample also resembles other people.

A score says how rarely strangers reach it, so among n strangers the k-th highest should be near log10(n / k). Dirt on
the glass or a plaster lifts the highest well above that, and widens the spread with them. The match's score is then
divided by a `stretch` that grows with the excess. Only the upper tail is read, since most witnesses may be unaffected.

Everything here works on scores, so it holds for any calibrated model. Galleries and `evaluate` both decide by it.
The constants were chosen on SDUMLA-HMT and CASIA with synthetic nuisances; `benchmarks/witnesses.py` measures them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from venule.search.best_sample import Enrolments

MOST_WITNESSES = 128  # a nuisance that one person in ten has is all but sure to be among so many
NEWEST_WITNESSES = 32  # of those; the latest enrolments have seen the camera most nearly as it is now
JUDGED = 5  # a search discounts at least this many of its best candidates, since their order may change
_MOST_CODES, _MOST_SAMPLES = 192, 3  # of all witnesses, which bounds the time, and of each

_RANKS = np.array([1, 2, 3, 5, 8, 16])
RUNNERS_UP = JUDGED + int(_RANKS[-1])
_FEWEST = 20  # fewer witnesses are allowed the chance resemblances of this many, so small galleries keep their scores
_LUCK = 1.3  # the highest of strangers lies this far above log10(n) one time in twenty; lower ranks vary less
_GAIN = 2.3  # the scale stretches this much faster than the highest witness rises, since the match lies further out

# From scores alone, one finger under several names looks like a few people with the same strong nuisance.
_DUPLICATE = 8.5  # nineteen in twenty of one finger's pairs reach this, and few strangers under a nuisance
_MOST_DUPLICATES = 5  # more than this are a crowd,
_SURE_DUPLICATE = 2 * _DUPLICATE  # not counting those this strong, unless they are most of the witnesses

# In a small gallery a stranger may resemble the claimed person alone, so the witnesses' own pairs are heard too.
_MOST_PAIRED = 40
_PAIR_SHARES = np.array([0.02, 0.04, 0.08, 0.16])  # from twice the share of pairs that one person in ten would make
_PAIR_LUCK, _PAIR_GAIN = 0.55, 2.0
_MOST_CROWDING = 1.0  # it falls on clean images too, so it may only double the threshold


@dataclass(frozen=True)
class Panel:
    """The enrolled identities that are heard as witnesses. Arrays of scores against it have a column for each code."""

    people: np.ndarray  # whose each witness is
    codes: np.ndarray  # the caller's numbers for the samples that are used
    enrolments: Enrolments

    @classmethod
    def of(cls, people: Sequence[object], samples: Sequence[Sequence[int]]) -> Self:
        """From each witness's person, and the numbers of its samples with the newest last."""
        each = min(_MOST_CODES // max(len(samples), 1), _MOST_SAMPLES)
        codes: list[int] = []
        groups = []
        for own in samples:
            groups.append(range(len(codes), len(codes) + len(own[-each:])))
            codes.extend(own[-each:])
        return cls(np.array(people), np.array(codes, int), Enrolments.of(groups))

    def stretches(self, probes: np.ndarray, samples: np.ndarray, heard: np.ndarray) -> np.ndarray:
        """For each match, from the scores of its probe and of its stored sample against the panel's codes.

        `heard` [matches, witnesses] is false for the people on either side of the match.
        """
        sides = [self.enrolments.best(side) - self.enrolments.allowances for side in (probes, samples)]
        return stretches(np.stack(sides), heard)

    def crowding(self, scores_among: Callable[[np.ndarray], np.ndarray]) -> float:
        """What is added to every stretch because the witnesses resemble each other.

        `scores_among` gives the square of scores among the panel's codes at some places.
        """
        if not 1 < len(self.people) <= _MOST_PAIRED:
            return 0.0
        strangers = np.triu(self.people[:, None] != self.people)
        scores = scores_among(self.enrolments.columns[:, -1])[strangers]
        pairs = max(len(scores), _FEWEST * (_FEWEST - 1) // 2)
        highest = _at_ranks(scores[scores < _DUPLICATE], np.rint(pairs * _PAIR_SHARES).astype(int))
        excess = (highest + np.log10(_PAIR_SHARES) - _PAIR_LUCK).max()
        return float(np.clip(_PAIR_GAIN * excess, 0, _MOST_CROWDING))


def stretches(sides: np.ndarray, heard: np.ndarray, among: int | None = None) -> np.ndarray:
    """1 or more for each match, from scores [sides, matches, witnesses].

    Where the witnesses are the best of a search, `among` is how many identities it went through.
    """
    count = heard.sum(axis=1) if among is None else np.full(len(heard), among)
    counted = heard & ~_duplicates(np.where(heard, sides.max(axis=0), -np.inf), count)
    highest = _at_ranks(np.where(counted, sides, -np.inf), _RANKS).max(axis=0)
    by_chance = np.log10(np.maximum(count, _FEWEST)[:, None] / _RANKS) + _LUCK / np.sqrt(_RANKS)
    return 1 + _GAIN * np.maximum(highest - by_chance, 0).max(axis=1) / by_chance[:, 0]


def discounted(scores: np.ndarray, stretch: np.ndarray) -> np.ndarray:
    return np.minimum(scores, scores / stretch)


def _duplicates(scores: np.ndarray, count: np.ndarray) -> np.ndarray:
    """The witnesses that are taken to show the same finger as one side of the match, under another name."""
    likely, sure = scores >= _DUPLICATE, (scores >= _SURE_DUPLICATE).sum(axis=1)
    are_few = (likely.sum(axis=1) - sure <= _MOST_DUPLICATES) & (sure <= np.maximum(_MOST_DUPLICATES, count // 2))
    return likely & are_few[:, None]


def _at_ranks(scores: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """The highest scores along the last axis, counting from 1; minus infinity where there are too few."""
    missing = np.full((*scores.shape[:-1], max(ranks[-1] - scores.shape[-1], 0)), -np.inf, scores.dtype)
    return np.sort(np.concatenate([missing, scores], axis=-1), axis=-1)[..., -ranks]
