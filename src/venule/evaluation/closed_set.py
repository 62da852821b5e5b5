"""A closed set, decided as the model's paper decides it."""

from dataclasses import dataclass

import numpy as np

from venule.datasets.protocols import Protocol
from venule.evaluation.metrics.identification import complement
from venule.evaluation.metrics.intervals import Bootstrap, Rate
from venule.evaluation.metrics.rates import REFUSED, ErrorRates
from venule.evaluation.scoring import Scored
from venule.models.fingerprint import label_digest
from venule.recognizer import Recognizer
from venule.search.best_sample import Enrolments


@dataclass(frozen=True)
class ClosedSetAccuracy:
    rule: str
    accuracy: Rate  # a refused image, and an identity that the model does not know, count as wrong
    errors: int
    eer: float  # of each probe's score for each identity, under that rule


def measure_closed_set(
    recognizer: Recognizer, protocol: Protocol, scored: Scored, bootstrap: Bootstrap
) -> ClosedSetAccuracy | None:
    """None if the model has no rule of its own, or if its classes are other identities than these."""
    model, probes = recognizer.model, protocol.probes
    if (classifier := model.classifier) is None:
        return None
    usable = [row for row, probe in enumerate(probes) if probe.path in scored.templates]
    codes = recognizer.stack([scored.templates[probes[row].path] for row in usable])
    if classifier.rule == "nearest":
        enrolled = [sample for sample in protocol.references if sample.path in scored.templates]
        classes, owners = np.unique([label_digest(sample.identity) for sample in enrolled], return_inverse=True)
        similarities = model.similarities(codes, recognizer.stack([scored.templates[s.path] for s in enrolled]))
        found = Enrolments.of([np.flatnonzero(owners == owner).tolist() for owner in range(len(classes))]).best(
            similarities
        )
        least = classifier.least_similarity
    else:
        classes, found, least = np.array(classifier.classes), classifier.scores(codes), REFUSED
    mated = np.array([label_digest(probe.identity) for probe in probes])[:, None] == classes
    if not mated.any() or mated.all():
        return None
    scores = np.full(mated.shape, REFUSED)
    scores[usable] = found
    own, rival = (np.where(side, scores, REFUSED).max(axis=1) for side in (mated, ~mated))
    wrong = own <= np.maximum(rival, least)
    accuracy = complement(bootstrap.share(wrong, np.ones(len(probes)), probes))
    return ClosedSetAccuracy(classifier.rule, accuracy, int(wrong.sum()), ErrorRates.of(own, scores[~mated]).eer())
