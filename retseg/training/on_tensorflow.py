"""Training on TensorFlow: tf.data, XLA on a GPU, and one batch shared among several."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import keras
import tensorflow as tf

from retseg.export.serving import keras_predict
from retseg.training.checkpoint import Checkpoint
from retseg.training.cutting import PatchCutter
from retseg.training.device import Device, name_of, policy_for
from retseg.training.experiment import Experiment
from retseg.training.optimisers import SharedLossScale
from retseg.training.pipeline import cut_batches


def has_gpu() -> bool:
    return bool(tf.config.list_physical_devices("GPU"))


@dataclass(frozen=True)
class TensorFlowDevice(Device):
    replicas: tuple[str, ...] = ()  # the devices that share each batch, if there are several

    predictor = staticmethod(keras_predict)

    @classmethod
    def choose(cls, experiment: Experiment, built: keras.Model | None = None) -> Self:
        gpu = has_gpu()
        xla = gpu if experiment.xla is None else experiment.xla  # It can slow a CPU down.
        if built is not None:
            return cls(name_of(gpu), xla, built.dtype_policy.name)
        devices = [device.name for device in tf.config.list_logical_devices("GPU" if gpu else "CPU")]
        # The batch stays as it is, so that a run gives the same model on any machine.
        count = max(n for n in range(1, max(1, len(devices)) + 1) if experiment.patches.batch % n == 0)
        if count == 1:
            return cls(name_of(gpu), xla, policy_for(experiment, gpu))
        # XLA cannot compile the exchange of gradients between devices.
        return cls(f"{name_of(gpu)} as {count} devices", False, policy_for(experiment, gpu), tuple(devices[:count]))

    @cached_property
    def _strategy(self) -> tf.distribute.Strategy:
        return tf.distribute.MirroredStrategy(self.replicas) if self.replicas else tf.distribute.get_strategy()

    def scope(self) -> AbstractContextManager[Any]:
        return self._strategy.scope()

    def guarded(self, optimiser: keras.optimizers.Optimizer) -> keras.optimizers.Optimizer:
        if self.replicas and self.policy == "mixed_float16":
            return SharedLossScale(optimiser)
        return super().guarded(optimiser)

    def stream(self, cutter: PatchCutter, start: int, stop: int, ready: Callable[[int], object]) -> tf.data.Dataset:
        return cut_batches(cutter, start, stop, ready)

    def loggers(self, checkpoint: Checkpoint) -> list[keras.callbacks.Callback]:
        def log(epoch: int, logs: dict[str, float]) -> None:
            # Keras's callback, like `tf.summary.scalar`, would need TensorBoard itself to be installed.
            summary = tf.compat.v1.Summary(value=[{"tag": name, "simple_value": one} for name, one in logs.items()])
            writer = tf.summary.create_file_writer(str(checkpoint.folder.tensorboard))
            with writer.as_default():
                tf.summary.experimental.write_raw_pb(summary.SerializeToString(), checkpoint.count.done)
            writer.close()

        return [keras.callbacks.LambdaCallback(on_epoch_end=log)]

    def remedy(self) -> str:
        if sys.platform != "linux":
            return "TensorFlow uses NVIDIA's GPUs only on Linux, or in WSL2 on Windows."
        return (
            "TensorFlow cannot load CUDA. Run pip install '.[gpu]'. If that does not help, this names what it lacks: "
            "TF_CPP_MAX_VLOG_LEVEL=1 python -c 'import tensorflow as tf; tf.config.list_physical_devices()'"
        )
