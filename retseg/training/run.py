"""One run: from an experiment and checked data to a folder with `model.tflite`."""

from dataclasses import replace
from pathlib import Path

import keras

from retseg._support.errors import RetsegError
from retseg._support.files import alone_in
from retseg._support.progress import Bar, say
from retseg.datasets import Dataset
from retseg.export.tflite import export_tflite
from retseg.inference.card import Card
from retseg.inference.loading import load, read_card
from retseg.inference.outputs import Label, Score
from retseg.training.building import default_options, loss_for, network
from retseg.training.callbacks import Checkpoint, History, Progress, WholeRun, best_epoch
from retseg.training.cards import card_of_run
from retseg.training.device import Device, precision
from retseg.training.experiment import Experiment
from retseg.training.folder import RunFolder
from retseg.training.optimisers import optimiser_for
from retseg.training.own import Own
from retseg.training.pipeline import PatchSampler
from retseg.training.saved import attach_card, copy_weights, open_keras, rebuild
from retseg.training.step import finishing
from retseg.training.validation import PhotoValidation, counting_thresholds


def train(experiment: Experiment, data: Dataset, out: str | Path, own: Own) -> Path:
    """Train into `out`, or resume the same run there, and return its TFLite file. A finished run is left as it is."""
    if experiment.train_on_val:
        data = replace(data, samples=data.samples + [replace(sample, split="train") for sample in data.val])
    if bare := [one.name for one in experiment.card.outputs if not _is_labelled(one.name, data)]:
        raise RetsegError(
            f"no training photo has a value for {', '.join(bare)}; give it in labels.csv or in a `table`, "
            "or list card.outputs without it"
        )
    folder = RunFolder(Path(out))
    data = folder.as_begun(data)
    folder.check(experiment, data)
    if folder.finished:
        say(f"{out} has already finished.")
    else:
        _train(experiment, data, folder, own)
    if own.is_built:  # The script goes on with it, whether or not it has just been trained.
        own.specimen.load_weights(folder.kept)
        attach_card(own.specimen, read_card(folder.tflite))
    return folder.tflite


def _is_labelled(output: str, data: Dataset) -> bool:
    taught = (one.name for teacher in data.teachers for one in load(teacher).card.outputs)
    return any(output in sample.values for sample in data.train) or output in taught


def _train(experiment: Experiment, data: Dataset, folder: RunFolder, own: Own) -> None:
    device = Device.choose(experiment, own.specimen if own.is_built else None)
    keras.utils.set_random_seed(experiment.seed)
    with precision(device.policy), device.strategy.scope():
        model, card = _starting_point(experiment, data, own)
    uniform = sum(len(one.planes) for one in card.outputs if isinstance(one, Label | Score))
    loss = own.adapted(own.loss or loss_for(experiment.loss, card.task, uniform), card, experiment.patches.size)
    if own.model is not None and not folder.checkpoint.exists():
        own.require_exportable(card)
    parent = load(experiment.start_from) if experiment.start_from and experiment.patches.mistakes else None
    sampler = PatchSampler(data, experiment, card, parent)
    say(f"Training {experiment.model} ({model.count_params():,} weights) on {device}.")
    say(f"{experiment.describe()} It learns {', '.join(one.name for one in card.outputs)}.")
    with alone_in(folder.path):
        folder.check(experiment, data)  # again, now that no other run can come between
        folder.begin(experiment, data)
        checkpoint = Checkpoint(folder)
        _fit(model, loss, experiment, sampler, PhotoValidation(data, card), device, checkpoint, own)
        training = {"backend": keras.backend.backend(), "device": str(device), "weights": model.count_params()}
        _finish(experiment, data, folder, card.but(training=training), checkpoint.history, own)


def _finish(experiment: Experiment, data: Dataset, folder: RunFolder, card: Card, history: History, own: Own) -> None:
    best = best_epoch(history)
    figures = {name.removeprefix("val_"): value for name, value in best.items() if name.startswith("val_")}
    scores = {name: value for name, value in figures.items() if value >= 0 and not name.startswith("dice_")}  # not NaN
    headline = "mean" if "mean" in figures else "dice"
    say(f"Keeping epoch {best['epoch']}, with val_{headline} {figures[headline]:.4f}. Writing {folder.tflite}")
    training = card.training | {"steps": history[-1]["step"], "seconds": round(history[-1]["seconds"])}
    training |= experiment.heirlooms()
    card = card.but(training=training, scores={} if experiment.train_on_val else {f"{data.name}/val": scores})
    with precision("float32"):
        if own.model is None:
            model = rebuild(card, folder.model)
        else:
            (model := own.specimen).load_weights(folder.kept)
        if data.scheme.cells:
            card = card.but(thresholds=counting_thresholds(model, data, card))
        card.save(folder.card)
        export_tflite(model, card, folder.tflite, photos=[data.val[0].photo])
    folder.checkpoint.unlink()


def _starting_point(experiment: Experiment, data: Dataset, own: Own) -> tuple[keras.Model, Card]:
    earlier, parent = open_keras(experiment.start_from) if experiment.start_from else (None, None)
    options = experiment.options | ({"weights": "random"} if parent else {})
    card = card_of_run(
        experiment, data, default_options(experiment.model) if own.model is None else {}, parent, own.borrowed()
    )
    if own.model is None:
        model = network(experiment.model, len(card.planes), options)
    else:
        (model := own.new_model())(keras.ops.zeros((2, *experiment.patches.size, 3)))  # which builds a subclassed one
    if parent:
        if fresh := copy_weights(earlier, model, (parent.planes, card.planes)):
            say(f"{fresh} weight tensors differ in shape from those of {experiment.start_from}, and start afresh.")
        if encoder := _encoder(model):
            encoder.trainable = False
    if experiment.frozen_norms:
        freeze_norms(model)
    return model, card


def freeze_norms(layer: keras.Layer) -> None:
    """Keep every batch norm's statistics. Its scale and offset go on learning."""
    if isinstance(layer, keras.layers.BatchNormalization) and layer.trainable:
        layer.trainable = False
        layer.gamma.trainable = layer.beta.trainable = True
    for part in layer._layers:
        freeze_norms(part)


def _fit(
    model: keras.Model,
    loss: keras.losses.Loss,
    experiment: Experiment,
    sampler: PatchSampler,
    validation: PhotoValidation,
    device: Device,
    checkpoint: Checkpoint,
    own: Own,
) -> None:
    ends, done = experiment.epoch_ends, len(checkpoint.history)
    starts, frozen = [0, *ends], encoder if (encoder := _encoder(model)) and not encoder.trainable else None
    thaw = round(experiment.frozen * len(ends)) if frozen else 0
    if done:
        say(f"Resuming after step {starts[done]:,}.")
        checkpoint.restore("model", model.variables)
    with Bar("training", experiment.steps, starts[done]) as bar, finishing(model, sampler.card):
        progress = Progress(bar, len(ends))
        params = {"epochs": len(ends), "steps": ends[0], "verbose": 0}
        callbacks = WholeRun([validation, *own.callbacks, checkpoint, progress], True, model=model, **params)
        for epoch in range(done, len(ends)):
            if epoch in (done, thaw):
                if frozen:
                    frozen.trainable = epoch >= thaw
                    if experiment.frozen_norms:
                        freeze_norms(frozen)
                phase_start = thaw if epoch >= thaw else 0
                with device.strategy.scope():
                    optimiser = own.new_optimiser() or optimiser_for(experiment, starts[phase_start])
                    model.compile(device.guarded(optimiser), loss, jit_compile=device.xla)
                    model.optimizer.build(model.trainable_variables)
                    if device.replicas:  # Or Keras would build the loss on a cut batch.
                        blank = keras.ops.zeros((1, *experiment.patches.size, len(sampler.card.planes)))
                        model.compute_loss(y=blank, y_pred=blank)
                if epoch > phase_start:
                    checkpoint.restore("optimiser", model.optimizer.variables)
            model.fit(
                sampler.stream(starts[epoch], ends[epoch], progress.note_cut),
                initial_epoch=epoch,
                epochs=epoch + 1,
                steps_per_epoch=ends[epoch] - starts[epoch],
                callbacks=callbacks,
                shuffle=False,
                verbose=0,
            )
            if model.stop_training:
                break
        callbacks.end()


def _encoder(model: keras.Model) -> keras.Model | None:
    return next((layer for layer in model.layers if layer.name == "encoder"), None)
