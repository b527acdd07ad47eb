"""Score whole validation photos after each epoch, by the same path that `retseg segment` takes."""

import math
from collections import defaultdict
from collections.abc import Callable, Container
from typing import Any

import keras
import numpy as np

from retseg.datasets import Dataset
from retseg.images.frame import read_for
from retseg.inference.card import Card
from retseg.inference.findings import Findings
from retseg.inference.loading import with_steps
from retseg.inference.outputs import Mask
from retseg.inference.segmenter import pixels_predicted
from retseg.scoring.counts import mean_defined, scores
from retseg.scoring.photo import read_truth
from retseg.training.cutting import PatchCutter
from retseg.training.device import device_kind
from retseg.training.values import merit

_THRESHOLDS = (0.5, 0.4, 0.6, 0.3, 0.7, 0.2, 0.8, 0.1)  # Of equals, the first wins.
# Predicting a pixel takes up to half as long as training on one, so at this ratio validation is a seventh of a run.
_TRAINED_PER_VALIDATED = 3


class PhotoValidation(keras.callbacks.Callback):
    """Logs `val_dice` and `val_iou`: pooled inside the field of view, then averaged over classes and data sets.

    Each further output gets a figure from 0 to 1, such as `val_label_eye`. `val_mean` averages these and the Dice.
    `epochs`, counted from 0, are those to validate after; by default all. `on_photo` is told how far it has come.
    """

    def __init__(
        self,
        data: Dataset,
        card: Card,
        *,
        epochs: Container[int] | None = None,
        on_photo: Callable[[str], object] = str,
    ) -> None:
        super().__init__()
        self.data, self.card, self.epochs, self.on_photo = data, card, epochs, on_photo

    def set_model(self, model: keras.Model) -> None:
        if model is not self.model:  # Tracing takes seconds, so it is kept from one `fit` to the next.
            self.segmenter = with_steps(device_kind().predictor(model, self.card.task), self.card)
        super().set_model(model)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if self.epochs is not None and epoch not in self.epochs:
            return
        counts: dict[str, Any] = defaultdict(int)
        merits, outputs = defaultdict(list), [one for one in self.card.outputs if not isinstance(one, Mask)]
        for number, sample in enumerate(self.data.val, 1):
            self.on_photo(f"validating photo {number} of {len(self.data.val)}")
            found = self.segmenter(sample.photo)
            if sample.labels and found.marks:  # A step may use up the only class, as it does lettering.
                truth = read_truth(sample, self.data.part_of(sample).scheme)
                counts[sample.source] += truth.count(found.masks, {}, "field")
            for one in (one for one in outputs if one.name in sample.values):
                values = sample.values[one.name], found.values[one.name]
                merits[f"val_{one.kind}_{one.name}"].append(merit(one, *values, found.field.diameter))
        by_set = {name: self._means(some) for name, some in counts.items()}
        for metric in ("dice", "iou") if by_set else ():
            logs[f"val_{metric}"] = float(mean_defined(np.array([means[metric] for means in by_set.values()])))
        if outputs:
            logs |= {name: float(np.mean(some)) for name, some in merits.items()}
            logs["val_mean"] = float(mean_defined(np.array([logs.get(name, np.nan) for name in ("val_dice", *merits)])))
        if len(by_set) > 1:
            logs |= {f"val_dice_{name}": means["dice"] for name, means in by_set.items()}

    def _means(self, counts: np.ndarray) -> dict[str, float]:
        by_class = scores(counts[self.card.task == "exclusive" :])
        # A class that no label shows would score 0 for one false pixel, and not count without it.
        shown = np.isfinite(by_class["sensitivity"])
        return {name: float(mean_defined(by_class[name][shown])) for name in ("dice", "iou")}


def epochs_per_validation(cutter: PatchCutter, photos: int, epoch_steps: int) -> int:
    """So that validation stays a small part of a run. It goes by pixels and not by the clock, so that a run repeats."""
    card, patches = cutter.card, cutter.settings
    validated = photos * np.mean([pixels_predicted(card, size) for size in cutter.places.sizes])
    trained = epoch_steps * patches.batch * math.prod(patches.size)
    return max(1, math.ceil(_TRAINED_PER_VALIDATED * validated / trained))


def counting_thresholds(model: keras.Model, data: Dataset, card: Card) -> dict[str, float]:
    """For each kind of cell, the threshold at which the validation photos' counts are closest to the truth."""
    network, errors = device_kind().predictor(model, card.task), np.zeros((len(_THRESHOLDS), len(card.classes)))
    remembered: dict[bytes, np.ndarray] = {}  # for one photo, so that its tiles pass through the network once

    def predict(tiles: np.ndarray) -> np.ndarray:
        if (key := tiles.tobytes()) not in remembered:
            remembered[key] = network(tiles)
        return remembered[key].copy()

    deciders = [with_steps(predict, card.but(thresholds=dict.fromkeys(card.classes, level))) for level in _THRESHOLDS]
    for sample in (sample for sample in data.val if sample.labels):
        truth = read_truth(sample, data.part_of(sample).scheme)
        columns = [card.classes.index(name) for name in truth.classes]
        undecided = Findings(read_for(sample.photo, [card.scaling]))
        remembered.clear()
        for row, decider in enumerate(deciders):
            counts = truth.count(decider.add_to(undecided).masks, {}, "image")
            errors[row, columns] += np.nan_to_num(scores(counts)["count_error"])
    return {name: _THRESHOLDS[row] for name, row in zip(card.classes, errors.argmin(axis=0), strict=True)}
