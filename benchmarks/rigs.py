"""Genuine pairs rejected at the default threshold on every rig, with refused images counted as errors.

    python benchmarks/rigs.py [ROW ...] [--identities 100] [--samples 3] [--released OLD/src]

With --released, the source of an earlier version is measured too: alone, and enrolling for this version's probes.
"""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

import venule
from venule.evaluation import ErrorRates
from venule.images import decode

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
MISLABELLED = ("068/right/index_3", "068/right/middle_1", "050_3/04", "050_3/05", "050_3/06")
THRESHOLD = 4
BLOCK = 240  # images; impostor pairs are taken within runs of about this many, so the cost grows in step with the set


def padded(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """In the middle of a dark, slightly noisy ground of twice the size."""
    height, width = image.shape
    ground = rng.normal(8, 1.5, (2 * height, 2 * width)).clip(0).astype(np.uint8)
    ground[height // 2 : height // 2 + height, width // 2 : width // 2 + width] = image
    return ground


def cut(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Only rows that lie inside both edges along most of the finger."""
    rows = venule.Recognizer("finger").region(image).grid.y
    return image[max(round(np.percentile(rows[0], 75)), 0) : round(np.percentile(rows[-1], 25))]


def zoomed(factor: float) -> Callable[[np.ndarray, np.random.Generator], np.ndarray]:
    """About the centre, in a frame of the same size."""

    def zoom(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        move = cv2.getRotationMatrix2D((image.shape[1] / 2, image.shape[0] / 2), 0, factor)
        return cv2.warpAffine(image, move, image.shape[::-1], borderValue=8)

    return zoom


class Row(NamedTuple):
    folder: str
    site: str
    target: float  # % of genuine pairs
    cropped: bool = False
    cross_session: bool = False
    change: Callable[[np.ndarray, np.random.Generator], np.ndarray] | None = None  # of the probes
    identities: slice = slice(None)


ROWS = {
    "wilches": Row("wilches", "dorsal", 1, identities=slice(60)),
    "veindeep": Row("veindeep", "dorsal", 5),
    "nupt": Row("nupt", "finger", 2, cross_session=True),
    "fvusm-raw": Row("fvusm-raw", "finger", 0),
    "fvusm-roi": Row("fvusm-roi", "finger", 0.9, cropped=True),
    "casia": Row("casia", "palm", 0.25, cross_session=True),
    "polyu": Row("polyu", "palm", 0.1, cropped=True, cross_session=True),
    "loose-crops": Row("rigs/loose-crops", "palm", 2, cropped=True),
    "sdumla": Row("sdumla", "finger", 0.3),
    "padded": Row("sdumla", "finger", 2, change=padded),
    "cut": Row("sdumla", "finger", 2, change=cut),
    "zoomed-0.7": Row("sdumla", "finger", 2, change=zoomed(0.7)),
    "zoomed-1.4": Row("sdumla", "finger", 2, change=zoomed(1.4)),
    "tight-fingers": Row("rigs/tight-fingers", "finger", 0),
    "short-fingers": Row("rigs/short-fingers", "palm", 0),
    "window": Row("rigs/window", "palm", 0),
    "synthetic-wrists": Row("", "wrist", 1),  # its target is an EER
}
HELD_OUT = {  # measured only when named
    "wilches-held-out": Row("wilches", "dorsal", 1, identities=slice(60, None)),
    "shoebox": Row("rigs/shoebox", "palm", 5),
}

# Run by the earlier version: paths on standard input, and a line of hex, or an empty one, for each.
ENCODE = """
import sys, venule
recognizer = venule.Recognizer(sys.argv[1], cropped=sys.argv[2] == "True")
results = list(recognizer.encode_many(sys.stdin.read().splitlines()))
templates = [result for result in results if isinstance(result, venule.Template)]
for result in results:
    print(result.to_bytes().hex() if isinstance(result, venule.Template) else "")
for start, stop in eval(sys.argv[3]):
    block = [result for result in results[start:stop] if isinstance(result, venule.Template)]
    print(recognizer.scores(block, block).astype("<f4").tobytes().hex())
"""


class Images(NamedTuple):
    paths: list[Path]
    identities: np.ndarray
    sessions: np.ndarray
    blocks: list[tuple[int, int]]  # each holds whole identities


def real_images(row: Row, options: argparse.Namespace) -> Images:
    by_identity: dict[str, list[dict[str, str]]] = {}
    with (options.data / row.folder / "manifest.csv").open() as manifest:
        for entry in csv.DictReader(manifest):
            if not any(name in entry["path"] for name in MISLABELLED):
                by_identity.setdefault(entry["identity"], []).append(entry)
    names = evenly(sorted(by_identity)[row.identities], options.identities)
    entries, starts = [], [0]
    for name in names:
        if len(entries) - starts[-1] >= (BLOCK if len(by_identity) > 60 else np.inf):
            starts.append(len(entries))
        entries += evenly(by_identity[name], options.samples)
    identities, sessions = (np.array([entry[column] for entry in entries]) for column in ("identity", "session"))
    paths = [options.data / row.folder / entry["path"] for entry in entries]
    return Images(paths, identities, sessions, list(zip(starts, [*starts[1:], len(entries)], strict=True)))


def synthetic_wrists(folder: Path, options: argparse.Namespace) -> Images:
    """Six people in three frames before each of many sensors, whose seeds nothing was trained or tuned on."""
    from venule.datasets.synthetic import Studio

    paths, people, samples = [], options.identities or 240, options.samples or 3
    for person in range(people):
        for image in Studio("wrist", options.first_seed + person // 6).images(person % 6, samples):
            paths.append(folder / f"{len(paths)}.png")
            cv2.imwrite(str(paths[-1]), image)
    blocks = [(start, min(start + 6 * samples, len(paths))) for start in range(0, len(paths), 6 * samples)]
    return Images(paths, np.arange(people).repeat(samples), np.ones(len(paths)), blocks)


def evenly(items: list, count: int | None) -> list:
    return [
        items[index] for index in np.unique(np.linspace(0, len(items) - 1, count or len(items)).round().astype(int))
    ]


def encoded(recognizer: venule.Recognizer, paths: list[Path], change: Callable | None = None) -> list:
    def changed(path: Path) -> np.ndarray:
        try:
            return change(decode(path), rng)
        except venule.UnusableImage:
            return decode(path)

    rng = np.random.default_rng(0)
    results = recognizer.encode_many(map(changed, paths) if change else paths)
    return [result if isinstance(result, venule.Template) else None for result in results]


def spread_out(scores: np.ndarray, probes: list, references: list) -> np.ndarray:
    """The scores of the usable pairs among all pairs; a refused image's keep the lowest score."""
    whole = np.zeros((len(probes), len(references)))
    usable = [[index for index, item in enumerate(side) if item] for side in (probes, references)]
    whole[np.ix_(*usable)] = scores.reshape(*map(len, usable))
    return whole


def scored(recognizer: venule.Recognizer, probes: list, references: list, images: Images) -> list[np.ndarray]:
    sides = [(probes[start:stop], references[start:stop]) for start, stop in images.blocks]
    return [spread_out(recognizer.scores(*([*filter(None, side)] for side in pair)), *pair) for pair in sides]


def report(name: str, row: Row, images: Images, blocks: list[np.ndarray], probes: list, worst: int = 0) -> None:
    genuine, impostor, pairs = [], [], []
    for (start, stop), scores in zip(images.blocks, blocks, strict=True):
        who, when = images.identities[start:stop], images.sessions[start:stop]
        counted = when[:, None] > when if row.cross_session else np.tri(len(who), k=-1, dtype=bool)
        genuine += list(scores[counted & (who[:, None] == who)])
        impostor += list(scores[counted & (who[:, None] != who)])
        pairs += list(start + np.argwhere(counted & (who[:, None] == who)))
    rates = ErrorRates.of(np.array(genuine), np.array(impostor or [0.0]))
    print(
        f"{name:26}{probes.count(None):4} of {len(probes):<5}{rates.fnmr(THRESHOLD):9.2%}{row.target:7.2f}%"
        f"{rates.fnmr(6):9.2%}{rates.eer():8.2%}{rates.fmr(THRESHOLD):10.3%}{len(genuine):8}{np.median(genuine):8.1f}",
        flush=True,
    )
    for index in np.argsort(genuine)[:worst]:
        print(f"    {genuine[index]:5.1f}", *(images.paths[side] for side in pairs[index]))


def measure(name: str, row: Row, images: Images, options: argparse.Namespace) -> None:
    recognizer = venule.Recognizer(row.site, cropped=row.cropped)
    references = encoded(recognizer, images.paths)
    probes = encoded(recognizer, images.paths, row.change) if row.change else references
    report(name, row, images, scored(recognizer, probes, references, images), probes, options.worst)
    if not options.released or row.change:
        return
    lines = subprocess.run(
        [sys.executable, "-c", ENCODE, row.site, str(row.cropped), repr(images.blocks)],
        input="\n".join(map(str, images.paths)),
        env=os.environ | {"PYTHONPATH": str(options.released)},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    ).stdout.splitlines()
    old = [venule.Template.from_bytes(bytes.fromhex(line)) if line else None for line in lines[: len(probes)]]
    alone = [
        spread_out(np.frombuffer(bytes.fromhex(line), "<f4"), old[start:stop], old[start:stop])
        for line, (start, stop) in zip(lines[len(probes) :], images.blocks, strict=True)
    ]
    report("  released alone", row, images, alone, old)
    if not any(old):
        return
    recognizer = recognizer_for(next(filter(None, old)))
    probes = encoded(recognizer, images.paths)
    report("  released enrols", row, images, scored(recognizer, probes, old, images), probes)


def recognizer_for(template: venule.Template) -> venule.Recognizer:
    return venule.Recognizer(template.kind.site, template.kind.encoder, template.kind.cropped)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", nargs="*", default=list(ROWS), help=", ".join(ROWS | HELD_OUT))
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--identities", type=int, help="at most this many, evenly spaced")
    parser.add_argument("--samples", type=int, help="at most this many of each identity")
    parser.add_argument("--released", type=Path, help="the src folder of an earlier version")
    parser.add_argument("--first-seed", type=int, default=9000, help="of the synthetic sensors")
    parser.add_argument("--worst", type=int, default=0, help="list this many genuine pairs")
    options = parser.parse_args()
    print(f"{'':26}refused       rejected  target  at 1e-6     EER impostors   pairs  median")
    for name in options.rows:
        row = (ROWS | HELD_OUT)[name]
        with tempfile.TemporaryDirectory() as folder:
            measure(
                name, row, real_images(row, options) if row.folder else synthetic_wrists(Path(folder), options), options
            )
    print(f"{time.process_time():.0f} s of CPU time")


if __name__ == "__main__":
    main()
