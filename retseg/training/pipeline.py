"""A tf.data stream of patches, cut on all cores and handed over in a fixed order."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from retseg.datasets import Dataset
from retseg.images.frame import Scaling
from retseg.models.architectures import CUSTOM
from retseg.training.cards import card_for
from retseg.training.cutting import Batch, PatchCutter, cutting_threads
from retseg.training.experiment import Experiment
from retseg.training.finishing import Finishing

_ENDLESS = 2**62


def cut_batches(cutter: PatchCutter, start: int, stop: int, ready: Callable[[int], object] = int) -> tf.data.Dataset:
    """Each element holds one step's `Batch`. `ready` is told each step as soon as its batch is cut."""

    def cut(number: np.ndarray) -> list[np.ndarray]:
        return list(cutter.cut_round(int(number), ready).values())

    def batches(number: Any) -> tuple[Batch]:
        parts = tf.numpy_function(cut, [number], [dtype for _, dtype in cutter.layout.values()], stateful=False)
        named = zip(cutter.layout.items(), parts, strict=True)
        return ({name: tf.ensure_shape(part, shape) for (name, (shape, _)), part in named},)

    threads, options = cutting_threads(), tf.data.Options()
    options.autotune.enabled = False  # Its thread can take a minute to stop, at the end of every `fit`.
    options.threading.private_threadpool_size = threads  # so that cutting holds up none of the step's threads
    options.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.OFF
    numbers = cutter.rounds(start, stop)
    rounds = tf.data.Dataset.range(numbers.start, numbers.stop)
    # With more rounds under way than threads, a slow one leaves no thread idle.
    steps = rounds.map(batches, num_parallel_calls=2 * threads, deterministic=True).unbatch()
    return steps.skip(start % cutter.round).take(stop - start).prefetch(2).with_options(options)


def patches(
    data: Dataset, *, scaling: Scaling | None = None, seed: int = 0, augment: Any = None, **settings: Any
) -> tf.data.Dataset:
    """Endless (photos, targets) batches from the training split, by an experiment's `augment` and `patches`."""
    given = {"model": CUSTOM, "seed": seed, "patches": settings, "augment": augment or {}}
    experiment = Experiment.parse(given, "patches")
    card = card_for(data, scaling=scaling) if scaling else card_for(data)
    cutter = PatchCutter(data, experiment, card)
    stream, finishing = cut_batches(cutter, 0, _ENDLESS), Finishing(cutter)
    return stream.map(lambda batch: finishing(batch), cutting_threads(), deterministic=True).prefetch(2)
