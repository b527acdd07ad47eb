"""The function that validation and every export run: 8-bit RGB to probabilities."""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from retseg.anatomy import Task
from retseg.inference.tiling import Predict


def serving(model: keras.Model, task: Task) -> Callable[[Any], Any]:
    def probabilities(photo: Any) -> Any:
        logits = tf.cast(model(tf.cast(photo, tf.float32) * (1 / 255), training=False), tf.float32)
        return tf.nn.softmax(logits) if task == "exclusive" else tf.sigmoid(logits)

    return probabilities


def keras_predict(model: keras.Model, task: Task) -> Predict:
    signature = [tf.TensorSpec((None, None, None, 3), tf.uint8)]
    graph = tf.function(serving(model, task), input_signature=signature, autograph=False)

    def predict(batch: np.ndarray) -> np.ndarray:
        # A lone image is doubled to keep off oneDNN's slow path; see `start_tensorflow`.
        return graph(batch if len(batch) > 1 else batch.repeat(2, axis=0)).numpy()[: len(batch)]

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
