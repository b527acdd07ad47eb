"""From a batch's bytes to the photos and targets that a network gets, on the device that trains."""

import numpy as np
from keras import ops

from retseg.layers import RandomBlur, RandomColour, RandomGrey, RandomNoise
from retseg.layers.base import Tensor
from retseg.layers.effects import DRAWS, RandomEffect
from retseg.training.augment import Blur, Colour, Grey, Noise
from retseg.training.augment.base import Effect
from retseg.training.cutting import Batch, PatchCutter


class Finishing:
    """All its random numbers come with the batch, so that a step is the same in a resumed run."""

    def __init__(self, cutter: PatchCutter, cell_px: int = 1) -> None:
        """A target is the mean of a square of `cell_px`."""
        self.card, self.cell_px = cutter.card, cell_px
        self.layers = {name: _layers(one) for name, one in cutter.effects.items()}

    def __call__(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """(B, h, w, 3) RGB in 0–1, and (B, h, w, the card's planes) shares in which −1 is to be ignored."""
        return self.photos(batch), self.targets(batch)

    def photos(self, batch: Batch) -> Tensor:
        photos = cut = ops.cast(batch["photos"], "float32") * (1 / 255)
        for name, layers in self.layers.items():
            for number, layer in enumerate(layers):
                photos = layer(photos, batch[name][:, number * DRAWS : (number + 1) * DRAWS], training=True)
        if photos is cut:
            return photos
        # Blur and noise must not light the surround, which is black in prediction.
        count = cut.shape[1] * cut.shape[2] * 3
        lit = ops.minimum(ops.matmul(ops.reshape(cut, (-1, 3)), np.full((3, 3), 512, "float32")), 1)
        kept = ops.maximum(ops.reshape(lit, (-1, count)), batch["keeps_surround"][:, None])
        return photos * ops.reshape(kept, (-1, *cut.shape[1:]))

    def targets(self, batch: Batch) -> Tensor:
        labels = ops.cast(batch["labels"], "float32")
        if self.cell_px > 1:
            labels = ops.moveaxis(ops.average_pool(ops.moveaxis(labels, 1, 3), self.cell_px), 3, 1)
        _, count, height, width = labels.shape
        labels = ops.reshape(labels / 255, (-1, count, height * width))
        planes = labels[:, :-1]
        counted = ops.cast(labels[:, -1:] < 0.5, "float32")
        known = batch["known"][..., None]
        if self.card.task == "exclusive":
            planes = ops.concatenate([ops.relu(1 - ops.sum(planes, axis=1, keepdims=True)), planes], axis=1)
            known = ops.concatenate([ops.min(known, axis=1, keepdims=True), known], axis=1)
        is_point = (np.arange(planes.shape[1]) >= len(self.card.classes)).astype("float32")[:, None]
        known = known * (ops.maximum(counted, is_point) if is_point.any() else counted)
        targets = planes * known + (known - 1)
        if "levels" in batch:
            targets = ops.concatenate([targets, ops.tile(batch["levels"][..., None], (1, 1, height * width))], axis=1)
        return ops.reshape(ops.swapaxes(targets, 1, 2), (-1, height, width, len(self.card.planes)))


def _layers(effect: Effect) -> list[RandomEffect]:
    match effect:
        case Colour(strength=strength):
            return [RandomColour(strength, seed=0), RandomNoise((0, 0.006 * strength), chance=0.3, seed=0)]
        case Blur():
            return [RandomBlur(seed=0)]
        case Noise():
            return [RandomNoise(seed=0)]
        case Grey():
            return [RandomGrey(seed=0)]
    raise TypeError(f"{effect} has no layer")
