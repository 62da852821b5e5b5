"""The picture of a run."""

import io

import numpy as np
from matplotlib.figure import Figure

from venule.training.loop import Epoch, best_epoch


def draw_curves(history: list[Epoch]) -> bytes:
    """An SVG of the training loss and the validation error, epoch by epoch."""
    figure = Figure(figsize=(8, 3.2), layout="constrained")
    curves = np.array([(epoch.training_loss, epoch.validation_loss) for epoch in history], float).T
    for axes, curve, label in zip(figure.subplots(1, 2), curves, ("training loss", "validation error"), strict=True):
        axes.plot(curve, marker=".")
        axes.axvline(best_epoch(history), color="grey", linestyle=":", label="kept")
        axes.set(xlabel="epoch", ylabel=label)
        axes.xaxis.get_major_locator().set_params(integer=True)
        axes.legend()
    content = io.BytesIO()
    figure.savefig(content, format="svg")
    return content.getvalue()
