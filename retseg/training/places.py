"""Where patches are cut: in which photo, and around which pixel."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import accumulate
from random import Random
from typing import Any

import cv2
import numpy as np

from retseg._support.errors import RetsegError
from retseg._support.progress import Bar
from retseg.anatomy import foreground
from retseg.datasets import Dataset
from retseg.inference.card import Card
from retseg.inference.segmenter import Segmenter
from retseg.inference.steps import CloseUp
from retseg.training.experiment import Experiment
from retseg.training.store import Stored, Views, store
from retseg.training.views import close_ups, small_frame

_UNLIT = 20
_CLOSE_UP_SHARE = 0.6
_BRIGHT_DRAWS = 60
_LABELLED = 0.2  # of a pixel

Place = tuple[Stored, tuple[int, int]]  # with a row and a column


class _Pool:
    """Photos, each with some of its places. A data set is drawn by its weight, whatever its size."""

    def __init__(self, data: Dataset, photos: Iterable[tuple[Stored, Any]]) -> None:
        sets = defaultdict(list)
        for photo, spots in photos:
            if spots is None or len(spots):
                sets[photo.source].append((photo, spots))
        self.sets = [sets[name] for name in sorted(sets)]
        self.weights = list(accumulate(data.parts.get(name, data).weight for name in sorted(sets)))

    def __bool__(self) -> bool:
        return bool(self.sets)

    def draw(self, rng: Random) -> tuple[Stored, Any]:
        return _any_of(self.sets[bisect(self.weights, rng.random() * self.weights[-1])], rng)


class Places:
    """They are drawn with Python's own generator, which gives a single number ten times as fast as NumPy's."""

    def __init__(self, data: Dataset, experiment: Experiment, card: Card, parent: Segmenter | None) -> None:
        self.settings, self.fundus = experiment.patches, card.scaling.fundus
        if self.settings.mistakes and (parent is None or set(parent.names).isdisjoint(card.classes)):
            raise RetsegError("patches.mistakes needs a model to start from (--from) that knows some of these classes")
        views: dict[str, Views] = {"whole": lambda frame, _: [frame]}
        if self.settings.frames and self.fundus:
            views["frames"] = small_frame
        if close_up := card.step(CloseUp):
            views["close"] = partial(close_ups, px=close_up.side_px, rng=np.random.default_rng(experiment.seed))
        stored = store(data, card, views)
        self.whole, self.frames, self.close_ups = (
            _Pool(data, ((one, None) for one in stored.get(kind, ()))) for kind in ("whole", "frames", "close")
        )
        photos = stored["whole"]
        self.sizes = [one.photo.shape[:2] for one in photos]  # at the working scale
        shares = np.ma.array([one.shares for one in photos], mask=[one.unknown[: len(one.shares)] for one in photos])
        self.is_rare = shares.mean(axis=0).filled(1) < self.settings.rare_below
        rare = np.flatnonzero(self.is_rare)
        self.rare = list(filter(None, (_Pool(data, ((one, one.spots[index]) for one in photos)) for index in rare)))
        # Beside a rare class, the stray pixels of a common one would take all the patches.
        names = foreground(card.classes, card.task)
        watched = {names[index]: int(index) for index in (rare if len(rare) else range(len(self.is_rare)))}
        level = self.settings.mistaken_above
        self.mistakes = _Pool(data, _mistakes(photos, parent, watched, level) if parent else ())

    def draw(self, rng: Random) -> Place:
        close = self.close_ups.sets and rng.random() < _CLOSE_UP_SHARE
        if not close and self.rare and rng.random() < self.settings.focus:
            return self.near_rare(rng)
        if self.settings.mistakes and self.mistakes and rng.random() < self.settings.mistakes:
            return self._near(self.mistakes, rng)
        framed = self.settings.frames and self.frames and rng.random() < self.settings.frames
        stored, _ = (self.close_ups if close else self.frames if framed else self.whole).draw(rng)
        if self.settings.bright and rng.random() < self.settings.bright:
            places = (_anywhere(stored, rng) for _ in range(_BRIGHT_DRAWS))
            return stored, max(places, key=stored.photo[..., 1].item)
        centre = _anywhere(stored, rng)
        # A patch of bare surround teaches little, so it takes a second draw to get one.
        return stored, _anywhere(stored, rng) if self.fundus and max(stored.photo[centre].tolist()) < _UNLIT else centre

    def near_rare(self, rng: Random) -> Place:
        return self._near(_any_of(self.rare, rng), rng)

    def _near(self, pool: _Pool, rng: Random) -> Place:
        stored, spots = pool.draw(rng)
        down, across = (rng.randint(-side // 3, side // 3) for side in self.settings.size)
        row, column = _any_of(spots, rng).tolist()
        return stored, (row + down, column + across)


def _mistakes(
    photos: list[Stored], model: Segmenter, classes: dict[str, int], level: float
) -> Iterator[tuple[Stored, np.ndarray]]:
    with Bar("looking for mistakes", len(photos)) as bar:
        for one in photos:
            if known := {name: at for name, at in classes.items() if name in model.names and not one.unknown[at]}:
                yield one, _false_spots(one, model, known, level)
            bar.advance()


def _false_spots(stored: Stored, model: Segmenter, classes: dict[str, int], level: float) -> np.ndarray:
    """(N, 2): the middle of each patch that the model marks as one of these classes, and the labels do not."""
    planes = model.predict_view(stored.photo)
    marked = np.any([planes[name] > level for name in classes], axis=0)
    labelled = cv2.dilate(stored.planes[list(classes.values())].max(axis=0), np.ones((9, 9))) > 255 * _LABELLED
    return cv2.connectedComponentsWithStats((marked & ~labelled).astype(np.uint8))[3][1:, ::-1].astype(int)


def _anywhere(stored: Stored, rng: Random) -> tuple[int, int]:
    height, width, _ = stored.photo.shape
    return int(rng.random() * height), int(rng.random() * width)


def _any_of(things: Any, rng: Random) -> Any:
    return things[int(rng.random() * len(things))]
