"""A tf.data stream of patches, cut on all cores and handed over in a fixed order."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from retseg.datasets import Dataset
from retseg.images.frame import Scaling
from retseg.inference.card import Card
from retseg.inference.segmenter import Segmenter
from retseg.models.architectures import CUSTOM
from retseg.training.cards import card_for
from retseg.training.cutting import PatchCutter, cutting_threads
from retseg.training.experiment import Experiment
from retseg.training.migration import overlaid
from retseg.training.step import Batch, finished

_ENDLESS = 2**62


class PatchSampler(PatchCutter):
    def __init__(self, data: Dataset, experiment: Experiment, card: Card, parent: Segmenter | None = None) -> None:
        super().__init__(data, experiment, card, parent)
        # Cut now, so that a fault shows before the run's folder is begun, and outside TensorFlow's tracing.
        self._layout = [tf.TensorSpec(part.shape, part.dtype) for part in self.cut_round(0)]

    def batch(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        """The photos and targets that the network gets in that step."""
        photos, targets = finished(tf.nest.map_structure(tf.constant, self.cut(step)), self.card)
        return photos.numpy(), targets.numpy()

    def stream(self, start: int, stop: int, ready: Callable[[int], object] = int) -> tf.data.Dataset:
        """The cut batches of those steps, in order. `ready` is told each step as soon as its batch is cut."""

        def cut(number: np.ndarray) -> list[np.ndarray]:
            parts, first = self.cut_round(int(number)), int(number) * self.round
            for step in range(first, first + self.round):
                ready(step)
            return parts

        def batches(number: Any) -> tuple[Any, ...]:
            parts = tf.numpy_function(cut, [number], [spec.dtype for spec in self._layout], stateful=False)
            return tuple(tf.ensure_shape(part, spec.shape) for part, spec in zip(parts, self._layout, strict=True))

        threads, options = cutting_threads(), tf.data.Options()
        options.autotune.enabled = False  # Its thread can take a minute to stop, at the end of every `fit`.
        options.threading.private_threadpool_size = threads  # so that cutting holds up none of the step's threads
        options.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.OFF
        rounds = tf.data.Dataset.range(start // self.round, -(-stop // self.round))
        # With more rounds under way than threads, a slow one leaves no thread idle.
        steps = rounds.map(batches, num_parallel_calls=2 * threads, deterministic=True).unbatch()
        return steps.skip(start % self.round).take(stop - start).prefetch(2).with_options(options)


def patches(
    data: Dataset, *, scaling: Scaling | None = None, seed: int = 0, augment: Any = None, **settings: Any
) -> tf.data.Dataset:
    """Endless (photos, targets) batches from the training split, by an experiment's `augment` and `patches`."""
    given = overlaid({"model": CUSTOM, "seed": seed, "patches": settings, "augment": augment or {}})
    card = card_for(data, scaling=scaling) if scaling else card_for(data)
    stream = PatchSampler(data, Experiment.parse(given, "patches"), card).stream(0, _ENDLESS)
    return stream.map(lambda *batch: finished(Batch(*batch), card), cutting_threads(), deterministic=True).prefetch(2)
