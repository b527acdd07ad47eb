"""An endless tf.data stream of augmented patches. A batch depends on the seed and its step alone, so a run resumes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import cv2
import numpy as np
import tensorflow as tf

from retseg._support.errors import RetsegError
from retseg.datasets import Dataset
from retseg.images.frame import Scaling
from retseg.inference.card import Card
from retseg.inference.outputs import Label, Score
from retseg.inference.segmenter import Segmenter
from retseg.inference.steps import CloseUp
from retseg.training.augment.base import Look, Move, Patch, Pose
from retseg.training.cards import card_for
from retseg.training.experiment import Experiment
from retseg.training.migration import overlaid
from retseg.training.store import Stored, Views, store
from retseg.training.values import levels
from retseg.training.views import close_ups, small_frame

_UNLIT = 20
_CLOSE_UP_SHARE = 0.6
_BRIGHT_DRAWS = 60
_LABELLED = 0.2  # of a pixel


class _Pool:
    """Photos, each with some of its places. A data set is drawn by its weight, whatever its size."""

    def __init__(self, data: Dataset, photos: Iterable[tuple[Stored, Any]]) -> None:
        self.sets = defaultdict(list)
        for photo, spots in photos:
            if spots is None or len(spots):
                self.sets[photo.source].append((photo, spots))
        self.weights = np.cumsum([data.parts.get(name, data).weight for name in sorted(self.sets)])

    def __bool__(self) -> bool:
        return bool(self.sets)

    def draw(self, rng: np.random.Generator) -> tuple[Stored, Any]:
        return _any_of(self.sets[sorted(self.sets)[self.weights.searchsorted(rng.random() * self.weights[-1])]], rng)


class PatchSampler:
    def __init__(self, data: Dataset, experiment: Experiment, card: Card, parent: Segmenter | None = None) -> None:
        self.settings, self.augment, self.seed, self.card = (
            experiment.patches,
            experiment.augment,
            experiment.seed,
            card,
        )
        self.fundus, self.exclusive = card.scaling.fundus, card.task == "exclusive"
        self.uniform = [one for one in card.outputs if isinstance(one, Label | Score)]
        self.swaps = {one.name: one.swaps for one in self.uniform if isinstance(one, Label) and one.swaps}
        if self.swaps and self.settings.upright is False:  # Turned by half, a left eye looks like a right one.
            raise RetsegError(f"{', '.join(self.swaps)} swaps in a mirror, so patches.upright cannot be false")
        by_default = bool(self.swaps) or (self.exclusive and not self.fundus)
        self.upright = by_default if self.settings.upright is None else self.settings.upright
        # A mirrored margin would show a point twice.
        self.padding = "constant" if self.fundus or card.planes != card.classes else "symmetric"
        if self.settings.mistakes and (parent is None or not card.classes or parent.card.classes != card.classes):
            raise RetsegError("patches.mistakes needs a model with the same classes to start from (--from)")

        views: dict[str, Views] = {"whole": lambda frame, _: [frame]}
        if self.settings.frames and self.fundus:
            views["frames"] = small_frame
        if close_up := card.step(CloseUp):
            views["close"] = partial(close_ups, px=close_up.side_px, rng=np.random.default_rng(self.seed))
        stored = store(data, card, views)
        self.whole, self.frames, self.close_ups = (
            _Pool(data, ((one, None) for one in stored.get(kind, ()))) for kind in ("whole", "frames", "close")
        )
        photos = stored["whole"]
        level = self.settings.mistaken_above
        self.mistakes = _Pool(data, ((one, _false_spots(one, parent, level)) for one in photos if parent))
        shares = np.ma.array([one.shares for one in photos], mask=[one.unknown[: len(one.shares)] for one in photos])
        rare = np.flatnonzero(shares.mean(axis=0).filled(1) < self.settings.rare_below)
        self.rare = list(filter(None, (_Pool(data, ((one, one.spots[index]) for one in photos)) for index in rare)))

    def batch(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        """(B, h, w, 3) RGB in 0–1, and (B, h, w, the card's planes) shares in which −1 is to be ignored."""
        rng = np.random.default_rng([self.seed, int(step)])
        photos, targets = zip(*(self._example(rng) for _ in range(self.settings.batch)), strict=True)
        return np.stack(photos), np.stack(targets)

    def stream(self, start: int = 0) -> tf.data.Dataset:
        shapes = [(self.settings.batch, *self.settings.size, channels) for channels in (3, len(self.card.planes))]

        def batch(step: Any) -> tuple[Any, ...]:
            return tuple(map(tf.ensure_shape, tf.numpy_function(self.batch, [step], [tf.float32] * 2), shapes))

        options = tf.data.Options()
        options.autotune.enabled = False  # Its thread can take a minute to stop, at the end of every `fit`.
        options.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.OFF
        return tf.data.Dataset.counter(start).map(batch).prefetch(4).with_options(options)

    def _example(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        stored, centre = self._place(rng)
        patch, points, ignored = self._cut(stored, centre, rng)
        if self.fundus:
            patch.raw = bool(self.frames) and rng.random() < 0.5
            patch.narrow_to((patch.photo @ np.ones((3, 1), np.float32) > 0).astype(np.float32), rng)
        for look in self._drawn(Look, rng):
            look(patch, rng)
            patch.photo = patch.photo.clip(0, 1)
        photo = patch.photo if patch.raw or patch.lit is None or patch.lit.all() else patch.photo * (patch.lit > 0)
        targets = np.dstack([patch.masks, points]) if points.size else patch.masks
        targets[..., stored.unknown] = -1
        if self.exclusive:
            targets = np.dstack([np.where(stored.unknown.any(), -1, (1 - targets.sum(axis=2)).clip(0)), targets])
        targets[ignored, : len(self.card.classes)] = -1
        if uniform := [level for one in self.uniform for level in levels(one, patch.values.get(one.name))]:
            targets = np.dstack([targets, np.full((*self.settings.size, len(uniform)), uniform, np.float32)])
        return photo, targets

    def _drawn(self, kind: type[Move | Look], rng: np.random.Generator) -> Iterator[Any]:
        return (one for _, one in self.augment if isinstance(one, kind) and one.chance and rng.random() < one.chance)

    def _cut(self, stored: Stored, centre: np.ndarray, rng: np.random.Generator) -> tuple[Patch, np.ndarray, Any]:
        """The patch, its points' planes, and which pixels of its masks are to be ignored."""
        pose = Pose(self.settings.size, self.upright)
        for move in self._drawn(Move, rng):
            move(pose, rng)
        # As in prediction, a patch stays within the photo where it fits.
        sides = np.array(stored.pixels.shape[:2])
        fitting = np.minimum(self.settings.size, sides)
        photo, labels = pose.cut(stored.pixels, centre.clip(fitting // 2, sides - (fitting + 1) // 2), self.padding)
        parts = photo, labels[..., : len(stored.shares)], labels[..., len(stored.shares) : -1]
        photo, masks, points = (np.multiply(part, 1 / 255, dtype=np.float32) for part in parts)
        values = dict(stored.values)
        for name, pair in self.swaps.items():
            if pose.mirrored and values.get(name) in pair:
                values[name] = pair[values[name] == pair[0]]
        donor = (lambda: self._cut(*self._near(_any_of(self.rare, rng), rng), rng)[0]) if self.rare else None
        return Patch(photo, masks, values, donor), points, labels[..., -1] > 127

    def _place(self, rng: np.random.Generator) -> tuple[Stored, np.ndarray]:
        close = self.close_ups and rng.random() < _CLOSE_UP_SHARE
        if not close and self.rare and rng.random() < self.settings.focus:
            return self._near(_any_of(self.rare, rng), rng)
        if self.mistakes and rng.random() < self.settings.mistakes:
            return self._near(self.mistakes, rng)
        framed = self.frames and rng.random() < self.settings.frames
        stored, _ = (self.close_ups if close else self.frames if framed else self.whole).draw(rng)
        if self.settings.bright and rng.random() < self.settings.bright:
            places = rng.integers(stored.pixels.shape[:2], size=(_BRIGHT_DRAWS, 2))
            return stored, places[stored.pixels[(*places.T, 1)].argmax()]
        # A patch of bare surround teaches little, so it takes a second draw to get one.
        centre, second = rng.integers(stored.pixels.shape[:2], size=(2, 2))
        return stored, second if self.fundus and stored.pixels[(*centre,)][:3].max() < _UNLIT else centre

    def _near(self, pool: _Pool, rng: np.random.Generator) -> tuple[Stored, np.ndarray]:
        (stored, spots), size = pool.draw(rng), np.array(self.settings.size)
        return stored, _any_of(spots, rng) + rng.integers(-size // 3, size // 3 + 1)


def _false_spots(photo: Stored, model: Segmenter, level: float) -> np.ndarray:
    """(N, 2): the middle of each patch that the model marks and the labels do not."""
    planes, classes = model.predict_view(photo.pixels[..., :3]), len(model.names)
    marked = (np.dstack([planes[name] for name in model.names]) > level) & ~photo.unknown[:classes]
    labelled = cv2.dilate(photo.pixels[..., 3 : 3 + classes].max(axis=2), np.ones((9, 9))) > 255 * _LABELLED
    false = (marked.any(axis=2) & ~labelled).astype(np.uint8)
    return cv2.connectedComponentsWithStats(false)[3][1:, ::-1].astype(int)


def _any_of(things: Any, rng: np.random.Generator) -> Any:
    return things[rng.integers(len(things))]


def patches(
    data: Dataset, *, scaling: Scaling | None = None, seed: int = 0, augment: Any = None, **settings: Any
) -> tf.data.Dataset:
    """Endless (photos, targets) batches from the training split, by an experiment's `augment` and `patches`."""
    given = overlaid({"model": "custom", "seed": seed, "patches": settings, "augment": augment or {}})
    card = card_for(data, scaling=scaling) if scaling else card_for(data)
    return PatchSampler(data, Experiment.parse(given, "patches"), card).stream()
