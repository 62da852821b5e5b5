"""Whether strangers stay out, and owners get in, when images share something that is not veins.

python benchmarks/nuisances.py DATA [--sets sdumla wilches:0:60] [--nuisances smudge ring] [--strengths 0.5 1 2]

DATA holds a folder for each set, and rigs/. The defaults take about ten minutes of one core; --full runs every nuisance
at three strengths on more people. docs/benchmarks.md explains each column.
"""

import argparse
import logging
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from venule import Gallery, Recognizer, UnusableImage
from venule.datasets import load_dataset
from venule.datasets.synthetic import objects
from venule.datasets.synthetic.nuisances import HELD_OUT, KINDS, Nuisance
from venule.errors import EnrollmentRefused, Reason
from venule.images import decode
from venule.regions import Region
from venule.sites import Site

SITES = {"sdumla": "finger", "nupt": "finger", "casia": "palm", "wilches": "dorsal"}
USUAL = ["smudge", "plaster", "flicker", "defocus", "ring", "moire", "jpeg", "timestamp", "glare", *HELD_OUT]
ENROLLED_SAMPLES, STRANGER_SAMPLES, THRESHOLD = 3, 2, 4
Outcome = Region | Reason


class Person(NamedTuple):
    """One finger or hand, with its frames and where the skin lies in each."""

    identity: str
    subject: str
    frames: list[np.ndarray]
    skins: list[np.ndarray | None]


class Cast(NamedTuple):
    name: str
    recognizer: Recognizer
    members: list[Person]  # each has three frames to enrol, and one from its last session to probe with
    strangers: list[Person]

    def regions(self, nuisance: Nuisance | None) -> dict[str, list[Outcome]]:
        regions, sample = {}, 0
        for person in self.members + self.strangers:
            regions[person.identity] = []
            for frame, skin in zip(person.frames, person.skins, strict=True):
                image = nuisance.apply(frame, sample := sample + 1, skin).image if nuisance else frame
                regions[person.identity].append(region_of(self.recognizer, image))
        return regions


def cast_of(data: Path, choice: str, members: int, strangers: int) -> Cast:
    """People spread evenly through a set, or through the identities FROM to TO of `NAME:FROM:TO`."""
    name, *bounds = choice.split(":")
    recognizer = Recognizer(SITES[name])
    groups = list(load_dataset(data / name, SITES[name]).by_identity().values())[slice(*map(int, bounds or [10**9]))]
    groups = spread(groups, members + strangers)
    subjects = list(dict.fromkeys(group[0].person for group in groups))
    outsiders = set(spread(subjects, len(subjects) * max(len(groups) - members, 0) // len(groups)))

    def person(samples: Sequence) -> Person:
        taken = samples[:ENROLLED_SAMPLES] if samples[0].person not in outsiders else samples[: STRANGER_SAMPLES - 1]
        frames = [decode(sample.path) for sample in (*taken, samples[-1])]
        return Person(samples[0].identity, samples[0].person, frames, [skin_of(recognizer, frame) for frame in frames])

    people = [person(group) for group in groups]
    return Cast(name, recognizer, *([p for p in people if (p.subject in outsiders) is out] for out in (False, True)))


def spread(items: Sequence, count: int) -> list:
    return [items[index] for index in np.unique(np.linspace(0, len(items) - 1, count).round().astype(int))]


def region_of(recognizer: Recognizer, image: np.ndarray | Path) -> Outcome:
    try:
        return recognizer.region(image)
    except UnusableImage as refusal:
        return refusal.reason


def skin_of(recognizer: Recognizer, frame: np.ndarray) -> np.ndarray | None:
    """The clean frame's region, widened to reach a finger's edges."""
    if not isinstance(region := region_of(recognizer, frame), Region):
        return None
    outline = np.rint(region.grid.outline()).astype(np.int32)
    skin = cv2.fillPoly(np.zeros(frame.shape, np.uint8), [outline], 1)
    return cv2.polylines(skin, [outline], True, 1, round(10 * region.grid.pitch())) > 0


def pair_scores(recognizer: Recognizer, regions: Sequence[Outcome], as_images: bool = False) -> np.ndarray:
    """Each pair's score, above the diagonal. A refused image keeps the lowest."""
    usable = [index for index, region in enumerate(regions) if isinstance(region, Region)]
    templates = [recognizer.encode(regions[index]) for index in usable]
    scores = np.zeros((len(regions),) * 2, np.float32)
    for start in range(0, len(usable), 16):
        block = np.ix_(usable[start : start + 16], usable[start:])
        scores[block] = recognizer.scores(templates[start : start + 16], templates[start:])
    if as_images:  # `compare` can only lower a score, so the others need no second look
        for first, second in np.argwhere(np.triu(scores >= THRESHOLD, 1)):
            scores[first, second] = recognizer.compare(regions[first], regions[second]).score
    return scores


def pairs_with(labels: Sequence[str]) -> np.ndarray:
    return np.triu(np.equal.outer(labels, labels), 1)


def pairs_without(labels: Sequence[str]) -> np.ndarray:
    return np.triu(np.not_equal.outer(labels, labels), 1)


def bare_pairs(cast: Cast, regions: dict[str, list[Outcome]]) -> list[str]:
    shown = [(person, region) for person in cast.members + cast.strangers for region in regions[person.identity]]
    accepted = pair_scores(cast.recognizer, [region for _, region in shown], as_images=True) >= THRESHOLD
    return [
        refusals(region for _, region in shown),
        rate(accepted[pairs_without([person.subject for person, _ in shown])]),
        rate(accepted[pairs_with([person.identity for person, _ in shown])]),
    ]


@contextmanager
def gallery_of(site: Site, people: Sequence[Person], samples: Callable[[Person], list[Outcome]]) -> Iterator[Gallery]:
    """Filled one person at a time. Whoever has a sample refused stays out, and so fails as an owner."""
    with (
        tempfile.TemporaryDirectory() as folder,
        Gallery.create(Path(folder, "gallery.db"), site, key_file=Path(folder, "key")) as gallery,
    ):
        for person in people:
            if all(isinstance(region, Region) for region in samples(person)[:ENROLLED_SAMPLES]):
                with suppress(EnrollmentRefused):
                    gallery.enroll(person.identity, samples(person)[:ENROLLED_SAMPLES], person.subject)
        yield gallery


def in_gallery(cast: Cast, enrolled: Callable[[Person], list[Outcome]], probes: dict[str, list[Outcome]]) -> list[str]:
    verified = claims = 0
    named, owners = [], []
    with gallery_of(cast.recognizer.site, cast.members, enrolled) as gallery:
        subjects = {entry.identity: entry.subject for entry in gallery.entries()}
        attempts = [(person, probe) for person in cast.strangers for probe in probes[person.identity]]
        for person, probe in attempts + [(person, probes[person.identity][-1]) for person in cast.members]:
            claims += sum(subject != person.subject for subject in subjects.values())
            if not isinstance(probe, Region) or not subjects:
                named.append(False)
                continue
            found = gallery.identify(probe, top=len(subjects))
            others = [other for other in found.candidates if subjects[other.identity] != person.subject]
            named.append(bool(others) and others[0].score >= found.threshold)
            # Verifying every claim would take most of the time, so they are tried from the likeliest until one fails.
            verified += next((n for n, o in enumerate(others) if not gallery.verify(o.identity, probe)), len(others))
        for person in cast.members:
            probe = enrolled(person)[-1]
            can_try = person.identity in subjects and isinstance(probe, Region)
            owners.append(can_try and bool(gallery.verify(person.identity, probe)))
    return [f"{len(subjects)}/{len(cast.members)}", share(verified, claims), rate(named), rate(owners)]


def shared_nuisances(cast: Cast, nuisances: Sequence[Nuisance], with_galleries: bool) -> None:
    clean = cast.regions(None)
    few = {person.identity for person in cast.members[4::10]}

    def row(nuisance: Nuisance | None) -> list[str]:
        spoiled = cast.regions(nuisance) if nuisance else clean
        label = (
            f"{nuisance.kind} {nuisance.strength:g}{' (held out)' * (nuisance.kind in HELD_OUT)}" if nuisance else ""
        )
        cells = [label or "none", *bare_pairs(cast, spoiled)]
        if with_galleries:
            cells += in_gallery(cast, lambda person: spoiled[person.identity], spoiled)
        if with_galleries and nuisance:
            cells += in_gallery(cast, lambda p: (spoiled if p.identity in few else clean)[p.identity], spoiled)[1:]
        return cells

    columns = ["nuisance", "images refused", "pairs: impostors", "pairs: owners"]
    if with_galleries:
        questions = ("impostors verified", "named wrongly", "owners")
        columns += ["all: enrolled", *(f"{who}: {question}" for who in ("all", "1 in 10") for question in questions)]
    table(
        f"{cast.name}: {len(cast.members)} members, {len(cast.strangers)} strangers",
        columns,
        map(row, [None, *nuisances]),
    )


def smudged_rod(cast: Cast, seed: int) -> None:
    smudge = Nuisance("smudge", seed=seed)
    regions = cast.regions(smudge)
    frames = [smudge.apply(objects.rod(index, shape=cast.members[0].frames[0].shape).image).image for index in range(3)]
    rods = [region_of(cast.recognizer, frame) for frame in frames]

    def row(size: int) -> list[str]:
        as_rod, as_stranger, owners = [], [], []
        for start in range(0, min(len(cast.members) - size + 1, 10), size):
            group = cast.members[start : start + size]
            with gallery_of(cast.recognizer.site, group, lambda person: regions[person.identity]) as gallery:
                names = [entry.identity for entry in gallery.entries()]

                def passes(name: str, probe: Outcome, names: list[str] = names) -> bool:
                    return name in names and isinstance(probe, Region) and bool(gallery.verify(name, probe))

                as_rod += [any(passes(name, rod) for rod in rods) for name in names]
                as_stranger += [passes(name, regions[p.identity][0]) for name in names for p in cast.strangers[:8]]
                owners += [passes(person.identity, regions[person.identity][-1]) for person in group]
        return [str(size), rate(as_rod), rate(as_stranger), rate(owners)]

    columns = ["people in the gallery", "people whom a rod passes for", "impostors verified", "owners"]
    table(f"{cast.name}: smudged glass; rods {refusals(rods)} refused", columns, map(row, (1, 5, len(cast.members))))


def things_that_are_not_hands(data: Path, count: int) -> None:
    finger = Recognizer("finger")
    kinds = {"rigs/no-veins": [sample.path for sample in load_dataset(data / "rigs/no-veins", "finger")]}
    kinds |= {f"{kind} rod": [objects.rod(seed, kind).image for seed in range(count)] for kind in objects.MATERIALS}

    def enrolments(name: str) -> list[str]:
        regions = [region_of(finger, image) for image in kinds[name]]
        least = finger.model.minimum_quality
        return [name, refusals(regions), rate([isinstance(r, Region) and r.quality >= least for r in regions])]

    table("No veins, as a finger", ["object", "refused", "can enrol"], map(enrolments, kinds))
    materials = list(objects.MATERIALS)
    scenes = [objects.empty_scene(seed).image for seed in range(2 * count)]
    slabs = [objects.slab(seed, materials[seed % len(materials)]).image for seed in range(2 * count)]

    def regions_at(site: Site) -> list[str]:
        recognizer = Recognizer(site)
        return [site, *(rate([isinstance(region_of(recognizer, f), Region) for f in kind]) for kind in (scenes, slabs))]

    table("Regions found where there is no hand", ["site", "empty scenes", "slabs"], map(regions_at, Site))


def raw_as_cropped(data: Path, casts: Sequence[Cast]) -> None:
    tight = load_dataset(data / "rigs/tight-fingers", "finger")
    kinds = {"rigs/tight-fingers": (Site.FINGER, [(sample.person, sample.path) for sample in tight])}
    for cast in casts:
        shown = [(p.subject, p.frames[0], p.skins[0]) for p in cast.members + cast.strangers if p.skins[0] is not None]
        kinds[cast.name] = cast.recognizer.site, [(subject, frame) for subject, frame, _ in shown]
        if cast.recognizer.site is Site.FINGER:
            cut = [(subject, frame[np.ix_(skin.any(axis=1), skin.any(axis=0))]) for subject, frame, skin in shown]
            kinds[f"{cast.name}, cut to the finger's edges"] = Site.FINGER, cut

    def row(name: str) -> list[str]:
        site, shown = kinds[name]
        recognizer = Recognizer(site, cropped=True)
        regions = [region_of(recognizer, image) for _, image in shown]
        accepted = pair_scores(recognizer, regions) >= THRESHOLD
        return [name, refusals(regions), rate(accepted[pairs_without([subject for subject, _ in shown])])]

    table("Raw frames passed as cropped", ["frames", "refused", "impostors"], map(row, kinds))


def other_fingers(data: Path, people: int) -> None:
    recognizer, samples = Recognizer("finger"), load_dataset(data / "sdumla", "finger")
    accepted = []
    for subject in spread(sorted({sample.person for sample in samples}), people):
        own = [sample for sample in samples if sample.person == subject]
        scores = pair_scores(recognizer, [region_of(recognizer, sample.path) for sample in own])
        accepted += list(scores[pairs_without([sample.identity for sample in own])] >= THRESHOLD)
    table("A person's other fingers", ["set", "pairs accepted"], [["sdumla", rate(accepted)]])


def refusals(outcomes: Iterable[Outcome]) -> str:
    counts = Counter(outcome if isinstance(outcome, Reason) else None for outcome in outcomes)
    total, _ = counts.total(), counts.pop(None, 0)
    return f"{counts.total()}/{total}" + "".join(f" {reason}" for reason, _ in counts.most_common(1))


def rate(events: Sequence[bool] | np.ndarray) -> str:
    return share(int(np.sum(events)), len(events))


def share(count: int, total: int) -> str:
    return f"{100 * count / total:.3g}% ({count}/{total})" if total else "-"


def table(title: str, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    for cells in rows:
        print(f"| {' | '.join([*cells, *['-'] * (len(columns) - len(cells))])} |", flush=True)


def main() -> None:
    parts = ["pairs", "galleries", "rod", "objects", "cropped", "other-fingers"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="*", default=list(SITES), metavar="NAME[:FROM:TO]")
    parser.add_argument("--nuisances", nargs="*", default=USUAL, choices=KINDS, metavar="KIND")
    parser.add_argument("--strengths", nargs="+", type=float, default=[1])
    parser.add_argument("--members", type=int, default=24, help="fingers or hands that enrol")
    parser.add_argument("--strangers", type=int, default=16, help="others that only try to get in")
    parser.add_argument("--objects", type=int, default=25, help="rods of each material")
    parser.add_argument("--people", type=int, default=30, help="whose other fingers are compared")
    parser.add_argument("--parts", nargs="+", default=parts, choices=parts)
    parser.add_argument("--seed", type=int, default=0, help="another seed is another smudge, moire and so on")
    parser.add_argument("--full", action="store_true", help="larger defaults, which take hours")
    if parser.parse_args().full:
        parser.set_defaults(
            nuisances=list(KINDS), strengths=[0.5, 1, 2], members=40, strangers=80, objects=100, people=106
        )
    options = parser.parse_args()

    logging.getLogger("venule").setLevel(logging.ERROR)  # it would tell of every dirty glass
    kinds = sorted(options.nuisances, key=HELD_OUT.__contains__)
    nuisances = [Nuisance(kind, strength, options.seed) for kind in kinds for strength in options.strengths]
    casts = [cast_of(options.data, choice, options.members, options.strangers) for choice in options.sets]
    for cast in casts:
        if {"pairs", "galleries"} & set(options.parts):
            shared_nuisances(cast, nuisances, "galleries" in options.parts)
        if "rod" in options.parts and cast.recognizer.site is Site.FINGER:
            smudged_rod(cast, options.seed)
    if "objects" in options.parts:
        things_that_are_not_hands(options.data, options.objects)
    if "cropped" in options.parts:
        raw_as_cropped(options.data, casts)
    if "other-fingers" in options.parts:
        other_fingers(options.data, options.people)


if __name__ == "__main__":
    main()
