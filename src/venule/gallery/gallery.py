"""The gallery as its users see it."""

from collections.abc import Iterable
from contextlib import ExitStack, suppress
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Self

from venule.datasets import Dataset, load_dataset
from venule.decision import DEFAULT_FMR, DEFAULT_FPIR, Decision, threshold_for
from venule.errors import GalleryError, InvalidArgument, ModelError
from venule.gallery import admission
from venule.gallery.cameras.cameras import Cameras, Known
from venule.gallery.importing import Importer
from venule.gallery.names import checked_camera, checked_name, checked_subject
from venule.gallery.records import MIGRATIONS, NotEnrolled, Settings, enrolled, entry_of
from venule.gallery.results import Candidate, Duplicate, Entry, GalleryInfo, Identification, ImportReport
from venule.gallery.upgrade import upgrade
from venule.gallery.witnesses import Witnesses
from venule.models import ModelSource, load_model, saved
from venule.recognizer import Encodable, EncodingWorkers, Recognizer
from venule.runtime.forks import Lock
from venule.runtime.parallel import Progress, no_progress
from venule.search.discount import JUDGED
from venule.search.index import Index
from venule.sites import Site
from venule.storage.backup import restore_backup, write_backup
from venule.storage.contents import Contents
from venule.storage.keys import Key, Keyring, PathLike
from venule.storage.ledgers import Ledgers
from venule.storage.records import Header, Record
from venule.storage.store import Store


class Gallery:
    """Enrolled fingers or hands, in an SQLite file or at a PostgreSQL URL. Get one from `create` or `open`.

    Threads may share one, and processes may open the same one: each call sees every change finished before it.
    """

    def __init__(self, store: Store) -> None:
        if not isinstance(store, Store):
            raise InvalidArgument("use Gallery.create(path) or Gallery.open(path)")
        self._store = store
        self._loaded: tuple[str, Recognizer] | None = None  # with the epoch that it belongs to
        self._index: Index | None = None
        self._witnesses: Witnesses | None = None
        self._indexing = Lock()
        self._cameras = Cameras(store)

    @classmethod
    def create(
        cls,
        location: PathLike,
        site: str = "finger",
        *,
        model: ModelSource = None,
        cropped: bool = False,
        keep_regions: bool = True,
        key_file: PathLike | None = None,
    ) -> Self:
        """A new gallery that carries its model. Without `keep_regions` it is smaller, but cannot change models."""
        recognizer = Recognizer(site, model, cropped)
        header = Header(Settings.for_recognizer(recognizer).to_fields(), bool(keep_regions))
        store = Store(location, key_file, MIGRATIONS)
        store.create(header, saved(recognizer.model), Key())
        return cls(store)

    @classmethod
    def open(cls, location: PathLike, *, key_file: PathLike | None = None, model: ModelSource = None) -> Self:
        """`model` is for a gallery on a class of your own, which Venule imports only when you name it."""
        store = Store(location, key_file, MIGRATIONS)
        store.open()
        gallery = cls(store)
        if model is not None:
            with ExitStack() as on_error:
                on_error.enter_context(gallery)
                about = gallery.info()
                named = load_model(model, Site(about.site))
                if named.encoder != about.encoder:
                    raise InvalidArgument(
                        f"{about.location} carries another model; `venule gallery upgrade` changes it"
                    )
                on_error.pop_all()
        return gallery

    @classmethod
    def restore(
        cls, location: PathLike, backup: PathLike, passphrase: str, *, key_file: PathLike | None = None
    ) -> Self:
        """A new gallery from a backup. It takes the backup's key, unless another is named."""
        store = Store(location, key_file, MIGRATIONS)
        restore_backup(store, Path(backup), passphrase)
        return cls(store)

    @property
    def ledgers(self) -> Ledgers:
        """Encrypted tables for a program built on the gallery, as the server's API keys and audit log are."""
        return Ledgers(self._store)

    @property
    def recognizer(self) -> Recognizer:
        """Makes templates that this gallery accepts."""
        with self._store.read() as contents:
            return self._recognizer(contents)

    def enroll(
        self,
        identity: str,
        images: Encodable | Iterable[Encodable],
        subject: str | None = None,
        *,
        camera: str | None = None,
        allow_poor: bool = False,
        allow_inconsistent: bool = False,
        allow_duplicate: bool = False,
    ) -> Entry:
        """Add samples of one finger or hand to a name, all or none. Each `allow_` lifts one EnrollmentRefused."""
        identity, subject, camera = checked_name(identity), checked_subject(subject), checked_camera(camera)
        sources = admission.as_sources(images)
        # Encoding, and a first load of the index, are done before other writers are made to wait.
        recognizer = self.recognizer
        samples = admission.prepare_all(recognizer, sources, allow_poor)
        if not allow_duplicate:
            self._current_index()
        with self._store.write() as contents:
            encoded_as, recognizer = recognizer.kind, self._recognizer(contents)
            if recognizer.kind != encoded_as:  # upgraded meanwhile
                samples = admission.prepare_all(recognizer, sources, allow_poor)
            stored = contents.find(identity)
            samples = admission.unseen(samples, stored, contents.attachments(stored) if stored else ())
            samples = self._cameras.cleaned(self._cameras.known(contents), recognizer, samples, camera)
            if not allow_inconsistent:
                admission.check_agreement(recognizer, identity, samples, stored)
            if samples and not allow_duplicate:
                codes = recognizer.stack([sample.template for sample in samples])
                _, index, witnesses, _ = self._current_index()
                person = subject or (stored.group if stored else None) or identity
                without_glass = partial(self._cameras.without_glass, recognizer, samples)
                admission.check_unique(admission.lookalikes(index, witnesses, identity, person, codes, without_glass))
            record = admission.merge(contents, stored, identity, subject, samples)
            self._cameras.learn(contents, recognizer, camera, [(identity, len(samples))])
            return entry_of(record)

    def threshold(self, identity: str, fmr: float = DEFAULT_FMR) -> float:
        """The score that `verify` asks of this identity. It refuses a wrong name or rate before an image is taken."""
        with self._store.read() as contents:
            return threshold_for(fmr, enrolled(contents, identity).items)

    def load_index(self) -> None:
        """Decrypt every code into memory now, rather than at the first search."""
        self._current_index()

    def verify(
        self, identity: str, image: Encodable, fmr: float = DEFAULT_FMR, *, camera: str | None = None
    ) -> Decision:
        """Whether the image shows this identity. A share `fmr` of strangers pass, however many samples it has."""
        cameras, camera = self._cameras, checked_camera(camera)
        with self._store.read() as contents:
            record, recognizer = enrolled(contents, identity), self._recognizer(contents)
            witnesses, known = self._current_witnesses(recognizer, contents), cameras.known(contents)
        threshold = threshold_for(fmr, record.items)
        probe = cameras.probe(known, recognizer, image, camera)
        score = witnesses.verify(recognizer.stack([probe.template]), record)
        decision = Decision(cameras.checked(recognizer, probe, record.name, score), threshold)
        if decision:
            cameras.accepted(known, probe, record.name, decision.score)
        return decision

    def rehearse(self, image: Encodable, *, camera: str | None = None) -> None:
        """Do the work of `verify` and decide nothing, so that an unknown name takes as long to turn down."""
        with self._store.read() as contents:
            recognizer = self._recognizer(contents)
            witnesses, known = self._current_witnesses(recognizer, contents), self._cameras.known(contents)
        template = self._cameras.probe(known, recognizer, image, checked_camera(camera)).template
        witnesses.verify(recognizer.stack([template]), Record("", None, 1, template.code, 0, b""))

    def identify(
        self, image: Encodable, top: int = 5, fpir: float = DEFAULT_FPIR, *, camera: str | None = None
    ) -> Identification:
        """Who the image shows, if anyone. A stranger is named with a chance of `fpir`, at any gallery size."""
        if not isinstance(top, Integral) or top < 1:
            raise InvalidArgument(f"top is a number of candidates, 1 or more; got {top!r}")
        cameras, camera = self._cameras, checked_camera(camera)
        recognizer, index, witnesses, known = self._current_index()
        threshold = threshold_for(fpir, index.header.items)
        probe = cameras.probe(known, recognizer, image, camera)
        # The check may lower some, so that others come into the top.
        candidates = [
            Candidate(other.identity, cameras.checked(recognizer, probe, other.identity, other.score))
            for other in witnesses.search(index, recognizer.stack([probe.template]), max(top, JUDGED))
        ]
        found = Identification(sorted(candidates, key=lambda other: -other.score)[:top], threshold)
        if found:
            cameras.accepted(known, probe, found.candidates[0].identity, found.candidates[0].score)
        return found

    def remove(self, identity: str | None = None, *, subject: str | None = None) -> list[str]:
        """Erase one identity, or all of a subject's. Returns their names."""
        if (identity is None) == (subject is None):
            raise InvalidArgument("name either an identity or a subject to remove")
        with self._store.write() as contents:
            if identity is not None:
                records = [enrolled(contents, identity)]
            elif not (records := contents.of_group(checked_name(subject, "a subject"))):
                raise NotEnrolled(f"nothing is enrolled for the subject {subject!r}")
            names, recognizer = {record.name for record in records}, None
            if Settings.of(contents.header).cameras:
                with suppress(GalleryError, ModelError):  # a removal never waits for a model that is missing
                    recognizer = self._recognizer(contents)
            self._cameras.forget(contents, recognizer, names)
            for record in records:
                contents.remove(record)
        return sorted(names)

    def entries(self, subject: str | None = None) -> list[Entry]:
        """Every identity, or a subject's, in the order of their names."""
        with self._store.read() as contents:
            records = contents.records() if subject is None else contents.of_group(checked_name(subject, "a subject"))
            return sorted((entry_of(record) for record in records), key=lambda entry: entry.identity)

    def info(self, fpir: float = DEFAULT_FPIR) -> GalleryInfo:
        with self._store.read() as contents:
            header, settings, key_id = contents.header, Settings.of(contents.header), contents.key.id
            model_file, cameras = self._store.model_files.file(contents.model()), self._cameras.infos(contents)
        threshold = threshold_for(fpir, header.items)
        return GalleryInfo(
            location=self._store.database.name,
            site=settings.site,
            cropped=settings.cropped,
            model=settings.model,
            encoder=settings.encoder,
            model_file=model_file,
            keep_regions=header.keeps_attachments,
            identities=header.records,
            samples=header.items,
            threshold=threshold,
            measured_to=settings.measured_to,
            extrapolated=threshold > settings.measured_to,
            key_id=key_id,
            key_source=self._store.keyring.source(key_id),
            schema_version=self._store.latest,
            cameras=cameras,
        )

    def import_dataset(
        self,
        data: Dataset | PathLike,
        *,
        camera: str | None = None,
        allow_poor: bool = False,
        allow_inconsistent: bool = False,
        progress: Progress = no_progress,
    ) -> ImportReport:
        """Enrol a manifest or folder, leaving out refused images. Run it again to resume. See also `duplicates`."""
        recognizer, camera = self.recognizer, checked_camera(camera)
        dataset = data if isinstance(data, Dataset) else load_dataset(data, recognizer.site, recognizer.cropped)
        with EncodingWorkers(recognizer, len(dataset), keep_regions=True) as workers:
            importer = Importer(self._store, recognizer, workers, allow_poor, allow_inconsistent, self._cameras, camera)
            return importer.run(dataset, progress)

    def duplicates(self, fpir: float = DEFAULT_FPIR, progress: Progress = no_progress) -> list[Duplicate]:
        """Pairs of names that identification confuses, likeliest first. It costs one search an identity."""
        recognizer, index, witnesses, _ = self._current_index()
        pairs: dict[tuple[str, ...], float] = {}
        for done, (identity, person, codes) in enumerate(index.identities(), 1):
            without_glass = partial(self._cameras.without_glass, recognizer, identity)
            for other in admission.lookalikes(index, witnesses, identity, person, codes, without_glass, fpir):
                pair = tuple(sorted((identity, other.identity)))
                pairs[pair] = max(other.score, pairs.get(pair, 0))
            progress("Searching for duplicates", done, index.header.records)
        return sorted((Duplicate(a, b, score) for (a, b), score in pairs.items()), key=lambda pair: -pair.score)

    def backup(self, path: PathLike, passphrase: str) -> None:
        """Write everything, key included, to one new file."""
        write_backup(self._store, Path(path), passphrase)

    def upgrade(
        self, model: ModelSource = None, progress: Progress = no_progress, *, drop_calibration: bool = False
    ) -> None:
        """Move every identity to another model or calibration, by default this Venule's own, all or none.

        A calibration of your own is kept. Where it does not fit the new model, nothing changes unless you drop it.
        """
        with self._store.write() as contents:
            upgrade(contents, self._store.model_files, model, drop_calibration, progress)

    def rekey(self, new_key_file: PathLike | None = None) -> None:
        """Encrypt everything under a new key, all or none. The old key stays on disk, since copies may need it."""
        keyring = Keyring(new_key_file) if new_key_file else self._store.keyring
        with self._store.write() as contents:
            key = keyring.provide(Key())
            if key.id == contents.key.id:
                raise GalleryError(
                    f"{keyring.source(key.id)} holds the present key: put a new one before it, "
                    "or name another file with --new-key-file"
                )
            contents.rewrite(key, contents.header.settings, contents.rows())
        self._store.keyring = keyring

    def close(self) -> None:
        self._store.close()
        self._index = self._witnesses = None
        self._cameras = Cameras(self._store)

    def __contains__(self, identity: str) -> bool:
        with self._store.read() as contents:
            return contents.find(checked_name(identity)) is not None

    def __len__(self) -> int:
        with self._store.read() as contents:
            return contents.header.records

    def __bool__(self) -> bool:
        return True  # even when empty

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _recognizer(self, contents: Contents) -> Recognizer:
        header, loaded = contents.header, self._loaded
        if loaded is None or loaded[0] != header.epoch:
            settings = Settings.of(header)
            settings.check_regions()
            recognizer = Recognizer(settings.site, self._store.model_files.get(contents.model()), settings.cropped)
            if recognizer.model.encoder != settings.encoder:
                raise GalleryError(f"{settings.model} has changed since the gallery was made: run `gallery upgrade`")
            loaded = self._loaded = header.epoch, recognizer
        return loaded[1]

    def _current_witnesses(self, recognizer: Recognizer, contents: Contents) -> Witnesses:
        witnesses = self._witnesses
        if witnesses is None or not witnesses.are_those_of(contents):
            witnesses = self._witnesses = Witnesses(recognizer.model, contents)
        return witnesses

    def _current_index(self) -> tuple[Recognizer, Index, Witnesses, Known]:
        # The lock is taken before the transaction, so that no thread brings an older view than the index has.
        with self._indexing, self._store.read() as contents:
            recognizer = self._recognizer(contents)
            self._index = self._index and self._index.updated(contents)  # a stale one is freed before the load
            self._index = self._index or Index.load(recognizer.model, contents)
            return recognizer, self._index, self._current_witnesses(recognizer, contents), self._cameras.known(contents)
