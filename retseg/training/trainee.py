"""The model that `fit` trains: a network behind the finishing of its batches."""

from typing import Any

import keras

from retseg.layers.base import Tensor
from retseg.models.common import ENLARGED
from retseg.training.cutting import Batch
from retseg.training.finishing import Finishing


class Trainee(keras.Model):
    """It has no state of its own, and leaves the step to the network, which is saved and exported without it."""

    def __init__(self, network: keras.Model, finishing: Finishing) -> None:
        super().__init__()
        self.network, self.finishing = network, finishing
        self.built = True

    def compile(self, optimizer: keras.optimizers.Optimizer, loss: keras.losses.Loss, jit_compile: bool) -> None:
        self.network.compile(optimizer, loss, jit_compile=jit_compile)
        super().compile(self.network.optimizer, jit_compile=jit_compile)
        self.optimizer.build(self.trainable_variables)

    @property
    def metrics(self) -> list[keras.metrics.Metric]:
        return self.network.metrics

    def call(self, batch: Batch, training: bool = False) -> Tensor:
        return self.network(self.finishing.photos(batch), training=training)

    def train_step(self, *arguments: Any) -> Any:
        *state, (batch,) = arguments  # JAX passes the state, and TensorFlow holds it.
        return self.network.train_step(*state, self.finishing(batch))


def unenlarged(network: keras.Model, size: tuple[int, int]) -> tuple[keras.Model, int]:
    """The network as far as it learns anything, and how many pixels of a patch of that `size` an output then spans.

    A loss on enlarged planes would take longer than the rest of the step.
    """
    last = next((layer for layer in network.layers if layer.name == ENLARGED), None)
    if last is None:
        return network, 1
    height, width = (side // last.factor for side in size)
    return keras.Model(network.input, last.input[:, :height, :width]), last.factor
