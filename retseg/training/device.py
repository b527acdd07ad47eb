"""Where a run trains, and the settings that suit it. Each of Keras's back ends has its own kind of `Device`."""

import os
import shutil
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any, Self

import keras

from retseg._support.errors import RetsegError
from retseg._support.machine import cores
from retseg.anatomy import Task
from retseg.inference.tiling import Predict
from retseg.training.checkpoint import Checkpoint
from retseg.training.cutting import PatchCutter
from retseg.training.experiment import Experiment


@dataclass(frozen=True)
class Device(ABC):
    name: str
    xla: bool
    policy: str

    @classmethod
    @abstractmethod
    def choose(cls, experiment: Experiment, built: keras.Model | None = None) -> Self:
        """A `built` model stays as it was made."""

    @staticmethod
    @abstractmethod
    def predictor(model: keras.Model, task: Task) -> Predict:
        """It follows the model's weights as they change."""

    @abstractmethod
    def stream(self, cutter: PatchCutter, start: int, stop: int, ready: Callable[[int], object]) -> Any:
        """For `fit`: the cut batches of those steps, in order. `ready` is told each step as soon as it is cut."""

    @abstractmethod
    def remedy(self) -> str:
        """What to do if there is a GPU and the back end sees none."""

    def scope(self) -> AbstractContextManager[Any]:
        """Where weights are made."""
        return nullcontext()

    def guarded(self, optimiser: keras.optimizers.Optimizer) -> keras.optimizers.Optimizer:
        """float16 needs its loss scaled. Left to Keras, the wrapper is missing from a reloaded model."""
        return keras.optimizers.LossScaleOptimizer(optimiser) if self.policy == "mixed_float16" else optimiser

    def loggers(self, checkpoint: Checkpoint) -> list[keras.callbacks.Callback]:
        return []

    def why_no_gpu(self) -> str | None:
        """Nothing if it has one, if the machine has none, or if the user has hidden it."""
        is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
        if self.name.startswith("GPU") or is_hidden or not (program := shutil.which("nvidia-smi")):
            return None
        listed = subprocess.run([program, "-L"], capture_output=True, text=True, errors="replace")
        first_line = (listed.stdout + listed.stderr).strip().partition("\n")[0]
        if listed.returncode or not first_line.startswith("GPU"):
            return f"No GPU is used, since NVIDIA's driver offers none: {first_line}"
        return f"{first_line.partition(' (UUID')[0]} is not used. {self.remedy()}"

    def __str__(self) -> str:
        mixed = "off" if self.policy == "float32" else f"on ({self.policy})"
        return f"{self.name}, XLA {'on' if self.xla else 'off'}, mixed precision {mixed}"


def device_kind() -> type[Device]:
    match keras.backend.backend():
        case "tensorflow":
            from retseg.training.on_tensorflow import TensorFlowDevice

            return TensorFlowDevice
        case "jax":
            from retseg.training.on_jax import JaxDevice

            return JaxDevice
        case other:
            raise RetsegError(f"retseg trains on TensorFlow or JAX, and Keras is set to {other}; set KERAS_BACKEND")


def name_of(gpu: bool) -> str:
    if gpu:
        return "GPU"
    return "CPU (1 core)" if cores() == 1 else f"CPU ({cores()} cores)"


def policy_for(experiment: Experiment, gpu: bool) -> str:
    """Mixed precision speeds up a GPU, and can slow a CPU down."""
    mixed = gpu if experiment.mixed_precision is None else experiment.mixed_precision
    if not mixed:
        return "float32"
    return "mixed_float16" if gpu else "mixed_bfloat16"


@contextmanager
def precision(policy: str) -> Iterator[None]:
    """Layers that are made inside take this policy."""
    before = keras.config.dtype_policy()
    keras.config.set_dtype_policy(policy)
    try:
        yield
    finally:
        keras.config.set_dtype_policy(before)
