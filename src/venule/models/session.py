"""Running a model's network."""

import onnxruntime

from venule.errors import ModelError
from venule.runtime.parallel import core_count

_LARGE = 30_000_000  # bytes of weights; a smaller network is not worth sharing out, so images are shared out instead


def open_session(network: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = core_count() if len(network) > _LARGE else 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors have no narrower common base
        raise ModelError(f"the model's network cannot be loaded: {error}") from None
