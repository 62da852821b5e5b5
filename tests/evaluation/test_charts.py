from xml.etree import ElementTree

import pytest

from venule.evaluation.report.charts import add_legend, house_style, new_panels, to_file


def files_of(*names):
    with house_style():
        figure, [axes] = new_panels()
        add_legend(figure, [axes.plot([0, 1])[0] for _ in names], names)
        return to_file(figure, "svg"), to_file(figure, "pdf"), axes.get_window_extent().height / figure.dpi


@pytest.mark.filterwarnings("error")
def test_names_stay_text_and_take_no_room_from_the_curves():
    names = ["指静脉.onnx", "Модель Łódź", "نموذج", "😀", "<b>$\\x$&amp;", "_hidden", "W" * 200]
    svg, pdf, height = files_of(*names, "a\x00\udcff\uffff")
    text = "".join(element.text or "" for element in ElementTree.fromstring(svg).iterfind(".//{*}text"))
    assert all(name in text for name in [*names, "a???"])
    assert pdf.startswith(b"%PDF")
    assert height == pytest.approx(files_of("one")[2], rel=0.05)


def test_files_repeat_exactly_and_the_pdf_embeds_its_font():
    first, second = files_of("Café"), files_of("Café")
    assert first == second
    assert b"/FontFile2" in first[1] and b"/Type3" not in first[1]
