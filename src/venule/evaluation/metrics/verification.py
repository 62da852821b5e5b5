"""One-to-one measures."""

from dataclasses import dataclass

import numpy as np

from venule.evaluation.metrics.comparisons import Comparisons, Pairs
from venule.evaluation.metrics.intervals import RULE_OF_THREE, Bootstrap, Rate, error_rate
from venule.evaluation.metrics.rates import REFUSED, ErrorRates

FIXED_FMRS = (1e-2, 1e-3, 1e-4, 1e-5, 1e-6)
_CLAIMS = np.arange(0, 8.25, 0.25)
_HISTOGRAM_BINS = 80
_DRAWABLE = 1e30  # some systems write infinity for a perfect match
_WORST_PAIRS = 10


@dataclass(frozen=True)
class AtFmr:
    fmr: float
    fnmr: Rate
    threshold: float
    supported: bool  # whether there are enough impostor pairs to show so low an FMR


@dataclass(frozen=True)
class AtThreshold:
    threshold: float
    fmr: Rate
    fnmr: Rate
    false_matches: int
    false_non_matches: int
    other_fingers_fmr: Rate | None  # among the impostor pairs that show two fingers or hands of one person


@dataclass(frozen=True)
class Curve:
    thresholds: np.ndarray
    fmr: np.ndarray
    fnmr: np.ndarray


@dataclass(frozen=True)
class Histogram:
    edges: np.ndarray
    genuine: np.ndarray
    impostor: np.ndarray


@dataclass(frozen=True)
class NamedPair:
    probe: str
    reference: str
    score: float


@dataclass(frozen=True)
class Verification:
    genuine_pairs: int
    impostor_pairs: int
    other_finger_pairs: int  # of those, the pairs of one person
    eer: Rate
    eer_threshold: float
    fnmr_at_fmr: list[AtFmr]
    at_threshold: list[AtThreshold]  # this and `claimed` need scores that claim a false-match rate
    claimed: Curve | None
    det: Curve
    histogram: Histogram
    lowest_genuine: list[NamedPair]
    highest_impostor: list[NamedPair]


def measure_verification(
    comparisons: Comparisons, bootstrap: Bootstrap, threshold: float | None
) -> tuple[Verification, np.ndarray]:
    """The measures, and the EER of each bootstrap draw. `threshold` is None for scores on a foreign scale."""
    rates = ErrorRates.of(comparisons.genuine.scores, comparisons.impostor.scores)
    genuine, impostors = len(rates.genuine.scores), len(rates.impostor.scores)
    thresholds = np.unique([] if threshold is None else [3, 4, 5, 6, threshold])

    def measure(rates: ErrorRates) -> list[float]:
        return [rates.eer(), *map(rates.fnmr_at, FIXED_FMRS), *rates.fnmr(thresholds), *rates.fmr(thresholds)]

    replicates = bootstrap.replicate(comparisons, rates, measure)
    trials = [genuine] * (1 + len(FIXED_FMRS) + len(thresholds)) + [impostors] * len(thresholds)
    eer, *rest = map(error_rate, measure(rates), replicates.T, trials)
    at_fmr, fnmrs, fmrs = rest[: len(FIXED_FMRS)], rest[len(FIXED_FMRS) :], rest[len(FIXED_FMRS) + len(thresholds) :]
    related = comparisons.of_one_person(comparisons.impostor)
    verification = Verification(
        genuine_pairs=genuine,
        impostor_pairs=impostors,
        other_finger_pairs=len(related.scores),
        eer=eer,
        eer_threshold=float(rates.eer_threshold()),
        fnmr_at_fmr=[
            AtFmr(fmr, fnmr, float(rates.threshold_at(fmr)), supported=fmr * impostors >= RULE_OF_THREE)
            for fmr, fnmr in zip(FIXED_FMRS, at_fmr, strict=True)
        ],
        at_threshold=[
            AtThreshold(
                float(score),
                fmr,
                fnmr,
                round(fmr.value * impostors),
                round(fnmr.value * genuine),
                _share(comparisons, bootstrap, related.probes[related.scores >= score], related.probes),
            )
            for score, fmr, fnmr in zip(thresholds, fmrs, fnmrs, strict=False)
        ],
        claimed=None if threshold is None else _curve(rates, _CLAIMS),
        det=_curve(rates, rates.curve_thresholds()),
        histogram=_histogram(rates),
        lowest_genuine=_worst(comparisons, comparisons.genuine, rates.genuine.scores),
        highest_impostor=_worst(comparisons, comparisons.impostor, rates.impostor.scores, highest=True),
    )
    return verification, replicates[:, 0]


def measure_decisions(
    comparisons: Comparisons, bootstrap: Bootstrap, threshold: float, genuine: Pairs, impostor: Pairs
) -> AtThreshold:
    """The rates of a rule that accepts only these genuine and impostor pairs."""
    mated, related = comparisons.genuine.probes, comparisons.of_one_person(comparisons.impostor).probes
    trials, accepted = (np.bincount(rows, minlength=len(comparisons.probes)) for rows in (mated, genuine.probes))
    return AtThreshold(
        threshold,
        bootstrap.share_of_pairs(comparisons, impostor, len(comparisons.impostor.scores)),
        bootstrap.share(trials - accepted, trials, comparisons.probes, len(mated)),
        len(impostor.scores),
        len(mated) - len(genuine.scores),
        _share(comparisons, bootstrap, comparisons.of_one_person(impostor).probes, related),
    )


def _share(comparisons: Comparisons, bootstrap: Bootstrap, errors: np.ndarray, trials: np.ndarray) -> Rate | None:
    """For pairs that have one person on both sides, from the probe of each error and of each trial."""
    if not trials.size:
        return None
    counts = [np.bincount(rows, minlength=len(comparisons.probes)) for rows in (errors, trials)]
    return bootstrap.share(counts[0], counts[1], comparisons.probes, trials.size)


def _curve(rates: ErrorRates, thresholds: np.ndarray) -> Curve:
    return Curve(thresholds, rates.fmr(thresholds), rates.fnmr(thresholds))


def _compared(ordered: np.ndarray) -> np.ndarray:
    """Sorted scores, less those of refused images."""
    return ordered[ordered.searchsorted(ordered.dtype.type(REFUSED), "right") :]


def _histogram(rates: ErrorRates) -> Histogram:
    genuine, impostor = _compared(rates.genuine.scores), _compared(rates.impostor.scores)
    # Duplicate images score far above the rest; they join the last bin rather than stretch the axis.
    ends = np.concatenate([genuine[:1], genuine[len(genuine) * 995 // 1000 :][:1], impostor[:1], impostor[-1:]])
    low, high = np.clip([ends.min(), ends.max()] if ends.size else [0, 1], -_DRAWABLE, _DRAWABLE).tolist()
    edges = np.linspace(low, high if high > low else low + max(1, abs(low)), _HISTOGRAM_BINS + 1)
    limits = np.append(edges[:-1], np.inf)
    return Histogram(edges, np.diff(rates.genuine.below(limits)), np.diff(rates.impostor.below(limits)))


def _worst(comparisons: Comparisons, pairs: Pairs, ordered: np.ndarray, highest: bool = False) -> list[NamedPair]:
    ordered = _compared(ordered)
    if not comparisons.probes or not ordered.size:
        return []
    wanted = ordered[::-1][:_WORST_PAIRS] if highest else ordered[:_WORST_PAIRS]
    places = np.flatnonzero(pairs.scores >= wanted[-1] if highest else pairs.scores <= wanted[-1])
    found = pairs.scores[places]
    worst = np.concatenate([places[found == score][:_WORST_PAIRS] for score in dict.fromkeys(wanted)])[:_WORST_PAIRS]
    return [
        NamedPair(comparisons.probes[probe].name, comparisons.references[reference].name, float(score))
        for score, probe, reference in zip(*pairs.take(worst), strict=True)
    ]
