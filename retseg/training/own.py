"""What a script can bring to a run and an experiment's file cannot: its own model, loss, optimiser and callbacks."""

import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import Any

import keras

from retseg._support.errors import RetsegError
from retseg._support.hashes import digest
from retseg.inference.card import Card
from retseg.training.experiment import Experiment
from retseg.training.losses import AdaptedLoss
from retseg.training.saved import cards_within

_SET_THE_RATE = (keras.callbacks.LearningRateScheduler, keras.callbacks.ReduceLROnPlateau)


@dataclass(frozen=True)
class Own:
    model: keras.Model | Callable[[], keras.Model] | None = None
    loss: Callable[..., Any] | None = None
    optimiser: keras.optimizers.Optimizer | None = None
    callbacks: Sequence[keras.callbacks.Callback] = ()

    @property
    def is_built(self) -> bool:
        """Then its first weights, its precision and its device are settled."""
        return isinstance(self.model, keras.Model)

    def new_model(self) -> keras.Model:
        model = self.model() if callable(self.model) and not self.is_built else self.model
        if not isinstance(model, keras.Model):
            raise RetsegError(f"expected a keras.Model, or a function that returns one; found {type(model).__name__}")
        return model

    def new_optimiser(self) -> keras.optimizers.Optimizer | None:
        return self.optimiser and type(self.optimiser).from_config(self.optimiser.get_config())

    @cached_property
    def specimen(self) -> keras.Model:
        """The model that is checked, and in the end exported."""
        return self.new_model()

    def borrowed(self) -> list[Card]:
        """The cards of the trained models that it holds."""
        return [] if self.model is None else cards_within(self.specimen)

    def size(self) -> tuple[int, int] | None:
        """The one height and width that the model takes, if it does not take any."""
        inputs = getattr(self.specimen, "inputs", None) if self.specimen.built else None
        return tuple(inputs[0].shape[1:3]) if inputs and all(inputs[0].shape[1:3]) else None

    def checked(self, experiment: Experiment, card: Card) -> Experiment:
        """The experiment with a fingerprint of each part, so that a folder is not resumed with another."""
        if self.optimiser is None and any(isinstance(one, _SET_THE_RATE) for one in self.callbacks):
            raise RetsegError("a callback that sets the rate needs your own optimiser, as retseg's has a schedule")
        if self.is_built and (experiment.seeds or experiment.folds or experiment.mixed_precision):
            raise RetsegError("seeds, folds and mixed_precision build the model anew; pass a function that builds it")
        parts, size = {}, experiment.patches.size
        if self.model is not None:
            if experiment.options:
                raise RetsegError("options are for retseg's architectures, and not for a model of your own")
            parts["model"] = _checks().checked_model(self.specimen, size, card)
            if experiment.window and experiment.window.size != size:
                _checks().checked_model(self.specimen, experiment.window.size, card)
            if experiment.seeds or experiment.folds:
                self._require_fresh_weights(size)
        if self.loss is not None:
            loss, shape = self.adapted(self.loss, card, size), (experiment.patches.batch, *size, len(card.planes))
            parts["loss"] = _checks().checked_loss(loss, shape)
        if self.optimiser is not None:
            parts["optimiser"] = digest(type(self.optimiser).__name__, self.optimiser.get_config() | {"name": ""})
        return experiment.but(own=parts or None)

    def adapted(self, loss: Callable[..., Any], card: Card, size: tuple[int, int]) -> keras.losses.Loss:
        activated = self.model is not None and _checks().is_activated(self.specimen, size)
        if self.loss is None and not activated:
            return loss
        return AdaptedLoss(loss, exclusive=card.task == "exclusive", activated=activated)

    def require_exportable(self, card: Card) -> None:
        _checks().require_exportable(self.specimen, card)

    def _require_fresh_weights(self, size: tuple[int, int]) -> None:
        """Shared ones would carry what one seed or fold has learnt into the next, its test photos too."""
        (another := self.new_model())(keras.ops.zeros((2, *size, 3)))
        if not set(map(id, another.weights)).isdisjoint(map(id, self.specimen.weights)):
            raise RetsegError("each seed or fold needs its own weights; make or load every layer inside your function")


def _checks() -> ModuleType:
    if keras.backend.backend() != "tensorflow":
        raise RetsegError("a model or a loss of your own trains only on TensorFlow; set KERAS_BACKEND=tensorflow")
    return importlib.import_module("retseg.training.own_checks")
