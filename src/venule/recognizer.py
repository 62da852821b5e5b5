"""The whole flow: image -> region -> template -> score -> decision."""

import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from operator import length_hint
from typing import TypeAlias

import numpy as np

from venule.decision import DEFAULT_FMR, Decision, threshold_for
from venule.errors import InvalidTemplate, UnusableImage
from venule.images import ImageSource, load_grey
from venule.models import ModelSource, load_model
from venule.regions import REGION_VERSIONS, Region, find_region
from venule.runtime.parallel import parallel_map
from venule.sites import Site
from venule.template import Template, TemplateKind
from venule.workers import Workers

Encodable: TypeAlias = ImageSource | Region | Template

# Finding a region takes hundreds of short NumPy calls. Two threads doing so would spend longer passing the GIL to and
# fro than working, so they take turns, and overlap in decoding and in the network instead.
_ONE_AT_A_TIME = threading.Lock()
if hasattr(os, "register_at_fork"):  # or a child could be born with the lock held by a thread that it does not have
    os.register_at_fork(
        before=_ONE_AT_A_TIME.acquire, after_in_parent=_ONE_AT_A_TIME.release, after_in_child=_ONE_AT_A_TIME.release
    )


class Recognizer:
    """Encodes and compares images of one site with one model. It may be shared between threads.

    `model` is a model's name or file. With `cropped`, images are ready regions rather than raw frames.
    """

    def __init__(self, site: str = "finger", model: ModelSource = None, cropped: bool = False) -> None:
        self.site = Site(site)
        self.model = load_model(model, self.site)
        self.cropped = bool(cropped)
        self.kind = TemplateKind(self.site, REGION_VERSIONS[self.site], self.cropped, self.model.encoder)

    def region(self, image: ImageSource) -> Region:
        return region_of(image, self.site, self.cropped, keep_frame=self.model.reads_frames)

    def encode(self, image: Encodable) -> Template:
        """The template of an image. Raises UnusableImage where there is no region or no signal."""
        if isinstance(image, Template):
            return self._checked(image)
        region = image if isinstance(image, Region) else self.region(image)
        code = self.model.encode(region)
        kind = TemplateKind(region.site, region.version, region.cropped, self.model.encoder)
        return self._checked(Template(kind, region.quality, code.tobytes()))

    def encode_many(self, images: Iterable[ImageSource | Region]) -> Iterator[Template | UnusableImage]:
        """Encode on every core, in order. A refusal is yielded in its image's place."""

        def attempt(image: ImageSource | Region) -> Template | UnusableImage:
            try:
                return done[0] if (done := workers.encode(image)) else self.encode(image)
            except UnusableImage as error:
                return error.with_traceback(None)  # a traceback would keep the whole frame in memory

        with Workers(self.model, self.cropped, length_hint(images)) as workers:
            yield from parallel_map(attempt, images)

    def stack(self, templates: Sequence[Template]) -> np.ndarray:
        """The templates' codes as the rows of one array, which is what a model compares."""
        codes = bytearray().join(self._checked(template).code for template in templates)
        return np.frombuffer(codes, np.uint8).reshape(-1, self.model.code_size)

    def scores(self, probes: Sequence[Template], references: Sequence[Template]) -> np.ndarray:
        """Scores [len(probes), len(references)]. Each depends on its two templates alone."""
        return self.model.scores(self.stack(probes), self.stack(references))

    def compare(self, a: Encodable, b: Encodable, fmr: float = DEFAULT_FMR) -> Decision:
        threshold = threshold_for(fmr)
        return Decision(float(self.scores([self.encode(a)], [self.encode(b)])[0, 0]), threshold)

    def _checked(self, template: Template) -> Template:
        if not isinstance(template, Template):
            raise InvalidTemplate(f"expected a Template from `encode`, got {type(template).__name__}")
        if template.kind != self.kind:
            raise InvalidTemplate(f"a template of another kind ({template.kind}) cannot be used here ({self.kind})")
        if len(template.code) != self.model.code_size:
            raise InvalidTemplate(f"the template holds {len(template.code)} bytes, not {self.model.code_size}")
        return template


def region_of(image: ImageSource, site: Site, cropped: bool, keep_frame: bool = False) -> Region:
    """Decode an image and find its region. A refusal names the file."""
    try:
        grey = load_grey(image)
        with _ONE_AT_A_TIME:
            return find_region(grey, site, cropped, keep_frame)
    except UnusableImage as error:
        if not isinstance(image, str | os.PathLike):
            raise
        raise UnusableImage(error.reason, f"{os.fspath(image)}: {error.message}") from None


def compare(
    a: Encodable,
    b: Encodable,
    site: str = "finger",
    *,
    model: ModelSource = None,
    cropped: bool = False,
    fmr: float = DEFAULT_FMR,
) -> Decision:
    """Whether two images show the same finger or hand, letting through a share `fmr` of strangers."""
    return Recognizer(site, model, cropped).compare(a, b, fmr)
