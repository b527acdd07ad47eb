"""Masks and lines as SVG paths, which stay sharp at any zoom."""

import cv2
import numpy as np

_SLACK = 1 / 2000  # of the longer side, and under a pixel: how far an outline may stray
_FEW_CORNERS = 60  # A small lesion keeps them all.
_MOST_POINTS = 200  # of a line
_RING_GAP = 1 / 200  # of the longer side, between a speck and its ring


def mask_path(mask: np.ndarray) -> str:
    """From (H, W) bytes. It runs through the outermost pixels, by their indices; holes are by the even-odd rule."""
    slack = min(0.8, _SLACK * max(mask.shape))
    paths = []
    for contour in cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        points = (cv2.approxPolyDP(contour, slack, True) if len(contour) > _FEW_CORNERS else contour)[:, 0]
        steps = (points[1:] - points[:-1]).ravel().tolist() or [0, 0]
        paths.append("M{} {}l{}z".format(*points[0].tolist(), " ".join(map(str, steps)).replace(" -", "-")))
    return "".join(paths)


def ring_path(mask: np.ndarray) -> str:
    """A circle around each part, for those so small that an outline would hide them."""
    paths = []
    for contour in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        (x, y), radius = cv2.minEnclosingCircle(contour)
        radius += _RING_GAP * max(mask.shape)
        half = f"a{radius:.1f} {radius:.1f} 0 1 0"
        paths.append(f"M{x - radius:.1f} {y:.1f}{half} {2 * radius:.1f} 0{half} {-2 * radius:.1f} 0z")
    return "".join(paths)


def line_path(points: np.ndarray) -> str:
    """From (N, 2) x and y."""
    return "M" + " ".join(f"{side:.1f}" for side in spread(points, min(len(points), _MOST_POINTS)).ravel().tolist())


def spread(points: np.ndarray, count: int) -> np.ndarray:
    """So many of them, with both ends."""
    return points[np.linspace(0, len(points) - 1, count).round().astype(int)]
