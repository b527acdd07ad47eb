"""The top learns its few hundred graded eyes by heart. A stiff linear model of the textures carries over better."""

from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from experiments.presets.overview.card import CARD
from experiments.presets.overview.features import Encoded, stacked

_STIFFNESS, _SHARE = 0.03, 0.7
_LIFT = 20  # keeps a linear unit clear of its ReLU


def _logistic(features: np.ndarray, true: np.ndarray) -> tuple[np.ndarray, float]:
    mean, deviation = features.mean(axis=0), features.std(axis=0) + 0.01
    terms = np.c_[(features - mean) / deviation, np.ones(len(true), np.float32)]

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds, pull = terms @ weights.astype(np.float32), _STIFFNESS * np.r_[weights[:-1], 0]
        value = (np.logaddexp(0, odds) - true * odds).mean() + pull @ weights / 2
        return value, (expit(odds) - true) @ terms / len(true) + pull

    weights = minimize(loss, np.zeros(terms.shape[1]), jac=True, method="L-BFGS-B").x
    return weights[:-1] / deviation, weights[-1] - mean / deviation @ weights[:-1]


def steady(top: Any, data: Encoded) -> None:
    """Mix such a model into `quality` and `clarity`. It takes the place of the two hidden units that matter least."""
    import keras

    norm, hidden, head = map(top.get_layer, ("summary_norm", "summary", "head_numbers"))
    some = stacked([features for _, features in data[:512]])
    active = keras.Model(top.inputs, hidden.output)(some).numpy()[:, 0, 0]
    (kernel, bias), (head_kernel, head_bias) = hidden.get_weights(), head.get_weights()
    into, out = kernel[0, 0], head_kernel[0, 0]
    idle = np.argsort(active.std(axis=0) * np.abs(out).max(axis=1))[:2]
    head_bias += active.mean(axis=0)[idle] @ out[idle]
    into[:, idle], out[idle] = 0, 0
    textures = np.array([np.concatenate(features[2:], axis=None) for _, features in data], np.float32)
    gamma, beta, mean, variance = (weight[: textures.shape[1]] for weight in norm.get_weights())
    scale = gamma / np.sqrt(variance + norm.epsilon)
    for unit, name in zip(idle, ("quality", "clarity"), strict=True):
        true, plane = np.array([view.known.get(name, -1) for view, _ in data], np.float32), CARD.planes.index(name)
        weights, offset = _logistic(textures[true >= 0], true[true >= 0])
        into[: len(weights), unit], bias[unit] = weights / scale, offset + weights @ (mean - beta / scale) + _LIFT
        out[:, plane] *= 1 - _SHARE
        out[unit, plane], head_bias[plane] = _SHARE, (1 - _SHARE) * head_bias[plane] - _SHARE * _LIFT
    hidden.set_weights([kernel, bias])
    head.set_weights([head_kernel, head_bias])
