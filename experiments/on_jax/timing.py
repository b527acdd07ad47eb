"""Time training steps: KERAS_BACKEND=jax python -m experiments.on_jax.timing OUT.csv

Each paper's recipe runs on generated photos: compiled by XLA and operator by operator, in float32 and mixed precision.
All warm up at once, each in a process of its own. They are then timed in turns, while the others wait.
"""

import multiprocessing
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np

from experiments.feeding import RECIPES, stand_in
from experiments.on_jax.feed import batches
from experiments.on_jax.trainee import Trainee
from retseg._support.csv_files import write_table
from retseg._support.machine import cores
from retseg.training.building import default_options
from retseg.training.cards import card_of_run
from retseg.training.cutting import PatchCutter
from retseg.training.experiment import read_experiment

_TURNS, _TURN_SECONDS, _FED_STEPS = 2, 0.5, 96


class Setting(NamedTuple):
    recipe: Path
    xla: bool
    mixed: bool

    @property
    def column(self) -> str:
        return f"{'xla' if self.xla else 'eager'}_{'mixed' if self.mixed else 'float32'}_ms"


@cache
def _prepared(setting: Setting) -> tuple[PatchCutter, Callable[[], None]]:
    """The patches, and a step that ends when the device has."""
    experiment = read_experiment(str(setting.recipe), {"mixed_precision": setting.mixed})
    experiment = experiment.but(options=experiment.options | {"weights": "random"})
    with tempfile.TemporaryDirectory() as scratch:
        data = stand_in(Path(experiment.data[0].path).name, Path(scratch))
        card = card_of_run(experiment, data, default_options(experiment.model))
        cutter = PatchCutter(data, experiment, card)
    trainee, batch = Trainee(experiment, card), cutter.cut(0)
    state, step = (
        trainee.start(experiment.seed),
        jax.jit(trainee.step, donate_argnums=0) if setting.xla else trainee.step,
    )

    def one_step() -> None:
        nonlocal state
        with jax.disable_jit(not setting.xla):
            state, loss = jax.block_until_ready(step(state, batch))
        assert np.isfinite(loss)

    one_step()
    return cutter, one_step


def _warm_up(setting: Setting) -> None:
    _prepared(setting)


def _step_times(setting: Setting) -> list[float]:
    times: list[float] = []
    while sum(times) < _TURN_SECONDS:
        began = time.perf_counter()
        _prepared(setting)[1]()
        times.append(time.perf_counter() - began)
    return times


def _feeding_time(setting: Setting) -> float:
    began = time.perf_counter()
    count = sum(1 for _ in batches(_prepared(setting)[0], _FED_STEPS, min(cores(), 16)))
    return (time.perf_counter() - began) / count


def time_in_turns(settings: list[Setting], out: Path) -> None:
    rows: dict[Path, dict[str, object]] = {one.recipe: {"run": one.recipe.stem} for one in settings}
    times: dict[Setting, list[float]] = {setting: [] for setting in settings}
    with ExitStack() as stack:
        pools, warming = {}, {}
        for setting in settings:
            # The processes share the device's memory. Uncompiled steps need the most, and so give it back at once.
            os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
            os.environ["XLA_PYTHON_CLIENT_ALLOCATOR"] = "default" if setting.xla else "platform"
            pools[setting] = stack.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("spawn")))
            warming[setting] = pools[setting].submit(_warm_up, setting)
        for setting, warm in warming.items():
            if error := warm.exception():
                print(f"{setting.recipe.stem}, {setting.column}: {error}", flush=True)
                del pools[setting]
        for _, (setting, pool) in product(range(_TURNS), pools.items()):
            row = rows[setting.recipe]
            if "host_ms" not in row:
                row["host_ms"] = 1000 * pool.submit(_feeding_time, setting).result()
            times[setting] += pool.submit(_step_times, setting).result()
            row[setting.column] = 1000 * statistics.median(times[setting])
            write_table(out, rows.values())


if __name__ == "__main__":
    time_in_turns([Setting(*some) for some in product(RECIPES, (True, False), (True, False))], Path(sys.argv[1]))
