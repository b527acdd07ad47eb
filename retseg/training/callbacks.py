"""What a run shows and leaves behind while it trains."""

import json
import math
import time
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from matplotlib.figure import Figure

from retseg._support.csv_files import write_table
from retseg._support.errors import RetsegError
from retseg._support.files import replacing
from retseg._support.progress import Bar, say
from retseg.training.folder import RunFolder

History = list[dict[str, float]]

_LONG_WAIT = 0.1  # of the steps' time
_MOST_SKIPPED = 20  # steps in an epoch. Finding the loss's scale costs up to fifteen.


def best_epoch(history: History) -> dict[str, float]:
    """Of equals, the latest."""
    return max(reversed(history), key=lambda row: np.nan_to_num(row.get("val_mean", row.get("val_dice", -1)), nan=-1))


class Checkpoint(keras.callbacks.Callback):
    """After each epoch: the best model so far, the logs, the curves, and one file from which to resume."""

    def __init__(self, folder: RunFolder) -> None:
        super().__init__()
        self.folder = folder
        self.history: History = []
        if folder.checkpoint.exists():
            with np.load(folder.checkpoint) as saved:
                self.history = json.loads(saved["history"].item())

    def restore(self, prefix: str, variables: list[Any]) -> None:
        with np.load(self.folder.checkpoint) as saved:
            for index, variable in enumerate(variables):
                variable.assign(saved[f"{prefix}{index}"])

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self.began, self.step = time.monotonic(), self.history[-1]["step"] if self.history else 0

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self.step += 1

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        logs |= {name: float(value) for name, value in logs.items()}  # A script's callback may add NumPy's numbers.
        if not math.isfinite(logs["loss"]):
            raise RetsegError("the loss is no longer finite; start a new run with a lower optimiser.learning_rate")
        seconds = (self.history[-1]["seconds"] if self.history else 0) + time.monotonic() - self.began
        self.history.append({"epoch": epoch + 1, "step": self.step, "seconds": seconds} | logs)
        if best_epoch(self.history) is self.history[-1]:
            self._keep_model()
        write_table(self.folder.log, self.history)
        plot_curves(self.history, self.folder.curves)
        state = {"model": self.model.variables, "optimiser": self.model.optimizer.variables}
        arrays = {f"{key}{index}": one.numpy() for key, some in state.items() for index, one in enumerate(some)}
        with replacing(self.folder.checkpoint) as partial:
            np.savez(partial, history=json.dumps(self.history), **arrays)
        log_for_tensorboard(logs, int(self.step), self.folder.tensorboard)

    def _keep_model(self) -> None:
        try:
            with replacing(self.folder.model) as partial:
                self.model.save(partial)
        except (NotImplementedError, TypeError):  # One of a script's classes lacks `get_config`.
            with replacing(self.folder.weights) as partial:
                self.model.save_weights(partial)


class WholeRun(keras.callbacks.CallbackList):
    """Each epoch is a `fit` of its own, but to these callbacks training begins and ends once."""

    begun = False

    def on_train_begin(self, logs: Any = None) -> None:
        if not self.begun:
            self.begun = True
            super().on_train_begin(logs)

    def on_train_end(self, logs: Any = None) -> None:
        self.last_logs = logs

    def end(self) -> None:
        if self.begun:
            super().on_train_end(self.last_logs)


class Progress(keras.callbacks.Callback):
    """One bar over the whole run, and a line for each epoch. It says if steps waited or were skipped."""

    def __init__(self, bar: Bar, epochs: int) -> None:
        super().__init__()
        self.bar, self.epochs = bar, epochs
        self._cut_at: dict[int, float] = {}

    def note_cut(self, step: int) -> None:
        self._cut_at[step] = time.monotonic()

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._waited = self._stepped = 0.0
        self._first_step, self._skipped_before = self.bar.done, self._skipped()

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        self._asked_at = time.monotonic()

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        cut_at = self._cut_at.pop(self.bar.done, 0)
        if batch:  # The first also starts the stream and traces the step.
            self._waited += max(0, cut_at - self._asked_at)
            self._stepped += time.monotonic() - self._asked_at
        self.bar.advance()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        figures = "  ".join(f"{name} {value:.4f}" for name, value in logs.items())
        say(f"epoch {epoch + 1}/{self.epochs}  {figures}  {self.bar.time_left()}")
        if self._waited > _LONG_WAIT * self._stepped:
            share = self._waited / self._stepped
            say(f"  It waited for its patches {share:.0%} of the time. More cores, or fewer drawn augmentations, help.")
        steps = self.bar.done - self._first_step
        if (skipped := self._skipped() - self._skipped_before) > max(_MOST_SKIPPED, steps // 100):
            say(f"  {skipped:,} of its {steps:,} steps overflowed in float16. Start a new run without mixed precision.")

    def _skipped(self) -> int:
        """Plus the steps from before this optimiser took over."""
        if not isinstance(self.model.optimizer, keras.optimizers.LossScaleOptimizer):
            return 0
        # The public count leaves out steps whose gradients are accumulated.
        return int(self.bar.done - self.model.optimizer.inner_optimizer._iterations.numpy())


def log_for_tensorboard(figures: dict[str, float], step: int, folder: Path) -> None:
    """`tf.summary.scalar` would need TensorBoard itself to be installed."""
    summary = tf.compat.v1.Summary(value=[{"tag": name, "simple_value": value} for name, value in figures.items()])
    writer = tf.summary.create_file_writer(str(folder))
    with writer.as_default():
        tf.summary.experimental.write_raw_pb(summary.SerializeToString(), step)
    writer.close()


def plot_curves(history: History, path: Path) -> None:
    figure = Figure((9, 3.5), layout="constrained")
    steps = [row["step"] for row in history]
    for axes, prefix, title in zip(
        figure.subplots(1, 2), ("loss", "val_"), ("Training", "Validation photos"), strict=True
    ):
        for name in (name for name in history[0] if name.startswith(prefix)):
            axes.plot(steps, [row.get(name, np.nan) for row in history], marker=".", label=name.replace("$", r"\$"))
        axes.set(title=title, xlabel="step")
        axes.grid(alpha=0.3)
        axes.legend()
    with replacing(path) as partial:
        figure.savefig(partial, dpi=110)
