"""Galleries large enough for a shortlist, and the benchmark that fills them."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from venule import EnrollmentRefused, Gallery, Recognizer, Template
from venule.bench import distractors
from venule.datasets.synthetic import Studio
from venule.models.cells.matcher import TAIL, first_part
from venule.storage.records import Record

UNCHECKED = {"allow_poor": True, "allow_inconsistent": True, "allow_duplicate": True}
CROWD = 1500


def noise(number):
    """A template that matches only itself."""
    recognizer = Recognizer("finger")
    code = np.random.default_rng(number).integers(256, size=recognizer.model.code_size, dtype=np.uint8)
    for end in (first_part(recognizer.model.layout), len(code)):
        code[end - TAIL : end], code[end - 2] = 0, 3
    return Template(recognizer.kind, 1.0, code.tobytes())


def fill(gallery, numbers):
    with gallery._store.write() as contents:
        contents.add((Record(str(number), None, 1, noise(number).code, 0, b""), [b""]) for number in numbers)


def test_a_shortlisted_search_gives_the_scores_of_verification(local, fingers):
    local.enroll("ana", fingers[0][:3])
    fill(local, range(CROWD))
    local.enroll("ben", fingers[1][:3])
    for name, images in zip(["ana", "ben"], fingers, strict=False):
        found = local.identify(images[3], top=8)
        assert found.identity == name and len(found.candidates) == 8
        assert all(other.score == local.verify(other.identity, images[3]).score for other in found.candidates)
    assert not local.identify(fingers[2][0])
    assert len(local.identify(fingers[2][0], top=10**6).candidates) == CROWD + 2
    with pytest.raises(EnrollmentRefused, match="already enrolled as 'ben'"):
        local.enroll("bob", fingers[1][1:])


def test_the_shortlist_follows_another_writer_through_growth_and_removal(location):
    with Gallery.create(location) as writer, Gallery.open(location) as reader:
        present = set()
        for new, gone in [(range(900), []), (range(900, 1100), [5]), (range(1100, 1300), [6, 1099]), ([], [1299])]:
            fill(writer, new)
            for number in gone:
                writer.remove(str(number))
            present = (present | set(new)) - set(gone)
            for number in {0, 5, 6, 255, 256, 899, 900, 1099, 1100, 1298, 1299}:
                found = reader.identify(noise(number))
                assert found.identity == (str(number) if number in present else None)
                assert {int(other.identity) for other in found.candidates} <= present
        with writer._store.write() as contents:
            for number in range(100, 1200):
                if record := contents.find(str(number)):
                    contents.remove(record)
        assert [reader.identify(noise(number)).identity for number in (99, 100, 1200)] == ["99", None, "1200"]


def test_searches_stay_right_while_the_last_block_is_written(local):
    fill(local, range(CROWD))
    done = threading.Event()

    def search():
        while not done.is_set():
            assert local.identify(noise(CROWD - 1)).identity == str(CROWD - 1)

    with ThreadPoolExecutor(2) as pool:
        searches = [pool.submit(search) for _ in range(2)]
        try:
            for number in range(CROWD, CROWD + 12):
                local.enroll(str(number), noise(number), **UNCHECKED)
                assert local.identify(noise(number)).identity == str(number)
                local.remove(str(number))
                assert not local.identify(noise(number))
        finally:
            done.set()
    for finished in searches:
        finished.result()


@pytest.mark.parametrize("site", ["finger", "palm"])
def test_no_two_distractors_share_more_than_one_tile(site):
    model = Recognizer(site).model
    donors = np.arange(1, 12, dtype=np.uint8).repeat(model.code_size).reshape(11, -1)
    crowd, grids = distractors.Distractors(model, donors), first_part(model.layout) - TAIL
    codes = np.vstack([crowd.codes(0, 30), crowd.codes(30, 121)])[:, :grids]
    assert (codes[:11] == donors[:, :grids]).all()
    shared = {(a == b).mean() for a, b in itertools.combinations(codes, 2)}
    assert shared == {0, 256 / np.prod(model.layout.shape)}


def test_bench_searches_among_cached_distractors(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(distractors, "DONORS", 37)
    monkeypatch.setattr("venule.bench.speed.measure_speed", lambda *_: [])
    data = Studio("finger", difficulty=0).write(tmp_path / "data", identities=3, samples=4)
    sections = cli("bench", data, "--size", 1200, "--json").json()["search"]
    figures = {figure["name"]: figure["value"] for figure in sections["Among 1,200 templates"]}
    assert (figures["1 enrolled: searches"], figures["3 enrolled: searches"]) == (9, 3)
    assert figures["1 enrolled: rank-1"] == figures["3 enrolled: mate kept among rendered identities"] == 100
    assert figures["3 enrolled: misses"] == figures["1 enrolled: named strangers"] == 0
    assert [file.suffix for file in (tmp_path / "cache" / "venule").iterdir()] == [".npy"]
    assert cli("bench", data, "--size", 37**2 + 1).status == cli("bench", "--model", "lbp", "--size", 9).status == 2
