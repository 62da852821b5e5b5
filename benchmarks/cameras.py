"""What a camera's profile does for galleries of every size, as the glass gets dirty and is cleaned.

    python benchmarks/cameras.py DATA --site finger [--people 30] [--kind smudge] [--strength 1] [--only small]

DATA needs five images an identity: three enrol, and the other two are probes. A refused image counts as a rejection.
"""

import argparse
import logging
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

import numpy as np

from venule import EnrollmentRefused, Gallery, Recognizer, UnusableImage
from venule.datasets import load_dataset
from venule.datasets.synthetic.nuisances import Nuisance
from venule.datasets.synthetic.objects import rod
from venule.images import load_grey
from venule.regions import Region

STRANGERS = 10
RODS = 4


class Trial:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder, self.numbers = options, folder, count()
        self.recognizer = Recognizer(options.site, cropped=options.cropped)
        identities = load_dataset(options.data, options.site, options.cropped).by_identity().values()
        usable = [samples[:5] for samples in identities if len(samples) >= 5]
        chosen = np.unique(np.linspace(0, len(usable) - 1, options.people + STRANGERS).astype(int))
        np.random.default_rng(0).shuffle(chosen)
        self.frames = [[load_grey(sample.path) for sample in usable[at]] for at in chosen]
        self.people, self.strangers = range(len(chosen) - STRANGERS), range(len(chosen) - STRANGERS, len(chosen))
        self.regions: dict[tuple[object, ...], Region | None] = {}

    def region(self, person: int, sample: int, glass: int | None) -> Region | None:
        """`glass` seeds the dirt; None is clean. People below 0 are featureless rods."""
        if (key := (person, sample, glass)) not in self.regions:
            frame = self.frames[person][sample] if person >= 0 else rod(-person)[0]
            if glass is not None:
                frame = (
                    Nuisance(self.options.kind, self.options.strength, glass)
                    .apply(frame, 9 * abs(person) + sample)
                    .image
                )
            self.regions[key] = None
            with suppress(UnusableImage):
                self.regions[key] = self.recognizer.region(frame)
        return self.regions[key]

    def filled(
        self, people: Sequence[int], glass: int | None, tally: Counter, gallery: Gallery | None = None
    ) -> Gallery:
        path = self.folder / f"{next(self.numbers)}.db"
        gallery = gallery or Gallery.create(
            path, self.options.site, cropped=self.options.cropped, key_file=self.folder / "key"
        )
        for person in people:
            regions = [region for sample in range(3) if (region := self.region(person, sample, glass))]
            with suppress(EnrollmentRefused):
                try:
                    if regions:
                        gallery.enroll(str(person), regions, allow_poor=True, allow_inconsistent=True)
                finally:
                    note(tally, "not enrolled", str(person) not in gallery)
        return gallery

    def probe(
        self, gallery: Gallery, people: Sequence[int], glass: int | None, tally: Counter, sample: int = 3
    ) -> None:
        names = [str(person) for person in people if str(person) in gallery]
        for person in people:
            region = self.region(person, sample, glass)
            note(tally, "owners accepted", region and str(person) in names and gallery.verify(str(person), region))
        rods = range(-RODS, 0) if self.options.site == "finger" and not self.options.cropped else ()
        for kind, others in (("strangers accepted", self.strangers), ("rods accepted", rods)):
            for region in filter(None, (self.region(other, sample, glass) for other in others)):
                for name in names:
                    note(tally, kind, gallery.verify(name, region))
        note(tally, "warned", any(camera.findings for camera in gallery.info().cameras))

    def small(self) -> None:
        for size in (1, 2, 3, 5):
            for title, enrolled, probed in [("dirty", 0, 0), ("cleaned since", 0, None), ("clean", None, None)]:
                tally: Counter = Counter()
                for start in range(0, len(self.people) - size + 1, size):
                    group = self.people[start : start + size]
                    with self.filled(group, enrolled, tally) as gallery:
                        self.probe(gallery, group, probed, tally)
                show(f"galleries of {size}, {title}", tally)

    def changing(self) -> None:
        for before, states in [(None, [None, 0, 0, None]), (0, [0, None, 1, 1])]:
            tally: Counter = Counter()
            with self.filled(self.people, before, tally) as gallery:
                for turn, glass in enumerate(states):
                    self.probe(gallery, self.people, glass, tally, sample=3 + turn % 2)
                    show(
                        f"{len(self.people)} enrolled on {describe(before)}, round {turn + 1} on {describe(glass)}",
                        tally,
                    )
                    tally = Counter()

    def speed(self) -> None:
        for glass, people in [(None, self.people), (0, self.people), (None, self.people[:1])]:
            for person in people:
                for sample in range(4):
                    self.region(person, sample, glass)
            start = time.process_time()
            with self.filled(people, glass, Counter()) as gallery:
                enrol = (time.process_time() - start) / len(people)
                probes = [(str(person), self.region(person, 3, glass)) for person in people if str(person) in gallery]
                probes = [probe for probe in probes if probe[1]] * (96 // len(probes))
                start = time.process_time()
                for name, region in probes:
                    gallery.verify(name, region)
                verify = (time.process_time() - start) / len(probes)
            times = f"enrol {1e3 * enrol:.1f} and verify {1e3 * verify:.1f} CPU ms"
            print(f"{len(people)} on {describe(glass)}: from regions, {times}")


def note(tally: Counter, what: str, happened: object) -> None:
    tally[what, True] += bool(happened)
    tally[what, False] += not happened


def show(title: str, tally: Counter) -> None:
    kinds = dict.fromkeys(what for what, _ in tally)
    figures = (f"{what} {tally[what, True]}/{tally[what, True] + tally[what, False]}" for what in kinds)
    print(f"{title}: {', '.join(figures)}", flush=True)


def describe(glass: int | None) -> str:
    return "clean glass" if glass is None else f"dirt {'AB'[glass]}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--site", default="finger")
    parser.add_argument("--cropped", action="store_true")
    parser.add_argument("--people", type=int, default=30)
    parser.add_argument("--kind", default="smudge")
    parser.add_argument("--strength", type=float, default=1)
    parser.add_argument("--only", choices=["small", "changing", "speed"], action="append")
    options = parser.parse_args()
    logging.getLogger("venule").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder:
        trial = Trial(options, Path(folder))
        for part in options.only or ["small", "changing", "speed"]:
            getattr(trial, part)()
