"""Verification error rates. A pair matches when its score is at or above the threshold."""

import math
from bisect import bisect_left
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from venule.errors import InvalidArgument

REFUSED = -math.inf  # the score of every pair that has a refused image
_ROUNDING = 1e-6  # so that 0.29 of 100 pairs is 29, not 28


class Distribution:
    """Scores in rising order, each counting once or by its weight."""

    def __init__(self, scores: np.ndarray, weights: np.ndarray | None = None) -> None:
        self.scores = scores
        self._weight_below = None if weights is None else np.concatenate([[0], np.cumsum(weights)])
        self.total = len(scores) if self._weight_below is None else self._weight_below[-1]

    def below(self, thresholds: Any) -> Any:
        if getattr(thresholds, "dtype", None) != self.scores.dtype:
            # Searching with a wider type would copy every score. Rounding up leaves each decision as it is.
            exact = np.asarray(thresholds, np.float64)
            rounded = exact.astype(self.scores.dtype)
            thresholds = np.where(rounded < exact, np.nextafter(rounded, np.inf), rounded)
        places = self.scores.searchsorted(thresholds)
        return places if self._weight_below is None else self._weight_below[places]

    def lowest_reached_by(self, share: float) -> np.floating:
        """The lowest score that at most this share reaches, or else a value just above every score."""
        needed = self.total * (1 - share) - _ROUNDING
        place = math.ceil(needed) if self._weight_below is None else self._weight_below.searchsorted(needed)
        if place > 0:
            place = self.scores.searchsorted(self.scores[place - 1], "right")
        return self.scores[place] if place < len(self.scores) else np.nextafter(self.scores[-1], np.inf)


class ErrorRates:
    """FMR and FNMR at any threshold, as fractions. Build one with `ErrorRates.of(genuine, impostor)`."""

    def __init__(self, genuine: Distribution, impostor: Distribution) -> None:
        self.genuine, self.impostor = genuine, impostor

    @classmethod
    def of(cls, genuine: ArrayLike, impostor: ArrayLike) -> Self:
        """From similarities, in any order."""
        arrays = np.asarray(genuine), np.asarray(impostor)
        precision = np.result_type(*arrays, np.float32)
        ordered = [np.sort(array.astype(precision, copy=False), axis=None) for array in arrays]
        if not all(len(scores) and not np.isnan(scores[-1]) for scores in ordered):
            raise InvalidArgument("error rates need at least one genuine and one impostor score, and no NaN")
        return cls(*map(Distribution, ordered))

    @classmethod
    def among(cls, similarities: np.ndarray, identities: np.ndarray) -> Self:
        """From the square matrix of some images against themselves."""
        is_pair, mated = np.tri(len(identities), k=-1, dtype=bool), identities[:, None] == identities
        return cls.of(similarities[is_pair & mated], similarities[is_pair & ~mated])

    def fmr(self, thresholds: Any) -> Any:
        return (self.impostor.total - self.impostor.below(thresholds)) / self.impostor.total

    def fnmr(self, thresholds: Any) -> Any:
        return self.genuine.below(thresholds) / self.genuine.total

    def threshold_at(self, fmr: float) -> np.floating:
        """The lowest impostor score at which the FMR is at most `fmr`."""
        return self.impostor.lowest_reached_by(fmr)

    def fnmr_at(self, fmr: float) -> float:
        return float(self.fnmr(self.threshold_at(fmr)))

    def eer_threshold(self) -> np.floating:
        """The score at which FMR and FNMR are closest."""
        candidates: list[np.floating] = []
        for scores in (self.genuine.scores, self.impostor.scores):
            crossing = bisect_left(scores, True, key=lambda score: self.fnmr(score) >= self.fmr(score))
            candidates.extend(scores[max(crossing - 1, 0) : crossing + 1])
        # Of two that are equally close, bob.measure takes the higher, unless it lies above all scores of one kind.
        overlap_end = min(self.genuine.scores[-1], self.impostor.scores[-1])
        candidates.sort(key=lambda score: (score > overlap_end, -score))
        return min(candidates, key=lambda score: round(float(abs(self.fmr(score) - self.fnmr(score))), 12))

    def eer(self) -> float:
        """The mean of FMR and FNMR where they are closest."""
        threshold = self.eer_threshold()
        return float(self.fmr(threshold) + self.fnmr(threshold)) / 2

    def curve_thresholds(self, points: int = 200) -> np.ndarray:
        """Thresholds that draw the DET and ROC curves, closest together where errors are rare."""

        def from_the_end(scores: np.ndarray) -> np.ndarray:
            return scores[np.geomspace(1, len(scores), points).round().astype(int) - 1]

        past_impostors = np.nextafter(self.impostor.scores[-1:], np.inf)
        thresholds = [from_the_end(self.genuine.scores), from_the_end(self.impostor.scores[::-1]), past_impostors]
        return np.unique(np.concatenate(thresholds))
