"""The other people of a gallery, heard as witnesses. The scores are scripted, so this holds for any model."""

import numpy as np
import pytest

from venule import EnrollmentRefused, Gallery
from venule.storage.records import Record

UNCHECKED = {"allow_inconsistent": True, "allow_duplicate": True}
PROBE = 999


@pytest.fixture
def crowd(local, script):
    """crowd(n) enrols the templates 0 to n - 1 under their numbers. All strangers score as a true scale says."""
    chance = np.triu(np.random.default_rng(0).exponential(0.35, script.table.shape), 1)
    script.table += chance + chance.T

    def enrol(size):
        with local._store.write() as contents:
            contents.add((Record(str(n), None, 1, script(n).code, 0, b""), [b""]) for n in range(size))

    return enrol


def share_a_nuisance(script, numbers, mean=6.0):
    scores = np.triu(np.random.default_rng(1).normal(mean, mean / 5, (len(numbers),) * 2), 1)
    script.table[np.ix_(numbers, numbers)] = scores + scores.T + 50 * np.eye(len(numbers))


@pytest.mark.parametrize(("size", "step", "mean"), [(20, 1, 6), (20, 1, 30), (60, 10, 6), (100, 10, 11), (600, 10, 6)])
def test_strangers_who_share_a_nuisance_stay_out_and_clean_owners_get_in(local, script, crowd, size, step, mean):
    crowd(size)
    strangers = range(900, 910)
    share_a_nuisance(script, [*range(0, size, step), *strangers], mean)
    assert (script.table[strangers][:, :size] >= 4).any(axis=1).all()
    for stranger in map(script, strangers):
        assert not local.identify(stranger)
        assert not any(local.verify(str(claim), stranger) for claim in range(0, 20, step))
    if size < 600:  # a search for each identity takes a while
        assert not local.duplicates()
    local.enroll("honest", script(900))
    if step > 1:
        script.set(PROBE, 1, 7)
        assert local.identify(script(PROBE)).identity == "1"
        assert local.verify("1", script(PROBE)).score == 7


def test_an_owner_far_above_the_nuisance_gets_in_and_is_still_a_duplicate(local, script, crowd):
    crowd(30)
    share_a_nuisance(script, [*range(30), PROBE], mean=3)
    script.set(PROBE, 4, 45)
    assert 4 < local.verify("4", script(PROBE)).score == local.identify(script(PROBE)).score < 45
    with pytest.raises(EnrollmentRefused, match="as '4'"):
        local.enroll("again", script(PROBE))


def test_either_side_alone_is_enough(local, script, crowd):
    crowd(50)
    for other in range(1, 20):
        script.set(0, other, 5)  # a stored sample that is like everyone
        script.set(998, 20 + other, 5)  # and such a probe
    script.set(PROBE, 0, 6)
    script.set(998, 45, 6)
    assert not local.verify("0", script(PROBE)) and not local.verify("45", script(998))


def test_a_score_is_never_raised(local, script, crowd):
    crowd(25)
    rng = np.random.default_rng(2)
    for scale in (0.01, 1, 30):
        script.table = rng.normal(0, scale, script.table.shape).astype(np.float32)
        for found in local.identify(script(PROBE), top=25).candidates:
            assert found.score == local.verify(found.identity, script(PROBE)).score
            assert found.score <= script.table[PROBE, int(found.identity)]


def test_a_persons_other_fingers_are_no_witnesses(local, script, crowd):
    crowd(20)
    fingers = range(100, 110)
    share_a_nuisance(script, [*fingers, PROBE], mean=4)
    script.set(PROBE, 100, 7)
    for finger in fingers:
        local.enroll(f"ana/{finger}", script(finger), subject="ana", **UNCHECKED)
    assert local.verify("ana/100", script(PROBE)).score == 7
    assert local.identify(script(PROBE)).identity == "ana/100"


@pytest.mark.parametrize(("size", "names", "alike"), [(0, 4, 11), (20, 6, 11), (30, 12, 25), (300, 6, 11)])
def test_one_finger_under_several_names_keeps_its_score(local, script, crowd, size, names, alike):
    crowd(size)
    same = [*range(500, 500 + names), PROBE]
    script.table[np.ix_(same, same)] = alike
    for number in same[:-1]:
        local.enroll(f"alias {number}", script(number), **UNCHECKED)
    assert local.verify("alias 500", script(PROBE)).score == local.identify(script(PROBE)).score == alike
    assert (
        len({name for pair in local.duplicates() for name in (pair.identity, pair.other) if "alias" in name}) == names
    )
    with pytest.raises(EnrollmentRefused, match="alias"):
        local.enroll("once more", script(PROBE))


def test_copies_of_one_image_are_one_witness(local, script):
    for name in range(30):
        local.enroll(str(name), script(0), **UNCHECKED)
    script.set(PROBE, 0, 10)
    assert local.verify("7", script(PROBE)).score == 10


def test_a_search_hears_its_runners_up_where_few_have_the_nuisance(local, script, crowd):
    crowd(900)
    heard = {record.name for record in read_some(local)}
    few = [number for number in range(900) if str(number) not in heard][:12]
    share_a_nuisance(script, [*few, PROBE], mean=6.5)
    assert script.table[PROBE, few].max() > local.info().threshold
    assert not local.identify(script(PROBE))


def test_verify_reads_few_rows_and_hears_the_latest_enrolments(local, path, script, crowd, monkeypatch):
    crowd(800)
    share_a_nuisance(script, [*range(790, 800), PROBE])  # the glass has just become dirty
    read, from_bytes = [], Record.from_bytes
    monkeypatch.setattr(Record, "from_bytes", lambda *row: read.append(row) or from_bytes(*row))
    with Gallery.open(path) as cold:
        assert not any(cold.verify(str(claim), script(PROBE)) for claim in range(790, 800))
        assert len(read) <= 128 + 10
        for number in range(791, 800):
            local.remove(str(number))
        assert cold.verify("790", script(PROBE)).score > 3.5  # those who have gone say no more


def read_some(gallery):
    with gallery._store.read() as contents:
        return contents.some(32, 128)
