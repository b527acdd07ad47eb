"""An endless tf.data stream of augmented patches. A batch depends on the seed and its step alone, so a run resumes."""

from functools import partial
from typing import Any

import cv2
import numpy as np
import tensorflow as tf

from retseg._support.errors import RetsegError
from retseg.datasets import Dataset
from retseg.images.frame import Scaling
from retseg.inference.segmenter import Segmenter
from retseg.training.experiment import Patches
from retseg.training.geometry import cut
from retseg.training.looks import degrade, distract, halo, narrowed_field, paste, recolour, reflect, surround
from retseg.training.store import Stored, store
from retseg.training.views import close_ups, small_frame

_RARE_SHARE = 0.02
_UNLIT = 20
_NARROWED_SHARE = 0.15  # of the degraded patches
_CLOSE_UP_SHARE = 0.6
_BRIGHT_DRAWS = 60
_SUSPECTED = 0.2  # probability


class PatchSampler:
    def __init__(
        self, data: Dataset, settings: Patches, scaling: Scaling, seed: int = 0, parent: Segmenter | None = None
    ) -> None:
        self.exclusive, self.fundus, self.seed = data.scheme.task == "exclusive", scaling.fundus, seed
        self.classes = len(data.scheme.classes)
        by_default = settings.but(upright=self.exclusive and not self.fundus)
        self.settings = by_default if settings.upright is None else settings
        photos = store(data, scaling)
        self.sets = _by_source(photos)
        self.frames, self.close_ups = [], []
        if settings.frames and self.fundus:
            self.frames = _by_source(store(data, Scaling(fundus=False), small_frame))
        if side_px := getattr(scaling, "close_up_px", None):
            views = partial(close_ups, px=side_px, rng=np.random.default_rng(seed))
            self.close_ups = _by_source(store(data, scaling, views))
        self.mistakes = []
        if settings.mistakes:
            if parent is None or parent.card.classes != data.scheme.names:
                raise RetsegError("patches.mistakes needs a model with the same classes to start from (--from)")
            found = ([(one, spots) for one in some if len(spots := _false_spots(one, parent))] for some in self.sets)
            self.mistakes = list(filter(None, found))
        shares = np.mean([one.shares for one in photos], axis=0)
        rare = np.flatnonzero((shares > 0) & (shares < _RARE_SHARE))
        self.rare = [[(one, one.spots[index]) for one in photos if len(one.spots[index])] for index in rare]

    def batch(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        """(B, h, w, 3) RGB in 0–1, and (B, h, w, classes) shares in which −1 is to be ignored."""
        rng = np.random.default_rng([self.seed, int(step)])
        photos, targets = zip(*(self._patch(rng) for _ in range(self.settings.batch)), strict=True)
        return np.stack(photos), np.stack(targets)

    def stream(self, start: int = 0) -> tf.data.Dataset:
        shapes = [(self.settings.batch, *self.settings.size, channels) for channels in (3, self.classes)]

        def batch(step: Any) -> tuple[Any, ...]:
            return tuple(map(tf.ensure_shape, tf.numpy_function(self.batch, [step], [tf.float32] * 2), shapes))

        options = tf.data.Options()
        options.autotune.enabled = False  # Its thread can take a minute to stop, at the end of every `fit`.
        options.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.OFF
        return tf.data.Dataset.counter(start).map(batch).prefetch(4).with_options(options)

    def _patch(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        stored, centre = self._place(rng)
        photo, targets, ignored = self._cut(stored, centre, rng)
        lit = (photo[..., :1] + photo[..., 1:2] + photo[..., 2:] > (0 if self.fundus else -1)).astype(np.float32)
        if self.rare and self.settings.paste and rng.random() < self.settings.paste:
            donor, lesions, _ = self._cut(*self._near(self.rare, rng), rng)
            lesions = lesions * lit if lit.min() < 1 else lesions
            photo, targets = paste(photo, donor, lesions, rng), np.maximum(targets, lesions)
        if self.settings.haloes and rng.random() < self.settings.haloes:
            photo = halo(photo, targets[..., 0], rng)
        if self.settings.reflections and rng.random() < self.settings.reflections:
            photo = reflect(photo, targets, rng)
        if self.settings.colour:
            photo = recolour(photo, self.settings.colour, rng)
        degraded = rng.random() < self.settings.degrade
        if degraded and self.fundus and rng.random() < _NARROWED_SHARE:
            field = narrowed_field(photo.shape, rng)
            lit, targets = lit * field, targets * (field > 0.3)
        # `segment` blackens the surround, but a device file gets it as it is.
        raw = self.frames and rng.random() < 0.5
        if lit.min() < 1:
            photo = photo * lit + (surround(photo.shape, rng) * (1 - lit) if raw else 0)
        if rng.random() < self.settings.distract:
            photo = distract(photo, rng)
        if degraded:
            photo = degrade(photo, rng)
        if self.exclusive:
            targets = np.dstack([(1 - targets.sum(axis=2)).clip(0), targets])
        photo = photo if raw or lit.min() > 0 else photo * (lit > 0)
        return photo, np.where(ignored, np.float32(-1), targets) if ignored.any() else targets

    def _cut(self, stored: Stored, centre: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        """The photo, its targets, and where they are to be ignored."""
        # As in prediction, a patch stays within the photo where it fits.
        sides = np.array(stored.pixels.shape[:2])
        fitting = np.minimum(self.settings.size, sides)
        centre = centre.clip(fitting // 2, sides - (fitting + 1) // 2)
        photo, labels = cut(stored.pixels, centre, self.settings, rng, mirror=not self.fundus)
        photo, targets = (np.multiply(part, 1 / 255, dtype=np.float32) for part in (photo, cv2.merge(labels[:-1])))
        ignored = labels[-1][..., None] > 127
        return photo, np.atleast_3d(targets), ignored | stored.unknown if stored.unknown.any() else ignored

    def _place(self, rng: np.random.Generator) -> tuple[Stored, np.ndarray]:
        close = self.close_ups and rng.random() < _CLOSE_UP_SHARE
        if not close and self.rare and rng.random() < self.settings.focus:
            return self._near(self.rare, rng)
        if self.mistakes and rng.random() < self.settings.mistakes:
            return self._near(self.mistakes, rng)
        framed = self.frames and rng.random() < self.settings.frames
        stored = _any_of(_any_of(self.close_ups if close else self.frames if framed else self.sets, rng), rng)
        if self.settings.bright and rng.random() < self.settings.bright:
            places = rng.integers(stored.pixels.shape[:2], size=(_BRIGHT_DRAWS, 2))
            return stored, places[stored.pixels[(*places.T, 1)].argmax()]
        # A patch of bare surround teaches little, so it takes a second draw to get one.
        centre, second = rng.integers(stored.pixels.shape[:2], size=(2, 2))
        return stored, second if self.fundus and stored.pixels[(*centre,)][:3].max() < _UNLIT else centre

    def _near(
        self, kinds: list[list[tuple[Stored, np.ndarray]]], rng: np.random.Generator
    ) -> tuple[Stored, np.ndarray]:
        stored, spots = _any_of(_any_of(kinds, rng), rng)
        size = np.array(self.settings.size)
        return stored, _any_of(spots, rng) + rng.integers(-size // 3, size // 3 + 1)


def _false_spots(photo: Stored, model: Segmenter) -> np.ndarray:
    """(N, 2): the middle of each patch that the model marks and the labels do not."""
    labels = photo.pixels[..., 3:-1]
    marked = np.dstack(list(model.predict_view(photo.pixels[..., :3]).values()))[..., -labels.shape[2] :] > _SUSPECTED
    labelled = np.atleast_3d(cv2.dilate(labels.max(axis=2), np.ones((9, 9)))) > 0
    false: np.ndarray = np.max(marked & ~labelled, axis=2).astype(np.uint8)
    return cv2.connectedComponentsWithStats(false)[3][1:, ::-1].astype(int)


def _any_of(things: Any, rng: np.random.Generator) -> Any:
    return things[rng.integers(len(things))]


def _by_source(photos: list[Stored]) -> list[list[Stored]]:
    """Each data set gets the same share, whatever its size."""
    return [[one for one in photos if one.source == name] for name in sorted({one.source for one in photos})]


def patches(data: Dataset, *, scaling: Scaling | None = None, seed: int = 0, **settings: Any) -> tf.data.Dataset:
    """Endless (photos, targets) batches from the training split. `settings` are those of an experiment's `patches`."""
    scaling = scaling or Scaling(fundus=bool(data.scheme.fundus))
    return PatchSampler(data, Patches.parse(settings, "patches"), scaling, seed).stream()
