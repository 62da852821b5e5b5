"""An identity with several samples scores as the best of them, and each sample is one more try for a stranger."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np


class Enrolments(NamedTuple):
    """Which columns of a matrix of scores are the samples of each identity."""

    columns: np.ndarray  # [identities, most samples]; one that runs out repeats its last, which changes nothing
    counts: np.ndarray

    @classmethod
    def of(cls, groups: Sequence[Sequence[int]]) -> Self:
        most = max([1, *map(len, groups)])
        padded = [[*group, *[group[-1] if len(group) else 0] * (most - len(group))] for group in groups]
        return cls(np.array(padded, int).reshape(-1, most), np.array([len(group) for group in groups], int))

    @property
    def allowances(self) -> np.ndarray:
        """What each identity's threshold rises by, for a stranger's several tries."""
        return allowance(self.counts)

    def best(self, scores: np.ndarray) -> np.ndarray:
        """[probes, identities], from [probes, samples]. An identity with no sample scores minus infinity."""
        best = scores.take(self.columns[:, 0], axis=1)
        for turn in self.columns.T[1:]:  # a sample at a time, since the matrix may fill the memory
            np.maximum(best, scores.take(turn, axis=1), out=best)
        best[:, self.counts == 0] = -np.inf
        return best

    def best_columns(self, scores: np.ndarray, probes: np.ndarray, identities: np.ndarray) -> np.ndarray:
        """For pairs of a probe and an identity, the sample that gives the identity its score."""
        columns = self.columns[identities]
        return columns[np.arange(len(columns)), scores[probes[:, None], columns].argmax(axis=1)]


def allowance(tries: np.ndarray | int) -> np.ndarray:
    return np.log10(np.maximum(tries, 1), dtype=np.float32)
