"""Whether a script's own parts can train and be exported, and a fingerprint of each. It takes TensorFlow's tracing."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import keras
import tensorflow as tf

from retseg._support.errors import RetsegError
from retseg._support.hashes import digest
from retseg.export.conversion import convert
from retseg.export.serving import final_activation, in_float32, serving
from retseg.inference.card import Card
from retseg.inference.tflite import PROBABILITIES


def is_activated(model: keras.Model, size: tuple[int, int]) -> bool:
    return final_activation(model, size) is not None


def require_exportable(model: keras.Model, card: Card) -> None:
    """Now, and not after hours of training."""
    network = serving(in_float32(model), card.task)
    convert(lambda photo: {PROBABILITIES: network(photo)}, card.window.size, "float32", [])


def checked_loss(loss: keras.losses.Loss, shape: tuple[int, ...]) -> str:
    with _blaming(f"the loss cannot take targets and outputs of shape {shape}"):
        return _fingerprint(tf.function(loss).get_concrete_function(*[tf.TensorSpec(shape)] * 2))


def checked_model(model: keras.Model, size: tuple[int, int], card: Card) -> str:
    photos, needed = (2, *size, 3), (2, *size, len(card.planes))
    with _blaming(f"the model cannot take RGB patches of shape {photos}"):
        model(keras.ops.zeros(photos))  # which builds a subclassed one
        traced = tf.function(lambda x: model(x, training=True)).get_concrete_function(tf.TensorSpec(photos))
    if not tf.is_tensor(output := traced.structured_outputs):
        raise RetsegError(f"the model must give one tensor, not a {type(output).__name__}")
    if not output.shape.is_compatible_with(needed):
        raise RetsegError(
            f"the model turns {photos} into {output.shape}, but it must give {needed}: "
            f"the same height and width, with one channel for each of {', '.join(card.planes)}"
        )
    return digest(_fingerprint(traced), [(tuple(one.shape), one.trainable) for one in model.weights])


@contextmanager
def _blaming(fault: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, tf.errors.OpError) as error:
        raise RetsegError(f"{fault}: {error}") from error


def _fingerprint(traced: Any) -> str:
    """Of what a function computes: its operators, their wiring and their settings. Names vary, so none count."""
    operators = traced.graph.get_operations()
    numbers, hashed = {operator.name: number for number, operator in enumerate(operators)}, hashlib.sha256()
    for operator in operators:
        hashed.update(ascii((operator.type, [numbers[one.op.name] for one in operator.inputs])).encode())
        for name, value in sorted(operator.node_def.attr.items()):
            is_text = value.WhichOneof("value") in ("s", "func") or value.tensor.string_val
            if not name.startswith(("_", "seed")) and (name == "padding" or not is_text):
                hashed.update(value.SerializeToString())
    return hashed.hexdigest()[:24]
