"""Any tool's folder of masks, paired with a data set's photos."""

from collections import Counter
from collections.abc import Sequence
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from retseg._support.errors import RetsegError, prefixed
from retseg._support.progress import say
from retseg._support.settings import Settings
from retseg.anatomy import foreground
from retseg.datasets import Dataset, Sample
from retseg.datasets.dataset import Findings
from retseg.datasets.folders import pair
from retseg.datasets.scheme import as_probabilities
from retseg.images.labels import Label, describe, read_label
from retseg.images.photo import Photo
from retseg.images.search import child, find_images, pairing_key

Planes = dict[str, np.ndarray]


class Prediction(NamedTuple):
    masks: Planes  # by the data's classes
    probabilities: Planes
    photo: Photo | None = None  # if it was decoded on the way


class _Segmented(Settings, extra="ignore"):
    models: list[dict[str, Any]] = []


def segmented_classes(folder: Traversable) -> tuple[str, ...]:
    """The classes in a folder that `retseg segment` wrote; none in any other."""
    record = folder / "retseg.json"
    models = _Segmented.parse(record.read_bytes(), record).models if record.is_file() else []
    return tuple(name for model in models for name in model["classes"])


def mismatch(data: Dataset, offered: Sequence[str]) -> RetsegError:
    return RetsegError(
        f"{data.name} is labelled with {', '.join(foreground(data.scheme.names, data.scheme.task))}, but the model "
        f"finds {', '.join(offered)}; a classes.toml (--classes) can give the labels the model's names"
    )


class MaskFolder:
    """One folder per class, as `retseg segment` writes them, or one file per photo, encoded like the labels."""

    def __init__(self, root: Path, data: Dataset, samples: list[Sample]) -> None:
        self.scheme, self.names = data.scheme, foreground(data.scheme.names, data.scheme.task)
        paths = _paths(data.samples)
        wanted = {paths[str(sample.photo)]: sample for sample in samples}

        def paired(folder: Traversable) -> dict[str, Traversable]:
            files = find_images(folder, skip=lambda entry: entry.name in ("overlays", "probabilities"))
            found, _ = pair(list(wanted), files, folder, findings := Findings(), list(paths.values()))
            findings.raise_errors(folder)
            if missing := [sample.name for path, sample in wanted.items() if path not in found]:
                raise RetsegError(
                    f"{folder} has no mask for {len(missing)} of {len(samples)} photos: {describe(missing)}"
                )
            return {str(sample.photo): found[path] for path, sample in wanted.items()}

        def by_class(parent: Traversable) -> dict[str, dict[str, Traversable]]:
            folders = {name: child(parent, name.lower()) for name in self.names}
            if (written := segmented_classes(parent)) and not set(self.names) <= set(written):
                if len(written) > 1 or len(self.names) > 1:
                    raise mismatch(data, written)
                say(f"Scoring the masks of {written[0]} against the labels' {self.names[0]}.")
            if any(folder.is_dir() for folder in folders.values()):
                return {name: paired(folder) for name, folder in folders.items()}
            return {self.names[0]: paired(parent)} if self.scheme.task == "binary" else {}

        self.masks = by_class(root)
        # Judged by folder: alone, a faint map of 0 and 1 could not be told from a mask.
        self.soft = {name for name, files in self.masks.items() if any(map(_holds_probabilities, files.values()))}
        self.all_in_one = {} if self.masks else paired(root)
        self.probabilities = by_class(root / "probabilities") if (root / "probabilities").is_dir() else {}

    def __call__(self, sample: Sample) -> Prediction:
        key, size, masks, probabilities = str(sample.photo), sample.found_field.size, {}, {}
        if self.all_in_one:
            with prefixed(f"{self.all_in_one[key]}:"):
                planes, _ = self.scheme.read(self.all_in_one[key], size)
            masks = dict(zip(self.names, planes[-len(self.names) :], strict=True))
        for name, files in self.masks.items():
            label = _read(files[key], size)
            if self.scheme.background and label.where(self.scheme.background).mean() > 0.5:  # encoded like the labels
                label = self.scheme.on_black(label)
            if name in self.soft:
                probabilities[name] = as_probabilities(label)
            masks[name] = (
                probabilities[name] > 0.5
                if name in probabilities
                else label.foreground(cells=bool(self.scheme.cells_of(name)))
            )
        for name, files in self.probabilities.items():
            probabilities[name] = as_probabilities(_read(files[key], size))
        return Prediction(masks, probabilities)


def _read(file: Traversable, size: tuple[int, int] | None = None) -> Label:
    with prefixed(f"{file}:"):
        label = read_label(file)
        if size:
            label.require_size(size)
    return label


def _holds_probabilities(file: Traversable) -> bool:
    """Levels that shade into one another, whereas a mask's numbered cells each border on the background."""
    label = _read(file)
    if label.lossy or len(label.codes) <= 2 or label.numbers_cells:
        return False
    levels = label.colours.max(axis=1)[label.values]
    left, right = levels[:, :-1], levels[:, 1:]
    return label.graded or bool(2 * ((left != right) & (left > 0) & (right > 0)).sum() > (left != right).sum())


def _paths(samples: list[Sample]) -> dict[str, str]:
    """Each photo's path, with the part of its name that a mask must repeat: DRIVE's carry only the number."""
    sizes, stems = Counter(one.group for one in samples), {pairing_key(one.photo.name) for one in samples}
    paths = {}
    for one in samples:
        path = Path(str(one.photo))
        numbered = sizes[one.group] == 1 and path.name.startswith(f"{one.group}_") and one.group not in stems
        paths[str(one.photo)] = (path.with_name(f"{one.group}.png") if numbered else path).as_posix()
    return paths
