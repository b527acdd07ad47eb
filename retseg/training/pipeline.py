"""An endless tf.data stream of augmented patches. A batch depends on the seed and its step alone, so a run resumes."""

from typing import Any

import numpy as np
import tensorflow as tf

from retseg.datasets import Dataset
from retseg.images.frame import Scaling
from retseg.training.experiment import Patches
from retseg.training.geometry import cut
from retseg.training.looks import degrade, recolour
from retseg.training.store import Stored, store

_RARE_SHARE = 0.02


class PatchSampler:
    def __init__(self, data: Dataset, settings: Patches, scaling: Scaling, seed: int = 0) -> None:
        self.exclusive, self.fundus, self.seed = data.scheme.task == "exclusive", scaling.fundus, seed
        self.classes = len(data.scheme.classes)
        by_default = settings.but(upright=self.exclusive and not self.fundus)
        self.settings = by_default if settings.upright is None else settings
        photos = store(data.train, data.scheme, scaling)
        # Each data set gets the same share, whatever its size.
        self.sets = [[one for one in photos if one.source == name] for name in sorted({one.source for one in photos})]
        shares = np.mean([one.shares for one in photos], axis=0)
        rare = np.flatnonzero((shares > 0) & (shares < _RARE_SHARE))
        self.rare = [[(one, one.spots[index]) for one in photos if len(one.spots[index])] for index in rare]

    def batch(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        """(B, h, w, 3) RGB in 0–1, and (B, h, w, classes) shares in which −1 is to be ignored."""
        rng = np.random.default_rng([self.seed, int(step)])
        photos, targets = zip(*(self._patch(rng) for _ in range(self.settings.batch)), strict=True)
        return np.stack(photos), np.stack(targets)

    def stream(self, start: int = 0) -> tf.data.Dataset:
        shapes = [(self.settings.batch, *self.settings.size, channels) for channels in (3, self.classes)]

        def batch(step: Any) -> tuple[Any, ...]:
            return tuple(map(tf.ensure_shape, tf.numpy_function(self.batch, [step], [tf.float32] * 2), shapes))

        return tf.data.Dataset.counter(start).map(batch).prefetch(4)

    def _patch(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        stored, centre = self._place(rng)
        patch = cut(stored.pixels, centre, self.settings, rng, mirror=not self.fundus) * np.float32(1 / 255)
        photo, targets, ignored = patch[..., :3], patch[..., 3:-1], patch[..., -1:] > 0.5
        lit = photo[..., :1] + photo[..., 1:2] + photo[..., 2:] > 0 if self.fundus else True
        if self.settings.colour:
            photo = recolour(photo, self.settings.colour, rng)
        if rng.random() < self.settings.degrade:
            photo = degrade(photo, rng)
        if self.exclusive:
            targets = np.dstack([(1 - targets.sum(axis=2)).clip(0), targets])
        return photo * lit, np.where(ignored, np.float32(-1), targets)

    def _place(self, rng: np.random.Generator) -> tuple[Stored, np.ndarray]:
        def any_of(things: Any) -> Any:
            return things[rng.integers(len(things))]

        size = np.array(self.settings.size)
        if self.rare and rng.random() < self.settings.focus:
            stored, spots = any_of(any_of(self.rare))
            centre = any_of(spots) + rng.integers(-size // 3, size // 3 + 1)
        else:
            stored = any_of(any_of(self.sets))
            centre = rng.integers(stored.pixels.shape[:2])
        # As in prediction, a patch stays within the photo where it fits.
        sides = np.array(stored.pixels.shape[:2])
        return stored, centre.clip(np.minimum(size, sides) // 2, sides - (np.minimum(size, sides) + 1) // 2)


def patches(data: Dataset, *, scaling: Scaling | None = None, seed: int = 0, **settings: Any) -> tf.data.Dataset:
    """Endless (photos, targets) batches from the training split. `settings` are those of an experiment's `patches`."""
    scaling = scaling or Scaling(fundus=bool(data.scheme.fundus))
    return PatchSampler(data, Patches.parse(settings, "patches"), scaling, seed).stream()
