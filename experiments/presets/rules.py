"""How a label that is coarse or partial becomes a soft one. Planes are (h, w), at the working scale."""

from collections.abc import Mapping

import cv2
import numpy as np

from retseg.anatomy import LESIONS

_REACH_PX = 6  # how far a label may lie from the vessel that it means


def joined(marked: np.ndarray, found: np.ndarray) -> np.ndarray:
    """Labellers differ in width, so a teacher's vessels keep theirs. The label adds only those that it misses."""
    near_found = cv2.dilate((found > 0.5).view(np.uint8), np.ones((7, 7))) > 0
    return np.maximum(found, 0.8 * cv2.GaussianBlur(marked, (0, 0), 1) * ~near_found)


def on_vessels(kinds: Mapping[str, np.ndarray], told: np.ndarray, vessels: np.ndarray) -> dict[str, np.ndarray]:
    """Each vessel pixel takes the `kinds` of the nearest pixel where they are `told`. Far from any, it is half."""
    away, nearest = cv2.distanceTransformWithLabels(
        (~told).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return {name: vessels * np.where(away < _REACH_PX, plane[told][nearest - 1], 0.5) for name, plane in kinds.items()}


def exudate_cores(green: np.ndarray, outlined: np.ndarray) -> np.ndarray:
    """Within an outline, a pixel is an exudate by how near it comes to the brightest one nearby."""
    raised = cv2.GaussianBlur(green.astype(np.float32), (0, 0), 0.8) - cv2.medianBlur(np.ascontiguousarray(green), 61)
    brightest = cv2.dilate(raised * outlined, np.ones((15, 15)))
    return outlined * (3 * raised / np.maximum(brightest, 5) - 0.7).clip(0, 1)


def graded(keen: Mapping[str, np.ndarray], wary: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Lesions of an eye that is known to have some, as far as two models agree on them.

    Its grade says that what both take most for a lesion is one, so all chances rise until that is nearly sure.
    """
    agreed = {name: np.minimum(keen[name], wary[name]) for name in LESIONS}
    gain = np.clip(1 / max(0.01, *(plane.max() for plane in agreed.values())), 1.3, 3)
    return {name: (gain * plane - 0.1).clip(0, 1) for name, plane in agreed.items()}
