"""Counts that add up over photos, and the scores that follow from them. 0/0 is NaN, never 0 or 1."""

import numpy as np
from skimage.morphology import skeletonize

from retseg.anatomy import Task
from retseg.images.cells import number

# One vector per photo and class: four counts, clDice and the error in counting cells, each with whether it is
# defined, then histograms of the probabilities on background pixels and on the class's pixels.
_BINS = 2048
_CLDICE, _COUNT_ERROR, _HISTOGRAMS = 4, 6, 8
_LOGIT_RANGE = 12.0


def count(
    truth: np.ndarray,
    mask: np.ndarray,
    probabilities: np.ndarray | None = None,
    region: np.ndarray | None = None,
    *,
    centrelines: bool = False,
    cells: int = 0,
) -> np.ndarray:
    """Compare (H, W) booleans inside `region`. Sum the vectors of several photos to pool them.

    `cells` is their true number, to hold against that of the mask's connected parts.
    """
    region = np.ones_like(truth) if region is None else region
    truth, mask = truth & region, mask & region
    hits, true, predicted = (np.count_nonzero(pixels) for pixels in (truth & mask, truth, mask))
    counts = np.zeros(_HISTOGRAMS + 2 * _BINS)
    counts[:_CLDICE] = hits, predicted - hits, true - hits, np.count_nonzero(region) - true - predicted + hits
    if centrelines and (true or predicted):
        counts[_CLDICE:_COUNT_ERROR] = _centreline_dice(truth, mask) if hits else 0, 1
    if cells:
        counts[_COUNT_ERROR:_HISTOGRAMS] = abs(number(mask)[1] - cells) / cells, 1
    if probabilities is not None:
        every, positive = _histogram(probabilities[region]), _histogram(probabilities[truth])
        counts[_HISTOGRAMS:] = np.concatenate([every - positive, positive])
    return counts


def stack(photos: list[np.ndarray]) -> np.ndarray:
    """(photos, classes, N) counts. A class keeps its probabilities only if every photo has them."""
    counts = np.stack(photos)
    lacking = counts[..., :_CLDICE].any(axis=-1) & ~counts[..., _HISTOGRAMS:].any(axis=-1)
    counts[:, lacking.any(axis=0), _HISTOGRAMS:] = 0
    return counts


def same_truth(one: np.ndarray, other: np.ndarray) -> bool:
    """Whether two predictions were counted against as many labelled and unlabelled pixels."""
    return np.array_equal(*(counts[..., :2] + counts[..., 2:_CLDICE] for counts in (one, other)))


def _histogram(probabilities: np.ndarray) -> np.ndarray:
    # Even in the logit, since confident networks crowd near 0 and 1.
    clipped = probabilities.astype(np.float32, copy=False).clip(1e-7, 1 - 1e-7)
    position = (np.log(clipped / (1 - clipped)) + _LOGIT_RANGE) * (_BINS / (2 * _LOGIT_RANGE))
    return np.bincount(position.clip(0, _BINS - 1).astype(np.int16), minlength=_BINS)


def _centreline_dice(truth: np.ndarray, mask: np.ndarray) -> float:
    """Shit et al., CVPR 2021."""
    precision, recall = truth[skeletonize(mask)].mean(), mask[skeletonize(truth)].mean()
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


def scores(counts: np.ndarray) -> dict[str, np.ndarray]:
    """Every metric of (..., N) counts, each of shape (...). Pooled clDice and count error are means over photos."""
    tp, fp, fn, tn, cldice, has_cldice, count_error, has_cells = np.moveaxis(counts[..., :_HISTOGRAMS], -1, 0)
    negatives, positives = np.split(counts[..., : _HISTOGRAMS - 1 : -1], 2, axis=-1)[::-1]  # most probable first
    found, false = positives.cumsum(axis=-1), negatives.cumsum(axis=-1)
    with np.errstate(invalid="ignore", divide="ignore"):
        return {
            "dice": 2 * tp / (2 * tp + fp + fn),
            "iou": tp / (tp + fp + fn),
            "accuracy": (tp + tn) / (tp + fp + fn + tn),
            "sensitivity": tp / (tp + fn),
            "specificity": tn / (tn + fp),
            "precision": tp / (tp + fp),
            "mcc": (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)),
            "auc": (negatives * (found - positives / 2)).sum(axis=-1) / (found[..., -1] * false[..., -1]),
            "aupr": (positives * found / np.maximum(found + false, 1)).sum(axis=-1) / found[..., -1],
            "cldice": cldice / has_cldice,
            "count_error": count_error / has_cells,
        }


def mean_defined(values: np.ndarray, axis: int = -1) -> np.ndarray:
    """The mean of what is not NaN."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis=axis) / np.isfinite(values).sum(axis=axis)


def class_means(counts: np.ndarray, task: Task) -> dict[str, np.ndarray]:
    """Each metric of (..., classes, N) counts, averaged over the foreground classes; and mIoU and mPA.

    Those two count the background as a class, as is usual, unless the classes overlap.
    """
    by_class = scores(counts)
    means = {name: mean_defined(values[..., task == "exclusive" :]) for name, values in by_class.items()}
    if task == "binary":
        background = counts.copy()
        background[..., :_CLDICE] = counts[..., _CLDICE - 1 :: -1]
        by_class = scores(np.concatenate([counts, background], axis=-2))
    return means | {"miou": mean_defined(by_class["iou"]), "mpa": mean_defined(by_class["sensitivity"])}
