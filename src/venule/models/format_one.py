"""Model files of format 1, which left their preprocessing, grid and search to the code of their day.

Those values are kept in `shipped/format-1.json`, by method and site. It must never change what it means.
"""

import json
from pathlib import Path
from typing import Any

from venule.errors import ModelError
from venule.models.base import encoder_hash
from venule.models.onnx_file import graph_parts

_VALUES = Path(__file__).parent / "shipped" / "format-1.json"


def migrated(fields: dict[str, Any], network: bytes) -> dict[str, Any]:
    """The fields of the same card in the present format. The encoder keeps its id."""
    then = json.loads(_VALUES.read_bytes())[fields["method"]][fields["site"]]
    weights, attributes = map(encoder_hash, graph_parts(network))
    settings, encoder = then["settings"], then.get("encoder", weights)
    if view := fields.get("view"):
        encoder = encoder_hash(repr((encoder, tuple(view.values()))).encode())
        settings = {"view": view | settings["view"]}
    # That id leaves out the operations' attributes, which are known for the networks that Venule shipped.
    is_altered = then.get("attributes", {}).get(encoder, attributes) != attributes
    if encoder != fields["encoder"] or is_altered:
        raise ModelError("the model file is damaged or was altered: it does not encode as its card says")
    calibration = fields["calibration"] | {"matcher": then["matcher"]}
    return fields | {"settings": settings, "own_encoder": then.get("own_encoder"), "calibration": calibration}
