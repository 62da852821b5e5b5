import shutil

import pytest
from PIL import Image


@pytest.fixture
def audit(cli):
    def run(data, *options, site="finger"):
        result = cli("audit", data, "--site", site, "--json", *options)
        assert result.status == 0
        return [(finding["kind"], finding["images"]) for finding in result.json()["findings"]]

    return run


def relabel(folder, changes, splits=None):
    """Write a manifest in which each image is labelled by its folder, but for `changes`."""
    names = sorted(path.relative_to(folder).as_posix() for path in folder.glob("*/*"))
    rows = [f"{name},{changes.get(name, name[:4])},{splits(name) if splits else ''}" for name in names]
    (folder / "manifest.csv").write_text("\n".join(["path,identity,split", *rows]))


def test_a_clean_set_has_no_findings(cli, fingers):
    assert cli("audit", fingers, "--site", "finger").out == "32 images of 8 identities: no flaw found.\n"


def test_planted_flaws_are_found_and_nothing_else(audit, own_fingers):
    Image.open(own_fingers / "0001/01.png").save(own_fingers / "0001/05.bmp")
    Image.open(own_fingers / "0002/01.png").save(own_fingers / "0002/05.jpg", quality=95)
    (own_fingers / "0003/05.png").write_bytes(b"not an image")
    for image in (2, 3, 4):
        (own_fingers / f"0008/0{image}.png").unlink()
    swapped, stranger = {"0004/01.png": "0005", "0005/02.png": "0004"}, {"0008/01.png": "0007"}
    relabel(own_fingers, swapped | stranger | {"0006/03.png": "again", "0006/04.png": "again"})
    assert audit(own_fingers) == [
        ("unusable", ["0003/05.png"]),
        ("duplicate", ["0001/01.png", "0001/05.bmp"]),
        ("duplicate", ["0002/01.png", "0002/05.jpg"]),
        ("wrong-label", ["0005/02.png"]),
        ("wrong-label", ["0004/01.png"]),
        ("same-identity", [f"0006/0{image}.png" for image in (1, 2, 3, 4)]),
        ("outlier", ["0008/01.png"]),
    ]


def test_leaks_across_a_split(audit, own_fingers):
    shutil.copy(own_fingers / "0001/01.png", own_fingers / "0008/05.png")
    relabel(own_fingers, {}, splits=lambda name: "train" if name < "0004/03" else "test")
    leaks = [sorted(images) for kind, images in audit(own_fingers) if kind == "leak"]
    assert leaks == [[f"0004/0{image}.png" for image in (1, 2, 3, 4)], ["0001/01.png", "0008/05.png"]]


def test_labels_cannot_steer_the_terminal(cli, own_fingers):
    relabel(own_fingers, {f"0001/0{image}.png": "a\x1b]0;x\x07" for image in (1, 2, 3)} | {"0001/04.png": "0002"})
    text = cli("audit", own_fingers, "--site", "finger").out
    assert r"looks like a\x1b]0;x\x07" in text


@pytest.mark.parametrize(
    ("name", "site", "options", "expected"),
    [
        (
            "sdumla",
            "finger",
            ["--include", "002", "--include", "026", "--include", "068"],
            [
                ("duplicate", ["002/right/index_1.png", "002/right/index_2.png"]),
                ("duplicate", ["026/right/ring_2.png", "026/right/ring_3.png"]),
                ("wrong-label", ["068/right/index_3.png"]),
                ("wrong-label", ["068/right/middle_1.png"]),
            ],
        ),
        (
            "fvusm-roi",
            "finger",
            ["--cropped", "--include", "050"],
            [("same-identity", [f"050_{finger}/0{n}.jpg" for finger in "34" for n in "123456"])],
        ),
        ("fvusm-raw", "finger", [], [("duplicate", ["001_4/03.jpg", "001_4/06.jpg"])]),
        ("casia", "palm", ["--include", "00?"], [("duplicate", ["001_l_940_02.jpg", "001_l_940_03.jpg"])]),
    ],
)
def test_the_known_flaws_of_real_sets(audit, shared_data, name, site, options, expected):
    assert [found for found in audit(shared_data / name, *options, site=site) if found[0] != "outlier"] == expected


def test_copies_are_found_among_images_that_the_model_refuses(audit, shared_data):
    found = audit(shared_data / "veindeep", "--include", "p06", site="dorsal")
    assert [len(images) for kind, images in found if kind == "duplicate"] == [5]
