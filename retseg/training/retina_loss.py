"""The loss that lets one network learn vessels, their kinds and lesions, without one of them drowning the others."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from keras import ops

from retseg._support.errors import RetsegError
from retseg.anatomy import ARTERIES, MICROANEURYSMS, VEINS, VESSELS
from retseg.layers.base import Tensor, serializable
from retseg.losses.base import Loss
from retseg.losses.counts import Overlap
from retseg.losses.pixels import Pixels, for_each_image


class Term(NamedTuple):
    entropy: float  # the weights of a class's cross-entropy and of its Dice loss
    dice: float
    smooth: float = 1  # pixels


_TREES = {VESSELS: Term(1, 0.5), ARTERIES: Term(0.3, 0.1), VEINS: Term(0.3, 0.1)}
_KIND = 0.28
# For microaneurysms, and for any other lesion. With little smoothing, Dice hardly minds a false lesion in a batch that
# has no true one. So the first loss soon finds lesions, and the second then learns what only looks like one.
RETINA_LOSSES = {
    "retina": (Term(2, 0.06), Term(2, 0.06)),
    "wary-retina": (Term(10, 0.05, 200), Term(3.5, 0.05, 200)),
}


@serializable
class RetinaLoss(Loss):
    """Each class's weighted cross-entropy and Dice loss, and on vessels alone the cross-entropy of artery or vein."""

    def __init__(
        self, *, classes: Sequence[str], name: str = "retina", from_logits: bool = True, **kwargs: Any
    ) -> None:
        super().__init__(name=name, from_logits=from_logits, **kwargs)
        if self.task == "exclusive":
            raise RetsegError(f"the loss {name!r} needs classes that may overlap")
        self.classes = list(classes)

    def of(self, pixels: Pixels) -> Tensor:
        smallest, lesion = RETINA_LOSSES[self.name]
        terms = _TREES | {MICROANEURYSMS: smallest}
        for_entropy, for_dice, smooth = np.array([terms.get(name, lesion) for name in self.classes], np.float32).T
        entropy = ops.mean(_entropy(pixels.targets, pixels.logits) * pixels.weights, axis=(0, 1, 2))
        dice = Overlap.between(pixels.targets, pixels.probabilities, pixels.weights).dice(smooth)
        loss = ops.sum(for_entropy * entropy + for_dice * (1 - dice))
        if ARTERIES in self.classes and VEINS in self.classes:
            loss += _KIND * self._wrong_kind(pixels)
        return for_each_image(loss, pixels.outputs)

    def _wrong_kind(self, pixels: Pixels) -> Tensor:
        """A pixel counts by how clearly its label takes a side, so a crossing does not."""
        sides = ops.array([[(name == ARTERIES) - (name == VEINS)] for name in self.classes], "float32")
        told, votes = ops.matmul(pixels.targets * pixels.weights, sides), ops.matmul(pixels.logits, sides)
        clear = ops.abs(told)
        # The floor keeps a batch with a few stray pixels from counting as much as any other.
        return ops.mean(clear * _entropy(ops.cast(told > 0, "float32"), votes)) / (ops.mean(clear) + 0.01)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"classes": self.classes}


def _entropy(targets: Tensor, logits: Tensor) -> Tensor:
    return ops.softplus(logits) - targets * logits
