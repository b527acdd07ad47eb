"""Any tool's folder of masks, paired with a data set's photos."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from retseg._support.errors import RetsegError
from retseg._support.progress import say
from retseg._support.settings import Settings
from retseg.anatomy import foreground
from retseg.datasets import Dataset, Sample
from retseg.datasets.scheme import as_probabilities
from retseg.images.labels import Label, describe, read_label
from retseg.images.search import child, find_images, pairing_key

Planes = dict[str, np.ndarray]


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

        def paired(folder: Traversable) -> dict[str, Traversable]:
            files = find_images(folder, skip=lambda entry: entry.name in ("overlays", "probabilities"))
            found = _pair(files, data.samples, samples)
            if missing := [sample.name for sample in samples if str(sample.photo) not in found]:
                raise RetsegError(
                    f"{folder} has no mask for {len(missing)} of {len(samples)} photos: {describe(missing)}"
                )
            return found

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

    def __call__(self, sample: Sample, photo: Image.Image) -> tuple[Planes, Planes]:
        key, masks, probabilities = str(sample.photo), {}, {}
        if self.all_in_one:
            try:
                planes, _ = self.scheme.read(self.all_in_one[key], photo.size)
            except RetsegError as error:
                raise RetsegError(f"{self.all_in_one[key]}: {error}") from None
            masks = dict(zip(self.names, planes[-len(self.names) :], strict=True))
        for name, files in self.masks.items():
            label = _read(files[key], photo.size)
            if name in self.soft:
                probabilities[name] = as_probabilities(label)
            masks[name] = (
                probabilities[name] > 0.5 if name in probabilities else label.foreground(cells=bool(self.scheme.cells))
            )
        for name, files in self.probabilities.items():
            probabilities[name] = as_probabilities(_read(files[key], photo.size))
        return masks, probabilities


def _read(file: Traversable, size: tuple[int, int] | None = None) -> Label:
    try:
        label = read_label(file)
        if size:
            label.require_size(size)
    except RetsegError as error:
        raise RetsegError(f"{file}: {error}") from None
    return label


def _holds_probabilities(file: Traversable) -> bool:
    """Levels that shade into one another, whereas a mask's numbered cells each border on the background."""
    label = _read(file)
    if label.lossy or len(label.codes) <= 2 or label.numbers_cells:
        return False
    levels = label.colours.max(axis=1)[label.values]
    left, right = levels[:, :-1], levels[:, 1:]
    return label.graded or bool(2 * ((left != right) & (left > 0) & (right > 0)).sum() > (left != right).sum())


def _pair(files: dict[str, Traversable], every: list[Sample], wanted: list[Sample]) -> dict[str, Traversable]:
    """A file belongs to the photo whose name it begins with, as `im0162.vk` does. Folders break ties."""
    by_stem = defaultdict(list)
    for sample in every:
        by_stem[pairing_key(sample.photo.name)].append(sample)
    group_sizes = Counter(sample.group for sample in every)
    for sample in every:  # DRIVE's masks carry only the number.
        if group_sizes[sample.group] == 1 and sample.photo.name.startswith(f"{sample.group}_"):
            by_stem.setdefault(sample.group, [sample])
    photos, claims = {str(sample.photo) for sample in wanted}, defaultdict(list)
    for name, file in files.items():
        *folders, stem = pairing_key(name).split("/")
        ends = [len(stem), *(match.start() for match in reversed(list(re.finditer(r"[-_. ]", stem))))]
        candidates = next((by_stem[stem[:end]] for end in ends if stem[:end] in by_stem), [])
        shared = [_shared_folders(folders, sample) for sample in candidates]
        for sample, depth in zip(candidates, shared, strict=True):
            if depth == max(shared) and str(sample.photo) in photos:
                claims[str(sample.photo)].append(file)
    for photo, several in claims.items():
        if len(several) > 1:
            raise RetsegError(f"{photo} has several masks: {' and '.join(map(str, several))}")
    for mask, uses in Counter(str(file) for (file,) in claims.values()).items():
        if uses > 1:
            raise RetsegError(f"{mask} fits several photos; put the masks in the same subfolders as the photos")
    return {photo: file for photo, (file,) in claims.items()}


def _shared_folders(folders: list[str], sample: Sample) -> int:
    theirs = pairing_key(Path(str(sample.photo)).as_posix()).split("/")[:-1]
    pairs = list(zip(reversed(folders), reversed(theirs), strict=False))
    return next((depth for depth, (one, other) in enumerate(pairs) if one != other), len(pairs))
