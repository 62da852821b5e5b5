"""Finding a model by its name, its file or its bytes."""

import json
import os
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import TypeAlias

from venule.errors import ModelError
from venule.models.base import Model
from venule.models.calibration import Calibration
from venule.models.card import network_in, read_card
from venule.models.cells.local_code import LocalCode
from venule.models.embedding.model import Embedding
from venule.sites import Site

ModelSource: TypeAlias = Model | str | os.PathLike[str] | bytes | None

SHIPPED = Path(__file__).parent / "shipped"
# Methods that need no weights: name -> "module:class". The class is built from a site.
METHODS = {
    "filter-bits": "venule.models.cells.filter_bits:FilterBits",
    "maximum-curvature": "venule.models.baselines.maximum_curvature:MaximumCurvature",
    "repeated-line-tracking": "venule.models.baselines.line_tracking:RepeatedLineTracking",
    "wide-line": "venule.models.baselines.wide_line:WideLine",
    "lbp": "venule.models.baselines.lbp:LocalBinaryPatterns",
    "rootsift": "venule.models.baselines.rootsift:RootSift",
}
MODEL_NAMES = (LocalCode.name, *METHODS)


def load_model(source: ModelSource, site: Site) -> Model:
    """The default model if `source` is None or "default". Named models are shared, so leave them unchanged."""
    if isinstance(source, Model):
        _check_site(source.site, site)
        return source
    if isinstance(source, bytes):
        return _from_bytes(source, site)
    if source in (None, "default"):
        return _by_name(LocalCode.name, site)
    if source in MODEL_NAMES:
        return _by_name(source, site)
    if not isinstance(source, str | os.PathLike) or not Path(source).is_file():
        raise ModelError(f"no model {str(source)!r}: give a model file or one of {', '.join(MODEL_NAMES)}")
    try:
        return _from_bytes(Path(source).read_bytes(), site)
    except (ModelError, OSError) as error:
        raise ModelError(f"{os.fspath(source)}: {error}") from None


def build_method(name: str, site: Site) -> Model:
    """A method that needs no weights, as yet uncalibrated."""
    module, _, attribute = METHODS[name].partition(":")
    return getattr(import_module(module), attribute)(site)


@lru_cache
def _by_name(name: str, site: Site) -> Model:
    if name not in METHODS:
        return _from_bytes((SHIPPED / f"{site}.onnx").read_bytes(), site)
    model = build_method(name, site)
    model.calibration = Calibration.from_fields(json.loads((SHIPPED / f"{name}.json").read_bytes())[site])
    return model


def _from_bytes(data: bytes, site: Site) -> Model:
    card = read_card(data)
    _check_site(card.site, site)
    if card.method in METHODS:
        model = build_method(card.method, site)
    elif card.method == LocalCode.name:
        model = LocalCode(site, network_in(data))
    elif card.method == Embedding.name and card.view:
        model = Embedding(site, network_in(data), card.view)
    else:
        raise ModelError(f"the model uses the method {card.method!r}; upgrade Venule to run it")
    if model.encoder != card.encoder:
        raise ModelError("the model does not encode as its card says: it is damaged, or its method has changed")
    model.calibration, model.trained_on, model.classifier = card.calibration, card.trained_on, card.classifier
    return model


def _check_site(made_for: Site, site: Site) -> None:
    if made_for != site:
        raise ModelError(f"the model is for {made_for} images, not {site}")
