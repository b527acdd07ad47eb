"""Training on JAX, which needs no TensorFlow: one device, always compiled, and batches cut on plain threads."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Self

import jax
import keras
import numpy as np

from retseg.anatomy import Task
from retseg.inference.tiling import Predict
from retseg.training.cutting import Batch, PatchCutter, cutting_threads
from retseg.training.device import Device, name_of, policy_for
from retseg.training.experiment import Experiment


@dataclass(frozen=True)
class JaxDevice(Device):
    @classmethod
    def choose(cls, experiment: Experiment, built: keras.Model | None = None) -> Self:
        gpu = jax.default_backend() == "gpu"
        return cls(f"{name_of(gpu)} through JAX", experiment.xla is not False, policy_for(experiment, gpu))

    @staticmethod
    def predictor(model: keras.Model, task: Task) -> Predict:
        @jax.jit
        def probabilities(trained: list[Any], others: list[Any], tile: Any) -> Any:
            logits, _ = model.stateless_call(trained, others, tile[None] / np.float32(255), training=False)
            return jax.nn.softmax(logits[0]) if task == "exclusive" else jax.nn.sigmoid(logits[0])

        def predict(tiles: np.ndarray) -> np.ndarray:
            groups = model.trainable_variables, model.non_trainable_variables
            state = [[one.value for one in some] for some in groups]
            # One at a time, since each other count would be compiled anew.
            return np.stack([probabilities(*state, tile) for tile in tiles])

        return predict

    def stream(
        self, cutter: PatchCutter, start: int, stop: int, ready: Callable[[int], object]
    ) -> Iterator[tuple[Batch]]:
        threads, rounds = cutting_threads(), cutter.rounds(start, stop)
        with ThreadPoolExecutor(threads) as pool:
            under_way: deque[Future[Batch]] = deque()
            for index, number in enumerate(rounds):
                for ahead in rounds[index + len(under_way) : index + 2 * threads]:
                    under_way.append(pool.submit(cutter.cut_round, ahead, ready))
                parts = under_way.popleft().result()
                for step in range(max(start, number * cutter.round), min(stop, (number + 1) * cutter.round)):
                    yield ({name: part[step % cutter.round] for name, part in parts.items()},)

    def remedy(self) -> str:
        return "JAX cannot load CUDA. Install a build of JAX for it, such as 'jax[cuda13]', on Linux or in WSL2."
