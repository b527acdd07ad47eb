"""The Keras model of a run or a preset, rebuilt from its card so that opening it runs none of its code."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras

from retseg._support.errors import RetsegError
from retseg.inference.card import Card
from retseg.inference.loading import ModelName, locate
from retseg.inference.tflite import read_tflite
from retseg.presets import WEIGHTS_FILE
from retseg.training.building import network
from retseg.training.folder import RunFolder


def open_keras(name: ModelName, options: dict[str, Any] | None = None) -> tuple[keras.Model, Card]:
    """`options` may change what needs no other weights, such as `msag`'s scales."""
    tflite = locate(name)
    candidates = (RunFolder(tflite.parent).model, tflite.with_name(WEIGHTS_FILE))
    weights = next((path for path in candidates if path.exists()), None)
    if weights is None or tflite != RunFolder(tflite.parent).tflite:
        raise RetsegError(f"{name} has no Keras weights; give a preset or a run's folder")
    _, card = read_tflite(tflite)
    card = card.but(options=card.options | (options or {}))
    return rebuild(card, weights), card


def rebuild(card: Card, weights: Path) -> keras.Model:
    model = network(card.architecture, len(card.planes), card.options | {"weights": "random"})
    try:
        model.load_weights(weights)
    except Exception:  # zipfile, h5py and Keras each have their own.
        raise RetsegError(f"{weights} is damaged, or does not fit {card.architecture} with {card.options}") from None
    return model


def copy_weights(source: keras.Model, target: keras.Model, classes: tuple[Sequence[str], Sequence[str]]) -> int:
    """Copy all weights that have the same shape, and return how many did not: the head's, with other classes.

    Of the source's and the target's `classes`, those of the same name keep their part of the head.
    """
    if len(source.weights) != len(target.weights):
        raise RetsegError("the model to start from was built with other options")
    (before, after), fresh = classes, 0
    shared = [name for name in after if name in before]
    for old, new in zip(source.weights, target.weights, strict=True):
        in_head = any(new is weight for weight in target.trainable_weights[-2:])
        if in_head and shared and old.shape[-1] * len(after) == new.shape[-1] * len(before):
            kept = new.numpy().reshape(-1, len(after))
            kept[:, list(map(after.index, shared))] = old.numpy().reshape(-1, len(before))[
                :, list(map(before.index, shared))
            ]
            new.assign(kept.reshape(new.shape))
        elif old.shape == new.shape:
            new.assign(old)
        else:
            fresh += 1
    return fresh
