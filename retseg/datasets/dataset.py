"""What a data set is, once read."""

import dataclasses
from dataclasses import dataclass, field, replace
from importlib.resources.abc import Traversable
from typing import Any

import numpy as np

from retseg._support.errors import RetsegError, unknown
from retseg._support.progress import say
from retseg.datasets.corrected import ResultMasks
from retseg.datasets.scheme import LabelFiles, Scheme
from retseg.images.field import Field
from retseg.images.fingerprint import same_photo

SPLITS = ("train", "val", "test")
_UNCHECKED = Field.whole((0, 0))


@dataclass(frozen=True)
class Sample:
    name: str  # the photo's path below its images folder
    photo: Traversable
    labels: LabelFiles | None
    split: str | None = None
    group: str = ""  # eye, patient or animal
    field: Traversable | None = None  # a given field of view, for scoring
    found_field: Field = _UNCHECKED  # the data check's, with the photo's size
    fingerprint: str = ""
    label_checksum: str = ""
    source: str = ""  # the data set's name
    label_turn: int = 1  # the EXIF orientation that its labels lack
    cell_count: int | None = None  # from counts.csv, for labels in which touching cells merge
    values: dict[str, Any] = dataclasses.field(default_factory=dict)  # the known points, labels and scores


@dataclass
class Findings:
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def raise_errors(self, subject: object) -> None:
        if self.errors:
            count = f"{len(self.errors)} problems" if len(self.errors) > 1 else "1 problem"
            raise RetsegError("\n  - ".join([f"the data check found {count} in {subject}:", *self.errors]))


@dataclass
class Dataset:
    name: str
    samples: list[Sample]
    scheme: Scheme
    credits: tuple[str, ...] = ()
    findings: Findings = field(default_factory=Findings)
    weight: float = 1  # in drawing patches from combined sets
    teacher: str | None = None  # the model that labels its photos
    parts: dict[str, "Dataset"] = field(default_factory=dict)  # of combined sets, by name
    unjudged: Scheme | None = None  # before the data check told layers from cells

    def as_begun(self, stored: Scheme) -> "Dataset":
        """With the scheme that a run has stored, if it differs only in what the data check judged of cells."""
        asked, judged = self.unjudged, self.scheme
        if not asked or asked.cells not in (None, stored.cells) or asked.cell_px not in (None, stored.cell_px):
            return self
        if stored.overlapping().names != judged.overlapping().names:
            return self
        if stored == judged or stored.but(cells=judged.cells, cell_px=judged.cell_px) != judged:
            return self
        say(f"The run goes on with the layers and cells of {self.name} as it began them, in its own classes.toml.")
        return replace(self, scheme=stored)

    def part_of(self, sample: Sample) -> "Dataset":
        """It may lack some classes. These are then unknown in the photo, not absent."""
        return self.parts.get(sample.source, self)

    @property
    def has_masks(self) -> bool:
        return any(sample.labels for sample in self.samples)

    @property
    def is_of_results(self) -> bool:
        return any(isinstance(sample.labels, ResultMasks) for sample in self.samples)

    @property
    def teachers(self) -> list[str]:
        return sorted({part.teacher for part in (self, *self.parts.values()) if part.teacher})

    def split(self, name: str) -> list[Sample]:
        if name not in (*SPLITS, "all"):
            raise unknown("split", name, (*SPLITS, "all"))
        return [sample for sample in self.samples if name in (sample.split, "all")]

    @property
    def train(self) -> list[Sample]:
        return self.split("train")

    @property
    def val(self) -> list[Sample]:
        return self.split("val")

    @property
    def test(self) -> list[Sample]:
        return self.split("test")


def among(samples: list[Sample], fingerprints: tuple[str, ...]) -> list[Sample]:
    """The samples that are copies of one of those photos."""
    seen = same_photo([sample.fingerprint for sample in samples], fingerprints).any(axis=1)
    return [samples[index] for index in np.flatnonzero(seen)]
