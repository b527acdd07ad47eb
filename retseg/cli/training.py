"""`retseg train` and `retseg models`."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from retseg._support.errors import RetsegError
from retseg._support.extras import require_train_extra, start_tensorflow
from retseg._support.progress import say
from retseg.models.architectures import ARCHITECTURES
from retseg.presets import PRESETS

if TYPE_CHECKING:
    from retseg.datasets import Dataset
    from retseg.training.experiment import Experiment

_TRIAL_STEPS = 150


def train(
    out: Annotated[Path, Option(help="The run's folder. The same command resumes an unfinished run.")],
    model: Annotated[
        str | None,
        Argument(help="An architecture (see retseg models) or an experiment's TOML file. Default: --from's."),
    ] = None,
    data: Annotated[list[Path] | None, Option(help="Photos with labels; may be repeated. Default: the file's.")] = None,
    generated: Annotated[bool, Option("--generated", help="Try things out on generated photos instead.")] = False,
    start_from: Annotated[str | None, Option("--from", help="Fine-tune this preset or run.")] = None,
    steps: Annotated[int | None, Option(help="Default: the recipe's.")] = None,
    seed: int | None = None,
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
    from retseg.datasets.generated import write_generated
    from retseg.training.experiment import read_experiment

    require_train_extra("retseg train")
    steps = _TRIAL_STEPS if generated and steps is None else steps
    given: dict[str, Any] = {"start_from": start_from, "steps": steps, "seed": seed, "folds": folds}
    given["options"] = {"weights": weights} if weights else None
    changes = merged(
        {key: value for key, value in given.items() if value is not None}, parse_assignments(assignments or [])
    )
    with tempfile.TemporaryDirectory() as scratch:
        paths = data or [Path(scratch, "generated")] * generated
        experiment = read_experiment(model, changes, paths).with_classes(classes or [])
        if (data and generated) or not experiment.data:
            raise RetsegError("give either --data DIR or --generated, or an experiment's file that names its data")
        if experiment.folds and not test:
            raise RetsegError("--folds scores every photo, so it does not go with --no-test")
        if generated:
            say("No data given: training briefly on generated fundus photos. DATA=path/to/DRIVE trains on real ones.")
            write_generated(paths[0], count=10)
        datasets = _read(experiment)
        experiment = experiment.but(data=()) if generated else experiment  # Their folder will be gone.
        start_tensorflow("retseg train", batches=experiment.patches.batch > 1)
        from retseg.cli.tables import print_scores
        from retseg.training.building import use_channels_last
        from retseg.training.protocols import cross_validate, train_and_test

        use_channels_last()
        try:
            if experiment.folds:
                print_scores(cross_validate(experiment, datasets, out))
            else:
                for scores in train_and_test(experiment, datasets, out, test=test):
                    print_scores(scores)
                say(f"Use it with: retseg segment PHOTOS --out DIR --model {out}")
        except KeyboardInterrupt:
            say("Stopped. The same command resumes from the last finished epoch.")
            raise
    if generated:
        say("This model has seen only generated photos. For a real one: make train MODEL=msfa DATA=path/to/DRIVE")


def _read(experiment: "Experiment") -> "list[Dataset]":
    from retseg.inference.loading import read_card

    wanted, datasets = read_card(experiment.start_from).classes if experiment.start_from else (), []
    for source in experiment.data:
        datasets.append(data := source.dataset(experiment.card.outputs, wanted))
        kind = "fundus photos" if data.scheme.fundus else "images with no field of view"
        classes = f"{data.scheme.task}: {', '.join(data.scheme.names)}" if data.scheme.names else "no masks"
        say(
            f"{data.name}: {len(data.train)} {kind} to train, {len(data.val)} to validate, {len(data.test)} to test; "
            f"{len({sample.group for sample in data.samples})} groups; {classes}"
            + (f", labelled by {data.teacher}." if data.teacher else ".")
        )
        if data.scheme.cells:
            say(f"The labels are {data.scheme.cells} of cells about {data.scheme.cell_px:g} px across.")
        for warning in data.findings.warnings:
            say(f"warning: {warning}")
    return datasets


def models() -> None:
    """List the architectures and the presets."""
    from retseg.cli.tables import print_table

    print_table(["Architecture (retseg train)", ""], [[name, one.summary] for name, one in ARCHITECTURES.items()])
    print()
    ready = PRESETS | {"frangi": "baseline: Frangi's vessel filter with Otsu's threshold"}
    print_table(["Preset (retseg segment --model)", ""], list(ready.items()))
