"""Random colour, blur and noise, for photos of RGB in 0–1: in a model, or in `dataset.map`."""

import math
from typing import Any

import keras
import numpy as np
from keras import ops

from retseg.layers.base import Block, Shape, Tensor

DRAWS = 8  # random numbers for each photo: whether it is changed, and how
_NOISE_ROWS = 509  # a prime, so that every stride through them gives another pattern


class RandomEffect(Block):
    """Changes each photo with this `chance`, and none when it is called with `training=False`.

    It takes (B, H, W, 3) or (H, W, 3). `draws` of (B, 8) in 0–1 stand in for its own random numbers, so that a caller
    can repeat a batch. A photo whose first draw is 1 is left as it is.
    """

    def __init__(self, *, chance: float = 1, seed: int | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})  # Half precision would round faint vessels away.
        self.chance, self.seed = chance, seed
        self.generator = keras.random.SeedGenerator(seed)

    def call(self, photos: Tensor, draws: Tensor = None, training: bool | None = True) -> Tensor:
        if not training:
            return photos
        if len(photos.shape) == 3:
            return self.call(photos[None], draws)[0]
        if draws is None:
            draws = keras.random.uniform((ops.shape(photos)[0], DRAWS), seed=self.generator)
        chosen = ops.cast(draws[:, 0] < self.chance, "float32")
        return ops.cond(
            ops.any(chosen > 0), lambda: ops.clip(self.change(photos, chosen, draws[:, 1:]), 0, 1), lambda: photos
        )

    def change(self, photos: Tensor, chosen: Tensor, draws: Tensor) -> Tensor:
        """`chosen` is (B,) of 1 or 0. It scales the effect's few numbers, which is cheaper than picking pixels."""
        raise NotImplementedError

    def compute_output_shape(self, photos_shape: Shape) -> Shape:
        return photos_shape


class RandomColour(RandomEffect):
    """Gamma, white balance, saturation and exposure. At a `strength` of 1 they vary about as fundus cameras do."""

    def __init__(self, strength: float = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.strength = strength

    def change(self, photos: Tensor, chosen: Tensor, draws: Tensor) -> Tensor:
        strength = self.strength * chosen[:, None, None]
        normal = math.sqrt(2) * ops.erfinv(ops.clip(2 * draws[:, None] - 1, -0.9999, 0.9999)) * strength
        balance = ops.exp(0.06 * normal[..., :3]) * np.eye(3, dtype="float32")
        greying = ops.clip(0.12 * normal[..., 3:4], -0.25, 1)
        exposure = ops.exp(0.12 * normal[..., 4:5] - 0.03 * strength)
        gamma = ops.exp(0.12 * normal[..., 5:6])
        toned = ops.exp(ops.log(_as_rows(photos)) * gamma)
        return _mixed(ops.reshape(toned, ops.shape(photos)), (balance * (1 - greying) + greying / 3) * exposure)


class RandomGrey(RandomEffect):
    """No colour: the luminance or, as often, the green channel, as a red-free photo shows it."""

    def change(self, photos: Tensor, chosen: Tensor, draws: Tensor) -> Tensor:
        luminance, green = np.array([[0.3, 0.59, 0.11], [0, 1, 0]], "float32")[..., None]
        grey, chosen = ops.where(draws[:, :1, None] < 0.5, luminance, green), chosen[:, None, None]
        return _mixed(photos, chosen * grey + (1 - chosen) * np.eye(3, dtype="float32"))


class RandomBlur(RandomEffect):
    """A Gaussian blur, whose σ lies in the range `sigma_px`."""

    def __init__(self, sigma_px: tuple[float, float] = (0.5, 2.2), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.sigma_px = sigma_px

    def change(self, photos: Tensor, chosen: Tensor, draws: Tensor) -> Tensor:
        sigmas = ops.maximum(chosen * _within(self.sigma_px, draws[:, 0]), 0.01)
        down, across = (_blurring(side, sigmas) for side in ops.shape(photos)[1:3])
        photos = ops.reshape(ops.matmul(down, _as_rows(photos)), ops.shape(photos))
        return ops.einsum("bxw,bhwc->bhxc", across, photos)


class RandomNoise(RandomEffect):
    """Gaussian noise, whose deviation lies in the range `deviation`."""

    def __init__(self, deviation: tuple[float, float] = (0.003, 0.028), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.deviation = deviation

    def change(self, photos: Tensor, chosen: Tensor, draws: Tensor) -> Tensor:
        # Random numbers are the dearest part on a CPU, so each photo takes its own walk through the same rows of them.
        _, height, width, _ = ops.shape(photos)
        rows = keras.random.normal((_NOISE_ROWS, width * 3), seed=0)
        first, stride = (ops.cast(draws[:, n : n + 1] * (_NOISE_ROWS - 2), "int32") + 1 for n in (1, 2))
        noise = ops.take(rows, (first + stride * ops.arange(height, dtype="int32")) % _NOISE_ROWS, axis=0)
        deviations = chosen * _within(self.deviation, draws[:, 0])
        return photos + ops.reshape(noise * deviations[:, None, None], ops.shape(photos))


def _within(bounds: tuple[float, float], draws: Tensor) -> Tensor:
    return bounds[0] + (bounds[1] - bounds[0]) * draws


def _as_rows(photos: Tensor) -> Tensor:
    """(B, H, 3 W). Broadcasting over three channels is slow."""
    _, height, width, _ = ops.shape(photos)
    return ops.reshape(photos, (-1, height, width * 3))


def _mixed(photos: Tensor, mixing: Tensor) -> Tensor:
    """Each photo's RGB times its (3, 3) matrix."""
    _, height, width, _ = ops.shape(photos)
    return ops.reshape(ops.matmul(ops.reshape(photos, (-1, height * width, 3)), mixing), ops.shape(photos))


def _blurring(side: Any, sigmas: Tensor) -> Tensor:
    """(B, side, side): each photo's Gaussian along one axis."""
    places = ops.cast(ops.arange(side), "float32")
    weights = ops.exp(-0.5 * ops.square((places[:, None] - places) / sigmas[:, None, None]))
    return weights / ops.sum(weights, axis=2, keepdims=True)
