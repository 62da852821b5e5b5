"""Hiding the black corners that software leaves when it turns a frame: their borders would pass for an outline."""

import cv2
import numpy as np


def without_black_corners(grey: np.ndarray) -> np.ndarray:
    """`grey` with such corners in the shade of the nearest true pixel. A hand on a black ground is left alone."""
    if grey[[0, 0, -1, -1], [0, -1, 0, -1]].any() or not grey.any():
        return grey
    shown = (grey > 0).view(np.uint8)
    outlines, _ = cv2.findContours(shown, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    outline = max(outlines, key=cv2.contourArea)
    spans_frame = np.all(np.array(cv2.boundingRect(outline)[2:]) > 0.97 * np.array(grey.shape[::-1]))
    hull = cv2.convexHull(outline)
    if not spans_frame or cv2.contourArea(outline) < 0.98 * cv2.contourArea(hull):
        return grey
    true = cv2.erode(cv2.fillConvexPoly(np.zeros_like(shown), hull, 1), np.ones((5, 5), np.uint8))
    if not true.any():
        return grey
    _, nearest = cv2.distanceTransformWithLabels(1 - true, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)
    return grey[true > 0][nearest - 1]
