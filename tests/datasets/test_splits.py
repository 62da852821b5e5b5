from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from venule.datasets import Dataset, Sample, load_dataset
from venule.datasets.splits import Split


def dataset(people, images):
    names = [
        (f"{person}/{finger}/{image}", person, finger)
        for person in range(people)
        for finger in "ab"
        for image in range(images)
    ]
    return Dataset.of(
        (Sample(Path(name), name, f"{person}{finger}", str(person)) for name, person, finger in names), ""
    )


@pytest.mark.parametrize(
    ("ratio", "images", "shares"),
    [
        ("5:1", 6, (5, 0, 1)),
        ("2:1", 6, (4, 0, 2)),
        ("4:1:1", 6, (4, 1, 1)),
        ("75:25", 12, (9, 0, 3)),
        ("1:99", 2, (1, 0, 1)),
        ("first", 12, (1, 0, 11)),
    ],
)
def test_a_closed_set_divides_every_identity_by_the_ratio(ratio, images, shares):
    for part, share in zip(Split("closed-set", ratio).apply(dataset(3, images)), shares, strict=True):
        assert list(Counter(sample.identity for sample in part).values()) == ([share] * 6 if share else [])


@given(st.integers(2, 12), st.integers(2, 7), st.sampled_from(["1:1", "9:1", "1:1:1"]), st.integers(0, 9))
def test_the_parts_cover_the_data_set_and_share_nothing(people, images, ratio, seed):
    whole = dataset(people, images)
    for kind in ("closed-set", "subject-disjoint"):
        parts = Split(kind, ratio, seed).apply(whole)
        assert parts.training and parts.test
        assert sorted(sample.name for part in parts for sample in part) == sorted(sample.name for sample in whole)
    assert sum(len({sample.person for sample in part}) for part in parts) == people


def test_leaving_people_out_does_not_move_the_others_images():
    split, whole = Split("closed-set", "2:1", seed=3), dataset(9, 6)
    assert set(split.apply(whole.select(include=["[2-4]"])).test) < set(split.apply(whole).test)
    assert split.apply(whole) != Split("closed-set", "2:1", seed=4).apply(whole)


def test_one_placement_at_two_wavelengths_stays_on_one_side(tmp_path):
    for name in (f"{hand}_{band}_{shot}.png" for hand in range(5) for band in (850, 940) for shot in range(4)):
        (tmp_path / name).touch()
    training, _, test = Split("closed-set", "1:1").apply(load_dataset(tmp_path, layout="{identity}_{band}_{sample}"))
    assert (len(training), len(test)) == (20, 20)
    assert {sample.name.replace("850", "940") for sample in test} <= {sample.name for sample in test}
