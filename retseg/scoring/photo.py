"""Hold one photo's prediction against its label."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from PIL import Image

from retseg._support.errors import RetsegError
from retseg.anatomy import ARTERIES, VEINS, Task
from retseg.datasets import Sample, Scheme
from retseg.images.cells import number, separate
from retseg.images.labels import read_label
from retseg.images.overlay import overlay
from retseg.images.photo import Photo
from retseg.scoring.counts import count


@dataclass(frozen=True)
class Truth:
    classes: tuple[str, ...]
    task: Task
    planes: np.ndarray  # (classes, H, W)
    ignored: np.ndarray
    field: np.ndarray | None  # None: not a fundus photo
    cells: tuple[int, ...]  # the number in each class; 0 where they are not counted

    def region(self, name: str) -> np.ndarray:
        """The pixels that count: "field" or "image"."""
        return ~self.ignored & self.field if name == "field" and self.field is not None else ~self.ignored

    def count(
        self,
        masks: Mapping[str, np.ndarray],
        probabilities: Mapping[str, np.ndarray],
        region: str,
        *,
        centrelines: bool = False,
    ) -> np.ndarray:
        """(classes, N) counts. An exclusive task's background is whatever no mask claims."""
        if self.task == "exclusive":
            masks = {self.classes[0]: ~np.logical_or.reduce([masks[name] for name in self.classes[1:]]), **masks}
        inside = self.region(region)
        return np.stack(
            [
                count(plane, masks[name], probabilities.get(name), inside, centrelines=centrelines, cells=cells)
                for name, plane, cells in zip(self.classes, self.planes, self.cells, strict=True)
            ]
        )

    def error_picture(self, shown: Photo, masks: Mapping[str, np.ndarray]) -> Image.Image:
        found, missed, false = np.zeros((3, *self.ignored.shape), bool)
        for name, mask in masks.items():
            truth = self.planes[self.classes.index(name)]
            found |= truth & mask
            missed |= truth & ~mask
            false |= ~truth & mask
        inside = self.region("field")
        dimmed = shown.picture.convert("L").point(lambda level: level * 0.6).convert("RGB")
        layers = {"false": false & ~missed, "missed": missed & ~false, "wrong class": false & missed, "found": found}
        if len(masks) == 1:
            del layers["wrong class"]
        return overlay(dimmed, {name: layer & inside for name, layer in layers.items()}, shown.field)


def read_truth(sample: Sample, scheme: Scheme) -> Truth:
    """The label, with the field of view that came with it or else the one that the data check found."""
    if sample.labels is None:
        raise RetsegError(f"{sample.photo} has no label")
    planes, ignored = scheme.read(sample.labels, sample.found_field.size, sample.label_turn)
    field = None
    if sample.field:
        field = read_label(sample.field, sample.label_turn).foreground()
    elif scheme.fundus:
        field = sample.found_field.mask()
    if {ARTERIES, VEINS} <= set(scheme.names):  # Published scores leave crossings out.
        ignored |= planes[scheme.names.index(ARTERIES)] & planes[scheme.names.index(VEINS)]
    cells = tuple(_true_count(plane, name, sample, scheme) for plane, name in zip(planes, scheme.names, strict=True))
    return Truth(scheme.names, scheme.task, planes, ignored, field, cells)


def _true_count(plane: np.ndarray, name: str, sample: Sample, scheme: Scheme) -> int:
    kinds = scheme.cell_kinds
    if not (kind := kinds.get(name)):
        return 0
    if sample.cell_count is not None and len(kinds) == 1:
        return sample.cell_count
    return number(separate(plane, kind.diameter_px) if kind.labels == "outlines" else plane)[1]
