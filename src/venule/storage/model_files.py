"""Where a gallery's model is kept: a small one in its row, a large one in a file that the row names by its hash."""

import os
from hashlib import sha256
from pathlib import Path

import platformdirs

from venule.errors import GalleryError
from venule.runtime.files import write_atomically

LARGEST_INSIDE = 2**24  # bytes
_NAMED = b"sha256 "  # no model file starts like this


class ModelFiles:
    """The folder VENULE_MODELS, or else the gallery file's own, or for PostgreSQL the user's data folder."""

    def __init__(self, gallery_file: Path | None) -> None:
        if named := os.environ.get("VENULE_MODELS"):
            self._folder = Path(named).expanduser().absolute()
        elif gallery_file:
            self._folder = Path(os.path.realpath(gallery_file)).parent
        else:
            self._folder = platformdirs.user_data_path("venule") / "models"

    def put(self, model: bytes) -> bytes:
        """What the row is to hold. A file is never deleted, since copies of the gallery may name it too."""
        if len(model) <= LARGEST_INSIDE:
            return model
        row = _naming(model)
        path = self._file(row)
        try:
            if not path.exists() or path.read_bytes() != model:
                path.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(path, model, private=True)
        except OSError as error:
            raise GalleryError(f"the gallery's model cannot be saved as {path}: {error.strerror}") from None
        return row

    def get(self, row: bytes) -> bytes:
        if not row.startswith(_NAMED):
            return row
        path = self._file(row)
        advice = "Copy it from where the gallery was made, name its folder in VENULE_MODELS, or restore a backup"
        try:
            model = path.read_bytes()
        except FileNotFoundError:
            raise GalleryError(f"the gallery's model is missing: there is no {path}. {advice}") from None
        except OSError as error:
            raise GalleryError(f"the gallery's model {path} cannot be read: {error.strerror}") from None
        if _naming(model) != row:
            raise GalleryError(f"the gallery's model {path} is damaged or was altered. {advice}")
        return model

    def file(self, row: bytes) -> str | None:
        return str(self._file(row)) if row.startswith(_NAMED) else None

    def _file(self, row: bytes) -> Path:
        return self._folder / f"{row.removeprefix(_NAMED).decode()}.onnx"


def _naming(model: bytes) -> bytes:
    return _NAMED + sha256(model).hexdigest().encode()
