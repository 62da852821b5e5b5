"""Writing files so that a failure never costs the user an earlier one."""

import os
import secrets
from pathlib import Path

from venule.errors import InvalidArgument


def write_atomically(path: Path, content: bytes | memoryview) -> None:
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    except OSError as error:
        raise type(error)(error.errno, error.strerror, str(path)) from None  # name the user's file, not the draft
    finally:
        draft.unlink(missing_ok=True)


def check_writable(path: Path) -> None:
    """Fail now, rather than after a long job."""
    if path.is_dir():
        raise InvalidArgument(f"{path} is a folder; name a file to write")
    if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise InvalidArgument(f"cannot write {path}: its folder is missing or read-only")
