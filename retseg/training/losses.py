"""The losses that an experiment names; and any other loss, fitted to a model and its targets."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import keras
from keras import ops

from retseg._support.errors import RetsegError
from retseg.anatomy import Task
from retseg.layers.base import Tensor, serializable
from retseg.losses.base import Loss
from retseg.losses.entropy import CrossEntropy, Focal
from retseg.losses.overlap import Dice
from retseg.losses.pixels import Pixels, for_each_image, to_logits, to_probabilities

_SURE = 20  # a logit


@serializable
class SegmentationLoss(Loss):
    """Cross-entropy, focal if `gamma` > 0, plus `dice` times the Dice loss.

    The last `uniform` planes are labels and scores. They get the plain cross-entropy, since the other terms would push
    a score away from its target.
    """

    def __init__(
        self,
        *,
        exclusive: bool = False,
        gamma: float = 0,
        alpha: float | None = None,
        dice: float = 1,
        uniform: int = 0,
        from_logits: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(task=_task(exclusive), from_logits=from_logits, **kwargs)
        self.exclusive = exclusive
        self.gamma = gamma
        self.alpha = alpha
        self.dice = dice
        self.uniform = uniform
        entropy = Focal(gamma=gamma, alpha=alpha) if gamma else CrossEntropy(alpha=alpha)
        self.for_masks: Loss = entropy + Dice() * dice if dice else entropy

    def of(self, pixels: Pixels) -> Tensor:
        if not self.uniform:
            return self.for_masks.of(pixels)
        masks = pixels.outputs.shape[-1] - self.uniform
        loss = CrossEntropy().of(replace(pixels.planes(slice(masks, None)), exclusive=False))
        return loss + self.for_masks.of(pixels.planes(slice(masks))) if masks else loss

    def get_config(self) -> dict[str, Any]:
        config = super().get_config()
        del config["task"]  # `exclusive` says it.
        return config | {name: getattr(self, name) for name in ("exclusive", "gamma", "alpha", "dice", "uniform")}


@serializable
class AdaptedLoss(keras.losses.Loss):
    """Any loss, for a model that gives logits or, if it is `activated`, probabilities.

    retseg's losses are told the task and which of the two they get. Keras's get whichever they are made for, and any
    other gets the model's output as it is. Where a target is unknown, these see background that was predicted
    perfectly, so nothing is learnt there.
    """

    def __init__(self, loss: Callable[..., Tensor], *, exclusive: bool, activated: bool, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if isinstance(loss, Loss) and loss.task and (loss.task == "exclusive") != exclusive:
            found = "exclusive" if exclusive else "not exclusive"
            raise RetsegError(f"the loss has task={loss.task!r}, but the data's classes are {found}; leave task out")
        self.loss = loss
        self.exclusive = exclusive
        self.activated = activated
        is_from_keras = getattr(loss, "__module__", "").startswith("keras.")
        self.takes_logits = getattr(loss, "from_logits", not activated and not is_from_keras)

    def call(self, targets: Tensor, outputs: Tensor) -> Tensor:
        if isinstance(self.loss, Loss):
            return self.loss.of(Pixels.read(targets, outputs, _task(self.exclusive), not self.activated))
        if self.activated and self.takes_logits:
            outputs = to_logits(outputs, self.exclusive)
        elif not self.activated and not self.takes_logits:
            outputs = to_probabilities(outputs, self.exclusive)
        background = ops.array([self.exclusive] + [0] * (outputs.shape[-1] - 1), outputs.dtype)
        perfect = _SURE * (2 * background - 1) if self.takes_logits else background
        known = targets >= 0
        return self._unreduced(ops.where(known, targets, background), ops.where(known, outputs, perfect))

    def _unreduced(self, targets: Tensor, outputs: Tensor) -> Tensor:
        """Values whose mean Keras then shares out among the replicas, once."""
        if getattr(self.loss, "reduction", None) == "sum":  # The replicas' sums add up as they are.
            return self.loss(targets, outputs)
        would_reduce = type(self.loss).__call__ is keras.losses.Loss.__call__
        loss: Any = self.loss
        values = ops.convert_to_tensor(loss.call(targets, outputs) if would_reduce else loss(targets, outputs))
        return values if len(values.shape) else for_each_image(values, outputs)

    def get_config(self) -> dict[str, Any]:
        nameable = isinstance(self.loss, keras.losses.Loss) or inspect.isfunction(self.loss)
        loss = keras.saving.serialize_keras_object(self.loss) if nameable else None
        return super().get_config() | {"loss": loss, "exclusive": self.exclusive, "activated": self.activated}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "AdaptedLoss":
        return cls(**config | {"loss": keras.saving.deserialize_keras_object(config["loss"])})


def _task(exclusive: bool) -> Task:
    return "exclusive" if exclusive else "overlapping"


LOSSES: dict[str, dict[str, Any]] = {
    "cross-entropy+dice": {},
    "cross-entropy+0.1dice": {"dice": 0.1},
    "cross-entropy": {"dice": 0},
    "focal": {"gamma": 2, "alpha": 0.25, "dice": 0},
    "focal+dice": {"gamma": 2, "alpha": 0.25},
}
