"""An ONNX graph in eight bits, which is smaller, and up to twice as fast."""

import logging
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnxruntime import quantization

# Seven bits of each weight keep sums from overflowing on x86 processors that lack VNNI.
_WEIGHTS = {"per_channel": True, "reduce_range": True, "weight_type": quantization.QuantType.QInt8}
_CONVOLUTIONAL = ["Conv", "Relu", "Add", "Resize"]


def embedder_to_int8(graph: bytes, pictures: np.ndarray) -> bytes:
    """Convolutions take their ranges from `pictures`; matrix products find theirs as they run."""
    with _files(graph) as (source, target):
        quantization.quantize_dynamic(source, target, ["MatMul"], **_WEIGHTS)
        graph = target.read_bytes()
    return _with_fixed_ranges(graph, pictures[:, None], op_types_to_quantize=["Conv", "Relu", "MaxPool"])


def signs_to_int8(graph: bytes, inputs: np.ndarray, limits: Sequence[float]) -> bytes:
    """For a network whose outputs count by their signs. Each is clipped at its limit, to keep fine steps around 0."""
    outputs = onnx.ModelProto.FromString(graph).graph.output
    ranges = {
        output.name: [{"rmin": np.float32(-limit), "rmax": np.float32(limit)}]
        for output, limit in zip(outputs, limits, strict=True)
    }
    # The mean of the inputs' ranges, since a few sharp edges would otherwise coarsen every step.
    options = {"CalibMovingAverage": True, "TensorQuantOverrides": ranges}
    return _with_fixed_ranges(graph, inputs, op_types_to_quantize=_CONVOLUTIONAL, extra_options=options)


def trunk_to_int8(graph: bytes, inputs: np.ndarray, heads: tuple[str, ...]) -> bytes:
    """The layers whose weights' names start with one of `heads` stay whole, since their outputs are measurements."""
    nodes = onnx.ModelProto.FromString(graph).graph.node
    whole = [node.name for node in nodes if any(name.startswith(heads) for name in node.input)]
    return _with_fixed_ranges(graph, inputs, op_types_to_quantize=_CONVOLUTIONAL, nodes_to_exclude=whole)


def _with_fixed_ranges(graph: bytes, inputs: np.ndarray, **options: Any) -> bytes:
    class Inputs(quantization.CalibrationDataReader):
        remaining = ({"regions": each[None].astype(np.float32)} for each in inputs)

        def get_next(self) -> dict[str, np.ndarray] | None:
            return next(self.remaining, None)

    with _files(graph) as (source, target):
        quantization.quantize_static(
            source, target, Inputs(), activation_type=quantization.QuantType.QUInt8, **_WEIGHTS, **options
        )
        return target.read_bytes()


@contextmanager
def _files(graph: bytes) -> Iterator[tuple[Path, Path]]:
    logging.disable(logging.WARNING)  # the quantiser advises through the root logger
    try:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "source.onnx").write_bytes(graph)
            yield Path(folder, "source.onnx"), Path(folder, "target.onnx")
    finally:
        logging.disable(logging.NOTSET)
