"""Between a PyTorch network and the ONNX graph that the base install runs."""

import logging
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnxruntime import quantization
from torch import nn

from venule.errors import ModelError
from venule.training.layers.fusion import fuse


def to_onnx(network: nn.Module, input_shape: tuple[int, ...]) -> bytes:
    """The fused network, for any batch size."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            fuse(network).to("cpu", memory_format=torch.contiguous_format),  # type: ignore[call-overload]
            (torch.zeros(2, *input_shape),),
            input_names=["regions"],
            dynamic_shapes=({0: "batch"},),
            opset_version=18,
            verbose=False,
        )
    assert program is not None
    file = program.model_proto
    graph = file.graph
    del graph.value_info[:]
    parts: list[Any] = [file, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]
    for part in parts:
        del part.metadata_props[:]  # the exporter's notes hold paths of the machine that trained it
    return file.SerializeToString()


def to_int8(graph: bytes, pictures: np.ndarray) -> bytes:
    """Eight-bit weights. Convolutions take their ranges from `pictures`; matrix products find theirs as they run."""

    class Pictures(quantization.CalibrationDataReader):
        remaining = ({"regions": picture[None, None].astype(np.float32)} for picture in pictures)

        def get_next(self) -> dict[str, np.ndarray] | None:
            return next(self.remaining, None)

    # Seven bits of each weight keep sums from overflowing on x86 processors that lack VNNI.
    options = {"per_channel": True, "reduce_range": True, "weight_type": quantization.QuantType.QInt8}
    logging.disable(logging.WARNING)  # the quantiser advises through the root logger
    try:
        with tempfile.TemporaryDirectory() as folder:
            whole, half, done = (Path(folder, f"{name}.onnx") for name in ("whole", "half", "done"))
            whole.write_bytes(graph)
            quantization.quantize_dynamic(whole, half, ["MatMul"], **options)
            quantization.quantize_static(
                half,
                done,
                Pictures(),
                op_types_to_quantize=["Conv", "Relu", "MaxPool"],
                activation_type=quantization.QuantType.QUInt8,
                **options,
            )
            return done.read_bytes()
    finally:
        logging.disable(logging.NOTSET)


def load_onnx_weights(network: nn.Module, graph: bytes) -> None:
    """Put the weights of an exported graph back into a network of the kind that it came from."""
    weights = {
        tensor.name: torch.tensor(onnx.numpy_helper.to_array(tensor))
        for tensor in onnx.ModelProto.FromString(graph).graph.initializer
    }
    try:
        for name, layer in network.named_modules():
            if callable(load_fused := getattr(layer, "load_fused", None)):
                load_fused(weights[f"{name}.weight"], weights[f"{name}.bias"])
    except (KeyError, RuntimeError):
        raise ModelError("the model to start from has another network than this recipe trains") from None
