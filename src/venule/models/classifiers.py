"""How a paper names the identity of an image, where everyone who is tested was also trained on."""

import base64
import io
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Classifier:
    """`nearest` takes the most alike enrolled image and needs no arrays. `head` and `svm` score each class."""

    rule: str
    least_similarity: float = -1.0  # at or under which `nearest` names nobody
    classes: tuple[str, ...] = ()  # each identity's `label_digest`
    arrays: dict[str, np.ndarray] = field(default_factory=dict)  # weights [classes, inputs], bias; support and gamma

    def scores(self, codes: np.ndarray) -> np.ndarray:
        """[codes, classes], from an embedding model's codes."""
        values = codes.view("<f4")
        inputs = values[:, :-1] if "unit_length" in self.arrays else values[:, :-1] * values[:, -1:]
        if self.rule == "svm":
            inputs = rbf_kernel(inputs, self.arrays["support"], float(self.arrays["gamma"]))
        scores = inputs @ self.arrays["weights"].T.astype(np.float32) + self.arrays["bias"]
        return scores if self.rule == "svm" else scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)

    def to_fields(self) -> dict[str, Any]:
        packed = io.BytesIO()
        np.savez(packed, **self.arrays)  # type: ignore[arg-type]
        return vars(self) | {"arrays": base64.b64encode(packed.getvalue()).decode()}

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Self:
        with np.load(io.BytesIO(base64.b64decode(fields["arrays"]))) as arrays:
            return cls(fields["rule"], fields["least_similarity"], tuple(fields["classes"]), dict(arrays))


def rbf_kernel(vectors: np.ndarray, support: np.ndarray, gamma: float) -> np.ndarray:
    squares = np.square(vectors).sum(axis=1)[:, None] + np.square(support).sum(axis=1) - 2 * vectors @ support.T
    return np.exp(-gamma * squares)
