"""Train and then score: on a fixed split or over folds, with one seed or with several."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from retseg._support.errors import RetsegError
from retseg._support.files import printable
from retseg._support.progress import say
from retseg.datasets import Dataset, Sample, combine
from retseg.datasets.dataset import among
from retseg.datasets.splits import cross_validation_fold
from retseg.evaluation.evaluate import Predictor, evaluate, model_predictor
from retseg.evaluation.scores import SCORES_FILE, Scores, read_scores
from retseg.evaluation.selection import seen_note
from retseg.images.labels import describe
from retseg.inference.loading import read_card
from retseg.inference.segmenter import Segmenter
from retseg.training.experiment import Experiment
from retseg.training.folder import RunFolder
from retseg.training.own import Own
from retseg.training.parents import Parent
from retseg.training.run import segmenter_of_run, train


def carry_out(
    experiment: Experiment, datasets: list[Dataset], out: Path, own: Own | None = None, *, test: bool = True
) -> Iterator[Scores]:
    own = own or Own()
    datasets = [RunFolder(out).as_begun(data) for data in datasets]
    if experiment.folds and not test:
        raise RetsegError("--folds scores every photo, so it does not go with --no-test")
    if experiment.seeds:
        runs = [experiment.but(seed=experiment.seed + number, seeds=None) for number in range(experiment.seeds)]
        RunFolder(out).check(experiment, data := combine(datasets))
        RunFolder(out).begin(experiment, data)
        for number, run in enumerate(runs, 1):
            say(f"Seed {run.seed}: run {number} of {len(runs)}.")
            yield from carry_out(run, datasets, out / f"seed-{run.seed}", own, test=test)
    elif experiment.folds:
        yield from _cross_validate(experiment, datasets, out, own)
    else:
        yield from _train_and_test(experiment, datasets, out, own, test)


def _train_and_test(
    experiment: Experiment, datasets: list[Dataset], out: Path, own: Own, test: bool
) -> Iterator[Scores]:
    """Train on all the sets together, then score the exported file on each set's test photos."""
    segmenter = segmenter_of_run(train(experiment, combine(datasets), out, own))
    parent = Parent(experiment.start_from, out) if experiment.start_from else None
    for data in (one for one in datasets if segmenter.names and not one.teacher):  # Only masks are scored.
        tested = data.test if test and _can_be_tested(data, segmenter) else []
        if tested:
            yield (scores := _scores(segmenter, data, tested, "test", out))
        if parent and not experiment.train_on_val and (validated := [one for one in data.val if one.labels]):
            parent.compare(_scores(segmenter, data, validated, "val", out), data, validated, f"{data.name}-val")
        if parent and tested:
            parent.compare(scores, data, tested, f"{data.name}-test")


def _can_be_tested(data: Dataset, segmenter: Segmenter) -> bool:
    if not data.test or any(sample.labels is None for sample in data.test):
        say(f"{data.name} has no labelled test photos, so there are only validation scores.")
        return False
    if seen := among(data.test, segmenter.card.trained_on):
        say(f"Not scoring {data.name}: a parent or teacher was trained on {len(seen)} of its test photos.")
    return not seen


def _scores(segmenter: Segmenter, data: Dataset, samples: list[Sample], split: str, out: Path) -> Scores:
    folder = out / "scores" / f"{data.name}-{split}"
    if (folder / SCORES_FILE).exists():
        return read_scores(folder)
    return evaluate(
        model_predictor(segmenter, data),
        data,
        samples,
        folder,
        model=printable(out.resolve().name),
        training=segmenter.card.training,
        split=split,
        note="; ".join(filter(None, [seen_note(samples, segmenter.card, allow=True), _note_on_labels(data)])),
    )


def _note_on_labels(data: Dataset) -> str:
    if data.is_of_results:
        return "the labels are a model's masks as a person edited them, so faults that were left in them do not count"
    return ""


def _cross_validate(experiment: Experiment, datasets: list[Dataset], out: Path, own: Own) -> Iterator[Scores]:
    """One run per fold. Each photo is scored once, by the model that never saw its group."""
    assert experiment.folds
    data = combine(datasets)
    numbers = range(1, experiment.folds + 1)
    if any(part.scheme.names != data.scheme.names for part in datasets if part.has_masks):
        raise RetsegError("--folds needs the same classes in every data set")
    elders = {name: segmenter_of_run(name).card for name in filter(None, (experiment.start_from, *data.teachers))}
    elders |= {f"the {card.architecture} network in your model": card for card in own.borrowed()}
    for elder, card in elders.items():
        if seen := among([sample for sample in data.samples if sample.labels], card.trained_on):
            names = describe([sample.name for sample in seen])
            raise RetsegError(f"{elder} was trained on {names}, which no fold could test fairly")
    folds = {n: replace(data, samples=cross_validation_fold(data.samples, n, experiment.folds)) for n in numbers}
    RunFolder(out).check(experiment, data)
    RunFolder(out).begin(experiment, data)
    trainings = []
    for number, fold in folds.items():
        say(f"Fold {number} of {experiment.folds}: {len(fold.train)} photos train, {len(fold.test)} test.")
        trainings.append(read_card(train(experiment.but(folds=None), fold, out / f"fold-{number}", own)).training)

    @lru_cache(1)
    def predictor(number: int) -> Predictor:
        return model_predictor(segmenter_of_run(out / f"fold-{number}"), data)

    tested = [(sample, number) for number, fold in folds.items() for sample in fold.test]
    fold_of = {sample.group: number for sample, number in tested}
    samples = [sample for sample, _ in tested]
    scores = evaluate(
        lambda sample: predictor(fold_of[sample.group])(sample),
        data,
        samples,
        out / "scores" / f"{data.name}-folds",
        model=printable(out.resolve().name),
        split=f"{experiment.folds}-fold",
        training=trainings[0] | {"seconds": round(sum(one["seconds"] for one in trainings) / len(trainings))},
        note=_note_on_labels(data),
    )
    yield scores
    if experiment.start_from:
        Parent(experiment.start_from, out).compare(scores, data, samples, f"{data.name}-folds")
