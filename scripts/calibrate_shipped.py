"""Fit the shipped models' score scales again, on synthetic strangers alone.

Run it after any change to a method, the matcher, the regions or the synthetic images. Each model takes the present
search settings of its site. With --install, a newly trained file becomes its site's default, and the one that it
replaces is retired: it stays as data, for the templates that it made.
"""

import argparse
import json
from pathlib import Path

from venule.cli.common import progress_bars
from venule.evaluation.calibrating import calibrate_on_synthetic
from venule.models import MODEL_NAMES, Model, load_model, model_to_bytes
from venule.models.card import card_fields, read_card
from venule.models.cells.local_code import LocalCode
from venule.models.registry import DEFAULT, METHODS, RETIRED, SHIPPED, build_method
from venule.runtime.files import write_atomically
from venule.runtime.parallel import Progress
from venule.sites import Site

IDENTITIES_FOR_METHODS = 60  # before each sensor; some of these methods are slow


def calibrate_methods(names: list[str], site: Site, progress: Progress) -> None:
    methods = [build_method(name, site) for name in names]
    calibrations = calibrate_on_synthetic(methods, IDENTITIES_FOR_METHODS, progress)
    for method, calibration in zip(methods, calibrations, strict=True):
        path = SHIPPED / f"{method.name}.json"
        cards = json.loads(path.read_bytes()) if path.exists() else {}
        if site in cards:
            keep_id(method, cards[site]["own_encoder"], cards[site]["encoder"])
        method.calibration = calibration
        cards[site] = card_fields(method)
        lines = ",\n".join(f'  "{name}": {json.dumps(card)}' for name, card in cards.items())
        write_atomically(path, f"{{\n{lines}\n}}\n".encode())


def calibrate_default(site: Site, trained: Path | None, identities: int, progress: Progress) -> None:
    path = SHIPPED / f"{site}.onnx"
    source = load_model(trained or path, site)
    assert isinstance(source, LocalCode) and source.network
    model = LocalCode(site, source.network, source.contrast, source.least_reliability)
    keep_id(model, source.own_encoder, source.encoder)
    [model.calibration] = calibrate_on_synthetic([model], identities, progress)
    if path.exists() and (before := read_card(path.read_bytes()).encoder) != model.encoder:
        RETIRED.mkdir(exist_ok=True)
        write_atomically(RETIRED / f"{site}-{before}.onnx", path.read_bytes())
    write_atomically(path, model_to_bytes(model))


def keep_id(model: Model, own_encoder: str | None, encoder: str) -> None:
    """A model that encodes as before keeps the id that is in people's templates."""
    if model.encoder == own_encoder:
        model.restore(encoder, None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", action="append", choices=MODEL_NAMES, help="default: all")
    parser.add_argument("--site", action="append", choices=list(Site), type=Site, help="default: all")
    parser.add_argument("--install", type=Path, metavar="FILE", help="a local code from `venule train`")
    parser.add_argument("--identities", type=int, default=160, help="before each sensor, for the default model")
    options = parser.parse_args()
    names = [DEFAULT] if options.install else options.model or MODEL_NAMES
    for site in [read_card(options.install.read_bytes()).site] if options.install else options.site or Site:
        with progress_bars() as progress:
            if methods := [name for name in names if name in METHODS]:
                calibrate_methods(methods, site, progress)
            if DEFAULT in names:
                calibrate_default(site, options.install, options.identities, progress)


if __name__ == "__main__":
    main()
