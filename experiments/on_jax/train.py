"""Train and score: KERAS_BACKEND=jax python -m experiments.on_jax.train EXPERIMENT --out RUN [--set KEY=VALUE]...

The patches, network, loss, optimiser and scoring are those of `retseg train`. RUN gets the scores that `compare` reads,
and no model.
"""

import argparse
import time
from pathlib import Path
from typing import Any

import jax
import numpy as np

from experiments.on_jax.feed import batches
from experiments.on_jax.trainee import Trainee
from retseg._support.csv_files import write_table
from retseg._support.errors import RetsegError
from retseg._support.settings import parse_assignments
from retseg.datasets import combine
from retseg.evaluation.evaluate import evaluate, model_predictor
from retseg.inference.loading import with_steps
from retseg.training.building import default_options
from retseg.training.cards import card_of_run
from retseg.training.cutting import PatchCutter
from retseg.training.experiment import Experiment, read_experiment
from retseg.training.folder import RunFolder
from retseg.training.sources import read_sources

_THREADS, _LOGGED_STEPS = 2, 100


def require_one_stage(experiment: Experiment) -> None:
    staged = experiment.start_from or experiment.folds or experiment.train_on_val or experiment.frozen_norms
    if staged or experiment.card.outputs or experiment.epochs != 1 or experiment.frozen not in (0, 1):
        raise RetsegError(
            "this trains masks in one epoch, with the encoder frozen or thawed; retseg train does the rest"
        )


def train(experiment: Experiment, out: Path, splits: list[str]) -> None:
    require_one_stage(experiment)
    data = combine(datasets := read_sources(experiment.data, (), None))
    card = card_of_run(experiment, data, default_options(experiment.model))
    if any(RunFolder(one).kept.exists() for one in (out, *out.glob("seed-*"))):
        raise RetsegError(f"{out} holds a model of retseg train, whose scores would be replaced; choose another --out")
    RunFolder(out).check(experiment, data)
    RunFolder(out).begin(experiment, data)
    trainee, cutter = Trainee(experiment, card), PatchCutter(data, experiment, card)
    step = jax.jit(trainee.step, donate_argnums=0)
    for seed in range(experiment.seed, experiment.seed + (experiment.seeds or 1)):
        cutter.seed, state, folder = seed, trainee.start(seed), RunFolder(out / f"seed-{seed}")
        began, losses, log = time.monotonic(), [], []
        for number, batch in enumerate(batches(cutter, experiment.steps, _THREADS), 1):
            state, loss = step(state, batch)
            losses.append(loss)
            if number % _LOGGED_STEPS == 0 or number in (1, experiment.steps):
                mean, losses = float(np.mean(jax.device_get(losses))), []
                skipped = number - trainee.steps_taken(state)
                log.append({"step": number, "skipped": skipped, "seconds": time.monotonic() - began, "loss": mean})
                write_table(folder.log, log)
                if not np.isfinite(mean):
                    raise RetsegError(f"the loss is no longer finite by step {number}")
        training: dict[str, Any] = {"backend": "jax", "device": f"{jax.devices()[0].device_kind}, {trainee.policy}"}
        training |= {"weights": trainee.model.count_params(), "steps": experiment.steps}
        card.but(training=training).save(folder.card)
        segmenter = with_steps(trainee.predictor(state), card)
        for one in datasets:
            for split in splits:
                about: dict[str, Any] = {"model": out.name, "split": split, "training": training}
                scores = folder.path / "scores" / f"{one.name}-{split}"
                evaluate(model_predictor(segmenter, one), one, one.split(split), scores, timed=False, **about)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--data", type=Path, action="append", default=[])
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--score", nargs="+", choices=["val", "test"], default=["test"])
    given = parser.parse_args()
    train(read_experiment(given.experiment, parse_assignments(given.set), given.data), given.out, given.score)


if __name__ == "__main__":
    main()
