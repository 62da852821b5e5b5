"""Taking the lighting out of a region, so that every sensor looks alike."""

from dataclasses import dataclass

import cv2
import numpy as np

from venule.errors import ModelError
from venule.regions import Region


@dataclass(frozen=True)
class Contrast:
    """How it is done. These values travel in a model's file, so a change here only reaches new models."""

    scale: float = 8.0  # pixels: wider than a vein, narrower than the lighting
    shrink: int = 4  # the wide blur is done at this fraction of the size, for speed
    closing: int = 3  # on a limb, dark marks narrower than this many pixels are taken to be on the glass; 1 keeps them
    dark_floor: float = 0.05  # of the mean brightness; keeps the logarithm from blowing up the noise in black pixels
    spread_floor: float = 0.15  # of the mean contrast; keeps bare patches from being blown up
    limit: float = 6.0  # in local spreads

    def __post_init__(self) -> None:
        if not (0 < self.scale <= 64 and 1 <= self.shrink <= 8 and 1 <= self.closing <= 9):
            raise ModelError(f"the model's preprocessing is out of range: {self}")

    def normalise(self, region: Region) -> np.ndarray:
        """Log brightness less its local mean, over its local spread; 0 outside the mask. Veins come out negative."""
        mask = region.mask.astype(np.float32)
        coverage = self._local_sum(mask) + np.float32(1e-3)
        pixels = region.pixels
        if region.site.is_limb and self.closing > 1:  # on a hand, a thin dark mark may be a skin line
            pixels = cv2.morphologyEx(pixels, cv2.MORPH_CLOSE, np.ones((self.closing, self.closing), np.uint8))
        logs = cv2.log(pixels + np.float32(self.dark_floor * cv2.mean(pixels, region.mask.view(np.uint8))[0] + 1e-6))
        detail = (logs - self._local_sum(logs * mask) / coverage) * mask
        if region.site.is_limb:  # what runs its whole length is the light on its rim, which strangers share
            detail -= detail.sum(axis=1, keepdims=True) / (mask.sum(axis=1, keepdims=True) + 1) * mask
        size = np.abs(detail)
        floor = np.float32(self.spread_floor * size.sum() / (mask.sum() + 1) + 1e-5)
        return np.clip(detail / (self._local_sum(size) / coverage + floor), -self.limit, self.limit)

    def network_input(self, region: Region) -> np.ndarray:
        """The two planes that a network reads: the normalised region and its mask."""
        return np.stack([self.normalise(region), region.mask], dtype=np.float32)

    def _local_sum(self, image: np.ndarray) -> np.ndarray:
        small = cv2.resize(image, None, fx=1 / self.shrink, fy=1 / self.shrink, interpolation=cv2.INTER_AREA)
        sigma = 0.8 * self.scale / self.shrink  # shrinking and enlarging supply the rest
        small = cv2.GaussianBlur(small, (2 * round(2.5 * sigma) + 1,) * 2, sigma, borderType=cv2.BORDER_CONSTANT)
        return cv2.resize(small, image.shape[::-1], interpolation=cv2.INTER_LINEAR)


# For code that shows or prepares regions without a model at hand.
normalise, network_input = Contrast().normalise, Contrast().network_input
