"""Fit the shipped models' score scales again, on synthetic strangers alone.

Run it after any change to a method, the matcher, the regions or the synthetic images.
"""

import argparse
import json
from dataclasses import asdict

from venule.cli.common import progress_bars
from venule.evaluation.calibrating import calibrate_on_synthetic
from venule.models import MODEL_NAMES, load_model, model_to_bytes
from venule.models.registry import METHODS, SHIPPED, build_method
from venule.runtime.files import write_atomically
from venule.sites import Site

IDENTITIES_FOR_METHODS = 60  # before each sensor; some of these methods are slow


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", action="append", choices=MODEL_NAMES, help="default: all")
    parser.add_argument("--site", action="append", choices=list(Site), type=Site, help="default: all")
    options = parser.parse_args()
    names = options.model or MODEL_NAMES
    for site in options.site or Site:
        with progress_bars() as progress:
            if methods := [build_method(name, site) for name in names if name in METHODS]:
                calibrations = calibrate_on_synthetic(methods, IDENTITIES_FOR_METHODS, progress)
                for method, calibration in zip(methods, calibrations, strict=True):
                    path = SHIPPED / f"{method.name}.json"
                    fitted = {site: asdict(calibration)}
                    sites = (json.loads(path.read_bytes()) if path.exists() else {}) | fitted
                    lines = ",\n".join(f'  "{name}": {json.dumps(fields)}' for name, fields in sites.items())
                    write_atomically(path, f"{{\n{lines}\n}}\n".encode())
            if set(names) - set(METHODS):
                default = load_model(None, site)
                [default.calibration] = calibrate_on_synthetic([default], progress=progress)
                write_atomically(SHIPPED / f"{site}.onnx", model_to_bytes(default))


if __name__ == "__main__":
    main()
