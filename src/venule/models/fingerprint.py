"""What a model was trained on, as digests: enough to know an image or a label again, not to rebuild one."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Fingerprint:
    images: Sequence[str]  # each one's `pixel_digest`; those that chose the checkpoint or the scale count too
    people: Sequence[str]  # each one's `label_digest`
    split: dict[str, Any] | None = None  # the fields of the `Split` that kept a test set apart, if one did


def label_digest(label: str) -> str:
    return hashlib.sha256(label.encode(errors="surrogatepass")).hexdigest()[:16]
