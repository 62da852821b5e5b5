"""What the baselines share: settings by site, one preprocessing, and the two ways round that a finger may lie."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Generic, TypeVar

import cv2
import numpy as np

from venule.errors import Reason, UnusableImage
from venule.models.base import Model, encoder_hash
from venule.regions import SHAPES, Region
from venule.sites import Site

_VERSION = 1  # raise it whenever a change to the code moves any baseline's codes
_DARK_FLOOR = 0.03  # of the mean brightness; keeps the logarithm from blowing up the noise in black pixels
_FAINTEST = 1e-4  # relative contrast below which a region is flat but for rounding


@dataclass(frozen=True)
class Settings:
    """Lengths are in pixels of the region."""

    smoothing: float  # sigma of the blur that removes noise
    shading: float  # sigma of the blur that is taken for uneven light, and subtracted
    border: int  # the rim of the skin that is left out
    reach: tuple[int, int]  # the largest shift that is searched, in rows and in columns


Chosen = TypeVar("Chosen", bound=Settings)


class Baseline(Model, Generic[Chosen]):
    """A method with one choice of settings for fingers and one for the other sites. `settings` replaces it."""

    for_fingers: Chosen
    for_hands: Chosen

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "for_fingers" in vars(cls):
            cls.saved_settings = {"settings": type(cls.for_fingers)}

    def __init__(self, site: Site, settings: Chosen | None = None) -> None:
        site = Site(site)
        self.site, self.shape = site, SHAPES[site]
        self.settings = settings or (self.for_fingers if site is Site.FINGER else self.for_hands)
        self.turns = 2 if site is Site.FINGER else 1  # the second is the half turn
        self.encoder = encoder_hash(f"{self.source() or self.name} {_VERSION} {self.shape} {self.settings}".encode())

    @abstractmethod
    def describe(self, relief: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """The code of a preprocessed region."""

    def encode(self, region: Region) -> np.ndarray:
        # Filters ring where the skin ends, and every stranger's region ends in the same places.
        mask = cv2.erode(region.mask.astype(np.uint8), None, iterations=self.settings.border, borderValue=0) > 0
        if region.pixels[mask].any():
            relief = self.relief(region)
            if relief[mask].std() > _FAINTEST:
                return self.describe(relief, mask)
        raise UnusableImage(Reason.NO_PATTERN, "the region shows no pattern")

    def relief(self, region: Region) -> np.ndarray:
        """Log brightness less its surroundings, so that a vein is as deep in dim light as in bright; 0 off the skin."""
        skin = region.mask.astype(np.float32)
        logs = np.log(region.pixels / region.pixels[region.mask].mean() + _DARK_FLOOR)
        light, weight = (cv2.GaussianBlur(plane, (0, 0), self.settings.shading) for plane in (logs * skin, skin))
        return cv2.GaussianBlur((logs - light / np.maximum(weight, 1e-6)) * skin, (0, 0), self.settings.smoothing)

    def placement(self, turn: int, down: float, right: float) -> np.ndarray:
        """The map for `align`, where the reference, once shifted, lies on the probe turned `turn` half turns."""
        shift = np.array([[1, 0, right], [0, 1, down]], float)
        return np.array([[0, 0, self.shape[1] - 1], [0, 0, self.shape[0] - 1]]) - shift if turn else shift
