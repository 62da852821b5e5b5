"""Several models and score files, measured alike and set side by side."""

import platform
from dataclasses import replace
from importlib.metadata import version

from venule import __version__
from venule.datasets import Dataset
from venule.datasets.protocols import Protocol
from venule.errors import DatasetError
from venule.evaluation.benchmark import Settings, evaluate_model
from venule.evaluation.metrics.comparisons import Comparisons
from venule.evaluation.metrics.identification import measure_identification
from venule.evaluation.metrics.intervals import Bootstrap
from venule.evaluation.metrics.verification import measure_verification
from venule.evaluation.results import Data, Evaluation, System, paired_differences
from venule.evaluation.score_files import as_similarities, searches_in
from venule.recognizer import Recognizer
from venule.runtime.parallel import Progress, core_count, no_progress

_LIBRARIES = ("numpy", "numba", "onnxruntime", "pillow")
_FEW_PEOPLE = 30


class Study:
    """Add systems one at a time, so that only one's scores are in memory, then `conclude`."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.data: Data | None = None
        self.systems: list[System] = []
        self.notes: list[str] = []

    def describe(self, dataset: Dataset, protocol: Protocol, site: str, cropped: bool) -> None:
        samples = protocol.samples
        self.data = Data(
            path=dataset.location,
            labels=dataset.source,
            site=site,
            cropped=cropped,
            images=len(samples),
            identities=len({sample.identity for sample in samples}),
            people=len({sample.person for sample in samples}),
            protocol=protocol.name,
            protocol_description=protocol.description,
            images_enrolled=protocol.enrolled,
        )
        self.notes.extend(dataset.notes)
        if not all(sample.subject for sample in samples):
            self.notes.append("Subjects are unknown, so splits and intervals go by identity and may be optimistic.")
        if {sample.session for sample in protocol.probes} & {sample.session for sample in protocol.references}:
            self.notes.append(
                "Genuine pairs may come from one session, and such pairs match more easily than later visits."
            )

    def add_model(
        self, name: str, recognizer: Recognizer, protocol: Protocol, progress: Progress = no_progress
    ) -> tuple[System, Comparisons]:
        system, comparisons = evaluate_model(
            recognizer, protocol, self.settings, lambda stage, done, total: progress(f"{stage}: {name}", done, total)
        )
        self.systems.append(replace(system, name=name))
        if system.seen_in_training:
            self.notes.extend(system.seen_in_training.notes(name))
        if not recognizer.model.is_calibrated:
            self.notes.append(
                f"{name} has no calibration, so its scores are bare similarities and claim no rate. "
                "`venule calibrate` gives it one."
            )
        if system.failures and system.failures.refused:
            self.notes.append("Refused images stay in every count: their pairs get the lowest score.")
        return self.systems[-1], comparisons

    def add_scores(self, name: str, comparisons: Comparisons, distances: bool | None) -> None:
        """`distances` is None where the user has not said."""
        comparisons = as_similarities(comparisons, bool(distances))
        bootstrap = Bootstrap([*comparisons.probes, *comparisons.references], self.settings.seed)
        verification, replicates = measure_verification(comparisons, bootstrap, threshold=None)
        if distances is None and verification.eer.value > 0.5:
            raise DatasetError(
                f"in {name}, genuine scores run lower than impostors': say --distances or --similarities"
            )
        searches = searches_in(comparisons)
        identification = measure_identification(searches, bootstrap, None, self.settings.seed) if searches else None
        system = System(name, verification, identification, bootstrap.people, replicates, negated=bool(distances))
        self.systems.append(system)
        if distances:
            self.notes.append("Distances are shown negated, so that higher always means more alike.")
        if not comparisons.probes:
            self.notes.append("Bare lists of scores do not say whose they are, so they have no intervals.")
        elif not all(probe.subject for probe in comparisons.probes):
            self.notes.append("Where a score file names no people, intervals go by its subject ids.")

    def conclude(self, command: str) -> Evaluation:
        systems = sorted(self.systems, key=lambda system: system.encoder is None)  # models before score files
        differences, notes = paired_differences(systems), list(self.notes)
        if len(differences) < len(self.systems) - 1:
            notes.append("A paired comparison needs the same people as the first system, so not every system has one.")
        if any(0 < len(system.people) < _FEW_PEOPLE for system in self.systems):
            notes.append(f"With fewer than {_FEW_PEOPLE} people, the intervals are themselves rough.")
        versions = {
            "venule": __version__,
            "python": platform.python_version(),
            **{library: version(library) for library in _LIBRARIES},
            "machine": f"{platform.system()} {platform.machine()}, cores in use: {core_count()}",
        }
        notes = list(dict.fromkeys(notes))
        return Evaluation(self.data, systems, differences, notes, command, self.settings.seed, versions)
