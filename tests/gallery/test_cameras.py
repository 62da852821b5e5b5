"""A camera's profile, on synthetic frames seen through smudged glass."""

import base64
import functools
import shutil
import sqlite3
from contextlib import closing, suppress
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from venule import EnrollmentRefused, Gallery, Recognizer, UnusableImage
from venule.datasets.synthetic import Studio
from venule.datasets.synthetic.nuisances import Nuisance
from venule.datasets.synthetic.objects import rod
from venule.regions import Region

CLEAN, SMUDGED, RESMUDGED = None, Nuisance("smudge", 1.5, seed=1), Nuisance("smudge", 1.5, seed=2)
PEOPLE, STRANGERS = range(9), range(9, 12)
PASSPHRASE = "pâte à choux"


@functools.cache
def frames_of(person):
    return Studio("finger", seed=1, difficulty=0).images(person, 4)


def frame(person, sample, glass):
    return glass.apply(frames_of(person)[sample], 4 * person + sample).image if glass else frames_of(person)[sample]


@functools.cache
def probe(person, glass, sample=3):
    return Recognizer("finger").region(frame(person, sample, glass))


def enrol(gallery, people, glass, **options):
    for person in people:
        gallery.enroll(str(person), [probe(person, glass, sample) for sample in range(3)], **options)


def scores(gallery, people, glass, **options):
    return np.array([gallery.verify(str(person), probe(person, glass), **options).score for person in people])


def reasons(gallery):
    return {camera.name: [finding.reason for finding in camera.findings] for camera in gallery.info().cameras}


def stored_profile(gallery):
    with gallery.ledgers.read("venule_cameras") as ledger:
        return ledger.get(1)


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    """Galleries that were filled one person at a time, through each glass."""
    folder = tmp_path_factory.mktemp("cameras")
    for name, glass in [("clean", CLEAN), ("smudged", SMUDGED)]:
        with Gallery.create(folder / name, key_file=folder / "key") as gallery:
            enrol(gallery, PEOPLE, glass)
    return folder


@pytest.fixture
def copy_of(originals, path, monkeypatch):
    def open_copy(name):
        monkeypatch.setenv("VENULE_KEY_FILE", str(originals / "key"))
        return Gallery.open(shutil.copy(originals / name, path.with_name(name)))

    return open_copy


def test_the_smudge_would_let_strangers_in():
    recognizer = Recognizer("finger")
    owners, strangers = ([recognizer.encode(probe(person, SMUDGED)) for person in side] for side in (PEOPLE, STRANGERS))
    assert np.mean(recognizer.scores(owners, strangers) > 4) > 0.1


@pytest.mark.parametrize("size", [1, 2, 3])
def test_a_small_gallery_on_smudged_glass_takes_owners_and_nothing_else(local, size):
    enrol(local, range(size), SMUDGED)  # nobody is refused as a duplicate
    impostors = [probe(other, SMUDGED) for other in STRANGERS]
    with suppress(UnusableImage):
        impostors.append(local.recognizer.region(SMUDGED.apply(rod(1, shape=frames_of(0)[0].shape)[0]).image))
    for person in range(size):
        assert local.verify(str(person), probe(person, SMUDGED))
        assert not any(local.verify(str(person), impostor) for impostor in impostors)
    assert not any(map(local.identify, impostors)) and local.duplicates() == []
    with pytest.raises(EnrollmentRefused, match="already enrolled as '0'"):
        local.enroll("alias", probe(0, SMUDGED))


def test_owners_get_in_on_any_state_of_the_glass_and_the_operator_is_told(copy_of):
    gallery = copy_of("smudged")
    assert reasons(gallery) == {"default": ["dirty-glass"]}
    for glass in (SMUDGED, CLEAN):
        assert [gallery.identify(probe(person, glass)).identity for person in PEOPLE] == [*map(str, PEOPLE)]
        assert not any(gallery.identify(probe(other, glass)) for other in STRANGERS)
    scores(gallery, PEOPLE, CLEAN)
    assert reasons(gallery) == {"default": []}


def test_a_profile_leaves_clean_glass_and_other_frames_alone(copy_of):
    clean, smudged = copy_of("clean"), copy_of("smudged")
    assert reasons(clean) == {"default": []} and not stored_profile(clean)["layers"]
    larger = np.kron(frames_of(0)[3], np.ones((2, 2), np.uint8))
    for gallery, image in [(clean, frames_of(0)[3]), (smudged, frames_of(0)[3]), (smudged, larger)]:
        assert gallery.verify("0", image) == gallery.verify("0", gallery.recognizer.encode(image))


def test_new_dirt_is_learned_from_accepted_probes_and_never_from_failures(copy_of, path):
    gallery = copy_of("clean")
    before = stored_profile(gallery), gallery.verify("0", probe(0, RESMUDGED))
    for person in PEOPLE:
        assert not any(gallery.verify(str(person), probe(other, RESMUDGED)) for other in STRANGERS)
    assert (stored_profile(gallery), gallery.verify("0", probe(0, RESMUDGED))) == before
    for _ in range(3):
        scores(gallery, PEOPLE, RESMUDGED)
    with Gallery.open(path.with_name("clean")) as other:
        assert reasons(other) == {"default": ["dirty-glass"]}
        assert other.verify("0", probe(0, RESMUDGED)).score > 1.2 * before[1].score
        other.remove("0")
        assert stored_profile(other)["sighted"] is None


def test_a_gallery_that_is_being_written_still_verifies_and_warns(copy_of, path):
    gallery = copy_of("clean")
    with closing(sqlite3.connect(path.with_name("clean"), isolation_level=None)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        for _ in range(2):
            scores(gallery, PEOPLE, SMUDGED)
        assert reasons(gallery) == {"default": ["dirty-glass"]} and not stored_profile(gallery)["dirty"]


def test_the_profile_shows_nobody_and_forgets_whoever_is_removed(copy_of, local):
    gallery = copy_of("smudged")
    [layer] = stored_profile(gallery)["layers"]
    assert base64.b64decode(layer["picture"]["picture"])
    for person in PEOPLE[2:]:
        gallery.remove(str(person))
    [layer] = stored_profile(gallery)["layers"]
    assert layer["picture"] is None and [visit[0] for visit in layer["visits"]] == ["0", "1"]
    # What is left is what there would be had the others never come.
    enrol(local, range(2), SMUDGED)
    assert scores(gallery, range(2), SMUDGED) == pytest.approx(scores(local, range(2), SMUDGED))
    gallery.remove("1")
    alone = Recognizer("finger").compare(probe(0, SMUDGED, 0), probe(0, SMUDGED, 0))
    assert not stored_profile(gallery)["layers"] and gallery.verify("0", probe(0, SMUDGED, 0)).score == alone.score


def test_the_profile_follows_a_backup_a_rekey_and_an_upgrade(copy_of, location, tmp_path):
    gallery = copy_of("smudged")
    expected = scores(gallery, range(2), SMUDGED)
    gallery.backup(tmp_path / "backup", PASSPHRASE)
    with Gallery.restore(location, tmp_path / "backup", PASSPHRASE) as restored:
        restored.rekey(tmp_path / "new.key")
        restored.upgrade("filter-bits")
        restored.upgrade()
        assert scores(restored, range(2), SMUDGED) == pytest.approx(expected)
        enrol(restored, [0], SMUDGED)  # a repeat is still known as one
        assert restored.entries()[0].samples == 3


def test_each_camera_has_its_own_profile_from_the_command_line(cli, path, tmp_path):
    for camera, people, glass in [("yard", range(3), SMUDGED), ("hall", range(3, 5), Nuisance("flicker"))]:
        for person in people:
            (folder := tmp_path / camera / str(person)).mkdir(parents=True)
            for sample in range(2):
                Image.fromarray(frame(person, sample, glass)).save(folder / f"{sample}.png")
        assert cli("gallery", "import", path, tmp_path / camera, "--camera", camera).status == 0
    Image.fromarray(frame(0, 3, SMUDGED)).save(image := tmp_path / "probe.png")
    assert [cli("verify", path, name, image, "--camera", "yard").status for name in "012"] == [0, 1, 1]
    assert reasons(Gallery.open(path)) == {"hall": ["flicker"], "yard": ["dirty-glass"]}
    assert "yard: something that is not veins" in cli("gallery", "info", path).out
    assert cli("verify", path, "0", image, "--camera", " ").status == 2


def test_a_kept_region_knows_its_place():
    region = replace(probe(0, CLEAN), flicker=0.25)
    kept = Region.from_bytes(region.to_bytes())
    assert np.hypot(kept.grid.x - region.grid.x, kept.grid.y - region.grid.y).max() < 0.5 * region.grid.pitch()
    assert kept.flicker == 0.25 and (kept.pixels == region.pixels).all()
