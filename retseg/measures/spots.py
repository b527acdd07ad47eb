"""A mask of lesions, summed up so that it can be let go."""

from dataclasses import dataclass

import cv2
import numpy as np

from retseg.measures.centrelines import Spacing

_MOST_POINTS = 200_000


@dataclass(frozen=True)
class Spots:
    """Places are (N, 2) x and y, in the unit of the pixel spacing."""

    centres: np.ndarray  # one for each lesion that counts
    borders: np.ndarray
    points: np.ndarray  # its pixels, or an even sample of very many
    pixels: int

    def distance_to(self, point: np.ndarray) -> float:
        """Of the nearest; NaN if there is none."""
        places = np.vstack([self.borders, self.points])
        return float(np.hypot(*(places - point).T).min()) if len(places) else np.nan


def spots_of(mask: np.ndarray, field: np.ndarray, spacing: Spacing, centres: np.ndarray) -> Spots:
    rows = np.flatnonzero(mask.any(axis=1))
    # Runs of empty rows shrink to one, which keeps the parts apart and spares most of the work.
    rows = np.union1d(rows, np.minimum(rows + 1, len(mask) - 1))
    if not (packed := np.logical_and(mask[rows], field[rows], order="C")).any():
        return Spots(centres, np.zeros((0, 2)), np.zeros((0, 2)), 0)

    def placed(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return (np.stack([x, rows[y]], axis=1) + 0.5) * spacing

    outlines = cv2.findContours(packed.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    borders = placed(*np.concatenate(outlines)[:, 0].T)
    pixels = int(np.count_nonzero(packed))
    step = int(np.ceil(np.sqrt(pixels / _MOST_POINTS)))
    y, x = np.divmod(np.flatnonzero(sample := packed[::step, ::step]), sample.shape[1])
    return Spots(centres, borders, placed(x * step, y * step), pixels)
