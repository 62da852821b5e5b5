"""Flaws in a data set that would bend its error rates."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import combinations

import numpy as np

from venule.datasets import Dataset, Sample
from venule.datasets.protocols import numbered
from venule.decision import DEFAULT_FMR, threshold_for
from venule.evaluation.copies import find_copies
from venule.evaluation.scoring import score_samples
from venule.models import Calibration
from venule.recognizer import Recognizer
from venule.runtime.parallel import Progress, no_progress

_FALSE_ALARMS = 0.01  # the chance that chance alone links any image to another identity
_LIKE_A_STRANGER = 2.0  # a score that one stranger in a hundred reaches
_CLEARLY_BETTER = 2.0  # in score: a hundred times less likely by chance
_THROUGHOUT = 0.75  # the share of their pairs that must match for two identities to count as one
_NAMES_SHOWN = 5


class FindingKind(StrEnum):
    UNUSABLE = "unusable"
    DUPLICATE = "duplicate"
    WRONG_LABEL = "wrong-label"
    SAME_IDENTITY = "same-identity"
    OUTLIER = "outlier"
    LEAK = "leak"


@dataclass(frozen=True)
class Finding:
    kind: FindingKind
    images: list[str]
    message: str


@dataclass(frozen=True)
class Audit:
    images: int
    identities: int
    findings: list[Finding]
    notes: list[str]

    def as_text(self) -> str:
        lines = [f"{finding.kind:<14}{finding.message}" for finding in self.findings]
        counts = ", ".join(f"{count} {kind}" for kind, count in Counter(f.kind for f in self.findings).items())
        total = f"{self.images:,} images of {self.identities:,} identities: {counts or 'no flaw found'}."
        return "\n".join([*lines, total, *self.notes])


def audit_dataset(dataset: Dataset, recognizer: Recognizer, progress: Progress = no_progress) -> Audit:
    samples = list({sample.path: sample for sample in dataset}.values())
    scored = score_samples(recognizer, samples, samples, progress)
    findings = [
        Finding(FindingKind.UNUSABLE, [s.name], str(scored.refusals[s.path]).replace(str(s.path), s.name, 1))
        for s in samples
        if s.path in scored.refusals
    ]
    findings += _duplicates(samples, progress)
    notes = list(dataset.notes)
    if usable := [place for place, sample in enumerate(samples) if sample.path in scored.templates]:
        scores = scored.scores[np.ix_(usable, usable)] if scored.refusals else scored.scores
        scored_samples = [samples[place] for place in usable]
        if not recognizer.model.is_calibrated:
            scores = _on_own_scale(scores, scored_samples)
            notes.append("The model has no calibration, so its scale was fitted to these images and their labels.")
        findings += _label_flaws(scored_samples, scores)
    findings.sort(key=lambda finding: list(FindingKind).index(finding.kind))
    findings += _leaks(dataset, findings)
    return Audit(len(samples), len(dataset.by_identity()), findings, notes)


def _duplicates(samples: Sequence[Sample], progress: Progress) -> Iterator[Finding]:
    exact, near = find_copies([sample.path for sample in samples], progress)
    for groups, likeness in ((exact, "the same pixels"), (near, "all but the same pixels, as in a re-saved copy")):
        for group in groups:
            names = [samples[place].name for place in group]
            yield Finding(FindingKind.DUPLICATE, names, f"{likeness}: {', '.join(names)}")


def _on_own_scale(similarities: np.ndarray, samples: Sequence[Sample]) -> np.ndarray:
    """Fitted only as far as one pair in a hundred, since wrong labels are to be found among the highest."""
    labels = np.array(numbered(sample.identity for sample in samples))
    return Calibration.fit(similarities[labels[:, None] < labels], up_to=_LIKE_A_STRANGER).score(similarities)


def _label_flaws(samples: Sequence[Sample], scores: np.ndarray) -> Iterator[Finding]:
    labels = np.array(numbered(sample.identity for sample in samples))
    members = [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]
    sure, match = threshold_for(_FALSE_ALARMS, len(samples) * len(members)), threshold_for(DEFAULT_FMR)
    twinned: set[tuple[int, int]] = set()
    for place, (sample, row) in enumerate(zip(samples, scores, strict=True)):
        label = labels[place]
        mates = members[label][members[label] != place]
        # Medians, so that other misfiled images, on either side, neither vouch for this one nor accuse it.
        own = _median(row[mates])
        # An image that is a stranger to its own identity is already suspect, so it is held to one search's threshold.
        linked = row >= (threshold_for(_FALSE_ALARMS, len(members)) if mates.size and own < _LIKE_A_STRANGER else sure)
        rivals = {other: _median(row[members[other]]) for other in set(labels[linked]) - {label}}
        rival, theirs = max(rivals.items(), key=lambda item: item[1], default=(label, -np.inf))
        name = samples[members[rival][0]].identity
        between = scores[np.ix_(members[label], members[rival])]
        if rivals and _median(between) >= sure and np.mean(between >= match) >= _THROUGHOUT:
            if (pair := (min(label, rival), max(label, rival))) not in twinned:
                twinned.add(pair)
                images = [samples[each].name for each in (*members[label], *members[rival])]
                yield Finding(FindingKind.SAME_IDENTITY, images, f"{sample.identity} and {name} look like one identity")
        elif theirs >= match and theirs > own + _CLEARLY_BETTER:
            evidence = f"median score {theirs:.1f}" + (f", against {own:.1f} with its own" if mates.size else "")
            yield Finding(FindingKind.WRONG_LABEL, [sample.name], f"{sample.name} looks like {name} ({evidence})")
        elif mates.size > 1 and own < _LIKE_A_STRANGER and _agree(scores[np.ix_(mates, mates)], match):
            message = f"{sample.name} is unlike most images of {sample.identity}: a wrong label or a poor capture"
            yield Finding(FindingKind.OUTLIER, [sample.name], message)


def _median(scores: np.ndarray) -> float:
    """The lower median, so that half is not yet most."""
    return float(np.sort(scores, axis=None)[(scores.size - 1) // 2]) if scores.size else -np.inf


def _agree(scores: np.ndarray, threshold: float) -> bool:
    return _median(scores[np.triu_indices(len(scores), 1)]) >= threshold


def _leaks(dataset: Dataset, findings: Sequence[Finding]) -> list[Finding]:
    splits: dict[str, list[Sample]] = {}
    for sample in dataset:
        if sample.split:
            splits.setdefault(sample.split, []).append(sample)
    leaks = []
    for first, second in combinations(sorted(splits), 2):
        where, both = f"in both {first} and {second}", splits[first] + splits[second]
        names = [{sample.name for sample in splits[split]} for split in (first, second)]
        if listed_twice := sorted(names[0] & names[1]):
            leaks.append(Finding(FindingKind.LEAK, listed_twice, f"images {where}: {_some(listed_twice)}"))
        if people := {s.person for s in splits[first]} & {s.person for s in splits[second]}:
            images = list(dict.fromkeys(sample.name for sample in both if sample.person in people))
            leaks.append(Finding(FindingKind.LEAK, images, f"people {where}: {_some(sorted(people))}"))
        for finding in findings:
            if len(finding.images) > 1 and all(side.intersection(finding.images) for side in names):
                leaks.append(Finding(FindingKind.LEAK, finding.images, f"{where}: {finding.message}"))
    return leaks


def _some(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")
