"""The host's part of a batch: patches as bytes. They depend on the seed and the step alone, so a run resumes."""

from collections.abc import Callable, Mapping
from functools import partial
from random import Random
from typing import Any

import cv2
import numpy as np

from retseg._support.errors import RetsegError
from retseg._support.machine import cores
from retseg.anatomy import foreground
from retseg.datasets import Dataset
from retseg.inference.card import Card
from retseg.inference.outputs import Label, Score
from retseg.inference.segmenter import Segmenter
from retseg.layers.effects import DRAWS
from retseg.training.augment import Degrade
from retseg.training.augment.base import Augmentation, Effect, Look, Move
from retseg.training.augment.patch import Patch
from retseg.training.augment.pose import Poses
from retseg.training.experiment import Experiment
from retseg.training.places import Place, Places
from retseg.training.values import levels

# Small batches are cut several at a time, in a round, which spreads the time that Python takes for each call.
_ROUND_PATCHES, _ROUND_PX = 32, 2**21
_MOST_THREADS = 16
_EFFECT_DRAWS = 2 * DRAWS  # An effect has one layer or two.

# What the host hands over, with B patches and N planes: each class but a background, and each point.
#   photos          (B, h, w, 3) bytes
#   labels          (B, N + 1, h, w) bytes; the last plane is what to ignore
#   known           (B, N): whether the photo's labels speak of that plane
#   keeps_surround  (B,): whether black is a colour like any other there
#   levels          (B, ·), if there are labels or scores: the target of each of their planes
#   colour, blur... (B, ·) for each effect in use: the random numbers of its layers
Batch = dict[str, Any]


def cutting_threads() -> int:
    return min(cores(), _MOST_THREADS)


class PatchCutter:
    def __init__(self, data: Dataset, experiment: Experiment, card: Card, parent: Segmenter | None = None) -> None:
        self.settings, self.seed, self.card = experiment.patches, experiment.seed, card
        self.moves = [one for _, one in experiment.augment if isinstance(one, Move) and one.chance]
        self.degrade = next(one for _, one in experiment.augment if isinstance(one, Degrade))
        used = {name: one for name, one in experiment.augment if one.chance or self._share_when_degraded(name)}
        self.looks = {name: one for name, one in used.items() if isinstance(one, Look)}
        self.effects = {name: one for name, one in used.items() if isinstance(one, Effect)}
        self.fundus = card.scaling.fundus
        self.classes = tuple(foreground(card.classes, card.task))
        self.uniform = [one for one in card.outputs if isinstance(one, Label | Score)]
        self.swaps = {one.name: one.swaps for one in self.uniform if isinstance(one, Label) and one.swaps}
        if self.swaps and self.settings.upright is False:  # Turned by half, a left eye looks like a right one.
            raise RetsegError(f"{', '.join(self.swaps)} swaps in a mirror, so patches.upright cannot be false")
        by_default = bool(self.swaps) or (card.task == "exclusive" and not self.fundus)
        self.upright = by_default if self.settings.upright is None else self.settings.upright
        # A mirrored margin would show a point twice.
        self.border = cv2.BORDER_CONSTANT if self.fundus or card.planes != card.classes else cv2.BORDER_REFLECT
        self.places = Places(data, experiment, card, parent)
        batch, (height, width) = self.settings.batch, self.settings.size
        self.round = max(1, min(_ROUND_PATCHES // batch, _ROUND_PX // (batch * height * width)))  # in steps
        # Cut now, so that a fault shows before the run's folder is begun.
        self.layout = {name: (part.shape, part.dtype) for name, part in self.cut_round(0).items()}

    def cut(self, step: int) -> Batch:
        return {name: part[step % self.round] for name, part in self.cut_round(step // self.round).items()}

    def rounds(self, start: int, stop: int) -> range:
        """Those that hold these steps."""
        return range(start // self.round, -(-stop // self.round))

    def cut_round(self, number: int, ready: Callable[[int], object] = int) -> Batch:
        """With a first axis for the round's steps, each of which `ready` is then told."""
        rng, count = np.random.default_rng([self.seed, number]), self.round * self.settings.batch
        placing = Random(rng.random())
        places = [self.places.draw(placing) for _ in range(count)]
        photos, labels, mirrored = self._cut_out(places, rng)
        values = [
            self._mirrored(one.values) if turn else one.values for (one, _), turn in zip(places, mirrored, strict=True)
        ]
        raw = (rng.random(count) < 0.5) & bool(self.places.frames)
        chosen = self._chosen(self.looks | self.effects, count, rng)
        donor = partial(self._donor, placing, rng) if self.places.rare else None
        for index in np.flatnonzero(np.any([raw, *(chosen[name] for name in self.looks)], axis=0)):
            masks = labels[index, : len(places[index][0].shares)].transpose(1, 2, 0)
            patch = Patch(photos[index], masks, dict(values[index]), donor, self.fundus, raw[index], self.classes)
            if patch.raw and patch.lit is not None:
                patch.narrow_to(patch.lit, rng)
            for name, look in self.looks.items():
                if chosen[name][index]:
                    look(patch, rng)
            patch.write_back()
            values[index] = patch.values
        batch = {"photos": photos, "labels": labels}
        # No booleans, since on several devices Keras first takes the mean of a batch.
        batch["keeps_surround"] = np.array(raw | (not self.fundus), np.float32)
        batch["known"] = 1 - np.array([stored.unknown for stored, _ in places], np.float32)
        if self.uniform:
            rows = [[level for one in self.uniform for level in levels(one, some.get(one.name))] for some in values]
            batch["levels"] = np.array(rows, np.float32)
        for name in self.effects:
            batch[name] = np.maximum(rng.random((count, _EFFECT_DRAWS), np.float32), ~chosen[name][:, None])
        for step in range(number * self.round, (number + 1) * self.round):
            ready(step)
        return {name: part.reshape(self.round, self.settings.batch, *part.shape[1:]) for name, part in batch.items()}

    def _share_when_degraded(self, name: str) -> float:
        return getattr(self.degrade, name, 0) if self.degrade.chance else 0

    def _chosen(self, kinds: Mapping[str, Augmentation], count: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """For each augmentation, the patches that get it: by its own chance, or as part of a poor camera."""
        degraded = rng.random(count) < self.degrade.chance
        return {
            name: rng.random(count) < np.maximum(one.chance, degraded * self._share_when_degraded(name))
            for name, one in kinds.items()
        }

    def _cut_out(self, places: list[Place], rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, list[bool]]:
        """(B, h, w, 3) photos and (B, N, h, w) planes in bytes, and which of them are mirrored."""
        count, size = len(places), self.settings.size
        poses = Poses(count, size, self.upright)
        for move in self.moves:
            move(poses, np.flatnonzero(rng.random(count) < move.chance), rng)
        # As in prediction, a patch stays within the photo where it fits. A label or a score is read from the whole
        # window, so there a smaller photo must also lie where prediction puts it, at the top left.
        stored, centres = zip(*places, strict=True)
        sides = np.array([one.photo.shape for one in stored])[:, :2]
        if self.uniform:
            sides = np.maximum(sides, size)
        fitting = np.minimum(size, sides)
        within = np.clip(centres, fitting // 2, sides - (fitting + 1) // 2)
        return *poses.cut(stored, within, len(stored[0].planes), self.border), poses.mirrored.tolist()

    def _mirrored(self, values: dict[str, Any]) -> dict[str, Any]:
        for name, pair in self.swaps.items():
            if values.get(name) in pair:
                values = values | {name: pair[values[name] == pair[0]]}
        return values

    def _donor(self, placing: Random, rng: np.random.Generator) -> Patch:
        stored, centre = self.places.near_rare(placing)
        (photo,), (planes,), _ = self._cut_out([(stored, centre)], rng)
        return Patch(photo, planes[: len(stored.shares)].transpose(1, 2, 0) * self.places.is_rare, {})
