"""Captured samples as a data set: a folder an identity, and a manifest that grows by a row a sample."""

import csv
import io
import itertools
import os
import re
from pathlib import Path

import numpy as np
from PIL import Image

from venule.datasets.tables import open_text, plain_label, read_table, row_error
from venule.errors import DatasetError, InvalidArgument
from venule.gallery.names import checked_name
from venule.sites import Site

_COLUMNS = ("path", "identity", "subject", "session", "sample", "site")


class Collection:
    """One identity's samples in one session. It goes on from whatever the folder already holds."""

    def __init__(self, folder: Path, site: Site, identity: str, subject: str | None = None, session: int = 1) -> None:
        self.manifest = folder / "manifest.csv"
        self.site, self.session, self.identity = site, session, _label(identity, "an identity")
        self._named_subject = subject and _label(subject, "a subject")
        self.subject = self._named_subject or self.identity.partition("/")[0].strip() or self.identity
        self._listed: dict[int, Path] = {}  # by sample number
        self._everything: list[Path] = []  # of this identity, in any session
        if self.manifest.exists():
            self._read_manifest()
        elif folder.exists() and not folder.is_dir():
            raise DatasetError(f"{folder} is a file; name a folder for the data set")
        existing = next(parent for parent in (self.manifest, *self.manifest.absolute().parents) if parent.exists())
        if not os.access(existing, os.W_OK):
            raise DatasetError(f"cannot write to {existing}")

    @property
    def paths(self) -> list[Path]:
        """The samples that are there. One whose file was deleted is taken again."""
        return [path for _, path in sorted(self._listed.items()) if path.is_file()]

    def add(self, frame: np.ndarray) -> bool:
        """Store a sample, unless this very frame is already there, as when a video is read again."""
        Image.fromarray(frame).save(png := io.BytesIO(), "PNG")
        if any(path.is_file() and path.read_bytes() == png.getvalue() for path in self._everything):
            return False
        number = next(n for n in itertools.count(1) if n not in self._listed or not self._listed[n].is_file())
        is_new = number not in self._listed
        path = self._free_path(number) if is_new else self._listed[number]
        path.parent.mkdir(parents=True, exist_ok=True)
        _write(path, "xb", png.getvalue())  # before its row, so that the manifest never names a missing file
        if is_new:
            name = path.relative_to(self.manifest.parent).as_posix()
            self._append(name, self.identity, self.subject, self.session, number, self.site)
            self._listed[number] = path
            self._everything.append(path)
        return True

    def _read_manifest(self) -> None:
        self._layout()
        rows = read_table(self.manifest, {column: (column,) for column in _COLUMNS}, _COLUMNS)
        for row, (name, identity, subject, session, sample, site) in rows:
            if site != self.site:
                raise row_error(self.manifest, row, f"the data set holds {site} images, not {self.site}")
            if plain_label(identity) != self.identity:
                continue
            self.subject = plain_label(subject)
            if self._named_subject and self._named_subject != self.subject:
                raise row_error(self.manifest, row, f"{identity!r} belongs to the subject {subject!r}")
            if not (session.isdecimal() and sample.isdecimal()):
                raise row_error(self.manifest, row, "the session and the sample must be whole numbers")
            path = self.manifest.parent / name.replace("\\", "/")
            if not path.resolve().is_relative_to(self.manifest.parent.resolve()):
                raise row_error(self.manifest, row, f"{name} lies outside the data set's folder")
            self._everything.append(path)
            if int(session) == self.session:
                self._listed[int(sample)] = path

    def _layout(self) -> tuple[str, list[str]]:
        """The manifest's delimiter and headings, which a spreadsheet may have changed."""
        with open_text(self.manifest) as text:
            header = text.readline().lower()
        for delimiter in ",;\t":
            headings = [heading.strip('" \r\n') for heading in header.split(delimiter)]
            if set(_COLUMNS) <= set(headings):
                return delimiter, headings
        raise DatasetError(f"{self.manifest} is not from `venule capture`: its first row needs {', '.join(_COLUMNS)}")

    def _free_path(self, number: int) -> Path:
        """Two names may share a folder, and a crash may have left a file without a row; nothing is overwritten."""
        folder = self.manifest.parent / (re.sub(r"[^\w-]+", "_", self.identity)[:50])
        endings = itertools.chain([""], (f"-{copy}" for copy in itertools.count(2)))
        paths = (folder / f"{self.session}-{number:02}{ending}.png" for ending in endings)
        return next(path for path in paths if not path.exists())

    def _append(self, *cells: object) -> None:
        text = io.StringIO()
        if self.manifest.exists():
            delimiter, headings = self._layout()
            text.write("" if self.manifest.read_bytes().endswith(b"\n") else "\n")
        else:
            delimiter, headings = ",", list(_COLUMNS)
            text.write(",".join(headings) + "\n")
        rows = csv.DictWriter(text, headings, delimiter=delimiter, lineterminator="\n")
        rows.writerow(dict(zip(_COLUMNS, cells, strict=True)))
        _write(self.manifest, "ab", text.getvalue().encode())


def _label(name: str, role: str) -> str:
    label = plain_label(checked_name(name, role))
    if label[0] in "=+-@":
        raise InvalidArgument(f"the name of {role} cannot start with {label[0]}: a spreadsheet would run it")
    return label


def _write(path: Path, mode: str, content: bytes) -> None:
    with path.open(mode) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
