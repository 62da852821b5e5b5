"""The figures, as SVG and PDF."""

from collections.abc import Callable, Sequence
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from venule.evaluation.report.charts import Axis, Panel, Series, as_pdf, as_svg, draw_panels
from venule.evaluation.report.tables import percent
from venule.evaluation.results import System

_DECADES = 10.0 ** np.arange(-8, 1)
_DET_TICKS = np.array([*_DECADES[:-2], 0.05, 0.2, 0.5])
_DIAGONAL = ([-12, 0], [-12, 0])
_FMR = "False match rate (FMR)"


class Plot(NamedTuple):
    name: str
    title: str
    caption: str
    svg: bytes
    pdf: bytes


def draw_plots(systems: Sequence[System]) -> list[Plot]:
    """Those of PLOTS that the systems have the measures for."""
    plots = []
    for name, (plan, title, caption) in PLOTS.items():
        if panels := plan(systems):
            drawing = draw_panels(panels)
            plots.append(Plot(name, title, caption, as_svg(drawing), as_pdf(drawing)))
    return plots


def _lines(systems: Sequence[System], curves: Sequence[Any], dotted: bool = False) -> list[Series]:
    """One line for each system that has a curve, in the same colour in every plot."""
    return [
        Series(system.name, curve[0], curve[1], place, dotted)
        for place, (system, curve) in enumerate(zip(systems, curves, strict=True))
        if curve is not None
    ]


def _deviate(rates: Any) -> np.ndarray:
    return np.array([NormalDist().inv_cdf(rate) for rate in np.clip(rates, 1e-12, 1 - 1e-12)])


def _decades(rates: Any) -> np.ndarray:
    return np.log10(np.maximum(rates, 1e-12))


def _rate_axis(label: str, pairs: int, scale: Callable[[Any], Any] = _decades, ticks: np.ndarray = _DECADES) -> Axis:
    """From about one error in `pairs` upwards."""
    low, high = scale([min(0.5 / pairs, 0.005), ticks[-1]])
    return Axis(label, low, high, dict(zip(scale(ticks), map(percent, ticks), strict=True)))


def _impostor_pairs(systems: Sequence[System]) -> int:
    return max(system.verification.impostor_pairs for system in systems)


def _up_to_100(label: str, lowest: float) -> Axis:
    span = max(100 * (1 - lowest), 0.5)
    return Axis.linear(label, max(100 - 1.1 * span, 0), 100 + 0.03 * span)


def _det(systems: Sequence[System]) -> list[Panel]:
    results = [system.verification for system in systems]
    x = _rate_axis(_FMR, _impostor_pairs(systems), _deviate, _DET_TICKS)
    y = _rate_axis("False non-match rate (FNMR)", max(r.genuine_pairs for r in results), _deviate, _DET_TICKS)
    # No errors at all lies at minus infinity; such points are drawn along the axes.
    left, bottom = x.low + 0.02, y.low + 0.02
    curves = [(np.maximum(_deviate(r.det.fmr), left), np.maximum(_deviate(r.det.fnmr), bottom)) for r in results]
    return [Panel(x, y, _lines(systems, curves), guide=_DIAGONAL)]


def _roc(systems: Sequence[System]) -> list[Panel]:
    x, curves = _rate_axis(_FMR, _impostor_pairs(systems)), []
    for det in (system.verification.det for system in systems):
        shown = slice(np.argmax(det.fmr == 0) + 1)  # up to the first point without a false match, drawn on the axis
        fmr, fnmr = np.append(1, det.fmr[shown]), np.append(0, det.fnmr[shown])
        curves.append((np.maximum(_decades(fmr), x.low), 100 * (1 - fnmr)))
    y = _up_to_100("True match rate, 1 - FNMR (%)", min(percents[-1] for _, percents in curves) / 100)
    return [Panel(x, y, _lines(systems, curves))]


def _cmc(systems: Sequence[System]) -> list[Panel]:
    found = [system.identification for system in systems]
    if not any(found):
        return []
    last = np.log10(max(2, *(len(each.cmc) for each in found if each)))
    x = Axis("Rank", -0.04 * last, 1.04 * last, {np.log10(rank): str(rank) for rank in (1, 2, 5, 10, 20, 50, 100)})
    y = _up_to_100("True positive identification rate (%)", min(each.cmc[0] for each in found if each))
    curves = [each and (np.log10(np.arange(len(each.cmc)) + 1), 100 * each.cmc) for each in found]
    return [Panel(x, y, _lines(systems, curves))]


def _claims(systems: Sequence[System]) -> list[Panel]:
    claims = [system.verification.claimed for system in systems]
    if not any(claims):
        return []
    x, y = (_rate_axis(label, _impostor_pairs(systems)) for label in ("FMR that the score claims", "Observed FMR"))
    curves = [each and (-each.thresholds[each.fmr > 0], _decades(each.fmr[each.fmr > 0])) for each in claims]
    return [Panel(x, y, _lines(systems, curves, dotted=True), guide=_DIAGONAL)]


def _histograms(systems: Sequence[System]) -> list[Panel]:
    return [_histogram(system) for system in systems]


def _histogram(system: System) -> Panel:
    result, histogram = system.verification, system.verification.histogram
    low, high = histogram.edges[[0, -1]].tolist()
    x = Axis.linear("Score", low - 0.04 * (high - low), high + 0.04 * (high - low))
    y = _rate_axis("Share of pairs", max(result.impostor_pairs, result.genuine_pairs))

    def stairs(name: str, shares: np.ndarray, style: int) -> Series:
        heights = np.maximum(_decades(shares), y.low)
        return Series(name, histogram.edges.repeat(2), [y.low, *heights.repeat(2), y.low], style, filled=True)

    impostor = stairs("impostor", histogram.impostor / result.impostor_pairs, 1)
    return Panel(x, y, [impostor, stairs("genuine", histogram.genuine / result.genuine_pairs, 0)], system.name)


PLOTS: dict[str, tuple[Callable[[Sequence[System]], list[Panel]], str, str]] = {
    "det": (_det, "DET", "Both errors at every threshold, on normal-deviate axes. Lower left is better."),
    "roc": (_roc, "ROC", "The share of genuine pairs accepted at each false match rate."),
    "cmc": (_cmc, "CMC", "The share of searches whose own identity is among the first candidates."),
    "calibration": (_claims, "Claimed against observed FMR", "Below the diagonal, the scores are cautious."),
    "histograms": (_histograms, "Score histograms", "Pairs with a refused image have no score and are left out."),
}
