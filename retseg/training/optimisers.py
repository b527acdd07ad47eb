"""An optimiser that gets far in few steps, and the learning rate's course."""

from typing import Any

import keras
from keras import ops

from retseg.layers.base import Tensor, serializable
from retseg.training.experiment import Experiment


@serializable
class ConvMuon(keras.optimizers.Adam):
    """Muon (orthogonalised momentum) for convolution kernels, and Adam for all other weights.

    Keras's own Muon takes only two-dimensional weights, which these networks do not have.
    """

    def __init__(self, learning_rate: Any = 5e-3, **kwargs: Any) -> None:
        super().__init__(learning_rate, **kwargs)

    def update_step(self, gradient: Tensor, variable: Any, learning_rate: Any) -> None:
        if len(variable.shape) != 4 or min(variable.shape[2:]) < 4:  # norms, biases, the stem and the head
            super().update_step(gradient, variable, learning_rate)
            return
        momentum = self._momentums[self._get_variable_index(variable)]
        gradient = ops.cast(gradient, variable.dtype)
        updated = self.beta_1 * momentum + gradient
        self.assign(momentum, updated)
        matrix = ops.reshape(self.beta_1 * updated + gradient, (-1, variable.shape[3]))
        # Scaled so that a step is as long as Adam's, and one learning rate serves both.
        rate = ops.cast(learning_rate, variable.dtype) * 0.2 * max(matrix.shape) ** 0.5
        self.assign_sub(variable, ops.reshape(orthogonalise(matrix) * rate, variable.shape))


def orthogonalise(matrix: Tensor) -> Tensor:
    """Bring the singular values near 1 by five Newton–Schulz steps, taken on the smaller Gram matrix."""
    if matrix.shape[0] < matrix.shape[1]:
        return ops.transpose(orthogonalise(ops.transpose(matrix)))
    matrix = matrix / (ops.sqrt(ops.sum(matrix * matrix)) + 1e-12)
    identity = ops.eye(matrix.shape[1])
    # Rounding can make an eigenvalue negative, and each step blows that up twelvefold. A GPU multiplies with
    # 10 bits (TensorFloat-32), so the Gram matrix is formed afresh on the way.
    for steps in (3, 2):
        gram = ops.matmul(ops.transpose(matrix), matrix)
        factor = step = _newton_schulz(gram, identity)
        for _ in range(steps - 1):
            gram = ops.matmul(ops.matmul(step, gram), step)
            step = _newton_schulz(gram, identity)
            factor = ops.matmul(factor, step)
        matrix = ops.matmul(matrix, factor)
    return matrix


def _newton_schulz(gram: Tensor, identity: Tensor) -> Tensor:
    return 3.4445 * identity - 4.775 * gram + 2.0315 * ops.matmul(gram, gram)


@serializable
class Schedule(keras.optimizers.schedules.LearningRateSchedule):
    """A warm-up, then a straight line to 0 at `steps`; or with `decay`, that factor after every `decay_steps`.

    `start` is the step at which this optimiser takes over the run.
    """

    def __init__(
        self, peak: float, steps: int, start: int = 0, decay: float | None = None, decay_steps: int = 1
    ) -> None:
        self.peak, self.steps, self.start, self.decay, self.decay_steps = peak, steps, start, decay, decay_steps

    def __call__(self, step: Tensor) -> Tensor:
        step = ops.cast(step, "float32")
        if self.decay is not None:
            return self.peak * ops.power(self.decay, ops.floor((step + self.start) / self.decay_steps))
        # The floor lets a saved model go on learning past the end of its run.
        falling = ops.maximum(1 - (step + self.start) / self.steps, 0.005)
        return self.peak * ops.minimum((step + 1) / (0.03 * self.steps + 1), 1) * falling

    def get_config(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("peak", "steps", "start", "decay", "decay_steps")}


def optimiser_for(experiment: Experiment, start: int) -> keras.optimizers.Optimizer:
    settings = experiment.optimiser
    decay_steps = max(1, settings.decay_epochs * experiment.steps // experiment.epochs)
    schedule = Schedule(settings.learning_rate, experiment.steps, start, settings.decay, decay_steps)
    kind = ConvMuon if settings.name == "muon" else keras.optimizers.Adam
    optimiser = kind(schedule, weight_decay=settings.weight_decay or None)
    optimiser.exclude_from_weight_decay(var_names=["bias", "gamma", "beta"])
    return optimiser


@serializable
class SharedLossScale(keras.optimizers.LossScaleOptimizer):
    """For several devices: a step is skipped if it overflows on any. Keras's own asks only the first."""

    def check_finite(self, grads: list[Tensor]) -> Tensor:
        import tensorflow as tf  # Only TensorFlow shares a batch, and this module must load without it.

        overflows = 1 - tf.cast(super().check_finite(grads), tf.float32)
        return tf.distribute.get_replica_context().all_reduce("SUM", overflows) == 0
