"""Make a preset of a finished run: python -m experiments.ship RUN PRESET --data DIR... [--thresholds T...]

The preset is the run in int8, calibrated on the data's training photos. Its card gets its scores on their test photos.
Its logits are shifted so that the run's thresholds, one for each class, lie at 0.5, which a device would assume anyway.
"""

import argparse
import math
from itertools import cycle
from pathlib import Path

import numpy as np
from scipy.special import logit

from retseg._support.extras import start_tensorflow
from retseg.datasets import Scheme
from retseg.datasets.reading import list_dataset
from retseg.evaluation.evaluate import evaluate, model_predictor
from retseg.evaluation.selection import seen_note, select
from retseg.inference.loading import TFLITE_FILE, load
from retseg.inference.steps import DropFaintParts
from retseg.inference.tflite import read_tflite, write_tflite
from retseg.presets import WEIGHTS_FILE, preset_folder

_TERMS = "For research only, as some of the training data is. Not a medical device."

Data = list[tuple[Path, Scheme | None]]


def convert(run: Path, preset: str, thresholds: list[float], least_peak: float, data: Data) -> None:
    start_tensorflow("shipping a preset")
    from retseg.export.tflite import export_tflite
    from retseg.training.saved import open_keras

    model, card = open_keras(run)
    head_bias = model.trainable_weights[-1]  # It repeats the classes for each pixel of a shuffle.
    head_bias.assign(head_bias.numpy() - np.resize(logit(thresholds), head_bias.shape))
    photos = [sample.photo for path, scheme in data for sample in list_dataset(path, scheme).train]
    card = card.but(scores={}, terms=_TERMS)
    if least_peak:
        card = card.but(steps=[DropFaintParts(least_peak=least_peak)])
    export_tflite(model, card, preset_folder(preset) / TFLITE_FILE, int8=True, photos=photos)
    model.save_weights(preset_folder(preset) / WEIGHTS_FILE)


def score(preset: str, data: Data, runs: Path) -> None:
    file = preset_folder(preset) / TFLITE_FILE
    (graph, card), figures = read_tflite(file), {}
    for path, scheme in data:
        dataset, samples = select(path, scheme, "test", card)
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
    parser.add_argument("--data", type=Path, nargs="+", required=True)
    parser.add_argument("--classes", type=Path, nargs="+", default=[], help="one file for each data set")
    parser.add_argument("--thresholds", type=float, nargs="+", default=[0.5])
    parser.add_argument("--least-peak", type=float, default=0, help="as on the card, after the shift")
    given = parser.parse_args()
    schemes: list[Scheme | None] = [Scheme.from_toml(file) for file in given.classes]
    data = list(zip(given.data, cycle(schemes or [None]), strict=False))
    convert(given.run, given.preset, given.thresholds, given.least_peak, data)
    score(given.preset, data, given.run.parent)


if __name__ == "__main__":
    main()
