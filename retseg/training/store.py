"""The training photos at working scale, in one file on disk, so that a set may be larger than memory."""

import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from retseg.datasets import Dataset, Sample
from retseg.images.cells import separate
from retseg.images.frame import Frame, Scaling

_SPOTS = 2000

# From a photo's frame and its (classes, H, W) label to the views of it that are kept.
Views = Callable[[Frame, np.ndarray], Iterable[Frame]]


@dataclass(frozen=True)
class Stored:
    source: str
    # (h, w, 3 + classes + 1) bytes: RGB, each class's cover, and what to ignore. An exclusive background is left out.
    pixels: np.ndarray
    spots: list[np.ndarray]  # for each class, some of its (row, column)
    shares: np.ndarray  # of the pixels, per class
    unknown: np.ndarray  # the classes that its data set does not label


def store(data: Dataset, scaling: Scaling, views: Views = lambda frame, _: [frame]) -> list[Stored]:
    names, layouts = data.scheme.names[data.scheme.task == "exclusive" :], []
    with tempfile.TemporaryFile() as file:  # The mapping outlives the file, and a killed run leaves nothing behind.
        for sample in data.train:
            whole, unknown = Frame.of_file(sample.photo, scaling), ~np.isin(names, data.scheme_of(sample).names)
            planes, ignored = _targets(data, sample, names, whole.field.size)
            for frame in views(whole, planes):
                covers = [frame.field.clear_surround(frame.coverage(plane)) for plane in planes]
                pixels = np.dstack([frame.view(), *covers, frame.coverage(ignored)])
                spots = [np.argwhere(cover) for cover in covers]
                some = [found[:: len(found) // _SPOTS + 1].astype(np.int32) for found in spots]
                shares = np.array([cover.mean() / 255 for cover in covers])
                layouts.append((sample.source, file.tell(), pixels.shape, (some, shares, unknown)))
                file.write(pixels.tobytes())
        file.flush()
        content = np.asarray(np.memmap(file, np.uint8, "r")) if layouts else np.zeros(0)
    return [
        Stored(source, content[start : start + np.prod(shape)].reshape(shape), *about)
        for source, start, shape, about in layouts
    ]


def _targets(
    data: Dataset, sample: Sample, names: tuple[str, ...], size: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    assert sample.labels is not None
    scheme = data.scheme_of(sample)
    planes, ignored = scheme.read(sample.labels, size, sample.label_turn)
    if scheme.cells == "outlines" and scheme.cell_px:  # so that the network learns the gaps
        planes[:] = [separate(plane, scheme.cell_px) for plane in planes]
    labelled = dict(zip(scheme.names, planes, strict=True))
    return np.stack([labelled.get(name, np.zeros_like(ignored)) for name in names]), ignored
