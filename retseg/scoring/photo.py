"""Hold one photo's prediction against its label."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from PIL import Image

from retseg.datasets import Sample, Scheme
from retseg.errors import RetsegError
from retseg.images.field import find_field
from retseg.images.labels import read_label
from retseg.images.overlay import overlay
from retseg.scoring.counts import count
from retseg.task import Task


@dataclass(frozen=True)
class Truth:
    classes: tuple[str, ...]
    task: Task
    planes: np.ndarray  # (classes, H, W)
    ignored: np.ndarray
    field: np.ndarray | None  # None: not a fundus photo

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
                count(plane, masks[name], probabilities.get(name), inside, centrelines=centrelines)
                for name, plane in zip(self.classes, self.planes, strict=True)
            ]
        )

    def error_picture(self, photo: Image.Image, masks: Mapping[str, np.ndarray]) -> Image.Image:
        found, missed, false = np.zeros((3, *self.ignored.shape), bool)
        for name, mask in masks.items():
            truth = self.planes[self.classes.index(name)]
            found |= truth & mask
            missed |= truth & ~mask
            false |= ~truth & mask
        inside = self.region("field")
        dimmed = photo.convert("L").point(lambda level: level * 0.6).convert("RGB")
        layers = {"false": false & ~missed, "missed": missed & ~false, "wrong class": false & missed, "found": found}
        if len(masks) == 1:
            del layers["wrong class"]
        return overlay(dimmed, {name: layer & inside for name, layer in layers.items()})


def read_truth(sample: Sample, scheme: Scheme, photo: Image.Image) -> Truth:
    """The label, with the field of view that came with it or else the one found in the photo."""
    if sample.labels is None:
        raise RetsegError(f"{sample.photo} has no label")
    planes, ignored = scheme.read(sample.labels, photo.size)
    field = (
        read_label(sample.field).foreground() if sample.field else find_field(photo).mask() if scheme.fundus else None
    )
    return Truth(scheme.names, scheme.task, planes, ignored, field)
