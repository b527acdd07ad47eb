"""`retseg train` and `retseg models`."""

import os
import tempfile
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from retseg._support.errors import RetsegError
from retseg._support.extras import require_train_extra, start_keras, training_back_end
from retseg._support.progress import say
from retseg.cli.paths import local
from retseg.models.architectures import ARCHITECTURES, CUSTOM
from retseg.presets import PRESETS

_TRIAL_STEPS = 150


def train(
    out: Annotated[Path, Option(callback=local, help="The run's folder. The same command resumes an unfinished run.")],
    model: Annotated[
        str | None,
        Argument(help="An architecture (see retseg models) or an experiment's TOML file. Default: --from's."),
    ] = None,
    data: Annotated[
        list[Path] | None,
        Option(help="Photos with labels, or corrected results; may be repeated. Default: the file's."),
    ] = None,
    generated: Annotated[bool, Option("--generated", help="Try things out on generated photos instead.")] = False,
    start_from: Annotated[str | None, Option("--from", help="Fine-tune this preset or run.")] = None,
    steps: Annotated[int | None, Option(help="Default: the recipe's.")] = None,
    seed: int | None = None,
    seeds: Annotated[int | None, Option(help="Repeat the run with so many seeds, for compare.")] = None,
    folds: Annotated[int | None, Option(help="Cross-validate by group, over all labelled photos.")] = None,
    weights: Annotated[str | None, Option(help="The encoder's: imagenet, random or a safetensors file.")] = None,
    assignments: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Any setting, such as patches.size=96.")
    ] = None,
    classes: Annotated[
        list[Path] | None, Option(help="A file in place of the data's classes.toml; one for all, or one per --data.")
    ] = None,
    test: Annotated[bool, Option(help="Score the test photos at the end. Leave them out while you tune.")] = True,
) -> None:
    """Train a model, export it and score it."""
    from retseg._support.settings import merged, parse_assignments
    from retseg.batch.labelled import read_results
    from retseg.datasets.generated import write_generated
    from retseg.training.experiment import read_experiment
    from retseg.training.sources import read_sources

    os.environ["KERAS_BACKEND"] = back_end = training_back_end()
    require_train_extra("retseg train", back_end)
    steps = _TRIAL_STEPS if generated and steps is None else steps
    given: dict[str, Any] = {"start_from": start_from, "steps": steps, "folds": folds}
    given |= {"seed": seed, "seeds": seeds}
    given["options"] = {"weights": weights} if weights else None
    changes = merged(
        {key: value for key, value in given.items() if value is not None}, parse_assignments(assignments or [])
    )
    with tempfile.TemporaryDirectory() as scratch:
        paths = data or ([Path(scratch, "generated")] if generated else [])
        experiment = read_experiment(model, changes, paths).with_classes(classes or [])
        if (data and generated) or not experiment.data:
            raise RetsegError("give either --data DIR or --generated, or an experiment's file that names its data")
        if experiment.own or CUSTOM in (experiment.model, experiment.loss):
            raise RetsegError(f"{model} needs a script's own model, loss or optimiser; pass them to retseg.train")
        if generated:
            say("No data given: training briefly on generated fundus photos. DATA=path/to/DRIVE trains on real ones.")
            write_generated(paths[0], count=10)
        datasets = read_sources(experiment.data, experiment.card.outputs, experiment.start_from, read_results)
        experiment = experiment.but(data=()) if generated else experiment  # Their folder will be gone.
        start_keras("retseg train", batches=experiment.patches.batch > 1)
        from retseg.cli.tables import print_scores
        from retseg.training.building import use_channels_last
        from retseg.training.protocols import carry_out

        use_channels_last()
        try:
            for scores in carry_out(experiment, datasets, out, test=test):
                print_scores(scores)
        except KeyboardInterrupt:
            say("Stopped. The same command resumes from the last finished epoch.")
            raise
    if experiment.seeds:
        say(f"Hold it against another design with: retseg compare {out} OTHER")
    elif back_end == "jax" and not experiment.folds:
        say(f"To use it, write its TFLite file where TensorFlow is: retseg export {out} --out {out / 'model.tflite'}")
    elif not experiment.folds:
        say(f"Use it with: retseg segment PHOTOS --out DIR --model {out}")
    if generated:
        say("This model has seen only generated photos. For a real one: make train MODEL=msfa DATA=path/to/DRIVE")


def models() -> None:
    """List the architectures and the presets."""
    from retseg.cli.tables import print_table

    print_table(["Architecture (retseg train)", ""], [[name, one.summary] for name, one in ARCHITECTURES.items()])
    print()
    ready = PRESETS | {"frangi": "baseline: Frangi's vessel filter with Otsu's threshold"}
    print_table(["Preset (retseg segment --model)", ""], list(ready.items()))
