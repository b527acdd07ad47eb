"""An experiment's network, loss and optimiser as pure JAX functions."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import jax
import keras
import numpy as np

from retseg._support.errors import RetsegError
from retseg.inference.card import Card
from retseg.inference.tiling import Predict, tiles_per_call
from retseg.training.building import loss_for, network
from retseg.training.experiment import Experiment
from retseg.training.optimisers import optimiser_for
from retseg.training.step import Batch, finished

State = tuple[list[Any], list[Any], list[Any]]  # trained weights, other weights and the optimiser's variables


@contextmanager
def _quick_compiling() -> Iterator[None]:
    """Each shape of weight has an initialiser of its own, which is compiled to run once."""
    jax.config.update("jax_disable_most_optimizations", True)
    try:
        with jax.default_device(jax.devices("cpu")[0]):
            yield
    finally:
        jax.config.update("jax_disable_most_optimizations", False)


class Trainee:
    """As in `retseg train` on a GPU, the precision is mixed unless the experiment says otherwise."""

    def __init__(self, experiment: Experiment, card: Card) -> None:
        if keras.backend.backend() != "jax":
            raise RetsegError("set KERAS_BACKEND=jax")
        self.experiment, self.card = experiment, card
        self.policy = "float32" if experiment.mixed_precision is False else "mixed_float16"
        self.loss = loss_for(experiment.loss, card.task)
        self.model, self.optimiser = self._made(experiment.seed)
        self._probabilities = jax.jit(self._forward)

    def _made(self, seed: int) -> tuple[keras.Model, keras.optimizers.Optimizer]:
        keras.utils.set_random_seed(seed)
        keras.config.set_dtype_policy(self.policy)
        with _quick_compiling():
            model = network(self.experiment.model, len(self.card.planes), self.experiment.options)
            if self.experiment.frozen < 1:
                model.trainable = True
            optimiser = optimiser_for(self.experiment, 0)
            if self.policy != "float32":
                optimiser = keras.optimizers.LossScaleOptimizer(optimiser)
            optimiser.build(model.trainable_variables)
        return model, optimiser

    def start(self, seed: int) -> State:
        """Only the values differ between seeds, so one compiled step serves them all."""
        model, optimiser = (self.model, self.optimiser) if seed == self.experiment.seed else self._made(seed)
        groups = model.trainable_variables, model.non_trainable_variables, optimiser.variables
        return jax.device_put(tuple([np.array(one.value) for one in some] for some in groups))

    def step(self, state: State, batch: Batch) -> tuple[State, Any]:
        weights, others, moments = state
        photos, targets = finished(batch, self.card)

        def scaled_loss(weights: list[Any]) -> tuple[Any, Any]:
            logits, updated = self.model.stateless_call(weights, others, photos, training=True)
            loss = self.loss(targets, logits)
            with keras.StatelessScope(list(zip(self.optimiser.variables, moments, strict=True))):
                return self.optimiser.scale_loss(loss), (loss, updated)

        gradients, (loss, updated) = jax.grad(scaled_loss, has_aux=True)(weights)
        weights, moments = self.optimiser.stateless_apply(moments, gradients, weights)
        return (weights, updated, moments), loss

    def steps_taken(self, state: State) -> int:
        """In float16, a step whose gradients overflow is skipped."""
        counter = getattr(self.optimiser, "inner_optimizer", self.optimiser).iterations
        return int(next(value for one, value in zip(self.optimiser.variables, state[2], strict=True) if one is counter))

    def predictor(self, state: State) -> Predict:
        most = tiles_per_call(self.card.window)

        def predict(tiles: np.ndarray) -> np.ndarray:
            filled = np.resize(tiles, (most, *tiles.shape[1:]))  # Each other count would be compiled anew.
            return np.array(self._probabilities(*state[:2], filled))[: len(tiles)]

        return predict

    def _forward(self, weights: list[Any], others: list[Any], tiles: Any) -> Any:
        logits, _ = self.model.stateless_call(weights, others, tiles / 255, training=False)
        return jax.nn.softmax(logits) if self.card.task == "exclusive" else jax.nn.sigmoid(logits)
