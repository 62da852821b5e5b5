"""Removing column and row noise: it is the same in every frame, so it would make strangers alike."""

import cv2
import numpy as np

_SAMPLES = 30  # along each line of the sensor
_GLANCE = 96  # lines in the middle of the frame, which say whether the rest is worth measuring
_REACH = 15  # lines; slower changes are left alone
_LEAST_STRIPE = 0.004  # of the brightness


def without_stripes(grey: np.ndarray) -> np.ndarray:
    """`grey` with each column and row brought level with its neighbours, if the sensor has stripes."""
    for axis, lines in enumerate((grey, grey.T)):
        rows = lines[:: max(len(lines) // _SAMPLES, 1)]
        start = max((rows.shape[1] - _GLANCE) // 2, 0)
        if _are_striped(_steps(rows[:, start : start + _GLANCE])):
            grey = grey * np.expand_dims(_gains(_steps(rows)), axis)
    return grey


def _steps(rows: np.ndarray) -> np.ndarray:
    """Log steps from each column to the next in the brighter rows, sorted for each column."""
    level = rows.sum(axis=1)
    logs = cv2.log(rows[level >= 0.6 * level.sum() / len(level)] + np.float32(0.01))
    steps = logs[:, 1:] - logs[:, :-1]
    steps.sort(axis=0)
    return steps


def _are_striped(steps: np.ndarray) -> bool:
    """A stripe runs the whole way, so it shows in the lower and the upper quartile alike; a vein does not."""
    low, middle, high = (steps[quarter * len(steps) // 4] for quarter in (1, 2, 3))
    return np.abs(middle[1:] - middle[:-1]).sum() >= max(_LEAST_STRIPE * len(middle), 0.6 * (high - low).sum())


def _gains(steps: np.ndarray) -> np.ndarray:
    profile = np.append(np.float32(0), np.cumsum(steps[len(steps) // 4 : -len(steps) // 4].mean(axis=0)))[None]
    return np.exp(cv2.GaussianBlur(profile, (0, 0), _REACH / 2) - profile)[0]
