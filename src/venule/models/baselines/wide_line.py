"""The wide line detector (Huang, Dai, Li, Tang and Li, 2010): on a vein, few neighbours are as dark as the pixel."""

from dataclasses import dataclass

import numpy as np

from venule.models.baselines.base import Settings
from venule.models.baselines.miura import MiuraMatched
from venule.runtime.jit import kernel


@dataclass(frozen=True)
class WideLineSettings(Settings):
    radius: int  # of the disc of neighbours
    contrast: float  # a neighbour counts as brighter beyond this many standard deviations of the region
    dark_share: float  # the most of the disc that may be as dark as a vein pixel


class WideLine(MiuraMatched[WideLineSettings]):
    name = "wide-line"
    for_fingers = WideLineSettings(
        smoothing=1.0, shading=6.0, border=4, reach=(28, 24), radius=7, contrast=0.1, dark_share=0.5
    )
    for_hands = WideLineSettings(
        smoothing=1.5, shading=16.0, border=4, reach=(16, 16), radius=5, contrast=0.1, dark_share=0.5
    )

    def bits(self, relief: np.ndarray, mask: np.ndarray) -> np.ndarray:
        radius, ceiling = self.settings.radius, relief + self.settings.contrast * relief[mask].std()
        return dark_shares(np.pad(relief, radius, "reflect"), ceiling, radius) <= self.settings.dark_share


@kernel
def dark_shares(padded: np.ndarray, ceiling: np.ndarray, radius: int) -> np.ndarray:
    """The share of the disc around each pixel that is no brighter than that pixel's `ceiling`."""
    counts, area = np.zeros(ceiling.shape, np.int32), 0
    for down in range(2 * radius + 1):
        for right in range(2 * radius + 1):
            if (down - radius) ** 2 + (right - radius) ** 2 <= radius**2:
                area += 1
                for y in range(len(ceiling)):
                    count, neighbours, limit = counts[y], padded[y + down, right:], ceiling[y]
                    for x in range(len(count)):
                        count[x] += neighbours[x] <= limit[x]
    return counts / area
