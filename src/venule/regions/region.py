"""The aligned patch of skin that models read."""

import struct
import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from venule.regions.sampling import Grid
from venule.regions.signal import Signal, measure_signal
from venule.sites import Site

# Raise a site's version only if its region comes to lie on other skin, since its old templates then no longer line up.
REGION_VERSIONS = {Site.FINGER: 1, Site.PALM: 1, Site.DORSAL: 1, Site.WRIST: 1}
SHAPES = {Site.FINGER: (64, 160), Site.PALM: (96, 96), Site.DORSAL: (96, 96), Site.WRIST: (96, 96)}

_HEADER = struct.Struct("<8sB?HH")


@dataclass(frozen=True, eq=False)
class Region:
    """A finger or a wrist lies along the rows, either end first; a hand has its fingers at the top."""

    site: Site
    pixels: np.ndarray  # float32 brightness in 0..1, in steps that `to_bytes` keeps exactly
    mask: np.ndarray  # bool: where the pixels show skin that is neither burnt out nor black
    cropped: bool = False
    version: int = 0  # by default, the site's present one
    grid: Grid | None = None  # where the region lay in its frame; not kept by `to_bytes`
    frame: np.ndarray | None = None  # the whole image, for models that read it; never kept by `to_bytes`

    def __post_init__(self) -> None:
        object.__setattr__(self, "version", self.version or REGION_VERSIONS[self.site])
        object.__setattr__(self, "pixels", self.pixels.astype(np.float16).astype(np.float32))

    @cached_property
    def signal(self) -> Signal:
        return measure_signal(self.pixels, self.mask)

    @property
    def quality(self) -> float:
        """From 0 to 1; low values predict false rejections."""
        return self.signal.quality

    def to_bytes(self) -> bytes:
        header = _HEADER.pack(self.site.encode(), self.version, self.cropped, *self.pixels.shape)
        return header + zlib.compress(self.pixels.astype("<f2").tobytes() + self.mask.tobytes(), 1)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        site, version, cropped, height, width = _HEADER.unpack_from(data)
        planes = zlib.decompress(data[_HEADER.size :])
        pixels = np.frombuffer(planes, "<f2", height * width).reshape(height, width)
        mask = np.frombuffer(planes, bool, offset=pixels.nbytes).reshape(height, width)
        return cls(Site(site.rstrip(b"\0").decode()), pixels, mask, cropped, version)
