"""The host's part of a batch: patches as bytes. They depend on the seed and the step alone, so a run resumes."""

from functools import partial
from itertools import compress
from random import Random
from typing import Any

import cv2
import numpy as np

from retseg._support.errors import RetsegError
from retseg._support.machine import cores
from retseg.datasets import Dataset
from retseg.inference.card import Card
from retseg.inference.outputs import Label, Score
from retseg.inference.segmenter import Segmenter
from retseg.training.augment.base import Look, Move
from retseg.training.augment.patch import Finish, Patch
from retseg.training.augment.pose import Poses
from retseg.training.experiment import Experiment
from retseg.training.places import Place, Places
from retseg.training.step import Batch
from retseg.training.values import levels

# Small batches are cut several at a time, in a round, which spreads the time that Python takes for each call.
_ROUND_PATCHES, _ROUND_PX = 32, 2**21
_SEEDS = 2**24  # as many as a float32 holds
_MOST_THREADS = 16


def cutting_threads() -> int:
    return min(cores(), _MOST_THREADS)


class PatchCutter:
    def __init__(self, data: Dataset, experiment: Experiment, card: Card, parent: Segmenter | None = None) -> None:
        self.settings, self.seed, self.card = experiment.patches, experiment.seed, card
        self.moves = [one for _, one in experiment.augment if isinstance(one, Move) and one.chance]
        self.looks = [one for _, one in experiment.augment if isinstance(one, Look) and one.chance]
        self.fundus = card.scaling.fundus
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

    def cut(self, step: int) -> Batch:
        """The host's part of a batch."""
        return Batch(*(part[step % self.round] for part in self.cut_round(step // self.round)))

    def cut_round(self, number: int) -> list[np.ndarray]:
        """The parts of a `Batch`, with a first axis for the round's steps."""
        rng, count = np.random.default_rng([self.seed, number]), self.round * self.settings.batch
        placing = Random(rng.random())
        places = [self.places.draw(placing) for _ in range(count)]
        photos, labels, mirrored = self._cut_out(places, rng)
        values = [
            self._mirrored(one.values) if turn else one.values for (one, _), turn in zip(places, mirrored, strict=True)
        ]
        raw = (rng.random(count) < 0.5) & bool(self.places.frames)
        drawn = rng.random((count, len(self.looks))) < [look.chance for look in self.looks]
        finishes = np.tile(Finish().numbers(), (count, 1))
        donor = partial(self._donor, placing, rng) if self.places.rare else None
        for index in np.flatnonzero(raw | drawn.any(axis=1)):
            masks = labels[index, : len(places[index][0].shares)].transpose(1, 2, 0)
            patch = Patch(photos[index], masks, dict(values[index]), donor, self.fundus, raw[index], rng)
            if patch.raw and patch.lit is not None:
                patch.narrow_to(patch.lit, rng)
            for look in compress(self.looks, drawn[index]):
                look(patch, rng)
            patch.write_back()
            finishes[index], values[index] = patch.finish.numbers(), patch.values
        notes = [finishes, raw | (not self.fundus), rng.integers(_SEEDS, size=count)]
        notes += [~np.array([stored.unknown for stored, _ in places])]
        notes += [np.array([levels(one, some.get(one.name)) for some in values]) for one in self.uniform]
        parts = photos, labels, np.column_stack(notes).astype(np.float32)
        return [part.reshape(self.round, -1, *part.shape[1:]) for part in parts]

    def _cut_out(self, places: list[Place], rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, list[bool]]:
        """(B, h, w, 3) photos and (B, N, h, w) planes in bytes, and which of them are mirrored."""
        count, size = len(places), self.settings.size
        poses = Poses(count, size, self.upright)
        for move in self.moves:
            move(poses, np.flatnonzero(rng.random(count) < move.chance), rng)
        # As in prediction, a patch stays within the photo where it fits.
        stored, centres = zip(*places, strict=True)
        sides = np.array([one.photo.shape for one in stored])[:, :2]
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
        return Patch(photo, planes[: len(stored.shares)].transpose(1, 2, 0), {})
