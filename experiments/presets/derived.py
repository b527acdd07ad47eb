"""What all of a recipe's derived sets share: which photos of a public set they take, and where they are written."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import NonNegativeFloat

from experiments.data.sets import facts_of
from retseg._support.picking import spread
from retseg._support.settings import Settings
from retseg.datasets import Dataset, Sample, Scheme
from retseg.datasets.reading import list_dataset
from retseg.images.frame import Scaling


class Workshop(NamedTuple):
    data: Path  # holds the public sets
    work: Path  # gets the teachers, the derived sets and the stages' runs
    teachers: dict[str, str]  # by what they teach
    scaling: Scaling


class Derived(Settings):
    name: str
    photos: str = ""  # the public set; by default that of the same name
    classes: dict[str, Any] | list[str] = {}  # of its labels, unless it states them itself
    only: str = ""  # a pattern that the photos' names begin with
    where: dict[str, str] = {}  # patterns for the cells of its labels.csv
    most: int | None = None  # training photos, taken evenly
    most_val: int | None = 1
    credit: str = ""  # unless the set states it itself
    weights: tuple[NonNegativeFloat, ...]  # in drawing patches, for each stage

    def folder(self, shop: Workshop) -> Path:
        return shop.work / "sets" / self.name

    def source(self, shop: Workshop) -> Dataset:
        scheme = Scheme.parse({"classes": self.classes}, self.name) if self.classes else None
        return list_dataset(shop.data / (self.photos or self.name), scheme, loose=True)

    def samples(self, shop: Workshop) -> list[Sample]:
        """Never a test photo."""
        chosen = [one for one in self.source(shop).samples if re.match(self.only, one.name)]
        if self.where:
            rows = facts_of(shop.data / (self.photos or self.name))
            for column, pattern in self.where.items():
                chosen = [one for one in chosen if re.fullmatch(pattern, rows[one.name][column])]
        train, val = ([one for one in chosen if one.split == split] for split in ("train", "val"))
        return spread(train, self.most) + spread(val, self.most_val)

    def write(self, shop: Workshop, share: slice) -> None:
        for sample in self.samples(shop)[share]:
            self.write_sample(sample, shop)

    def write_sample(self, sample: Sample, shop: Workshop) -> None:
        """Into its split's folder. It may run beside others, in another process, and is called again after a stop."""
        raise NotImplementedError

    def scheme(self, shop: Workshop) -> dict[str, Any]:
        """For classes.toml, with values that JSON and TOML write alike."""
        raise NotImplementedError

    def originals(self, shop: Workshop) -> set[str]:
        """The fingerprints of the photos that it was made from, if its own are not like theirs."""
        return set()

    def is_written(self, shop: Workshop) -> bool:
        return (self.folder(shop) / "classes.toml").exists()

    def finish(self, shop: Workshop) -> None:
        credit = self.credit or ". ".join(self.source(shop).credits)
        settings = {"credit": credit, "fundus": True} | self.scheme(shop)
        lines = [f"{key} = {json.dumps(value)}\n" for key, value in settings.items()]
        (self.folder(shop) / "classes.toml").write_text("".join(lines), encoding="utf-8")
