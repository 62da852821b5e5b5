"""Region -> code, and the comparison of codes."""

from venule.models.base import Model
from venule.models.calibration import Calibration
from venule.models.card import model_to_bytes
from venule.models.registry import MODEL_NAMES, ModelSource, load_model

__all__ = ["MODEL_NAMES", "Calibration", "Model", "ModelSource", "load_model", "model_to_bytes"]
