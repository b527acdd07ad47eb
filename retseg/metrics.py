"""Keras metrics for segmentation. Each class's hits and misses are pooled over the epoch, and scored in the end."""

from typing import Any

import keras
from keras import ops

from retseg._support.errors import RetsegError
from retseg.anatomy import Task
from retseg.layers.base import Tensor
from retseg.losses.counts import Centrelines, Overlap, checked_iterations
from retseg.losses.pixels import Pixels, checked_task

_serializable = keras.saving.register_keras_serializable(package="retseg.metrics")


class _PooledScore(keras.metrics.Metric):
    """The mean score of the foreground classes. Targets, `task` and `from_logits` are as for `retseg.losses`.

    A pixel has each class whose probability is over `threshold`, or the likeliest of exclusive classes. A class that
    was neither true nor predicted anywhere is left out. If all are, the result is NaN.
    """

    def __init__(
        self,
        *,
        task: Task | None = None,
        from_logits: bool | None = None,
        threshold: float = 0.5,
        name: str | None = None,
        dtype: str = "float32",
    ) -> None:
        super().__init__(name=name or type(self).__name__.lower(), dtype=dtype)
        if not 0 < threshold < 1:
            raise RetsegError(f"threshold must lie between 0 and 1, found {threshold}")
        self.task = checked_task(task)
        self.from_logits = from_logits
        self.threshold = threshold
        self.counts: Tensor = None  # The first batch tells the number of classes.

    def count(self, truth: Tensor, predicted: Tensor, weights: Tensor) -> Overlap | Centrelines:
        return Overlap.between(truth, predicted, weights)

    def scores(self, *counts: Tensor) -> Tensor:
        """One for each class."""
        raise NotImplementedError

    def update_state(self, y_true: Tensor, y_pred: Tensor, sample_weight: Tensor = None) -> None:
        pixels = Pixels.read(y_true, y_pred, self.task, self.from_logits, sample_weight)
        if pixels.exclusive:
            truth = _likeliest(pixels.targets)
            predicted = _likeliest(pixels.outputs)
        else:
            truth = ops.cast(pixels.targets >= 0.5, "float32")
            predicted = ops.cast(pixels.probabilities > self.threshold, "float32")
        counts = ops.stack(list(self.count(*map(pixels.foreground, (truth, predicted, pixels.weights)))))
        if self.counts is None:
            self.counts = self.add_variable(tuple(counts.shape), "zeros", dtype="float32", name="counts")
        self.counts.assign_add(counts)

    def result(self) -> Tensor:
        if self.counts is None:
            return ops.array(float("nan"), self.dtype)
        counts = ops.convert_to_tensor(self.counts)
        occurring = ops.cast(ops.any(counts > 0, axis=0), "float32")
        return ops.cast(ops.sum(self.scores(*ops.unstack(counts))) / ops.sum(occurring), self.dtype)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"task": self.task, "from_logits": self.from_logits, "threshold": self.threshold}


@_serializable
class Dice(_PooledScore):
    """Twice the hits, over the true and the predicted pixels."""

    def scores(self, *counts: Tensor) -> Tensor:
        return Overlap(*counts).dice()


@_serializable
class IoU(_PooledScore):
    """Intersection over union."""

    def scores(self, *counts: Tensor) -> Tensor:
        return Overlap(*counts).iou()


@_serializable
class ClDice(_PooledScore):
    """Centreline Dice. `iterations` should be at least the widest vessel's radius in pixels.

    The centrelines are those of the loss. `retseg evaluate` thins masks in another way, so its figure differs.
    """

    def __init__(self, *, iterations: int = 10, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.iterations = checked_iterations(iterations)

    def count(self, truth: Tensor, predicted: Tensor, weights: Tensor) -> Centrelines:
        return Centrelines.between(truth, predicted, weights, self.iterations)

    def scores(self, *counts: Tensor) -> Tensor:
        return Centrelines(*counts).cldice()

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"iterations": self.iterations}


def _likeliest(planes: Tensor) -> Tensor:
    return ops.one_hot(ops.argmax(planes, axis=-1), planes.shape[-1], dtype="float32")
