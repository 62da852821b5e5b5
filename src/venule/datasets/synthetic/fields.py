"""Random smooth fields and blurs: the stuff that skin, light and warps are made of."""

import cv2
import numpy as np


def smooth_field(rng: np.random.Generator, shape: tuple[int, ...], size: float, stretch: float = 1.0) -> np.ndarray:
    """Unit-variance noise whose blobs are about `size` pixels high and `stretch` times as long."""
    rows, columns = int(shape[0] / size * 2) + 4, int(shape[1] / (size * stretch) * 2) + 4
    coarse = blur(rng.standard_normal((rows, columns), np.float32), 0.9) * np.float32(3.1)
    return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def blur(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), max(sigma, 0.1))


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def draw_line(canvas: np.ndarray, points: np.ndarray, shade: float, width: float = 1) -> None:
    """An anti-aliased line through (x, y) `points` on a byte canvas; `shade` runs from 0 to 1."""
    path = np.rint(np.asarray(points) * 16).astype(np.int32)
    cv2.polylines(canvas, [path], False, 255 * min(shade, 1), max(round(width), 1), cv2.LINE_AA, 4)


def frame_axes(shape: tuple[int, int], zoom: float, angle: float) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's place from the frame's centre, along the direction `angle` and across it, in `zoom` pixels."""
    y, x = ((np.arange(side, dtype=np.float32) - side / 2) / np.float32(zoom) for side in shape)
    cos, sin = np.float32(np.cos(angle)), np.float32(np.sin(angle))
    return cos * x + sin * y[:, None], cos * y[:, None] - sin * x
