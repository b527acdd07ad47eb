"""The function that validation and every export run: from RGB to probabilities."""

from collections.abc import Callable
from functools import cache
from typing import Any, Literal

import keras
import numpy as np
import tensorflow as tf

from retseg._support.errors import RetsegError
from retseg.anatomy import Task
from retseg.inference.tiling import Predict

Tensor = Any
Network = Callable[[Tensor], Tensor]  # (N, h, w, 3) RGB in 0–1 to (N, h, w, planes) probabilities
Activation = Literal["sigmoid", "softmax"]

SCOPE = "retseg_network"  # in the name of each of the Keras model's own operators
_ACTIVATIONS: dict[str, Activation] = {"Sigmoid": "sigmoid", "Softmax": "softmax"}
_REARRANGING = {
    *("Identity", "Cast", "Reshape", "Squeeze", "ExpandDims", "Transpose", "StridedSlice", "Slice", "Pad", "GatherV2"),
    *("ResizeBilinear", "ResizeBicubic", "ResizeNearestNeighbor", "DepthToSpace", "Tile", "BroadcastTo"),
}
_ARITHMETIC = {"AddV2", "AddN", "Sub", "Mul", "RealDiv", "Maximum", "Minimum", "Mean"}


def serving(model: keras.Model, task: Task) -> Network:
    """For a `tf.function`. A model that ends in the task's activation gets no second one."""

    def probabilities(photo: Tensor) -> Tensor:
        with tf.name_scope(SCOPE):
            output = tf.cast(model(photo, training=False), tf.float32)
        needed, found = "softmax" if task == "exclusive" else "sigmoid", _activation_of(output)
        if found and found != needed:
            raise RetsegError(f"the model ends in a {found}, but a task that is {task} needs logits or a {needed}")
        return output if found else tf.nn.softmax(output) if task == "exclusive" else tf.sigmoid(output)

    return probabilities


def final_activation(model: keras.Model, size: tuple[int, int]) -> Activation | None:
    """What the model ends in, on images of this height and width; None if it gives logits."""
    traced = tf.function(lambda photo: model(photo, training=False), autograph=False)
    return _activation_of(traced.get_concrete_function(tf.TensorSpec((None, *size, 3))).outputs[0])


def _activation_of(output: Tensor) -> Activation | None:
    """The traced operators tell this for any kind of model, where Keras's layers would not."""
    output = _origin(output)
    if output.op.type in _ARITHMETIC and _is_made_of_activations(output):
        raise RetsegError("the model computes on after its sigmoid or softmax; let it end in one, or give logits")
    if output.op.type == "ConcatV2":
        found = set(map(_activation_of, output.op.inputs[:-1]))
        if len(found) > 1:
            raise RetsegError("the model's planes end in different activations; let it give logits for all")
        return found.pop()
    return _ACTIVATIONS.get(output.op.type)


def _origin(output: Tensor) -> Tensor:
    while output.op.type in _REARRANGING:
        output = output.op.inputs[0]
    return output


def _is_made_of_activations(output: Tensor) -> bool:
    """As a mean of two heads' probabilities is. A gate is not, since it multiplies something else."""
    if output.op.type not in _ARITHMETIC:
        return output.op.type in _ACTIVATIONS
    parts = [part for part in map(_origin, output.op.inputs) if part.op.type != "Const"]
    return bool(parts) and all(map(_is_made_of_activations, parts))


def require_logits(probabilities: np.ndarray, task: Task) -> None:
    """Refuse what a sigmoid has made of probabilities that came some other way, such as by clipping."""
    least, most = probabilities.min(), probabilities.max()
    if task != "exclusive" and 0.4999 < least < 0.51 and 0.65 < most < 0.7311:
        raise RetsegError("the model's outputs lie in 0–1, but not from a sigmoid; let it end in one, or give logits")


def takes_any_size(model: keras.Model) -> bool:
    return tuple(getattr(model, "input_shape", ())[1:3]) == (None, None)


def from_bytes(photo: Tensor) -> Tensor:
    return tf.cast(photo, tf.float32) * (1 / 255)


def keras_predict(model: keras.Model, task: Task) -> Predict:
    network = serving(model, task)

    @cache
    def traced(*size: int) -> Network:
        signature = [tf.TensorSpec((None, *size), tf.uint8)]
        return tf.function(lambda photo: network(from_bytes(photo)), input_signature=signature, autograph=False)

    def predict(batch: np.ndarray) -> np.ndarray:
        # A lone image is doubled to keep off oneDNN's slow path; see `start_tensorflow`.
        return traced(*batch.shape[1:])(batch if len(batch) > 1 else batch.repeat(2, axis=0)).numpy()[: len(batch)]

    return predict


def in_float32(model: keras.Model) -> keras.Model:
    """The model, or a copy if it has mixed precision, for which TFLite has no operators."""

    def widened(config: Any) -> Any:
        if isinstance(config, dict):
            return {key: widened(value) for key, value in config.items()}
        if isinstance(config, list | tuple):
            return type(config)(map(widened, config))
        return "float32" if config in ("mixed_float16", "mixed_bfloat16", "float16", "bfloat16") else config

    if all(layer.compute_dtype == "float32" for layer in model.layers):
        return model
    copy = type(model).from_config(widened(model.get_config()))
    copy.set_weights(model.get_weights())
    return copy
