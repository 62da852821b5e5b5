from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from venule.evaluation.report.charts import Axis, Panel, Series, as_pdf, as_svg, draw_panels

UNIT = Axis("", 0, 1, {0: "0", 1: "1"})


def elements(drawing, tag):
    return list(ElementTree.fromstring(as_svg(drawing)).iterfind(f".//{{*}}{tag}"))


def points(element):
    return np.array(element.get("points").replace(",", " ").split(), float).reshape(-1, 2)


def test_a_line_is_cut_where_it_leaves_the_axes():
    drawing = draw_panels([Panel(UNIT, UNIT, [Series("", [-1, 0.5, 1], [-0.25, 0.5, 1.5], 0)])])
    *_, line, (top_left, origin, bottom_right) = map(points, elements(drawing, "polyline"))
    size = bottom_right[0] - origin[0], top_left[1] - origin[1]
    assert (line - origin) / size == pytest.approx(np.array([[0, 0.25], [0.5, 0.5], [0.75, 1]]), abs=1e-4)


def test_one_area_shows_through_another():
    drawing = draw_panels([Panel(UNIT, UNIT, [Series("", [0, 0.5, 1], [0, 1, 0], 0, filled=True)])])
    [area] = elements(drawing, "polygon")
    assert "fill-opacity: 0.6" in area.get("style")


@pytest.mark.parametrize("name", ["指静脉.onnx", "Модель Łódź", "نموذج", "모델", "😀", "<b>$x$&amp;", "W" * 200])
def test_a_name_stays_text_and_stays_on_the_page(name):
    drawing = draw_panels([Panel(UNIT, UNIT, [Series(name, [0, 1], [0, 1], 0)])])
    assert name in "".join(text.text or "" for text in elements(drawing, "text"))
    left, bottom, right, top = drawing.getBounds()
    assert min(left, bottom, drawing.width - right, drawing.height - top) >= 0
    assert as_pdf(drawing).startswith(b"%PDF")


@given(st.text(st.characters(), min_size=1))
def test_any_name_gives_a_readable_file(name):
    drawing = draw_panels([Panel(UNIT, UNIT, [Series(name, [0], [0], 0)], title=name + "\x00\udcff")])
    assert elements(drawing, "circle")  # a single point is marked
    assert as_pdf(drawing).startswith(b"%PDF")


def test_a_pdf_repeats_exactly_and_embeds_its_only_font():
    first, second = (as_pdf(draw_panels([Panel(UNIT, UNIT, [], "Café")])) for _ in range(2))
    assert first == second
    assert first.count(b"/BaseFont") == first.count(b"/FontFile2") == 1


@pytest.mark.parametrize(
    ("axis", "labels"),
    [
        (Axis.linear("", -0.12, 0.42), "-0.1 0 0.1 0.2 0.3 0.4"),
        (Axis.linear("", 0, 2, least_step=1), "0 1 2"),
        (Axis.linear("", 0, 1e30), "0 2e+29 4e+29 6e+29 8e+29 1e+30"),
        (Axis("", 0, 1, {0: "a", 0.49: "crowded", 0.5: "b", 2: "outside"}), "a b"),
    ],
)
def test_ticks_are_round_and_never_collide(axis, labels):
    drawing = draw_panels([Panel(axis, UNIT._replace(ticks={}), [])])
    assert [text.text for text in reversed(elements(drawing, "text")) if text.text] == labels.split()
