"""A batch's targets and outputs, in the one form that every loss and metric works on."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, get_args

from keras import ops

from retseg._support.errors import RetsegError, unknown
from retseg.anatomy import Task
from retseg.layers.base import Tensor

_TINY = 1e-7  # a probability


@dataclass(frozen=True)
class Pixels:
    """Each tensor is (B, H, W, classes) in float32, since sums over an image overflow float16."""

    targets: Tensor  # shares, and 0 where they are unknown
    known: Tensor  # 1 or 0
    weights: Tensor  # `known`, times any sample weights
    outputs: Tensor
    exclusive: bool
    from_logits: bool | None  # None: they are logits unless all lie in 0–1

    @classmethod
    def read(
        cls, targets: Tensor, outputs: Tensor, task: Task | None, from_logits: bool | None, weights: Tensor = None
    ) -> Self:
        """`targets` are planes or class indices, and negative where unknown. `weights` are per image or per pixel."""
        targets = ops.cast(targets, "float32")
        outputs = ops.cast(outputs, "float32")
        if len(targets.shape) == 3:
            targets = targets[..., None]
        if len(outputs.shape) != 4 or len(targets.shape) != 4 or targets.shape[-1] not in (1, outputs.shape[-1]):
            raise RetsegError(
                "expected outputs of (batch, height, width, classes), and as targets a plane for each class or class "
                f"indices; found outputs of {tuple(outputs.shape)} and targets of {tuple(targets.shape)}"
            )
        classes = outputs.shape[-1]
        are_indices = targets.shape[-1] != classes
        exclusive = _is_exclusive(task, classes, are_indices)
        known = ops.cast(targets >= 0, "float32")
        if are_indices:
            targets = ops.one_hot(ops.cast(targets[..., 0], "int32"), classes, dtype="float32")
            known = known * ops.ones_like(targets)
        weighted = known if weights is None else known * _for_each_pixel(weights)
        return cls(targets * known, known, weighted, outputs, exclusive, from_logits)

    def planes(self, chosen: slice) -> Self:
        return replace(
            self,
            targets=self.targets[..., chosen],
            known=self.known[..., chosen],
            weights=self.weights[..., chosen],
            outputs=self.outputs[..., chosen],
        )

    @cached_property
    def logits(self) -> Tensor:
        if self.from_logits:
            return self.outputs
        return self._either(self.outputs, to_logits(self.outputs, self.exclusive))

    @cached_property
    def probabilities(self) -> Tensor:
        if self.from_logits is False:
            return self.outputs
        return self._either(to_probabilities(self.outputs, self.exclusive), self.outputs)

    def foreground(self, planes: Tensor) -> Tensor:
        """Without the background, which exclusive classes have first."""
        return planes[..., 1:] if self.exclusive else planes

    def _either(self, if_logits: Tensor, if_probabilities: Tensor) -> Tensor:
        if self.from_logits is None:
            are_logits = ops.logical_or(ops.min(self.outputs) < 0, ops.max(self.outputs) > 1)
            return ops.where(are_logits, if_logits, if_probabilities)
        return if_logits if self.from_logits else if_probabilities


def to_probabilities(logits: Tensor, exclusive: bool) -> Tensor:
    return ops.softmax(logits) if exclusive else ops.sigmoid(logits)


def to_logits(probabilities: Tensor, exclusive: bool) -> Tensor:
    clipped = ops.clip(probabilities, _TINY, 1 - _TINY)
    logits = ops.log(clipped if exclusive else clipped / (1 - clipped))
    # This adds 0, and a gradient where clipping leaves none. A last layer that starts at 0 would never learn without.
    lost = probabilities - clipped
    return logits + (lost - ops.stop_gradient(lost))


def for_each_image(value: Tensor, batch: Tensor) -> Tensor:
    """A batch's one value, repeated. Keras shares a loss out among replicas only if it has a value for each image."""
    return value * ops.ones((ops.shape(batch)[0],), value.dtype)


def checked_task(task: Task | None) -> Task | None:
    if task is not None and task not in get_args(Task):
        raise unknown("task", task, get_args(Task))
    return task


def require_fitting(task: Task, classes: int) -> None:
    if classes < 1 or (classes > 1 and task == "binary") or (classes == 1 and task == "exclusive"):
        raise RetsegError(f"a task that is {task} cannot have {classes} classes")


def _is_exclusive(task: Task | None, classes: int, are_indices: bool) -> bool:
    if task is not None:
        require_fitting(task, classes)
        return task == "exclusive"
    if classes > 1 and not are_indices:
        raise RetsegError(
            f'{classes} planes do not tell whether their classes can overlap. Give the loss or metric task="exclusive" '
            '(a softmax, with the background first) or task="overlapping" (a sigmoid for each class)'
        )
    return are_indices


def _for_each_pixel(weights: Tensor) -> Tensor:
    weights = ops.cast(weights, "float32")
    while len(weights.shape) < 4:
        weights = ops.expand_dims(weights, -1)
    return weights
