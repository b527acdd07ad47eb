"""Losses that are 1 minus a score. Each class is pooled over the batch, and the foreground classes are averaged."""

from typing import Any

from keras import ops

from retseg.layers.base import Tensor
from retseg.losses.base import Loss, serializable
from retseg.losses.counts import Centrelines, Overlap, checked_iterations
from retseg.losses.pixels import Pixels, for_each_image

_SMOOTH = 1  # pixel, so that a class which the batch lacks still learns to stay away


class _ScoreLoss(Loss):
    def scores(self, truth: Tensor, predicted: Tensor, weights: Tensor) -> Tensor:
        """One for each class."""
        raise NotImplementedError

    def of(self, pixels: Pixels) -> Tensor:
        scores = self.scores(*map(pixels.foreground, (pixels.targets, pixels.probabilities, pixels.weights)))
        return for_each_image(1 - ops.mean(scores), pixels.outputs)


@serializable
class Dice(_ScoreLoss):
    """1 − soft Dice."""

    def scores(self, truth: Tensor, predicted: Tensor, weights: Tensor) -> Tensor:
        return Overlap.between(truth, predicted, weights).dice(_SMOOTH)


@serializable
class IoU(_ScoreLoss):
    """1 − soft intersection over union, which is also called the Jaccard loss."""

    def scores(self, truth: Tensor, predicted: Tensor, weights: Tensor) -> Tensor:
        return Overlap.between(truth, predicted, weights).iou(_SMOOTH)


@serializable
class ClDice(_ScoreLoss):
    """1 − soft centreline Dice, which punishes gaps in vessels. It is blind to their width, so add it to another loss.

    `iterations` should be at least the widest vessel's radius in pixels.
    """

    def __init__(self, *, iterations: int = 10, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.iterations = checked_iterations(iterations)

    def scores(self, truth: Tensor, predicted: Tensor, weights: Tensor) -> Tensor:
        return Centrelines.between(truth, predicted, weights, self.iterations).cldice(_SMOOTH)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"iterations": self.iterations}
