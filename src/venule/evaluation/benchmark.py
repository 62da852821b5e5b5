"""Running one model through one protocol."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from venule.datasets import Sample
from venule.datasets.protocols import Protocol
from venule.datasets.splits import CLOSED_SET
from venule.decision import DEFAULT_FMR, DEFAULT_FPIR, threshold_for
from venule.errors import DatasetError
from venule.evaluation.closed_set import measure_closed_set
from venule.evaluation.metrics.comparisons import Comparisons
from venule.evaluation.metrics.identification import Searches, measure_identification
from venule.evaluation.metrics.intervals import Bootstrap
from venule.evaluation.metrics.rates import REFUSED
from venule.evaluation.metrics.verification import measure_verification
from venule.evaluation.overlap import find_overlap
from venule.evaluation.results import Cost, Failures, RefusedImage, System
from venule.evaluation.scoring import Scored, score_samples
from venule.models import Model
from venule.recognizer import Recognizer
from venule.runtime.parallel import Progress, no_progress

_ENROLMENT_SIZES = range(1, 6)


@dataclass(frozen=True)
class Settings:
    fmr: float = DEFAULT_FMR
    fpir: float = DEFAULT_FPIR
    seed: int = 0

    def __post_init__(self) -> None:
        for rate in (self.fmr, self.fpir):
            threshold_for(rate)  # a bad rate is refused before the long work


def evaluate_model(
    recognizer: Recognizer, protocol: Protocol, settings: Settings | None = None, progress: Progress = no_progress
) -> tuple[System, Comparisons]:
    settings, model = settings or Settings(), recognizer.model
    scored = score_samples(recognizer, protocol.probes, protocol.references, progress)
    if not scored.templates:
        raise DatasetError(
            f"every image was refused; check --site and --cropped. {next(iter(scored.refusals.values()))}"
        )
    enroller = _Enroller(protocol, scored, model)
    bootstrap = Bootstrap(protocol.samples, settings.seed)
    threshold, fpir = (threshold_for(settings.fmr), settings.fpir) if model.is_calibrated else (None, None)
    identification = measure_identification(enroller.searches(protocol.enrolled), bootstrap, fpir, settings.seed)
    rank_1, failures, comparisons = enroller.rank_1_by_size(), enroller.failures(), enroller.comparisons()
    template_bytes = len(next(iter(scored.templates.values())).to_bytes())
    cost = Cost(template_bytes, len(model.network or b""), 1e3 * scored.encode_seconds, 1e6 * scored.compare_seconds)
    accuracy = measure_closed_set(recognizer, protocol, scored, bootstrap) if protocol.name == CLOSED_SET else None
    seen = find_overlap(model.trained_on, protocol, scored.digests) if model.trained_on else None
    del scored, enroller  # the matrix makes room for a sorted copy of the scores
    verification, replicates = measure_verification(comparisons, bootstrap, threshold)
    system = System(
        model.name, verification, identification, bootstrap.people, replicates, rank_1, failures, cost, model.encoder
    )
    return replace(system, closed_set_accuracy=accuracy, seen_in_training=seen), comparisons


class _Enroller:
    """Works out, from the scores of single images, what a gallery would answer."""

    def __init__(self, protocol: Protocol, scored: Scored, model: Model) -> None:
        self.protocol, self.scored, self.is_calibrated = protocol, scored, model.is_calibrated
        self.storable = {path for path, t in scored.templates.items() if t.quality >= model.minimum_quality}
        self.columns = {sample: column for column, sample in enumerate(protocol.references)}

    def comparisons(self) -> Comparisons:
        protocol = self.protocol
        if not protocol.fused:
            return Comparisons.from_matrix(self.scored.scores, protocol.probes, protocol.references, protocol.unordered)
        scores, enrolments, stored = self._enrol(protocol.references, lambda s: (s.identity, s.enrolment))
        # Each further sample is another try for a stranger, so the gallery asks that much more of the best score.
        if self.is_calibrated:
            scores -= np.log10(np.maximum(stored, 1), dtype=np.float32)
        columns = np.array([enrolment[0].enrolment for enrolment in enrolments])
        holding: dict[Path, list[int]] = {}
        for column, enrolment in enumerate(enrolments):
            for sample in enrolment:
                holding.setdefault(sample.path, []).append(column)
        for row, probe in zip(scores, protocol.probes, strict=True):
            row[holding.get(probe.path, [])] = np.nan  # an image never meets itself
            if probe.against is not None:
                row[~np.isin(columns, list(probe.against))] = np.nan
        references = [replace(first, name=" + ".join(s.name for s in (first, *rest))) for first, *rest in enrolments]
        return Comparisons.from_matrix(scores, protocol.probes, references, unordered=False)

    def searches(self, enrolled: int) -> Searches:
        gallery = self.protocol.gallery(enrolled)
        scores, enrolments, stored = self._enrol(gallery, lambda sample: sample.identity)
        paths = {sample.path for sample in gallery}
        held_out = np.array([probe.path not in paths for probe in self.protocol.probes])
        return Searches(scores, self.protocol.probes, [enrolment[0] for enrolment in enrolments], stored, held_out)

    def rank_1_by_size(self) -> dict[int, float]:
        most = max(Counter(sample.identity for sample in self.protocol.references).values())
        ranks = {size: self.searches(size).ranks()[1] for size in _ENROLMENT_SIZES if size <= most}
        return {size: float(np.mean(found == 1)) for size, found in ranks.items() if found.size}

    def failures(self) -> Failures:
        gallery, scored = self.protocol.gallery(self.protocol.enrolled), self.scored
        identities = {sample.identity for sample in gallery}
        enrolled = {sample.identity for sample in gallery if sample.path in self.storable}
        names = {sample.path: sample.name for sample in self.protocol.samples}
        return Failures(
            failure_to_acquire=len(scored.refusals) / len(names),
            failure_to_enrol=len(identities - enrolled) / len(identities),
            poor_quality=(len(scored.templates) - len(self.storable)) / len(names),
            refused=[RefusedImage(names[path], refusal.reason) for path, refusal in scored.refusals.items()],
        )

    def _enrol(
        self, references: Sequence[Sample], key: Callable[[Sample], Hashable]
    ) -> tuple[np.ndarray, list[list[Sample]], np.ndarray]:
        """Best scores [probes, enrolments], each enrolment's images, and how many of those are good enough to store."""
        groups: dict[Hashable, list[Sample]] = {}
        for sample in references:
            groups.setdefault(key(sample), []).append(sample)
        stored = [[self.columns[s] for s in group if s.path in self.storable] for group in groups.values()]
        counts = np.array([len(columns) for columns in stored])
        best = np.full((len(self.protocol.probes), len(groups)), REFUSED, np.float32)
        for turn in range(counts.max()):
            # An enrolment that has run out of samples offers its last again, which changes nothing.
            offered = [columns[min(turn, len(columns) - 1)] if columns else 0 for columns in stored]
            np.maximum(best, self.scored.scores.take(offered, axis=1), out=best)
        best[:, counts == 0] = REFUSED
        return best, list(groups.values()), counts
