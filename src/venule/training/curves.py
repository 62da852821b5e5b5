"""The picture of a run."""

import numpy as np
from matplotlib.ticker import MaxNLocator

from venule.evaluation.report.charts import add_legend, house_style, line_style, new_panels, to_file
from venule.training.loop import Epoch, best_epoch


def draw_curves(history: list[Epoch]) -> bytes:
    """An SVG of the training loss and the validation error, epoch by epoch."""
    last, kept = max(len(history) - 1, 1), best_epoch(history)
    curves = np.array([(epoch.training_loss, epoch.validation_loss) for epoch in history], float).T
    with house_style():
        figure, panels = new_panels(2)
        for axes, curve, label in zip(panels, curves, ("Training loss", "Validation error"), strict=True):
            axes.plot(curve, marker="o", **line_style(0))
            marker = axes.axvline(kept, **line_style(3))
            axes.set(xlabel="Epoch", ylabel=label, xlim=(-0.04 * last, 1.04 * last))
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        add_legend(figure, [marker], [f"Kept: epoch {kept}"])
        return to_file(figure, "svg")
