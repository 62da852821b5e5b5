"""The picture of a run."""

import numpy as np

from venule.evaluation.report.charts import Axis, Panel, Series, as_svg, draw_panels
from venule.training.loop import Epoch, best_epoch


def draw_curves(history: list[Epoch]) -> bytes:
    """An SVG of the training loss and the validation error, epoch by epoch."""
    last, kept = max(len(history) - 1, 1), best_epoch(history)
    x = Axis.linear("Epoch", -0.04 * last, 1.04 * last, least_step=1)
    curves = np.array([(epoch.training_loss, epoch.validation_loss) for epoch in history], float).T
    panels = []
    for curve, label in zip(curves, ("Training loss", "Validation error"), strict=True):
        epochs = np.flatnonzero(np.isfinite(curve))
        low, high = (curve[epochs].min(), curve[epochs].max()) if epochs.size else (0, 1)
        margin = max(0.05 * (high - low), 0.001 * abs(high)) or 0.05
        y = Axis.linear(label, low - margin, high + margin)
        marker = Series(f"Kept: epoch {kept}", [kept, kept], [y.low, y.high], style=3)
        panels.append(Panel(x, y, [Series("", epochs, curve[epochs], style=0, dotted=True), marker]))
    return as_svg(draw_panels(panels))
