"""Count lesions as a grader does: the fragments of one count once, and a speck does not count."""

from math import prod

import cv2
import numpy as np

from retseg.measures.centrelines import Spacing


def lesion_centres(cover: np.ndarray, cell: Spacing, widest_gap: float, least_size: float) -> np.ndarray:
    """(N, 2) x and y, from bytes that say how much of each cell is marked. Lengths are in the unit of `cell`.

    Parts up to `widest_gap` apart are one lesion. It counts if it has the area of a circle `least_size` across.
    """
    across, down = (round(widest_gap / side) for side in cell)
    # Runs of empty rows shrink to just over the gap, which keeps the lesions apart and spares most of the work.
    rows = np.flatnonzero(np.convolve(cover.any(axis=1), np.ones(down + 2))[: len(cover)])
    if not len(rows):
        return np.zeros((0, 2))
    packed = cover[rows]
    y, x = np.nonzero(packed)
    joined = cv2.dilate(packed, np.ones((down + 1, across + 1), np.uint8))
    lesions = cv2.connectedComponents(joined)[1][y, x] - 1
    shares = packed[y, x] / 255
    sizes = np.bincount(lesions, shares)
    middles = np.stack([np.bincount(lesions, shares * place) / sizes for place in (x, rows[y])], axis=1)
    return (middles[sizes * prod(cell) >= np.pi * (least_size / 2) ** 2] + 0.5) * cell
