"""The first part of a training step: from a batch's bytes to photos and targets, on the device that trains."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import NamedTuple

import keras
import numpy as np
from keras import ops

from retseg.inference.card import Card
from retseg.layers.base import Tensor
from retseg.training.augment.patch import Finish


class Batch(NamedTuple):
    """What the host hands over. Each tensor costs time to pass on, so the small things share one."""

    photos: Tensor  # (B, h, w, 3) bytes
    labels: Tensor  # (B, N + 1, h, w) bytes: each class but a background, each point, and what to ignore
    # (B, ·): the patch's `Finish.numbers`; whether it keeps its surround; a seed; whether each of the N is known;
    # and the level of each further plane.
    notes: Tensor


class _FixedSeed(keras.random.SeedGenerator):
    """Keras's own takes no seed from a tensor, and keeps a state that a resumed run would lack."""

    def __init__(self, pair: Tensor) -> None:
        self.pair = ops.cast(pair, "uint32")

    def next(self, ordered: bool = True) -> Tensor:
        return self.pair


def finished(batch: Batch, card: Card) -> tuple[Tensor, Tensor]:
    """(B, h, w, 3) RGB in 0–1, and (B, h, w, the card's planes) shares in which −1 is to be ignored."""
    photos, labels, notes = batch
    ends = np.cumsum([len(Finish().numbers()), 1, 1, labels.shape[1] - 1]).tolist()
    finish, keeps_surround, seeds, known, levels = (notes[:, start:end] for start, end in pairwise([0, *ends, None]))
    return _photos(photos, finish, keeps_surround, ops.cast(seeds[0, 0], "int32")), _targets(
        labels, known, levels, card
    )


@contextmanager
def finishing(model: keras.Model, card: Card) -> Iterator[None]:
    """Inside, `fit` takes cut batches. Only the step changes, so a saved or exported model holds none of this."""
    own_step = model.train_step
    model.train_step, model.train_function = lambda batch: own_step(finished(Batch(*batch), card)), None
    try:
        yield
    finally:
        del model.train_step
        model.train_function = None


def _photos(pixels: Tensor, finish: Tensor, keeps_surround: Tensor, seed: Tensor) -> Tensor:
    """Each patch's `Finish`. A part of it that no patch of the batch has is passed over."""
    _, height, width, _ = pixels.shape
    (gamma, grain, blur, noise), mixing = (
        (finish[:, n : n + 1] for n in range(4)),
        ops.reshape(finish[:, 4:], (-1, 3, 3)),
    )
    cut = ops.reshape(ops.cast(pixels, "float32") * (1 / 255), (-1, height * width * 3))

    def mixed(photos: Tensor, mixing: Tensor) -> Tensor:
        return ops.reshape(ops.matmul(ops.reshape(photos, (-1, height * width, 3)), mixing), (-1, height * width * 3))

    def toned(photos: Tensor) -> Tensor:
        return mixed(ops.exp(ops.log(photos) * gamma), mixing)

    def in_field(photos: Tensor) -> Tensor:
        lit = ops.minimum(mixed(cut, np.full((3, 3), 512, "float32")), 1)
        return photos * ops.maximum(lit, keeps_surround)

    def noisy(photos: Tensor, deviation: Tensor, number: int) -> Tensor:
        # The patches share one pattern, each at its own strength: random numbers are the dearest part on a CPU.
        pattern = keras.random.normal((1, height * width * 3), seed=_FixedSeed(ops.stack([seed, number])))
        return in_field(photos + ops.matmul(deviation, pattern))

    def blurred(photos: Tensor) -> Tensor:
        down, across = (_blurring(side, blur) for side in (height, width))
        photos = ops.reshape(ops.matmul(down, ops.reshape(photos, (-1, height, width * 3))), (-1, height, width, 3))
        return in_field(ops.reshape(ops.einsum("bxw,bhwc->bhxc", across, photos), (-1, height * width * 3)))

    is_mixed = ops.any(ops.not_equal(mixing, np.eye(3, dtype="float32")), axis=2)
    photos = _if_any(ops.logical_or(is_mixed, ops.not_equal(gamma, 1)), toned, cut)
    photos = ops.clip(_if_any(grain > 0, lambda photos: noisy(photos, grain, 0), photos), 0, 1)
    photos = _if_any(blur > 0, blurred, photos)
    photos = _if_any(noise > 0, lambda photos: noisy(photos, noise, 1), photos)
    return ops.reshape(ops.clip(photos, 0, 1), (-1, height, width, 3))


def _if_any(wanted: Tensor, change: Callable[[Tensor], Tensor], photos: Tensor) -> Tensor:
    return ops.cond(ops.any(wanted), lambda: change(photos), lambda: photos)


def _blurring(side: int, sigmas: Tensor) -> Tensor:
    """(B, side, side): each patch's Gaussian along one axis."""
    places = ops.arange(side, dtype="float32")
    weights = ops.exp(-0.5 * ops.square((places[:, None] - places) / ops.maximum(sigmas, 0.01)[..., None]))
    return weights / ops.sum(weights, axis=2, keepdims=True)


def _targets(labels: Tensor, known: Tensor, levels: Tensor, card: Card) -> Tensor:
    _, count, height, width = labels.shape
    labels = ops.reshape(ops.cast(labels, "float32") / 255, (-1, count, height * width))
    planes, counted, known = labels[:, :-1], ops.cast(labels[:, -1:] < 0.5, "float32"), known[..., None]
    if card.task == "exclusive":
        planes = ops.concatenate([ops.relu(1 - ops.sum(planes, axis=1, keepdims=True)), planes], axis=1)
        known = ops.concatenate([ops.min(known, axis=1, keepdims=True), known], axis=1)
    is_point = (np.arange(planes.shape[1]) >= len(card.classes)).astype("float32")[:, None]
    known = known * (ops.maximum(counted, is_point) if is_point.any() else counted)
    targets = planes * known + (known - 1)
    if levels.shape[1]:
        targets = ops.concatenate([targets, ops.tile(levels[..., None], (1, 1, height * width))], axis=1)
    return ops.reshape(ops.swapaxes(targets, 1, 2), (-1, height, width, len(card.planes)))
