"""The picture that an embedding network is shown. Training and recognition make it with the same code."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from venule.errors import InvalidArgument
from venule.images import resized
from venule.models.contrast import Contrast
from venule.regions import Region
from venule.sites import Site


@dataclass(frozen=True)
class View:
    source: str  # "region", or "frame" for the whole image
    height: int
    width: int
    pad: bool  # keep the proportions and fill up with zeros, rather than stretch
    local_contrast: bool  # take the lighting out of the region, as the default model does
    contrast: Contrast = field(default_factory=Contrast)

    def of(self, region: Region) -> np.ndarray:
        """Float32 [height, width], with a mean near 0 and a spread near 1."""
        picture = self.contrast.normalise(region) if self.local_contrast else _standardised(self._pixels(region))
        if not self.pad:
            return resized(picture, (self.height, self.width))
        scale = min(self.height / picture.shape[0], self.width / picture.shape[1])
        height, width = (round(side * scale) for side in picture.shape)
        margins = [(spare // 2, spare - spare // 2) for spare in (self.height - height, self.width - width)]
        return np.pad(resized(picture, (height, width)), margins)

    def _pixels(self, region: Region) -> np.ndarray:
        if self.source == "region":
            return region.pixels
        if region.frame is None:
            raise InvalidArgument("this model reads whole frames, so give it an image rather than a region")
        is_upright = region.site is Site.FINGER and region.frame.shape[0] > region.frame.shape[1]
        return np.rot90(region.frame) if is_upright else region.frame


def _standardised(pixels: np.ndarray) -> np.ndarray:
    mean, spread = (np.float32(value.item()) for value in cv2.meanStdDev(pixels))
    return (pixels - mean) / (spread + np.float32(1e-6))
