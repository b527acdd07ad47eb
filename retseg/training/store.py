"""The training photos at working scale, in one file on disk, so that a set may be larger than memory."""

import tempfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from retseg._support.errors import prefixed
from retseg._support.progress import Bar
from retseg.anatomy import foreground
from retseg.datasets import Dataset, Sample, artefacts
from retseg.images.cells import separate
from retseg.images.frame import Frame
from retseg.inference.card import Card
from retseg.inference.loading import load
from retseg.inference.outputs import Point
from retseg.inference.segmenter import Segmenter

_SPOTS = 2000
_POINT_RADIUS = 0.04  # of the field's diameter

# From a photo's frame and its (H, W) label planes to the views of it that are kept.
Views = Callable[[Frame, list[np.ndarray]], Iterable[Frame]]


@dataclass(frozen=True)
class Stored:
    source: str
    photo: np.ndarray  # (h, w, 3) bytes
    planes: np.ndarray  # (N, h, w) bytes: each class's cover but a background's, each point's peak, and what to ignore
    marked: dict[int, np.ndarray]  # those of them that hold anything, by number
    spots: list[np.ndarray]  # for each class, some of its (row, column)
    shares: list[float]  # of the pixels, per class
    unknown: np.ndarray  # for each class and point, whether its label says nothing
    values: dict[str, Any]


def store(data: Dataset, card: Card, views: Mapping[str, Views]) -> dict[str, list[Stored]]:
    """Each kind of view of all training photos."""
    classes, points = foreground(card.classes, card.task), [one.name for one in card.outputs if isinstance(one, Point)]
    names, layouts, teacher = (*classes, *points), [], cache(load)
    # The mapping outlives the file, and a killed run leaves nothing behind.
    with tempfile.TemporaryFile() as file, Bar("preparing the photos", len(data.train)) as bar:
        for sample in data.train:
            whole, part = Frame.of_file(sample.photo, card.scaling), data.part_of(sample)
            blank = np.zeros(whole.field.size[::-1], bool)
            labelled: dict[str, np.ndarray] = {}
            ignored, values = blank, sample.values
            if part.teacher:
                labelled, values = _taught(teacher(part.teacher), part, sample, card)
            elif sample.labels:
                labelled, ignored = _labelled(part, sample, whole.field.size)
            for name in (name for name in points if values.get(name) is not None):
                centre, radius = np.array(values[name][::-1]) - 0.5, _POINT_RADIUS * whole.field.diameter
                labelled[name] = artefacts.bell(blank.shape, centre, radius)[..., 0]
            planes = [labelled.get(name, blank) for name in names]
            unknown = np.array([name not in labelled and name not in values for name in names], bool)
            for kind, frame in ((name, one) for name, view in views.items() for one in view(whole, planes)):
                covers = [frame.field.clear_surround(frame.coverage(one).round().astype(np.uint8)) for one in planes]
                labels = np.stack([*covers, frame.coverage(ignored)])
                # A soft label is seldom quite zero, so its faint parts do not count as places of the class.
                spots = [np.argwhere(cover > 127 * (part.teacher is not None or part.scheme.soft)) for cover in covers]
                spots = [found[:: len(found) // _SPOTS + 1].astype(np.int32) for found in spots[: len(classes)]]
                shares = [cover.mean() / 255 for cover in covers[: len(classes)]]
                marked, about = np.flatnonzero(labels.any(axis=(1, 2))).tolist(), (spots, shares, unknown, values)
                layouts.append((kind, sample.source, file.tell(), labels.shape, marked, about))
                file.write(frame.view().tobytes() + labels.tobytes())
            bar.advance()
        file.flush()
        content = np.asarray(np.memmap(file, np.uint8, "r"))
    stored: dict[str, list[Stored]] = {kind: [] for kind in views}
    for kind, source, start, (count, height, width), marked, about in layouts:
        photo, labels = np.split(content[start : start + (3 + count) * height * width], [3 * height * width])
        photo, labels = photo.reshape(height, width, 3), labels.reshape(count, height, width)
        stored[kind].append(Stored(source, photo, labels, {number: labels[number] for number in marked}, *about))
    return stored


def _labelled(data: Dataset, sample: Sample, size: tuple[int, int]) -> tuple[dict[str, np.ndarray], np.ndarray]:
    assert sample.labels is not None
    scheme = data.scheme
    planes, ignored = scheme.read(sample.labels, size, sample.label_turn, graded=scheme.soft)
    labelled = dict(zip(scheme.names, planes, strict=True))
    for name, kind in scheme.cell_kinds.items():
        if kind.labels == "outlines":  # so that the network learns the gaps
            labelled[name] = separate(labelled[name], kind.diameter_px)
    return labelled, ignored


def _taught(teacher: Segmenter, data: Dataset, sample: Sample, card: Card) -> tuple[dict[str, Any], dict[str, Any]]:
    """The teacher's probabilities; and its values for the outputs that both models have, where the table has none."""
    with prefixed(f"{data.teacher} cannot label {sample.photo}:"):
        found = teacher(sample.photo)
    told = {name: value for name, value in found.values.items() if value is not None}
    values = {one.name: told[one.name] for one in card.outputs if one.name in told and one in teacher.card.outputs}
    names = foreground(data.scheme.names, data.scheme.task)
    return {name: found.marks[name].probabilities() for name in names}, values | sample.values
