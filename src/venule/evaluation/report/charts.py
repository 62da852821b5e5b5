"""Line charts, drawn once with ReportLab and saved as SVG or PDF. Lengths are in points, and y runs upwards."""

import math
import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from reportlab.graphics import renderPDF, renderSVG
from reportlab.graphics.shapes import Circle, Drawing, Group, Polygon, PolyLine, Shape, String
from reportlab.lib.colors import HexColor
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.pdfmetrics import registerFont, stringWidth
from reportlab.pdfbase.ttfonts import TTFont

# Okabe and Ito's colours, and a dash for each, so that lines differ for colour-blind readers and in print.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_DASHES = (None, (6, 2.5), (9, 2.5, 1.6, 2.5), (1.6, 2.5))
_WIDTH, _LEFT, _RIGHT = 380, 72, 364  # of a panel, and of its axes
_SIZE, _LINE = 9, 12  # of text

# Vera comes with ReportLab and is embedded, as publishers demand. For Chinese, Japanese, Korean, Greek and Cyrillic
# there are fonts that PDF readers supply, each with the letters of one encoding. A browser shows any script in the SVG.
_LATIN = TTFont("Vera", "Vera.ttf")
_SUPPLIED = {"STSong-Light": "gbk", "HYGothic-Medium": "euc_kr"}
for _face in (_LATIN, *map(UnicodeCIDFont, _SUPPLIED)):
    registerFont(_face)
_SVG_FONTS = {font: {"family": "'DejaVu Sans', Verdana, sans-serif"} for font in (_LATIN.fontName, *_SUPPLIED)}


class Axis(NamedTuple):
    label: str
    low: float
    high: float
    ticks: dict[float, str]  # those out of range, or too close to a higher one, are left out

    @classmethod
    def linear(cls, label: str, low: float, high: float, least_step: float = 0) -> "Axis":
        """With ticks at round numbers."""
        wanted = max((high - low) / 8, least_step)
        decade = 10.0 ** math.floor(math.log10(wanted))
        step = next(factor * decade for factor in (1, 2, 5, 10) if factor * decade >= wanted)
        values = [step * count for count in range(math.floor(low / step), math.ceil(high / step) + 1)]
        return cls(label, low, high, {value: f"{value:.14g}" for value in values})


class Series(NamedTuple):
    name: str
    x: ArrayLike
    y: ArrayLike
    style: int  # picks the colour and the dash
    dotted: bool = False  # marks each point
    filled: bool = False  # an area, not a line


class Panel(NamedTuple):
    x: Axis
    y: Axis
    series: Sequence[Series]
    title: str = ""
    guide: tuple[ArrayLike, ArrayLike] | None = None  # a thin grey line behind the series


def draw_panels(panels: Sequence[Panel]) -> Drawing:
    """One panel, or rows of two lower ones."""
    height = 236 if len(panels) == 1 else 130
    rows, top = Group(), 0
    for start in range(0, len(panels), 2):
        row = panels[start : start + 2]
        top -= 8 + _LINE * max(len(_wrapped(panel.title)) for panel in row) + height
        groups = [
            Group(*_panel(panel, height), transform=(1, 0, 0, 1, column * _WIDTH, top))
            for column, panel in enumerate(row)
        ]
        for group in groups:
            rows.add(group)
        top = math.floor(min(group.getBounds()[1] for group in groups)) - 4
    rows.translate(0, -top)
    return Drawing(_WIDTH * min(len(panels), 2), -top, rows)


def as_svg(drawing: Drawing) -> bytes:
    size = {"width": f"{drawing.width}pt", "height": f"{drawing.height}pt", "stroke-linejoin": "round"}
    svg = renderSVG.drawToString(drawing, fontHacks=_SVG_FONTS, svgAttrs=size, use_fp_str=True)
    return re.sub(r"\s*<(title|desc)>\.\.\.</\1>", "", svg).encode()  # a placeholder, which would show as a tooltip


def as_pdf(drawing: Drawing) -> bytes:
    drawing.initialFontName = _LATIN.fontName  # or the file would list a font that it does not embed
    return renderPDF.drawToString(drawing, invariant=True, pageCompression=True)


def _panel(panel: Panel, height: int) -> Iterator[Shape]:
    """The axes' bottom lies at y = 0, with the title above them and the legend below."""
    corner, extent = np.array([_LEFT, 0]), np.array([_RIGHT - _LEFT, height])

    def shares(x: ArrayLike, y: ArrayLike) -> np.ndarray:
        return np.column_stack([_share(panel.x, x), _share(panel.y, y)])

    for place, label in _ticks(panel.x, _RIGHT - _LEFT, _width):
        x = _LEFT + place
        yield _rule([x, 0, x, height], "#e6e6e6")
        yield _rule([x, 0, x, -3.5], "#000000")
        yield _text(label, min(x, _WIDTH - _width(label) / 2), -14, "middle")
    y_ticks = dict(_ticks(panel.y, height, lambda label: _SIZE))
    for y, label in y_ticks.items():
        yield _rule([_LEFT, y, _RIGHT, y], "#e6e6e6")
        yield _rule([_LEFT, y, _LEFT - 3.5, y], "#000000")
        yield _text(label, _LEFT - 6, y - 3, "end")
    if panel.guide and len(points := _clipped(shares(*panel.guide))):
        yield _rule((corner + extent * points).ravel().tolist(), "#999999")
    for series in panel.series:
        points = shares(series.x, series.y)
        if len(shown := corner + extent * _clipped(points)):
            yield _mark(series, shown.ravel().tolist())
        if series.dotted or len(points) == 1:
            for x, y in (corner + extent * points[_inside(points)]).tolist():
                yield Circle(x, y, 1.5, fillColor=_colour(series), strokeColor=None)
    yield _rule([_LEFT, height, _LEFT, 0, _RIGHT, 0], "#000000")
    yield _text(panel.x.label, (_LEFT + _RIGHT) / 2, -28, "middle")
    beside_ticks = max(_SIZE, _LEFT - 14 - max(map(_width, y_ticks.values()), default=0))
    yield Group(_text(panel.y.label, 0, 0, "middle"), transform=(0, 1, -1, 0, beside_ticks, height / 2))
    for row, line in enumerate(reversed(_wrapped(panel.title))):
        yield _text(line, _LEFT, height + 6 + row * _LINE)
    yield from _legend([series for series in panel.series if series.name])


def _legend(named: Sequence[Series]) -> Iterator[Shape]:
    """Under the axes, where it hides no curve however many or long the names are."""
    x, y = float(_LEFT), -46
    for series in named:
        lines = _wrapped(series.name)
        width = 26 + max(map(_width, lines), default=0)
        if x > _LEFT and x + width > _RIGHT:
            x, y = _LEFT, y - _LINE
        yield _mark(series, [x, y, x + 21, y, x + 21, y + 6, x, y + 6] if series.filled else [x, y + 3, x + 21, y + 3])
        for row, line in enumerate(lines):
            yield _text(line, x + 26, y - row * _LINE)
        x, y = (_RIGHT, y - (len(lines) - 1) * _LINE) if len(lines) > 1 else (x + width + 14, y)


def _share(axis: Axis, values: ArrayLike) -> np.ndarray:
    return (np.asarray(values, float) - axis.low) / (axis.high - axis.low)


def _ticks(axis: Axis, length: float, size_of: Callable[[str], float]) -> Iterator[tuple[float, str]]:
    taken = math.inf
    for value, label in sorted(axis.ticks.items(), reverse=True):
        place, reach = length * float(_share(axis, value)), size_of(label) / 2 + 2
        if -0.01 <= place <= length + 0.01 and place + reach <= taken:
            yield place, label
            taken = place - reach


def _inside(points: np.ndarray) -> np.ndarray:
    return (abs(points - 0.5) <= 0.5 + 1e-9).all(axis=1)


def _clipped(points: np.ndarray) -> np.ndarray:
    """The part of a path that lies in the unit square. The path must not leave the square and come back."""
    if not len(points):
        return points
    steps = places = np.arange(len(points), dtype=float)
    for gaps in (*points.T, *points.T - 1):  # to each of the four sides
        crossing = np.flatnonzero(gaps[:-1] * gaps[1:] < 0)
        places = np.union1d(places, crossing + gaps[crossing] / (gaps[crossing] - gaps[crossing + 1]))
    points = np.column_stack([np.interp(places, steps, column) for column in points.T])
    return points[_inside(points)]


def _colour(series: Series) -> Any:
    return HexColor(_COLOURS[series.style % len(_COLOURS)])


def _mark(series: Series, points: list[float]) -> Shape:
    if series.filled:
        return Polygon(points, fillColor=_colour(series).clone(alpha=0.6), strokeColor=None)
    dash = _DASHES[series.style % len(_DASHES)]
    return PolyLine(points, strokeColor=_colour(series), strokeWidth=1.6, strokeDashArray=dash)


def _rule(points: list[float], colour: str) -> Shape:
    return PolyLine(points, strokeColor=HexColor(colour), strokeWidth=0.8)


def _font(text: str) -> str:
    fitting = (font for font, code in _SUPPLIED.items() if text.encode(code, "ignore").decode(code) == text)
    is_latin = all(ord(letter) in _LATIN.face.charToGlyph for letter in text)
    return _LATIN.fontName if is_latin else next(fitting, _LATIN.fontName)


def _width(text: str) -> float:
    return sum(stringWidth(letter, _font(letter), _SIZE) for letter in text)


def _wrapped(name: str) -> list[str]:
    """A system's name in lines that fit beside the axes, less what XML cannot hold."""
    name = re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", "?", name)
    attempts = (textwrap.wrap(name, letters) for letters in range(64, 0, -4))
    return next(lines for lines in attempts if all(_width(line) <= _RIGHT - _LEFT - 26 for line in lines))


def _text(text: str, x: float, y: float, anchor: str = "start") -> Shape:
    # The SVG renderer misplaces text whose y is not a whole number of half points.
    return String(x, round(2 * y) / 2, text, fontName=_font(text), fontSize=_SIZE, textAnchor=anchor)
