"""The Keras model of a run or a preset, opened without running any code that came with it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np

from retseg._support.errors import RetsegError
from retseg.inference.card import Card
from retseg.inference.loading import TFLITE_FILE, ModelName, card_in_file, part_named, path_of
from retseg.layers.base import layers_within
from retseg.models.architectures import CUSTOM
from retseg.models.common import HEAD
from retseg.training.building import network
from retseg.training.folder import RunFolder


def load_keras(name: ModelName, custom_objects: dict[str, Any] | None = None) -> keras.Model:
    """A preset's or a run's network, with its card as `.retseg_card`. `custom_objects` are a script's own classes."""
    model, card = open_keras(name, custom_objects=custom_objects)
    attach_card(model, card)
    return model


def attach_card(model: keras.Model, card: Card) -> None:
    """To every layer, so that a model that is built from any of them knows which photos they have seen."""
    for layer in layers_within(model):
        layer.retseg_card = card


def cards_within(model: keras.Model) -> list[Card]:
    cards = (getattr(layer, "retseg_card", None) for layer in layers_within(model))
    return list({id(card): card for card in cards if card}.values())


def open_keras(
    name: ModelName, options: dict[str, Any] | None = None, custom_objects: dict[str, Any] | None = None
) -> tuple[keras.Model, Card]:
    """`options` may change what needs no other weights, such as `msag`'s scales."""
    card = card_in_file(name)
    path = path_of(name)
    folder = RunFolder(path.parent if path.name == TFLITE_FILE else path)
    if not folder.kept.exists():
        raise RetsegError(f"{name} has no Keras weights; give a preset or a run's folder")
    if card.architecture == CUSTOM:
        if options:
            raise RetsegError(f"{name} is a script's own model, and has no options")
        return _load_own(folder.kept, custom_objects), card
    card = card.but(options=card.options | (options or {}))
    whole = rebuild(card, folder.kept)
    if not (part := part_named(name)):
        return whole, card
    model = network(card.architecture, len(part), card.options | {"weights": "random"})
    copy_weights(whole, model, (card.planes, part))
    return model, card.only(part)


def _load_own(path: Path, custom_objects: dict[str, Any] | None) -> keras.Model:
    try:
        return keras.models.load_model(path, custom_objects, compile=False, safe_mode=True)
    except Exception as error:  # zipfile, h5py and Keras each have their own.
        raise RetsegError(
            f"Keras cannot rebuild {path} by itself. Give its classes to retseg.load_keras as custom_objects, or build "
            f"the model and call its load_weights on that file ({str(error)[:200]})"
        ) from None


def rebuild(card: Card, weights: Path) -> keras.Model:
    model = network(card.architecture, len(card.planes), card.options | {"weights": "random"})
    try:
        model.load_weights(weights)
    except Exception:  # zipfile, h5py and Keras each have their own.
        raise RetsegError(f"{weights} is damaged, or does not fit {card.architecture} with {card.options}") from None
    return model


def copy_weights(source: keras.Model, target: keras.Model, planes: tuple[Sequence[str], Sequence[str]]) -> int:
    """Copy all weights that have the same shape, and return how many did not: the head's, with other classes.

    Of the source's and the target's `planes`, those of the same name keep their part of the head.
    """
    if len(source.weights) != len(target.weights):
        raise RetsegError("the model to start from was built with other options")
    (before, after), fresh, plane_axes = planes, 0, dict(_head_weights(target))
    shared = [name for name in after if name in before]
    for old, new in zip(source.weights, target.weights, strict=True):
        if (
            shared
            and (axis := plane_axes.get(id(new)))
            and old.numpy().size * len(after) == new.numpy().size * len(before)
        ):
            theirs, ours = (np.moveaxis(weight.numpy(), axis, -1) for weight in (old, new))
            kept = ours.reshape(-1, len(after))  # A head before a pixel shuffle repeats the planes.
            for name in shared:
                kept[:, after.index(name)] = theirs.reshape(-1, len(before))[:, before.index(name)]
            new.assign(np.moveaxis(kept.reshape(ours.shape), -1, axis))
        elif old.shape == new.shape:
            new.assign(old)
        else:
            fresh += 1
    return fresh


def _head_weights(model: keras.Model) -> Iterator[tuple[int, int]]:
    """The `id` of each weight in the layers that give the planes, with the axis along which these lie."""
    for layer in model.layers:
        if isinstance(layer, keras.Model):
            yield from _head_weights(layer)
        elif layer.name.startswith(HEAD):
            yield id(layer.kernel), -2 if isinstance(layer, keras.layers.Conv2DTranspose) else -1
            yield id(layer.bias), -1
