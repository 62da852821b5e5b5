"""RootSIFT (Arandjelović and Zisserman, 2012): SIFT keypoints whose descriptors are compared by Hellinger's kernel."""

from dataclasses import dataclass

import cv2
import numpy as np

from venule.models.baselines.base import Baseline, Settings
from venule.runtime.jit import kernel

KEYPOINTS = 96
LENGTH = 128  # of a descriptor: 4x4 cells of 8 directions
RECORD = LENGTH + 3  # then the keypoint's row, its column, and 1 if the record is in use
UNIT = 512  # a descriptor's norm, once its entries are bytes
_CONTRAST = 48  # grey levels to a standard deviation, in the 8-bit image that SIFT reads
# Under a half turn the cells swap ends and each gradient points the opposite way.
_TURNED = np.roll(np.arange(LENGTH).reshape(16, 8)[::-1], 4, axis=1).ravel()


@dataclass(frozen=True)
class SiftSettings(Settings):
    patch: float  # the keypoint size at which descriptors are taken; they span six times this
    tolerance: int  # how far two matches' shifts may differ and still support each other


class RootSift(Baseline[SiftSettings]):
    name = "rootsift"
    code_size = KEYPOINTS * RECORD
    for_fingers = SiftSettings(smoothing=1.5, shading=3.0, border=4, reach=(28, 24), patch=3.0, tolerance=3)
    for_hands = SiftSettings(smoothing=0.7, shading=6.0, border=6, reach=(16, 16), patch=3.0, tolerance=5)

    def describe(self, relief: np.ndarray, mask: np.ndarray) -> np.ndarray:
        image = np.clip(128 + _CONTRAST * relief / relief[mask].std(), 0, 255).astype(np.uint8)
        # Veins are faint and line-like, which is just what SIFT's usual thresholds throw away.
        sift = cv2.SIFT_create(contrastThreshold=0, edgeThreshold=100, enable_precise_upscale=True)
        found = sorted(sift.detect(image, mask.astype(np.uint8)), key=lambda point: (-point.response, point.pt))
        places = list(dict.fromkeys((round(point.pt[1]), round(point.pt[0])) for point in found))[:KEYPOINTS]
        records = np.zeros((KEYPOINTS, RECORD), np.uint8)
        if places:
            _, descriptors = sift.compute(image, [cv2.KeyPoint(x, y, self.settings.patch, 0) for y, x in places])
            roots = np.sqrt(descriptors / np.maximum(descriptors.sum(axis=1, keepdims=True), 1))
            records[: len(places)] = np.column_stack([np.minimum(UNIT * roots + 0.5, 255), places, [1] * len(places)])
        return records.ravel()

    def compare(self, probes: np.ndarray, references: np.ndarray) -> np.ndarray:
        return self._match(probes, references)[0]

    def align(self, probe: np.ndarray, reference: np.ndarray) -> np.ndarray:
        return self.placement(*self._match(probe, reference)[1])

    def _match(self, probes: np.ndarray, references: np.ndarray) -> tuple[np.ndarray, tuple[int, int, int]]:
        records = (np.ascontiguousarray(codes).reshape(-1, KEYPOINTS, RECORD) for codes in (probes, references))
        return _compare(*records, self.shape, self.turns, self.settings.reach, self.settings.tolerance)


@kernel
def _compare(
    probes: np.ndarray,
    references: np.ndarray,
    shape: tuple[int, int],
    turns: int,
    reach: tuple[int, int],
    tolerance: int,
) -> tuple[np.ndarray, tuple[int, int, int]]:
    """All the similarities, and the (turn, down, right) at which the last pair agreed best."""
    similarities = np.zeros((len(probes), len(references)), np.float32)
    place = (0, 0, 0)
    for p, probe in enumerate(probes):
        turned = probe.copy()
        turned[:, :LENGTH] = probe[:, _TURNED]
        turned[:, LENGTH], turned[:, LENGTH + 1] = shape[0] - 1 - probe[:, LENGTH], shape[1] - 1 - probe[:, LENGTH + 1]
        for r in range(len(references)):
            best = 0
            for turn in range(turns):
                support, down, right = _consensus(_matches(turned if turn else probe, references[r], reach), tolerance)
                if support > best:
                    best, place = support, (turn, down, right)
            similarities[p, r] = best / UNIT**2
    return similarities, place


@kernel
def _matches(ours: np.ndarray, theirs: np.ndarray, reach: tuple[int, int]) -> np.ndarray:
    """(down, right, likeness) for each two keypoints that are each other's most alike within reach."""
    rows, columns = theirs[:, LENGTH].astype(np.int32), theirs[:, LENGTH + 1].astype(np.int32)
    used = theirs[:, LENGTH + 2] > 0
    our_best, their_best = np.zeros((KEYPOINTS, 2), np.int64), np.zeros((KEYPOINTS, 2), np.int64)  # likeness, partner
    near = np.empty(KEYPOINTS, np.uint32)
    for i in range(KEYPOINTS):
        if not ours[i, LENGTH + 2]:
            continue
        row, column, count = np.int32(ours[i, LENGTH]), np.int32(ours[i, LENGTH + 1]), 0
        for j in range(KEYPOINTS):  # gathered without a branch, which the processor could not predict
            near[count] = j
            count += used[j] & (abs(row - rows[j]) <= reach[0]) & (abs(column - columns[j]) <= reach[1])
        for j in near[:count]:
            likeness = np.int32(0)
            for k in range(LENGTH):
                likeness = np.int32(likeness + np.int32(ours[i, k]) * np.int32(theirs[j, k]))
            if likeness > our_best[i, 0]:
                our_best[i, 0], our_best[i, 1] = likeness, j
            if likeness > their_best[j, 0]:
                their_best[j, 0], their_best[j, 1] = likeness, i
    matches, count = np.empty((KEYPOINTS, 3), np.int64), 0
    for i in range(KEYPOINTS):
        likeness, j = our_best[i, 0], our_best[i, 1]
        if likeness and their_best[j, 1] == i:
            matches[count] = np.int32(ours[i, LENGTH]) - rows[j], np.int32(ours[i, LENGTH + 1]) - columns[j], likeness
            count += 1
    return matches[:count]


@kernel
def _consensus(matches: np.ndarray, tolerance: int) -> tuple[int, int, int]:
    """The most likeness that matches of about one shift add up to, and that shift."""
    best = (0, 0, 0)
    for i in range(len(matches)):
        down, right, support = matches[i, 0], matches[i, 1], 0
        for j in range(len(matches)):
            support += matches[j, 2] * ((matches[j, 0] - down) ** 2 + (matches[j, 1] - right) ** 2 <= tolerance**2)
        if support > best[0]:
            best = (support, down, right)
    return best
