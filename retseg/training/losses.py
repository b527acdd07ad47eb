"""The papers' losses, on logits."""

from typing import Any

import keras
from keras import ops

from retseg.layers.base import Tensor, serializable


@serializable
class SegmentationLoss(keras.losses.Loss):
    """Cross-entropy, focal if `gamma` > 0, plus `dice` times the soft Dice loss over the batch.

    Targets are (B, H, W, classes) shares, or (B, H, W) class indices. Negative values are ignored.
    With `exclusive` the classes compete in a softmax, and the first is the background. `alpha` weighs the
    foreground, and 1 − `alpha` the background. The last `uniform` planes are labels and scores. They get the plain
    cross-entropy, since the other terms would push a score away from its target.
    """

    def __init__(
        self,
        *,
        exclusive: bool = False,
        gamma: float = 0,
        alpha: float | None = None,
        dice: float = 1,
        uniform: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.exclusive, self.gamma, self.alpha, self.dice, self.uniform = exclusive, gamma, alpha, dice, uniform

    def call(self, targets: Tensor, logits: Tensor) -> Tensor:
        if not self.uniform:
            return self._of_masks(targets, logits)
        first = logits.shape[-1] - self.uniform
        loss = SegmentationLoss(dice=0).call(targets[..., first:], logits[..., first:])
        return loss + self._of_masks(targets[..., :first], logits[..., :first]) if first else loss

    def _of_masks(self, targets: Tensor, logits: Tensor) -> Tensor:
        classes = logits.shape[-1]
        if len(targets.shape) < len(logits.shape):
            targets = targets[..., None]
        known = ops.cast(targets >= 0, logits.dtype)
        if classes > 1 and targets.shape[-1] == 1:
            targets = ops.one_hot(ops.cast(targets[..., 0], "int32"), classes)
        targets = targets * known
        foreground, background = (1, 1) if self.alpha is None else (self.alpha, 1 - self.alpha)

        if self.exclusive:
            logs = ops.log_softmax(logits)
            entropy = self._entropy(targets, logs) * ops.array([background] + [foreground] * (classes - 1), logs.dtype)
            count = ops.sum(known[..., 0])
        else:
            logs = ops.log_sigmoid(logits)
            entropy = foreground * self._entropy(targets, logs)
            entropy += background * self._entropy(known - targets, logs - logits)
            count = ops.sum(known * ops.ones_like(logits))
        loss = ops.sum(entropy) / ops.maximum(count, 1)
        if self.dice:
            predicted, axes = ops.exp(logs) * known, (0, 1, 2)
            overlap = (2 * ops.sum(predicted * targets, axes) + 1) / (ops.sum(predicted + targets, axes) + 1)
            loss += self.dice * (1 - ops.mean(overlap[1:] if self.exclusive else overlap))
        return loss

    def _entropy(self, targets: Tensor, logs: Tensor) -> Tensor:
        if not self.gamma:
            return -targets * logs
        return -targets * logs * ops.power(ops.maximum(1 - ops.exp(logs), 1e-7), self.gamma)

    def get_config(self) -> dict[str, Any]:
        names = ("exclusive", "gamma", "alpha", "dice", "uniform")
        return super().get_config() | {name: getattr(self, name) for name in names}


LOSSES: dict[str, dict[str, float]] = {
    "cross-entropy+dice": {},
    "cross-entropy+0.1dice": {"dice": 0.1},
    "cross-entropy": {"dice": 0},
    "focal": {"gamma": 2, "alpha": 0.25, "dice": 0},
    "focal+dice": {"gamma": 2, "alpha": 0.25},
}
