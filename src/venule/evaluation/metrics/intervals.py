"""95% intervals by bootstrap over people.

Pairs that share a person are not independent, so people are redrawn rather than scores. A person who is drawn
twice counts twice, and a pair of two people counts as the product of their counts.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from venule.datasets import Sample
from venule.evaluation.metrics.comparisons import Comparisons, Pairs
from venule.evaluation.metrics.rates import Distribution, ErrorRates

REPLICATES = 1000
RULE_OF_THREE = 3  # n trials without an error show, at 95%, only that the rate is under 3 / n
_KEPT_IN_FULL = 8192
_THINNING = 8


@dataclass(frozen=True)
class Rate:
    """A fraction, with its interval where the people behind it are known."""

    value: float
    interval: tuple[float, float] | None = None


def central_interval(replicates: np.ndarray) -> tuple[float, float] | None:
    replicates = replicates[~np.isnan(replicates)]
    if not replicates.size:
        return None
    low, high = np.quantile(replicates, [0.025, 0.975])
    return float(low), float(high)


def error_rate(value: float, replicates: np.ndarray, trials: int) -> Rate:
    """Redrawing cannot make errors that were never seen, so the upper end is at least what the trials can show."""
    if (interval := central_interval(replicates)) is None:
        return Rate(float(value))
    floor = min(RULE_OF_THREE / trials, 1)
    return Rate(float(value), (float(min(interval[0], value)), float(max(interval[1], value, floor))))


class Bootstrap:
    """The same people and seed give the same draws, which is what pairs the replicates of two systems."""

    def __init__(self, samples: Iterable[Sample], seed: int) -> None:
        self.people = sorted({sample.person for sample in samples})
        self._numbers = {person: number for number, person in enumerate(self.people)}
        self._rng = np.random.default_rng(seed)
        count = len(self.people)
        draws = (self._rng.integers(count, size=count) for _ in range(REPLICATES if count > 1 else 0))
        self._counts = [np.bincount(draw, minlength=count).astype(np.float32) for draw in draws]

    def share(self, errors: np.ndarray, trials: np.ndarray, probes: Sequence[Sample], distinct: int = 0) -> Rate:
        """The rate of errors, given how many errors and trials each probe had.

        A probe's trials count as repeats of one, unless `distinct` says how many different ones there are in all.
        """
        value = errors.sum() / trials.sum()
        if not self._counts:
            return Rate(float(value))
        owners = self._numbers_of(probes)
        by_person = np.column_stack([np.bincount(owners, n, len(self.people)) for n in (errors, trials)])
        redrawn = np.array([counts @ by_person for counts in self._counts])
        redrawn = redrawn[redrawn[:, 1] > 0]
        return error_rate(value, redrawn[:, 0] / redrawn[:, 1], distinct or int(np.count_nonzero(trials)))

    def share_of_pairs(self, comparisons: Comparisons, errors: Pairs, trials: int) -> Rate:
        """The rate of rare errors among so many pairs of strangers, whose own number hardly changes between draws."""
        value, count = len(errors.scores) / trials, len(self.people)
        if not self._counts:
            return Rate(value)
        first = self._numbers_of(comparisons.probes)[errors.probes]
        second = self._numbers_of(comparisons.references)[errors.references]
        both, times = np.unique(first * count + second, return_counts=True)
        first, second = np.divmod(both, count)
        redrawn = [times @ (counts[first] * np.where(first == second, 1, counts[second])) for counts in self._counts]
        return error_rate(value, np.minimum(np.array(redrawn) / trials, 1), trials)

    def replicate(
        self, comparisons: Comparisons, rates: ErrorRates, measure: Callable[[ErrorRates], list[float]]
    ) -> np.ndarray:
        """`measure` on each draw, as [REPLICATES, measures]; NaN where a draw lacks one kind of pair."""
        results = np.full((REPLICATES, len(measure(rates))), np.nan)
        if not self._counts:
            return results
        genuine = self._weigher(comparisons, comparisons.genuine, rates.genuine.scores, np.less)
        impostor = self._weigher(comparisons, comparisons.impostor, rates.impostor.scores[::-1], np.greater)
        for result, counts in zip(results, self._counts, strict=True):
            redrawn = ErrorRates(genuine(counts), impostor(counts))
            if redrawn.genuine.total and redrawn.impostor.total:
                result[:] = measure(redrawn)
        return results

    def _weigher(
        self, comparisons: Comparisons, pairs: Pairs, worst_first: np.ndarray, is_worse: np.ufunc
    ) -> Callable[[np.ndarray], Distribution]:
        places, weights = _thin(pairs.scores, worst_first, is_worse, self._rng)
        kept = pairs.take(places)
        first = self._numbers_of(comparisons.probes)[kept.probes]
        second = self._numbers_of(comparisons.references)[kept.references]
        second[second == first] = -1  # one person on both sides is counted once, through the 1 appended below

        def weigh(counts: np.ndarray) -> Distribution:
            counts = np.append(counts, 1.0)
            return Distribution(kept.scores, weights * counts[first] * counts[second])

        return weigh

    def _numbers_of(self, samples: Sequence[Sample]) -> np.ndarray:
        return np.array([self._numbers[sample.person] for sample in samples])


def _thin(
    scores: np.ndarray, worst_first: np.ndarray, is_worse: np.ufunc, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The places, in order of score, and the weights of a stratified sample that stands for all the scores.

    Errors come from the worst scores, so those are all kept; each milder tier is larger and sampled more thinly.
    """
    places, weights = [], []
    stride, covered, edge = 1, 0, None
    while covered < len(scores):
        drawn = rng.integers(len(scores), size=len(scores) // stride) if stride > 1 else None
        candidates = scores if drawn is None else scores[drawn]
        inside = np.ones(len(candidates), bool) if edge is None else ~is_worse(candidates, edge)
        end, next_edge = len(scores), None
        if _KEPT_IN_FULL * stride < len(scores):
            next_edge = worst_first[_KEPT_IN_FULL * stride]
            inside &= is_worse(candidates, next_edge)
            end = int(np.count_nonzero(is_worse(worst_first[: _KEPT_IN_FULL * stride], next_edge)))
        if (chosen := np.flatnonzero(inside) if drawn is None else drawn[inside]).size:
            places.append(chosen)
            weights.append(np.full(len(chosen), (end - covered) / len(chosen)))
            covered, edge = end, next_edge
        stride *= _THINNING
    order = np.argsort(scores[np.concatenate(places)])
    return np.concatenate(places)[order], np.concatenate(weights)[order]
