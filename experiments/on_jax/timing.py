"""Time each paper's training step on generated photos: KERAS_BACKEND=jax python -m experiments.on_jax.timing"""

import statistics
import tempfile
import time
from pathlib import Path

import jax

from experiments.feeding import RECIPES, stand_in
from experiments.on_jax.feed import batches
from experiments.on_jax.trainee import Trainee
from retseg.training.building import default_options
from retseg.training.cards import card_of_run
from retseg.training.cutting import PatchCutter, cutting_threads
from retseg.training.experiment import Experiment, read_experiment

_TIMED_SECONDS, _FED_STEPS = 1, 96


def step_seconds(experiment: Experiment, cutter: PatchCutter, *, xla: bool) -> float:
    """The median. Without `xla`, Python sends the operators to the device one by one."""
    trainee, batch = Trainee(experiment, cutter.card), cutter.cut(0)
    state, step = trainee.start(experiment.seed), jax.jit(trainee.step, donate_argnums=0)
    times: list[float] = []
    while sum(times[1:]) < _TIMED_SECONDS:  # The first step compiles.
        began = time.perf_counter()
        with jax.disable_jit(not xla):
            state, _ = jax.block_until_ready(step(state, batch))
        times.append(time.perf_counter() - began)
    return statistics.median(times[1:])


def feeding_seconds(cutter: PatchCutter) -> float:
    began = time.perf_counter()
    count = sum(1 for _ in batches(cutter, _FED_STEPS, cutting_threads()))
    return (time.perf_counter() - began) / count


def time_recipe(recipe: Path) -> None:
    experiment = read_experiment(str(recipe), {"options": {"weights": "random"}})
    with tempfile.TemporaryDirectory() as scratch:
        data = stand_in(Path(experiment.data[0].path).name, Path(scratch))
        cutter = PatchCutter(data, experiment, card_of_run(experiment, data, default_options(experiment.model)))
    print(f"{recipe.stem}: the host cuts a batch in {1000 * feeding_seconds(cutter):.3g} ms", flush=True)
    for xla in (True, False):
        plain, mixed = (step_seconds(experiment.but(mixed_precision=on), cutter, xla=xla) for on in (False, True))
        print(
            f"  {'with' if xla else 'without'} XLA, a step takes {1000 * plain:.1f} ms in float32 and "
            f"{1000 * mixed:.1f} ms in mixed precision",
            flush=True,
        )


if __name__ == "__main__":
    for recipe in RECIPES:
        time_recipe(recipe)
