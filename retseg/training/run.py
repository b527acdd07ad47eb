"""One run: from an experiment and checked data to a folder with `model.tflite`."""

from dataclasses import asdict, replace
from pathlib import Path

import keras

from retseg._support.errors import RetsegError
from retseg._support.files import alone_in
from retseg._support.progress import say
from retseg.datasets import Dataset
from retseg.export.camera import CAMERA, Camera
from retseg.inference.card import Card
from retseg.inference.loading import ModelName, load, path_of, read_card, with_steps
from retseg.inference.outputs import Label, Score
from retseg.inference.segmenter import Segmenter
from retseg.models.architectures import POOL_PX
from retseg.training.building import default_options, loss_for, network
from retseg.training.cards import card_of_run
from retseg.training.checkpoint import Checkpoint
from retseg.training.cutting import PatchCutter
from retseg.training.device import device_kind, precision
from retseg.training.experiment import Experiment
from retseg.training.fitting import encoder_of, fit
from retseg.training.folder import RunFolder
from retseg.training.history import History, kept_epoch
from retseg.training.own import Own
from retseg.training.retina_loss import RETINA_LOSSES, RetinaLoss
from retseg.training.saved import attach_card, copy_weights, open_keras, rebuild
from retseg.training.validation import counting_thresholds


def train(experiment: Experiment, data: Dataset, out: str | Path, own: Own) -> Path:
    """Train into `out`, or resume the same run there, and return that folder. A finished run is left as it is."""
    if experiment.train_on_val:
        data = replace(data, samples=data.samples + [replace(sample, split="train") for sample in data.val])
    if bare := [one.name for one in experiment.card.outputs if not _is_labelled(one.name, data)]:
        raise RetsegError(
            f"no training photo has a value for {', '.join(bare)}; give it in labels.csv or in a `table`, "
            "or list card.outputs without it"
        )
    folder = RunFolder(Path(out))
    folder.check(experiment, data)
    if not folder.is_trained:
        _train(experiment, data, folder, own)
    elif folder.tflite.exists() or not _writes_tflite():
        say(f"{out} has already finished.")
    if not folder.tflite.exists() and _writes_tflite():
        with alone_in(folder.path):
            _write_tflite(data, folder, own)
    if own.is_built:  # The script goes on with it, whether or not it has just been trained.
        own.specimen.load_weights(folder.kept)
        attach_card(own.specimen, read_card(folder.path))
    return folder.path


def segmenter_of_run(run: ModelName) -> Segmenter:
    """As `load`; but a run on JAX, which has no TFLite file yet, gives its Keras model."""
    folder = RunFolder(path_of(run))
    if not folder.is_trained or folder.tflite.exists():
        return load(run)
    model, card = open_keras(run)
    return with_steps(device_kind().predictor(model, card.task), card)


def _writes_tflite() -> bool:
    return keras.backend.backend() == "tensorflow"


def _is_labelled(output: str, data: Dataset) -> bool:
    taught = (one.name for teacher in data.teachers for one in load(teacher).card.outputs)
    return any(output in sample.values for sample in data.train) or output in taught


def _train(experiment: Experiment, data: Dataset, folder: RunFolder, own: Own) -> None:
    device = device_kind().choose(experiment, own.specimen if own.is_built else None)
    keras.utils.set_random_seed(experiment.seed)
    with precision(device.policy), device.scope():
        model, card = _starting_point(experiment, data, own)
    loss = own.adapted(own.loss or _named_loss(experiment.loss, card), card, experiment.patches.size)
    if own.model is not None and not folder.checkpoint.exists():
        own.require_exportable(card)
    parent = segmenter_of_run(experiment.start_from) if experiment.start_from and experiment.patches.mistakes else None
    cutter = PatchCutter(data, experiment, card, parent)
    say(f"Training {experiment.model} ({model.count_params():,} weights) on {device}.")
    if reason := device.why_no_gpu():
        say(reason)
    say(f"{experiment.describe()} It learns {', '.join(one.name for one in card.outputs)}.")
    with alone_in(folder.path):
        folder.check(experiment, data)  # again, now that no other run can come between
        folder.begin(experiment, data)
        checkpoint = Checkpoint(folder, model, experiment.keep)
        fit(model, loss, experiment, data, cutter, device, checkpoint, own)
        training = {"backend": keras.backend.backend(), "device": str(device), "weights": model.count_params()}
        _finish(experiment, data, folder, card.but(training=training), checkpoint.history, own)


def _named_loss(name: str, card: Card) -> keras.losses.Loss:
    if name in RETINA_LOSSES:
        return RetinaLoss(name=name, classes=card.planes, task=card.task)
    return loss_for(name, card.task, sum(len(one.planes) for one in card.outputs if isinstance(one, Label | Score)))


def _finish(experiment: Experiment, data: Dataset, folder: RunFolder, card: Card, history: History, own: Own) -> None:
    kept = kept_epoch(history, experiment.keep)
    figures = {name.removeprefix("val_"): value for name, value in kept.items() if name.startswith("val_")}
    scores = {name: value for name, value in figures.items() if value >= 0 and not name.startswith("dice_")}  # not NaN
    headline = "mean" if "mean" in figures else "dice"
    say(f"Keeping epoch {kept['epoch']}, with val_{headline} {figures[headline]:.4f}.")
    training = card.training | {"steps": history[-1]["step"], "seconds": round(history[-1]["seconds"])}
    training |= experiment.heirlooms()
    if card.scaling.fundus and len({sample.source for sample in data.val}) == 1:
        training[CAMERA] = asdict(Camera.of(card, [sample.photo for sample in data.val]))
    card = card.but(training=training, scores={} if experiment.train_on_val else {f"{data.name}/val": scores})
    if data.scheme.cells:
        card = card.but(thresholds=counting_thresholds(_kept_model(card, folder, own), data, card))
    card.save(folder.card)
    folder.checkpoint.unlink()


def _kept_model(card: Card, folder: RunFolder, own: Own) -> keras.Model:
    with precision("float32"):
        if own.model is None:
            return rebuild(card, folder.model)
        own.specimen.load_weights(folder.kept)
        return own.specimen


def _write_tflite(data: Dataset, folder: RunFolder, own: Own) -> None:
    from retseg.export.camera_file import FileForCamera
    from retseg.export.tflite import export_bare

    say(f"Writing {folder.tflite}")
    card = read_card(folder.path)
    model, photos = _kept_model(card, folder, own), [data.val[0].photo]
    if not card.scaling.fundus:
        export_bare(model, card, folder.tflite, photos)
        return
    file = FileForCamera(model, card, Camera.of(card), photos)
    file.write(folder.tflite)  # however near it comes, since `segment` needs the network in it
    say(f"It takes whole frames. Against retseg segment, on a validation photo: {file.fidelity}.")


def _starting_point(experiment: Experiment, data: Dataset, own: Own) -> tuple[keras.Model, Card]:
    earlier, parent = open_keras(experiment.start_from) if experiment.start_from else (None, None)
    card = card_of_run(
        experiment, data, default_options(experiment.model) if own.model is None else {}, parent, own.borrowed()
    )
    if own.model is None:
        options = experiment.options | {name: one for name, one in card.options.items() if name == POOL_PX}
        model = network(experiment.model, len(card.planes), options | ({"weights": "random"} if parent else {}))
    else:
        (model := own.new_model())(keras.ops.zeros((2, *experiment.patches.size, 3)))  # which builds a subclassed one
    if parent:
        if fresh := copy_weights(earlier, model, (parent.planes, card.planes)):
            say(f"{fresh} weight tensors differ in shape from those of {experiment.start_from}, and start afresh.")
        if encoder := encoder_of(model):
            encoder.trainable = False
    return model, card
