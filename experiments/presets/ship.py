"""Make a preset of a recipe's last stage: a TFLite file, calibrated on its training photos, and its Keras weights."""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
from scipy.special import logit

from retseg._support.extras import start_tensorflow
from retseg._support.picking import spread
from retseg._support.settings import Settings
from retseg.datasets import Sample
from retseg.datasets.reading import list_dataset
from retseg.images.frame import Frame, Scaling
from retseg.images.reading import PhotoSource
from retseg.inference.card import Precision, Window
from retseg.inference.loading import TFLITE_FILE, read_card
from retseg.inference.steps import AnyStep
from retseg.presets import WEIGHTS_FILE, preset_folder
from retseg.training.experiment import read_experiment
from retseg.training.folder import RunFolder
from retseg.training.sources import Source

_TERMS = "For research only, as some of the training data is. Not a medical device."


class Shipping(Settings):
    """All that is chosen after training, on validation photos."""

    # By class. They are folded into the weights, so that 0.5 is right for the file, as a device would assume anyway.
    thresholds: dict[str, float] = {}
    steps: tuple[AnyStep, ...] = ()  # Their probabilities are those of the file.
    window: Window | None = None
    precision: Precision = "int8"
    credits: tuple[str, ...] = ()  # besides those of the sets


def ship(run: Path, preset: str, shipping: Shipping, originals: Collection[str] = ()) -> None:
    """`originals` are the fingerprints of the photos that trained it, where those of the run's own are unlike them."""
    start_tensorflow("shipping a preset")
    from experiments.presets.norms import refresh_norms
    from retseg.export.public import export_tflite
    from retseg.models.common import HEAD
    from retseg.training.saved import open_keras

    model, card = open_keras(run)
    if shipping.thresholds:
        shifts = logit([shipping.thresholds.get(name, 0.5) for name in card.planes])
        head_bias = model.get_layer(HEAD).bias  # It repeats the planes for each pixel of a shuffle.
        head_bias.assign(head_bias.numpy() - np.resize(shifts, head_bias.shape))
    experiment = read_experiment(str(RunFolder(run).experiment))
    photos = [one.photo for source in experiment.data for one in _some_training_photos(source)]
    if experiment.frozen_norms:
        refresh_norms(model, _patches(photos, card.scaling, experiment.patches.size))
    budget = {name: _with_earlier_stages(run, name) for name in ("steps", "seconds")}
    card = card.but(
        scores={},
        thresholds={},
        terms=_TERMS,
        training=card.training | experiment.heirlooms() | budget,
        steps=shipping.steps or card.steps,
        window=shipping.window or card.window,
        credits=card.credits + shipping.credits,
    )
    if originals:
        card = card.but(trained_on=sorted(originals), validated_on=())
    folder = preset_folder(preset)
    folder.mkdir(exist_ok=True)
    export_tflite(model, card, folder / TFLITE_FILE, precision=shipping.precision, photos=photos, bare=True)
    model.save_weights(folder / WEIGHTS_FILE)


def _with_earlier_stages(model: Path, spent: str) -> int:
    """A preset's own card has counted them."""
    file = RunFolder(model).experiment
    start = read_experiment(str(file)).start_from if file.exists() else None
    return int(read_card(model).training[spent]) + (_with_earlier_stages(Path(start), spent) if start else 0)


def _patches(photos: Sequence[PhotoSource], scaling: Scaling, size: tuple[int, int]) -> np.ndarray:
    """One from anywhere in each photo, in 0–1."""
    rng, patches = np.random.default_rng(0), []
    for photo in photos:
        view = Frame.of_file(photo, scaling).view()
        view = np.pad(view, [(0, max(0, side - own)) for side, own in zip((*size, 3), view.shape, strict=True)])
        top, left = rng.integers(np.subtract(view.shape[:2], size), endpoint=True)
        patches.append(view[top : top + size[0], left : left + size[1]])
    return np.stack(patches) / np.float32(255)


def _some_training_photos(source: Source) -> list[Sample]:
    """Of each set alike, so that integers suit every camera."""
    samples = list_dataset(source.path, source.scheme, loose=True).samples
    return spread([one for one in samples if one.split == "train"], 2)
