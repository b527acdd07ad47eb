"""Bring a network's batch norms up to date, without changing what it computes.

While they were frozen, their statistics went stale. A user's `fit` would swap them for a batch's, and wreck it.
"""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np

from retseg.layers.base import layers_within


def refresh_norms(model: keras.Model, photos: np.ndarray) -> None:
    """`photos` are (B, h, w, 3) in 0–1, and like those that trained it."""
    norms = [layer for layer in layers_within(model) if isinstance(layer, keras.layers.BatchNormalization)]
    for norm in norms:
        norm.call = _refreshing(norm, norm.call)
    model(photos, training=False)
    for norm in norms:
        del norm.call


def _refreshing(norm: keras.layers.BatchNormalization, call: Callable[..., Any]) -> Callable[..., Any]:
    def refresh(inputs: Any, **options: Any) -> Any:
        mean, variance = keras.ops.moments(inputs, (0, 1, 2))
        scale = norm.gamma * keras.ops.rsqrt(norm.moving_variance + norm.epsilon)
        norm.beta.assign_add(scale * (mean - norm.moving_mean))
        norm.gamma.assign(scale * keras.ops.sqrt(variance + norm.epsilon))
        norm.moving_mean.assign(mean)
        norm.moving_variance.assign(variance)
        return call(inputs, **options)

    return refresh
