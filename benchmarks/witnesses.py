"""What the witnesses' discount adds, in small galleries where everyone has a nuisance or only one person in ten.

    python benchmarks/witnesses.py DATA --site finger [--people 60] [--nuisance smudge:2 plaster]

One identity of each person gives four images: `--samples` are enrolled and the others probe. Galleries are drawn at
random, many times over. No camera's profile is used. Rates are in %, bare and then with witnesses.
"""

import argparse
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from venule import Recognizer, Template
from venule.datasets import load_dataset
from venule.datasets.synthetic.nuisances import Nuisance
from venule.decision import DEFAULT_FMR, DEFAULT_FPIR, threshold_for
from venule.evaluation.scoring import score_templates
from venule.images import decode
from venule.search import discount
from venule.search.best_sample import Enrolments

IMAGES = 4
_PEOPLE_DRAWN = 1500  # summed over the galleries of one row


class Rates(NamedTuple):
    impostors_verified: float
    strangers_named: float
    owners_rejected: float


def decide(
    scores: np.ndarray, probes: np.ndarray, owners: np.ndarray, stored: np.ndarray, people: np.ndarray
) -> np.ndarray:
    """[bare or discounted, probes, identities], for a gallery whose identities hold the images `stored`."""
    enrolments, against = Enrolments.of(stored.tolist()), scores[probes]
    panel, bare = discount.Panel.of(people.tolist(), stored.tolist()), enrolments.best(against)
    rows, claims = np.nonzero(bare >= threshold_for(DEFAULT_FMR))
    samples = enrolments.best_columns(against, rows, claims)
    heard = (people != owners[rows, None]) & (people != people[claims, None])
    stretches = panel.stretches(against[np.ix_(rows, panel.codes)], scores[np.ix_(samples, panel.codes)], heard)
    stretches += panel.crowding(lambda places: scores[np.ix_(panel.codes[places], panel.codes[places])])
    judged = bare.copy()
    judged[rows, claims] = discount.discounted(bare[rows, claims], stretches)
    return np.stack([bare, judged])


def measure(scores: np.ndarray, size: int, share: float, samples: int, duplicates: int = 0) -> list[Rates]:
    """`scores` is the square of everyone's clean images followed by their spoiled ones.

    With `duplicates`, only one owner probes, whose finger is also enrolled under that many other names.
    """
    rng, count = np.random.default_rng(0), len(scores) // (2 * IMAGES)
    errors, trials = np.zeros((2, 3)), np.zeros(3)
    for _ in range(_PEOPLE_DRAWN // (1 if duplicates else size)):
        enrolled, strangers = np.split(rng.permutation(count), [size])
        spoiled = np.isin(range(count), [*enrolled[: round(share * size)], *strangers[: round(share * len(strangers))]])
        images = IMAGES * (np.arange(count) + count * spoiled)[:, None] + rng.permuted([range(IMAGES)] * count, axis=1)
        stored, people = images[enrolled, :samples], enrolled
        probes, owners = images[:, samples:].ravel(), np.arange(count).repeat(IMAGES - samples)
        if duplicates:
            copies, probes = np.split(images[enrolled[0], 1:], [duplicates])
            stored, people = np.vstack([stored, copies[:, None]]), np.append(people, count + np.arange(duplicates))
            owners = np.full(len(probes), enrolled[0])
        found, mated = decide(scores, probes, owners, stored, people), owners[:, None] == people
        verified = found >= threshold_for(DEFAULT_FMR, samples)
        named = found[:, ~mated.any(axis=1)].max(axis=2, initial=0) >= threshold_for(DEFAULT_FPIR, stored.size)
        outcomes = verified[:, ~mated], named, ~verified[:, mated]
        errors += np.transpose([outcome.sum(axis=1) for outcome in outcomes])
        trials += [outcome.shape[1] for outcome in outcomes]
    return [Rates(*row) for row in 100 * errors / np.maximum(trials, 1)]


def print_rows(name: str, scores: np.ndarray, samples: int, shares: tuple[float, ...] = (1, 0.1)) -> None:
    most = min(3 * len(scores) // (8 * IMAGES), discount.MOST_WITNESSES)
    for share in shares:
        for size in (20, most):
            cells = (
                f"{bare:8.3f} ->{heard:7.3f}"
                for bare, heard in zip(*measure(scores, size, share, samples), strict=True)
            )
            print(f"{name:14}{share:6.0%}{size:7}", *cells, sep="  ", flush=True)


def print_clean_rows(scores: np.ndarray, samples: int) -> None:
    print(f"{'':14}{'share':>6}{'people':>7}", *(f"{field:>18}" for field in Rates._fields), sep="  ")
    print_rows("clean", scores, samples, shares=(0,))
    for duplicates in (1, 2):
        bare, heard = (rates.owners_rejected for rates in measure(scores, 20, 0, 1, duplicates))
        print(f"owners rejected whose one sample has {duplicates} duplicate(s): {bare:.2f} -> {heard:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--site", required=True)
    parser.add_argument("--cropped", action="store_true")
    parser.add_argument("--model")
    parser.add_argument("--people", type=int, default=110)
    parser.add_argument("--samples", type=int, default=1, choices=range(1, IMAGES))
    parser.add_argument("--nuisance", nargs="*", default=["smudge", "plaster", "flicker", "defocus", "drops", "fabric"])
    options = parser.parse_args()
    recognizer = Recognizer(options.site, options.model, options.cropped)
    groups = {
        group[0].person: group for group in load_dataset(options.data).by_identity().values() if len(group) >= IMAGES
    }
    chosen = [group[at] for group in groups.values() for at in np.linspace(0, len(group) - 1, IMAGES, dtype=int)]
    frames = [decode(sample.path) for sample in chosen[: IMAGES * options.people]]

    def encoded(images: Iterable[np.ndarray]) -> list[Template | None]:
        return [found if isinstance(found, Template) else None for found in recognizer.encode_many(images)]

    clean = encoded(frames)
    among_clean = score_templates(recognizer, clean, clean)[0]
    print_clean_rows(np.tile(among_clean, (2, 2)), options.samples)
    for name in options.nuisance:
        kind, _, strength = name.partition(":")
        nuisance = Nuisance(kind, float(strength or 1), seed=1)
        spoiled = encoded(nuisance.apply(frame, number).image for number, frame in enumerate(frames))
        mixed, among = (score_templates(recognizer, spoiled, others)[0] for others in (clean, spoiled))
        print_rows(name, np.block([[among_clean, mixed.T], [mixed, among]]), options.samples)


if __name__ == "__main__":
    main()
