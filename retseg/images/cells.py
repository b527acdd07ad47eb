"""Masks of cells. retseg keeps a gap between touching cells, so that each is one connected part in any editor."""

from typing import Literal, NamedTuple

import cv2
import numpy as np

CellLabels = Literal["dots", "outlines"]

_LARGEST_DOT_PX = 5  # in area


class CellKind(NamedTuple):
    labels: CellLabels
    diameter_px: float


def number(mask: np.ndarray) -> tuple[np.ndarray, int]:
    """Each connected part's number from 1, and how many there are."""
    count, numbered = cv2.connectedComponents(mask.astype(np.uint8))
    return numbered, count - 1


def marked_rows(mask: np.ndarray) -> np.ndarray:
    """The rows that show anything, and the one after each. They have the same parts, and few are quick to number."""
    marked = mask.any(axis=1)
    return np.flatnonzero(marked | np.roll(marked, 1))


def with_gaps(numbered: np.ndarray) -> np.ndarray:
    """The mask of numbered cells, less the pixels that touch a cell with a higher number."""
    return (numbered > 0) & (cv2.dilate(numbered.astype(np.float64), np.ones((3, 3))) == numbered)


def separate(mask: np.ndarray, diameter_px: float, heights: np.ndarray | None = None) -> np.ndarray:
    """Cut a mask where it narrows, or else along the valleys of `heights`, and drop crumbs."""
    from skimage.morphology import reconstruction

    if heights is None:
        heights = cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE).clip(0, 1e3) / (
            diameter_px / 2
        )
    heights = cv2.GaussianBlur(heights.astype(np.float32), (0, 0), diameter_px / 20) * mask
    # Peaks that stand less than this above their saddle are one cell.
    levelled = reconstruction(heights - 0.04, heights)
    return spread(mask & (reconstruction(levelled - 1e-4, levelled) < levelled - 5e-5), mask, heights, diameter_px)


def spread(seeds: np.ndarray, mask: np.ndarray, heights: np.ndarray, diameter_px: float) -> np.ndarray:
    """One cell for each connected part of `seeds`, as far down the `heights` as the mask goes."""
    from skimage.segmentation import watershed

    numbered, _ = number(with_gaps(watershed(-heights, number(seeds)[0], mask=mask)))
    return (np.bincount(numbered.ravel()) >= 0.03 * diameter_px**2)[numbered] & (numbered > 0)


def grow_dots(dots: np.ndarray, diameter_px: float) -> np.ndarray:
    """A spot half as wide as a cell around each dot: a single pixel is too little to learn from, or to resize."""
    from skimage.segmentation import expand_labels

    return with_gaps(expand_labels(number(dots)[0], max(1.5, diameter_px / 4)))


def are_dots(areas: np.ndarray) -> bool:
    """From the areas of a mask's connected parts."""
    return bool(areas.mean() <= _LARGEST_DOT_PX)


def fill_under(layers: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """(N, H, W) layers, continued through the holes that (H, W) `cells` leave in them.

    A layer's edge runs straight from where it meets a cell to where it leaves it. The nearest layer alone would pinch
    one that is no thicker than its cells.
    """
    from scipy import ndimage

    layers = layers.copy()
    holes, _ = number(cells & ~layers.any(axis=0))
    for hole_number, box in enumerate(ndimage.find_objects(holes), 1):
        rows, columns = (slice(max(side.start - 1, 0), side.stop + 1) for side in box)
        around, hole = layers[:, rows, columns], holes[rows, columns] == hole_number
        rim = ndimage.binary_dilation(hole) & ~hole
        if not around[:, rim].any():
            continue
        spanned = np.stack([_hull(rim & one) for one in (*around, ~around.any(axis=0))])
        nearest = ndimage.distance_transform_edt(~rim, return_distances=False, return_indices=True)
        around |= hole & np.where(spanned.sum(axis=0) == 1, spanned[:-1], around[:, *nearest])
    return layers


def _hull(points: np.ndarray) -> np.ndarray:
    hull = np.zeros(points.shape, np.uint8)
    if points.any():
        cv2.fillConvexPoly(hull, cv2.convexHull(cv2.findNonZero(points.astype(np.uint8))), 1)
    return hull > 0


def dot_diameter(centres: np.ndarray) -> float:
    """In pixels. Dots have no size, so the distance to the next stands in for it. NaN for a single dot."""
    from scipy.spatial import KDTree

    if len(centres) < 2:
        return np.nan
    return min(24.0, float(np.median(KDTree(centres).query(centres, 2)[0][:, 1])))


def outline_diameter(areas: np.ndarray) -> float:
    return float(2 * np.sqrt(np.median(areas) / np.pi))
