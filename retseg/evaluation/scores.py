"""A model's counts on a set of photos, the scores that follow, and the folder that keeps them."""

import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from retseg._support.csv_files import write_table
from retseg._support.errors import RetsegError, unknown
from retseg._support.files import read_text, replacing, write_text
from retseg._support.settings import Settings
from retseg._support.version import __version__
from retseg.anatomy import Task
from retseg.scoring.counts import class_means, scores
from retseg.scoring.intervals import Estimate, bootstrap

SCORES_FILE, _COUNTS_FILE = "scores.json", "counts.npz"
REGIONS = {"field": "inside the field of view", "image": "over the whole image"}


class Photo(Settings):
    name: str
    group: str
    fingerprint: str


class Protocol(Settings):
    """What was scored, on what."""

    format_version: Literal[1] = 1
    retseg_version: str = __version__
    model: str
    data: str
    split: str
    classes: tuple[str, ...]
    task: Task
    regions: dict[str, str]  # each with a description; the first is the headline
    note: str = ""
    training: dict[str, Any] = {}
    seconds_per_photo: float | None = None
    photos: tuple[Photo, ...]


@dataclass(frozen=True)
class Scores:
    protocol: Protocol
    counts: dict[str, np.ndarray]  # by region: (photos, classes, N)

    @property
    def region(self) -> str:
        return next(iter(self.protocol.regions))

    def _chosen(self, region: str, classes: Sequence[str]) -> tuple[np.ndarray, Task]:
        if region not in self.counts:
            raise unknown("region", region, self.counts)
        if strangers := [name for name in classes if name not in self.protocol.classes]:
            raise unknown("class", strangers[0], self.protocol.classes)
        if not classes:
            return self.counts[region], self.protocol.task
        return self.counts[region][:, [self.protocol.classes.index(name) for name in classes]], "overlapping"

    def pooled(self, region: str, classes: Sequence[str] = ()) -> dict[str, Estimate]:
        """Each metric over all photos' pixels, averaged over `classes` or else over all."""
        counts, task = self._chosen(region, classes)
        return bootstrap(counts, [photo.group for photo in self.protocol.photos], partial(class_means, task=task))

    def per_photo(self, region: str, classes: Sequence[str] = ()) -> dict[str, np.ndarray]:
        return class_means(*self._chosen(region, classes))

    @cached_property
    def summary(self) -> dict[tuple[str, str], dict[str, Estimate]]:
        """By region and class. With several classes, "mean" comes last."""
        names, summary = self.protocol.classes, {}
        for region in self.counts:
            for name in names if len(names) > 1 else ():
                estimates = self.pooled(region, [name])
                summary[region, name] = {key: value for key, value in estimates.items() if key not in ("miou", "mpa")}
            summary[region, "mean" if len(names) > 1 else names[0]] = self.pooled(region)
        return summary

    def save(self, out: Path) -> None:
        rows = (
            {"region": region, "class": name, "metric": metric} | estimate._asdict()
            for (region, name), estimates in self.summary.items()
            for metric, estimate in estimates.items()
        )
        write_table(out / "summary.csv", rows)
        write_table(out / "photos.csv", self._photo_rows())
        with replacing(out / _COUNTS_FILE) as partial_file:
            np.savez_compressed(partial_file, allow_pickle=False, **self.counts)
        write_text(out / SCORES_FILE, self.protocol.model_dump_json(indent=1) + "\n")

    def _photo_rows(self) -> Iterator[dict[str, object]]:
        for region, counts in self.counts.items():
            values = scores(counts)
            for row, photo in enumerate(self.protocol.photos):
                for column, name in enumerate(self.protocol.classes):
                    metrics: dict[str, object] = {metric: float(some[row, column]) for metric, some in values.items()}
                    yield {"image": photo.name, "group": photo.group, "region": region, "class": name, **metrics}


def read_scores(folder: Path) -> Scores:
    protocol = Protocol.parse(read_text(folder / SCORES_FILE), folder / SCORES_FILE)
    try:
        with np.load(folder / _COUNTS_FILE) as stored:
            return Scores(protocol, {region: stored[region] for region in protocol.regions})
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        raise RetsegError(f"{folder / _COUNTS_FILE} is missing or damaged; evaluate again") from None
