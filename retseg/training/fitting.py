"""One `fit` for each phase of a run: with the encoder frozen, and then thawed."""

import math
from dataclasses import dataclass
from typing import Any

import keras

from retseg._support.progress import Bar, say
from retseg.datasets import Dataset
from retseg.layers.base import layers_within
from retseg.training.callbacks import ForNetwork, Progress
from retseg.training.checkpoint import Checkpoint
from retseg.training.cutting import PatchCutter
from retseg.training.device import Device
from retseg.training.experiment import Experiment
from retseg.training.finishing import Finishing
from retseg.training.optimisers import optimiser_for
from retseg.training.own import Own
from retseg.training.trainee import Trainee, unenlarged
from retseg.training.validation import PhotoValidation, epochs_per_validation


@dataclass(frozen=True)
class Phase:
    start: int  # in steps of the run
    end: int
    thaws: bool = False


def phases_of(experiment: Experiment, network: keras.Model) -> list[Phase]:
    encoder = encoder_of(network)
    if encoder is None or encoder.trainable:
        return [Phase(0, experiment.steps)]
    phases = [Phase(0, experiment.thaw_step), Phase(experiment.thaw_step, experiment.steps, thaws=True)]
    return [phase for phase in phases if phase.start < phase.end]


def fit(
    network: keras.Model,
    loss: keras.losses.Loss,
    experiment: Experiment,
    data: Dataset,
    cutter: PatchCutter,
    device: Device,
    checkpoint: Checkpoint,
    own: Own,
) -> None:
    """Take the steps that the `checkpoint` lacks."""
    length, count = experiment.epoch_steps, checkpoint.count
    phases = phases_of(experiment, network)
    left = [Phase(max(one.start, count.done), one.end) for one in phases if one.end > count.done]
    epochs = len(checkpoint.history) + sum(math.ceil((one.end - one.start) / length) for one in left)
    if count.done:
        say(f"Resuming after step {count.done:,}.")
    with Bar("training", experiment.steps, count.done) as bar:
        # A script's callbacks may watch the score, so they get it after each epoch.
        every = 1 if own.callbacks else epochs_per_validation(cutter, len(data.val), length)
        validation = PhotoValidation(data, cutter.card, epochs=range(epochs - 1, -1, -every), on_photo=bar.note)
        for_network = ForNetwork(network, [validation, *own.callbacks], epochs=epochs, steps=length, verbose=0)
        progress = Progress(bar, epochs)
        callbacks = [
            count,
            keras.callbacks.TerminateOnNaN(),
            for_network,
            checkpoint,
            *device.loggers(checkpoint),
            progress,
        ]
        for phase in (one for one in phases if one.end > count.done):
            trainee = _compiled(network, loss, experiment, cutter, device, phase, own)
            checkpoint.takes_over_optimiser = count.done > phase.start
            count.end, first = phase.end, len(checkpoint.history)
            trainee.fit(
                device.stream(cutter, count.done, phase.end, progress.note_cut),
                initial_epoch=first,
                epochs=first + math.ceil((phase.end - count.done) / length),
                steps_per_epoch=length,
                callbacks=callbacks,
                shuffle=False,
                verbose=0,
            )
            if for_network.has_stopped:
                break
        for_network.end()


def _compiled(
    network: keras.Model,
    loss: keras.losses.Loss,
    experiment: Experiment,
    cutter: PatchCutter,
    device: Device,
    phase: Phase,
    own: Own,
) -> Trainee:
    if phase.thaws and (encoder := encoder_of(network)):
        encoder.trainable = True
    if experiment.frozen_norms:
        freeze_norms(network)
    with device.scope():
        optimiser = own.new_optimiser() or optimiser_for(experiment, phase.start)
        is_own = own.model is not None or own.loss is not None  # These count on outputs of the patch's size.
        learning, cell_px = (network, 1) if is_own else unenlarged(network, experiment.patches.size)
        trainee = Trainee(learning, Finishing(cutter, cell_px))
        trainee.compile(device.guarded(optimiser), loss, device.xla)
        if learning is not network:  # It is saved with its optimiser.
            network.compile(trainee.optimizer, loss, jit_compile=device.xla)
    return trainee


def freeze_norms(network: keras.Layer) -> None:
    """Keep every batch norm's statistics. Its scale and offset go on learning."""
    for layer in layers_within(network):
        if isinstance(layer, keras.layers.BatchNormalization) and layer.trainable:
            layer.trainable = False
            layer.gamma.trainable = layer.beta.trainable = True


def encoder_of(network: keras.Model) -> Any:
    return next((layer for layer in network.layers if layer.name == "encoder"), None)
