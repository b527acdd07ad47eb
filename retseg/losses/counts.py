"""Hits and misses of soft or hard masks, and the scores that follow. The losses and the metrics share them."""

from typing import NamedTuple, Self

from keras import ops

from retseg._support.errors import RetsegError
from retseg.layers.base import Tensor


class Overlap(NamedTuple):
    """Each class's pixels, summed over a batch."""

    hits: Tensor
    total: Tensor  # true ones plus predicted ones

    @classmethod
    def between(cls, truth: Tensor, predicted: Tensor, weights: Tensor) -> Self:
        return cls(_by_class(truth * predicted, weights), _by_class(truth + predicted, weights))

    def dice(self, smooth: float = 0) -> Tensor:
        return _share(2 * self.hits, self.total, smooth)

    def iou(self, smooth: float = 0) -> Tensor:
        return _share(self.hits, self.total - self.hits, smooth)


class Centrelines(NamedTuple):
    """Each class's centreline pixels, summed over a batch. Shit et al., CVPR 2021."""

    predicted_in_truth: Tensor
    true_in_prediction: Tensor
    predicted: Tensor
    true: Tensor

    @classmethod
    def between(cls, truth: Tensor, predicted: Tensor, weights: Tensor, iterations: int) -> Self:
        # What is predicted on ignored pixels must not move the lines beside them.
        counted = ops.cast(weights > 0, "float32")
        true_lines = soft_skeleton(truth * counted, iterations)
        predicted_lines = soft_skeleton(predicted * counted, iterations)
        lines = (predicted_lines * truth, true_lines * predicted, predicted_lines, true_lines)
        return cls(*(_by_class(one, weights) for one in lines))

    def cldice(self, smooth: float = 0) -> Tensor:
        precision = _share(self.predicted_in_truth, self.predicted, smooth)
        recall = _share(self.true_in_prediction, self.true, smooth)
        return _share(2 * precision * recall, precision + recall, 0)


def soft_skeleton(masks: Tensor, iterations: int) -> Tensor:
    """The centrelines of (B, H, W, classes) masks in 0–1. Each iteration peels one pixel off every side.

    Unlike in the paper, what is left in the end counts as centreline too. Otherwise a mask that covers the whole image
    would have none, and so a perfect score.
    """
    skeleton = ops.zeros_like(masks)
    for _ in range(iterations):
        eroded = -ops.maximum(_greatest(-masks, (3, 1)), _greatest(-masks, (1, 3)))
        ridge = ops.relu(masks - _greatest(eroded, (3, 3)))
        skeleton += ridge * (1 - skeleton)
        masks = eroded
    return skeleton + masks * (1 - skeleton)


def checked_iterations(iterations: int) -> int:
    if iterations < 1:
        raise RetsegError(f"iterations must be 1 or more, found {iterations}")
    return iterations


def _greatest(masks: Tensor, window: tuple[int, int]) -> Tensor:
    return ops.max_pool(masks, window, strides=1, padding="same", data_format="channels_last")


def _by_class(planes: Tensor, weights: Tensor) -> Tensor:
    return ops.sum(planes * weights, axis=(0, 1, 2))


def _share(part: Tensor, whole: Tensor, smooth: float) -> Tensor:
    """0/0 is 0."""
    whole = whole + smooth
    return (part + smooth) / ops.where(whole == 0, 1.0, whole)
