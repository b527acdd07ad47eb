"""Losses that judge each pixel by itself."""

from typing import Any

from keras import ops

from retseg._support.errors import RetsegError
from retseg.layers.base import Tensor
from retseg.losses.base import Loss, serializable
from retseg.losses.pixels import Pixels


@serializable
class CrossEntropy(Loss):
    """The mean over the batch's known pixels. `alpha` weighs the foreground, and 1 − `alpha` the background."""

    def __init__(self, *, alpha: float | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if alpha is not None and not 0 <= alpha <= 1:
            raise RetsegError(f"alpha must lie in 0–1, found {alpha}")
        self.alpha = alpha

    def of(self, pixels: Pixels) -> Tensor:
        foreground, background = (1, 1) if self.alpha is None else (self.alpha, 1 - self.alpha)
        if pixels.exclusive:
            by_class = ops.array([background] + [foreground] * (pixels.outputs.shape[-1] - 1), "float32")
            entropy = by_class * pixels.targets * self.surprise(ops.log_softmax(pixels.logits))
            counted = pixels.known[..., :1]
        else:
            logs = ops.log_sigmoid(pixels.logits)
            entropy = foreground * pixels.targets * self.surprise(logs)
            entropy += background * (1 - pixels.targets) * self.surprise(logs - pixels.logits)
            counted = pixels.known
        images = ops.cast(ops.shape(entropy)[0], "float32")
        return ops.sum(entropy * pixels.weights, axis=(1, 2, 3)) * images / ops.maximum(ops.sum(counted), 1)

    def surprise(self, logs: Tensor) -> Tensor:
        """The cost of having given the right answer these log probabilities."""
        return -logs

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"alpha": self.alpha}


@serializable
class Focal(CrossEntropy):
    """Cross-entropy in which easy pixels count less, the more so the greater `gamma`. Lin et al., ICCV 2017."""

    def __init__(self, *, gamma: float = 2, alpha: float | None = 0.25, **kwargs: Any) -> None:
        super().__init__(alpha=alpha, **kwargs)
        if gamma < 0:
            raise RetsegError(f"gamma must be 0 or more, found {gamma}")
        self.gamma = gamma

    def surprise(self, logs: Tensor) -> Tensor:
        # At 0, a power below 1 has no finite gradient.
        return -logs * ops.power(ops.maximum(1 - ops.exp(logs), 1e-7), self.gamma)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"gamma": self.gamma}
