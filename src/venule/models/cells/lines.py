"""Eight oriented line filters. Nothing in them is learned, so they keep detail that synthetic images never taught."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from venule.errors import ModelError
from venule.regions import Region
from venule.sites import Site


@dataclass(frozen=True)
class LineFilters:
    """Lengths are in pixels of the region. These values travel in a model's file."""

    sigma: float = 2.2  # across a vein
    elongation: float = 1.6
    surround: float = 6.0  # shading wider than this is taken out
    run: int = 41  # along a finger; what stays the same for this long is its rim, not a vein
    dark_floor: float = 0.03  # of the mean brightness; keeps the logarithm from blowing up the noise in black pixels
    shrink: int = 1  # 2 filters the region at half its size, which is several times as fast

    def __post_init__(self) -> None:
        if not (
            min(self.sigma, self.elongation) > 0 and 0 < self.surround <= 64 and self.run > 0 and self.shrink in (1, 2)
        ):
            raise ModelError(f"the model's line filters are out of range: {self}")

    def respond(self, region: Region) -> np.ndarray:
        """[8, rows, columns], at every second pixel. A half turn of the region only turns them."""
        logs = cv2.log(region.pixels + np.float32(self.dark_floor * region.pixels.mean() + 1e-9))
        logs = cv2.resize(logs, None, fx=1 / self.shrink, fy=1 / self.shrink, interpolation=cv2.INTER_AREA)
        if region.site is Site.FINGER:
            logs -= cv2.blur(logs, (self.run // self.shrink | 1, 1), borderType=cv2.BORDER_REFLECT)
        logs -= cv2.GaussianBlur(logs, (0, 0), self.surround / self.shrink)
        step, anchor = 2 // self.shrink, ((len(self._kernels[0]) - 1) // 2,) * 2
        return np.stack([cv2.filter2D(logs, -1, kernel, anchor=anchor)[::step, ::step] for kernel in self._kernels])

    @cached_property
    def _kernels(self) -> list[np.ndarray]:
        """The second derivative of a Gaussian across each line, with a mean of zero, centred on a cell."""
        offsets = np.arange(-9.5, 10) if self.shrink == 1 else np.arange(-8, 9, 2)
        y, x, kernels = offsets[:, None], offsets, []
        for angle in np.pi / 8 * np.arange(8):
            across = (x * np.cos(angle) + y * np.sin(angle)) / self.sigma
            along = (y * np.cos(angle) - x * np.sin(angle)) / (self.sigma * self.elongation)
            bell = np.exp(-(across**2 + along**2) / 2)
            kernels.append(((across**2 - np.average(across**2, weights=bell)) * bell).astype(np.float32))
        return kernels
