"""How a training picture is cut from a stock frame: from close-ups to wide views, turned, mirrored and bent."""

from typing import NamedTuple

import cv2
import numpy as np

from venule.datasets.synthetic.fields import log_uniform
from venule.regions.looks import HAND_SPAN, SIDE, WRIST_SPAN, Placement

_MIDDLE = (SIDE - 1) / 2 * (1 + 1j)
POINTS = (np.arange(SIDE) + 1j * np.arange(SIDE)[:, None]).astype(np.complex64)


def _terms(points: np.ndarray) -> np.ndarray:
    x, y = (points - _MIDDLE).real / SIDE, (points - _MIDDLE).imag / SIDE
    return np.array([np.ones_like(x), x, y, x * x, x * y, y * y])


_TERMS = _terms(POINTS.ravel()).astype(np.float32)


class Cut(NamedTuple):
    """A quadratic map from the picture into a stock frame, and the camera's frame as the picture shows it."""

    weights: np.ndarray  # complex, one for each of `_terms`
    frame_centre: complex
    frame_size: complex  # width + i height
    frame_axis: complex  # of length 1, along its width

    def layers(self, pyramid: list[np.ndarray]) -> np.ndarray:
        """Float [4, SIDE, SIDE]: the stock's three layers, and where the stock frame reaches."""
        level = int(np.clip(np.log2(abs(self.weights[1]) / SIDE) + 0.35, 0, len(pyramid) - 1))
        x, y = (np.array([self.weights.real, self.weights.imag], np.float32) / 2**level @ _TERMS).reshape(2, SIDE, SIDE)
        return (
            np.ascontiguousarray(cv2.remap(pyramid[level], x, y, cv2.INTER_LINEAR).transpose(2, 0, 1), np.float32) / 255
        )

    def seen(self, points: np.ndarray) -> np.ndarray:
        """Where points of the stock frame lie in the picture."""
        right, down = self.weights[1:3]
        area, found = (right.conjugate() * down).imag, np.full(len(points), _MIDDLE)
        for _ in range(4):
            miss = (points - self.weights @ _terms(found)).conjugate()
            found += SIDE * ((miss * down).imag - 1j * (miss * right).imag) / area
            found = _MIDDLE + (found - _MIDDLE) / np.maximum(abs(found - _MIDDLE) / (1.5 * SIDE), 1)
        return found

    def placed(self, square: Placement) -> Placement:
        centre, ahead, left, right = self.seen(square.centre + square.up * np.array([0, 0.4, -0.4j, 0.4j]))
        return Placement(centre, (ahead - centre) / abs(ahead - centre) * abs(right - left) / 0.8)

    def in_frame(self) -> tuple[np.ndarray, np.ndarray]:
        """Each pixel's place along the frame's width and height, from -1 to 1."""
        places = (POINTS - np.complex64(self.frame_centre)) * np.complex64(2 / self.frame_axis)
        return places.real / np.float32(self.frame_size.real), places.imag / np.float32(self.frame_size.imag)


def finger_cut(rng: np.random.Generator, finger: Placement) -> Cut:
    """Most rigs hold a finger along the frame, and some frame it so tightly that its edges are lost."""
    span = log_uniform(rng, 1.7, 4) if rng.random() < 0.7 else log_uniform(rng, 3.5, 11)
    across = min(rng.uniform(0.8, 1.3) if rng.random() < 0.25 and span < 4 else span * rng.uniform(0.5, 1.1), span)
    axis = 1j ** int(rng.integers(4))
    is_loose = across > 1.3
    turn = rng.uniform(-np.pi, np.pi) if is_loose and rng.random() < 0.3 else rng.normal(0, 0.1 if is_loose else 0.04)
    off = complex(rng.normal(0, 0.4), rng.normal(0, 0.04 + 0.12 * max(across - 1, 0)))
    weights = _weights(rng, finger, off, span, axis * np.exp(1j * turn), 0.08)
    return Cut(weights, _MIDDLE, SIDE * complex(1, across / span), axis)


def arm_cut(rng: np.random.Generator, square: Placement, is_wrist: bool, skew: float) -> Cut:
    """A camera's whole frame, or the finder's second look: centred and upright but for the first look's error."""
    if rng.random() < 0.4:
        error = rng.choice([0.4, 1, 2.2])
        span = (WRIST_SPAN if is_wrist else HAND_SPAN) * np.exp(rng.normal(0, 0.1 * error))
        up = -1j * np.exp(1j * rng.normal(0, 0.12 * error)) * (-1 if rng.random() < 0.12 else 1)
        weights = _weights(rng, square, complex(*rng.normal(0, 0.08 * error, 2)), span, up, 0.1, skew)
        size = SIDE * log_uniform(rng, 0.7, 2.2) * complex(1, rng.uniform(0.6, 1))
        turn = np.exp(
            1j * (rng.normal(0, 0.2) + np.pi / 2 * rng.integers(2) if rng.random() < 0.6 else rng.uniform(0, 7))
        )
        return Cut(weights, _MIDDLE + complex(*rng.normal(0, 0.1 * size.imag, 2)), size, turn)
    span = log_uniform(rng, 1.6, 4.5) if rng.random() < 0.8 else log_uniform(rng, 4, 10)
    off = complex(*rng.normal([0.1, 0], 0.09 * span))
    turn = rng.normal(0, 0.2) + np.pi / 2 * rng.integers(4) if rng.random() < 0.4 else rng.uniform(0, 2 * np.pi)
    return _whole_frame(rng, _weights(rng, square, off, span, np.exp(1j * turn), 0.15, skew))


def close_cut(rng: np.random.Generator, square: Placement, span: float) -> Cut:
    up = np.exp(2j * np.pi * rng.random())
    return _whole_frame(rng, _weights(rng, square, complex(*rng.normal(0, 0.08, 2)), span, up, 0.05))


def plain_cut(rng: np.random.Generator, shape: tuple[int, int]) -> Cut:
    """Much of a stock frame, square to it."""
    middle, up = Placement(complex(*shape[::-1]) / 2, shape[1]), 1j ** int(rng.integers(4))
    return _whole_frame(rng, _weights(rng, middle, 0, rng.uniform(0.55, 0.85), up, 0.03))


def _whole_frame(rng: np.random.Generator, weights: np.ndarray) -> Cut:
    return Cut(weights, _MIDDLE, SIDE * complex(1, min(rng.uniform(0.55, 1.1), 1)), 1j ** int(rng.integers(2)))


def _weights(
    rng: np.random.Generator, square: Placement, off: complex, span: float, up: complex, bend: float, skew: float = 0
) -> np.ndarray:
    """A picture `span` squares wide, centred `off` squares from the square, in which that points `up`."""
    steps = np.array([1, 1j]) / up * span
    steps = steps.real * np.exp(rng.normal(0, 0.07)) + 1j * steps.imag * rng.choice([-1, 1])
    steps += steps.imag * rng.normal(0, skew)
    bends = rng.normal(0, bend * span, (3, 2)) @ (1, 1j)
    weights = np.array([off, *steps, *bends]) * square.up
    weights[0] += square.centre
    return weights
