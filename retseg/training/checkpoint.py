"""What a run leaves after each epoch: its best model so far, its log, and one file from which to resume.

Keras's `BackupAndRestore` and `ModelCheckpoint` write in place, and the first keeps the epoch apart from the weights.
A kill at the wrong moment would then lose the run, or repeat an epoch.
"""

import json
import math
import time
from typing import Any, Literal

import keras
import numpy as np

from retseg._support.csv_files import write_table
from retseg._support.errors import RetsegError
from retseg._support.files import replacing
from retseg.training.callbacks import StepCount
from retseg.training.folder import RunFolder
from retseg.training.history import History, kept_epoch, plot_curves


class Checkpoint(keras.callbacks.Callback):
    def __init__(self, folder: RunFolder, network: keras.Model, keep: Literal["best", "last"]) -> None:
        super().__init__()
        self.folder, self.network, self.keep = folder, network, keep
        self.history: History = []
        if folder.checkpoint.exists():
            with np.load(folder.checkpoint) as saved:
                self.history = json.loads(saved["history"].item())
        self.count = StepCount(int(self.history[-1]["step"]) if self.history else 0)
        self.takes_over_optimiser = False  # Each phase begins with a new one.
        self._is_to_restore = bool(self.history)

    def on_train_begin(self, logs: Any = None) -> None:
        """After a script's callbacks, so that what they restore is overruled."""
        if not self._is_to_restore:
            return
        self._is_to_restore = False
        with np.load(self.folder.checkpoint) as saved:
            _restore(self.network.variables, _arrays(saved, "model"))
            if self.takes_over_optimiser:
                _restore_optimiser(self.network.optimizer, _arrays(saved, "optimiser"))

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._began = time.monotonic()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        logs |= {name: float(value) for name, value in logs.items()}  # A script's callback may add NumPy's numbers.
        if not math.isfinite(logs["loss"]):
            raise RetsegError(f"the loss is no longer finite; start a new run with {self._remedy()}")
        seconds = (self.history[-1]["seconds"] if self.history else 0) + time.monotonic() - self._began
        self.history.append({"epoch": epoch + 1, "step": self.count.done, "seconds": seconds} | logs)
        if kept_epoch(self.history, self.keep) is self.history[-1]:
            self._keep_model()
        write_table(self.folder.log, self.history)
        plot_curves(self.history, self.folder.curves)
        state = {"model": self.network.variables, "optimiser": self.network.optimizer.variables}
        arrays = {f"{key}{index}": one.numpy() for key, some in state.items() for index, one in enumerate(some)}
        with replacing(self.folder.checkpoint) as partial:
            np.savez(partial, history=json.dumps(self.history), **arrays)

    def _remedy(self) -> str:
        if isinstance(self.network.optimizer, keras.optimizers.LossScaleOptimizer):
            return "mixed_precision=false, as float16 may have overflowed, or with a lower optimiser.learning_rate"
        return "a lower optimiser.learning_rate"

    def _keep_model(self) -> None:
        try:
            with replacing(self.folder.model) as partial:
                self.network.save(partial)
        except (NotImplementedError, TypeError):  # One of a script's classes lacks `get_config`.
            with replacing(self.folder.weights) as partial:
                self.network.save_weights(partial)


def _arrays(saved: Any, prefix: str) -> list[np.ndarray]:
    return [saved[f"{prefix}{index}"] for index in range(sum(name.startswith(prefix) for name in saved.files))]


def _restore(variables: list[Any], arrays: list[np.ndarray]) -> None:
    if [tuple(one.shape) for one in variables] != [one.shape for one in arrays]:
        raise RetsegError("the run was begun with another model or optimiser; choose another folder")
    for variable, array in zip(variables, arrays, strict=True):
        variable.assign(array)


def _restore_optimiser(optimiser: keras.optimizers.Optimizer, arrays: list[np.ndarray]) -> None:
    """In float16 the loss's scale comes first. A run that moves between a GPU and a CPU gains or loses it."""
    if len(arrays) != len(optimiser.variables):
        optimiser = getattr(optimiser, "inner_optimizer", optimiser)
    _restore(optimiser.variables, arrays[-len(optimiser.variables) :])
