"""A model as one ONNX file, with a card in its metadata that says how to use it."""

import json
import zipfile
from dataclasses import asdict, dataclass

from google.protobuf import descriptor_pb2, message_factory, text_format
from google.protobuf.message import DecodeError

from venule.errors import ModelError
from venule.models.base import Model, encoder_hash
from venule.models.calibration import Calibration
from venule.models.classifiers import Classifier
from venule.models.fingerprint import Fingerprint
from venule.models.views import View
from venule.sites import Site

_FORMAT = 1
_KEY = "venule"

# The few fields of ONNX's schema that Venule reads; protobuf carries the others along. Importing the onnx package
# instead would double every command's start-up time.
_SCHEMA = """
name: "venule_onnx.proto"
message_type { name: "Entry"
  field { name: "key" number: 1 type: TYPE_STRING } field { name: "value" number: 2 type: TYPE_STRING } }
message_type { name: "Node" field { name: "op_type" number: 4 type: TYPE_BYTES } }
message_type { name: "Tensor" field { name: "raw_data" number: 9 type: TYPE_BYTES } }
message_type { name: "Graph"
  field { name: "node" number: 1 label: LABEL_REPEATED type: TYPE_MESSAGE type_name: "Node" }
  field { name: "initializer" number: 5 label: LABEL_REPEATED type: TYPE_MESSAGE type_name: "Tensor" } }
message_type { name: "File"
  field { name: "graph" number: 7 type: TYPE_MESSAGE type_name: "Graph" }
  field { name: "metadata_props" number: 14 label: LABEL_REPEATED type: TYPE_MESSAGE type_name: "Entry" } }
"""
_OnnxFile = message_factory.GetMessages([text_format.Parse(_SCHEMA, descriptor_pb2.FileDescriptorProto())])["File"]


@dataclass(frozen=True)
class ModelCard:
    method: str  # how regions go in and how codes are compared
    site: Site
    encoder: str
    calibration: Calibration
    view: View | None
    trained_on: Fingerprint | None
    classifier: Classifier | None


def model_to_bytes(model: Model) -> bytes:
    """The model's file. A method without weights gets an empty graph, so that it can still carry a calibration."""
    file = _OnnxFile.FromString(model.network or b"")
    card = {"format": _FORMAT, "method": model.name, "site": model.site, "encoder": model.encoder}
    card["calibration"] = asdict(model.calibration)
    if view := getattr(model, "view", None):
        card["view"] = asdict(view)
    if model.trained_on:
        card["trained_on"] = asdict(model.trained_on)
    if model.classifier:
        card["classifier"] = model.classifier.to_fields()
    del file.metadata_props[:]
    file.metadata_props.add(key=_KEY, value=json.dumps(card))
    return file.SerializeToString()


def read_card(data: bytes) -> ModelCard:
    try:
        fields = json.loads({entry.key: entry.value for entry in _OnnxFile.FromString(data).metadata_props}[_KEY])
        if fields["format"] > _FORMAT:
            raise ModelError(f"the model file has format {fields['format']}; upgrade Venule to read it")
        return ModelCard(
            fields["method"],
            Site(fields["site"]),
            fields["encoder"],
            Calibration.from_fields(fields["calibration"]),
            View(**fields["view"]) if "view" in fields else None,
            Fingerprint(**fields["trained_on"]) if "trained_on" in fields else None,
            Classifier.from_fields(fields["classifier"]) if "classifier" in fields else None,
        )
    except (DecodeError, KeyError, TypeError, ValueError, zipfile.BadZipFile):
        raise ModelError(
            "this is not a Venule model file, or it is damaged; `venule train` and `venule calibrate` write them"
        ) from None


def network_in(data: bytes) -> bytes:
    """A model file without its card."""
    file = _OnnxFile.FromString(data)
    del file.metadata_props[:]
    return file.SerializeToString()


def weights_hash(network: bytes) -> str:
    """Names a network by its operations and weights, whatever its card says."""
    graph = _OnnxFile.FromString(network).graph
    operations = b" ".join(node.op_type for node in graph.node)
    return encoder_hash(b"".join([operations, *(weights.raw_data for weights in graph.initializer)]))
