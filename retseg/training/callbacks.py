"""The callbacks that count a run's steps, show its progress, and pass its events on to a script's own."""

import time
from collections.abc import Sequence
from typing import Any

import keras

from retseg._support.progress import Bar, say

_LONG_WAIT = 0.1  # of the steps' time
_MOST_SKIPPED = 20  # steps in an epoch. Finding the loss's scale costs up to fifteen.


class StepCount(keras.callbacks.Callback):
    """Counts the whole run's steps, and ends a `fit` at step `end`, which may come before its last epoch is full."""

    def __init__(self, done: int) -> None:
        super().__init__()
        self.done = self.end = done

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self.done += 1
        if self.done == self.end:
            self.model.stop_training = True


class ForNetwork(keras.callbacks.Callback):
    """To these `callbacks` the model is the network itself, and all the phases of a run are one training."""

    def __init__(self, network: keras.Model, callbacks: Sequence[keras.callbacks.Callback], **params: Any) -> None:
        super().__init__()
        self.network = network
        self.callbacks = keras.callbacks.CallbackList(list(callbacks), add_history=True, model=network, **params)
        self._has_begun, self._last_logs = False, None
        self._watches_steps = any(map(_watches_steps, callbacks))
        network.stop_training = False

    @property
    def has_stopped(self) -> bool:
        return self.network.stop_training

    def on_train_begin(self, logs: Any = None) -> None:
        if not self._has_begun:
            self._has_begun = True
            self.callbacks.on_train_begin(logs)

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self.callbacks.on_epoch_begin(epoch, logs)

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        self._fetch_weights()
        self.callbacks.on_train_batch_begin(batch, logs)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._fetch_weights()
        self.callbacks.on_train_batch_end(batch, logs)
        self._pass_on_stop()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        for callback in self.callbacks.callbacks:  # The list would give them a copy, and what they add would be lost.
            callback.on_epoch_end(epoch, logs)
        self._last_logs = logs
        self._pass_on_stop()

    def end(self) -> None:
        if self._has_begun:
            self.callbacks.on_train_end(self._last_logs)

    def _fetch_weights(self) -> None:
        """On JAX the network lacks its weights during an epoch. Asking for `model` brings them back, at some cost."""
        if self._watches_steps:
            _ = self.model

    def _pass_on_stop(self) -> None:
        if self.has_stopped:
            self.model.stop_training = True


def _watches_steps(callback: keras.callbacks.Callback) -> bool:
    hooks = "on_batch_begin", "on_batch_end", "on_train_batch_begin", "on_train_batch_end"
    return any(
        hook in vars(callback) or getattr(type(callback), hook) is not getattr(keras.callbacks.Callback, hook)
        for hook in hooks
    )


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
        taken, *_ = self.model.optimizer.inner_optimizer.variables  # `iterations` leaves out accumulated steps.
        return int(self.bar.done - taken.numpy())
