"""Make a preset of a finished run: python -m experiments.presets.ship RUN PRESET [--thresholds T...] [--data DIR...]

The preset is the run in int8, calibrated on its data's training photos. Its card gets its scores on their test photos.
Its logits are shifted so that the run's thresholds, one for each class, lie at 0.5, which a device would assume anyway.
"""

import argparse
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.special import logit

from retseg._support.extras import start_tensorflow
from retseg.datasets import Sample
from retseg.datasets.reading import list_dataset
from retseg.evaluation.evaluate import evaluate, model_predictor
from retseg.evaluation.selection import seen_note, select
from retseg.inference.loading import TFLITE_FILE, load
from retseg.inference.steps import DropFaintParts
from retseg.inference.tflite import read_tflite, write_tflite
from retseg.presets import WEIGHTS_FILE, preset_folder
from retseg.training.experiment import read_experiment
from retseg.training.folder import RunFolder
from retseg.training.sources import Source

_TERMS = "For research only, as some of the training data is. Not a medical device."

Data = Sequence[Source]


def convert(run: Path, preset: str, thresholds: list[float], least_peak: float, data: Data) -> None:
    start_tensorflow("shipping a preset")
    from retseg.export.public import export_tflite
    from retseg.models.common import HEAD
    from retseg.training.saved import open_keras

    model, card = open_keras(run)
    shifts = np.zeros(len(card.planes))
    shifts[: len(card.classes)] = logit(thresholds or [card.threshold(name) for name in card.classes])
    head_bias = model.get_layer(HEAD).bias  # It repeats the planes for each pixel of a shuffle.
    head_bias.assign(head_bias.numpy() - np.resize(shifts, head_bias.shape))
    photos = [one.photo for source in data for one in _training_photos(source, card.classes)]
    card = card.but(scores={}, thresholds={}, terms=_TERMS)
    if least_peak:
        others = [step for step in card.steps if not isinstance(step, DropFaintParts)]
        card = card.but(steps=[*others, DropFaintParts(least_peak=least_peak, per="class")])
    export_tflite(model, card, preset_folder(preset) / TFLITE_FILE, precision="int8", photos=photos, bare=True)
    model.save_weights(preset_folder(preset) / WEIGHTS_FILE)


def _training_photos(source: Source, classes: Sequence[str]) -> list[Sample]:
    samples = list_dataset(source.path, None if source.teacher else source.scheme, classes, loose=True).samples
    return [sample for sample in samples if sample.split in ("train", None)]


def score(preset: str, data: Data, runs: Path) -> None:
    file = preset_folder(preset) / TFLITE_FILE
    (graph, card), figures = read_tflite(file), {}
    for source in data:
        listed = [] if source.teacher else list_dataset(source.path, source.scheme, card.classes, loose=True).samples
        if not any(one.labels for one in listed if one.split in ("test", None)):
            continue
        dataset, samples = select(Path(source.path), source.scheme, "test", card)
        out = runs / f"{preset}-preset" / f"{dataset.name}-test"
        note, predict = seen_note(samples, card, allow=False), model_predictor(load(file), dataset)
        scores = evaluate(predict, dataset, samples, out, model=preset, split="test", note=note, training=card.training)
        pooled = {name: estimate.value for name, estimate in scores.pooled(scores.region).items()}
        figures[f"{dataset.name}/test"] = {name: round(v, 4) for name, v in pooled.items() if math.isfinite(v)}
    write_tflite(file, graph, card.but(scores=figures))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("preset")
    parser.add_argument("--data", type=Path, nargs="+", default=[], help="default: the run's")
    parser.add_argument("--classes", type=Path, nargs="+", default=[], help="one file for each data set")
    parser.add_argument("--thresholds", type=float, nargs="+", help="default: the run's")
    parser.add_argument(
        "--least-peak", type=float, default=0, help="that a class must reach in a photo, after the shift"
    )
    given = parser.parse_args()
    data = read_experiment(str(RunFolder(given.run).experiment), data=given.data).with_classes(given.classes).data
    if not data:
        parser.error(f"{given.run} names no data; give --data")
    convert(given.run, given.preset, given.thresholds, given.least_peak, data)
    score(given.preset, data, given.run.parent)


if __name__ == "__main__":
    main()
