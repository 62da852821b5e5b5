"""Finding a model by its name, its class, its encoder's id, its file or its bytes."""

import inspect
import json
import os
import pkgutil
import re
from collections.abc import Iterator
from functools import lru_cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any, TypeAlias

from venule.errors import ModelError, VenuleError
from venule.models.base import Model
from venule.models.calibration import SYNTHETIC
from venule.models.card import ModelCard, read_card
from venule.models.settings import fields_from_json
from venule.sites import Site

ModelSource: TypeAlias = Model | type[Model] | str | os.PathLike[str] | bytes | None

ENTRY_POINTS = "venule.models"
DEFAULT = "local-code"
SHIPPED = Path(__file__).parent / "shipped"
RETIRED = SHIPPED / "retired"  # earlier default models, as SITE-ENCODER.onnx, for the templates that they made
# Methods that need no weights. Classes are imported only when asked for, since each has kernels to load.
METHODS = {
    "filter-bits": "venule.models.cells.filter_bits:FilterBits",
    "maximum-curvature": "venule.models.baselines.maximum_curvature:MaximumCurvature",
    "repeated-line-tracking": "venule.models.baselines.line_tracking:RepeatedLineTracking",
    "wide-line": "venule.models.baselines.wide_line:WideLine",
    "lbp": "venule.models.baselines.lbp:LocalBinaryPatterns",
    "rootsift": "venule.models.baselines.rootsift:RootSift",
}
MODEL_NAMES = (DEFAULT, *METHODS)
_CLASSES = METHODS | {
    DEFAULT: "venule.models.cells.local_code:LocalCode",
    "embedding": "venule.models.embedding.model:Embedding",
}
_CLASS_PATH = re.compile(r"[^\W\d][\w.]*:[^\W\d][\w.]*")


def load_model(source: ModelSource, site: Site) -> Model:
    """The default model if `source` is None or "default". Venule's named models are shared, so leave them unchanged."""
    model = _found(source, site)
    model.check_members()
    _check_site(model.site, site)
    return model


def shipped_encoder(encoder: str, site: Site) -> Model | None:
    """The model, present or retired, that Venule ships with this encoder id."""
    present = (_shipped(name, site) for name in MODEL_NAMES)
    return _retired(encoder, site) or next((model for model in present if model.encoder == encoder), None)


def build_method(name: str, site: Site) -> Model:
    """One of METHODS with its present settings, as yet uncalibrated."""
    return _built(pkgutil.resolve_name(METHODS[name]), site)


def _found(source: ModelSource, site: Site) -> Model:
    if isinstance(source, Model):
        return source
    if isinstance(source, type):
        return _built(source, site)
    if isinstance(source, bytes):
        return _from_card(read_card(source), site)
    if source is None or source in ("default", *MODEL_NAMES):
        return _shipped(source if source in METHODS else DEFAULT, site)
    if not isinstance(source, str | os.PathLike):
        raise ModelError(f"a model is a name, a file or a subclass of venule.models.Model, not {type(source).__name__}")
    if os.path.isfile(source):  # noqa: PTH113 (unlike Path's, it takes a name that is too long for no file)
        try:
            return _from_card(read_card(Path(source).read_bytes()), site)
        except (ModelError, OSError) as error:
            raise ModelError(f"{os.fspath(source)}: {error}") from None
    name, installed = os.fspath(source), _installed()
    if name in installed or _CLASS_PATH.fullmatch(name):
        return _built(_imported(installed[name].value if name in installed else name), site)
    if model := shipped_encoder(name, site):
        return model
    names = ", ".join([*MODEL_NAMES, *installed])
    raise ModelError(f"no model {name!r}: give a model file, package.module:Class, or one of {names}")


@lru_cache
def _shipped(name: str, site: Site) -> Model:
    if name == DEFAULT:
        return _shipped_file(SHIPPED / f"{site}.onnx", site)
    return _from_card(ModelCard.from_fields(json.loads((SHIPPED / f"{name}.json").read_bytes())[site]), site)


def _retired(encoder: str, site: Site) -> Model | None:
    paths = (path for path in RETIRED.glob(f"{site}-*.onnx") if path.stem == f"{site}-{encoder}")
    return next((_shipped_file(path, site) for path in paths), None)


@lru_cache
def _shipped_file(path: Path, site: Site) -> Model:
    return _from_card(read_card(path.read_bytes()), site)


def _from_card(card: ModelCard, site: Site) -> Model:
    _check_site(card.site, site)
    # The first default models searched over no turn or scale, which only suited the finder of their day. Their copies
    # take the wider search and its scale, unless they have a scale of the user's own, which fits the old search alone.
    has_first_scale = card.own_encoder is None and card.calibration and card.calibration.source == SYNTHETIC
    if has_first_scale and (widened := _retired(card.encoder, site)):
        return widened
    kind = _class_of(card)
    try:
        settings = fields_from_json(kind.saved_settings, card.settings)
    except (TypeError, ValueError) as error:
        raise ModelError(f"the saved model does not suit the class {kind.__name__}: {error}") from None
    model = _built(kind, site, **settings, **({"network": card.network} if card.network else {}))
    if card.own_encoder not in (None, model.encoder):
        raise ModelError(f"{model.name} no longer encodes as it did when it was saved: its class has changed")
    model.restore(card.encoder, card.calibration)
    model.trained_on, model.classifier = card.trained_on, card.classifier
    return model


def _class_of(card: ModelCard) -> type[Model]:
    """A file only chooses among Venule's classes, those that the program has defined, and installed entry points."""
    if card.source is None:
        if card.method not in _CLASSES:
            raise ModelError(f"the model uses the method {card.method!r}; upgrade Venule to run it")
        return pkgutil.resolve_name(_CLASSES[card.method])
    # A class may have moved since, as from a script to a module. The check of its encoder's id catches a namesake.
    class_name = card.source.partition(":")[2]
    defined = [kind for kind in _subclasses(Model) if kind.source() and kind.__qualname__ == class_name]
    if defined:
        return max(reversed(defined), key=lambda kind: kind.source() == card.source)
    for name, entry in _installed().items():
        if name == card.method or entry.value == card.source:
            return _imported(entry.value)
    raise ModelError(
        f"the model {card.method!r} needs the class {card.source!r}, and Venule imports nothing that a file names. "
        "If you trust that class, import it first, or name it with --model package.module:Class"
    )


def _subclasses(kind: type[Any]) -> Iterator[type[Model]]:
    for child in kind.__subclasses__():
        yield child
        yield from _subclasses(child)


def _installed() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group=ENTRY_POINTS)}


def _imported(path: str) -> Any:
    try:
        return pkgutil.resolve_name(path)
    except Exception as error:  # a module can raise anything as it loads
        raise ModelError(f"the model {path} cannot be imported: {type(error).__name__}: {error}") from error


def _built(kind: Any, site: Site, **offered: Any) -> Model:
    """An instance, given those of the site, the network and the saved settings that its constructor names."""
    if not (isinstance(kind, type) and issubclass(kind, Model)):
        raise ModelError(f"{kind!r} is not a subclass of venule.models.Model")
    parameters = inspect.signature(kind).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    arguments = {name: value for name, value in (offered | {"site": site}).items() if takes_any or name in parameters}
    try:
        model = kind(**arguments)
    except VenuleError:
        raise
    except Exception as error:
        raise ModelError(
            f"{kind.__name__} cannot be built from {', '.join(arguments) or 'no arguments'}: {error}. "
            "A model's constructor may need `site`, `network`, and what it lists in `saved_settings`"
        ) from error
    model.check_members()
    return model


def _check_site(made_for: Site, site: Site) -> None:
    if made_for != site:
        raise ModelError(f"the model is for {made_for} images, not {site}")
