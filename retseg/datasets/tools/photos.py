"""The photos of an export, and which label is whose."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from importlib.resources.abc import Traversable
from pathlib import PurePosixPath

from retseg._support.errors import RetsegError
from retseg.datasets.dataset import Findings, Sample
from retseg.datasets.folders import whole_splits
from retseg.datasets.spellings import MASKS, SPLITS, spelt
from retseg.images.search import find_images, folded, pairing_key

_ADDED = re.compile(r"^roiset[-_ ]*|[-_. ]+(roiset|rois?|annotations?|objects|labels?)$")
_NO_PHOTOS = (*MASKS, "fields", "segmentationclass", "segmentationobject", "visualization")


def photos_below(folder: Traversable) -> list[Sample]:
    found = find_images(folder, skip=lambda entry: spelt(entry.name, _NO_PHOTOS))
    return [Sample(name, photo, None) for name, photo in found.items()]


def split_among(words: Iterable[str]) -> str | None:
    """The first that names a split, as `Train` and `val2017` do."""
    bare = (word.rstrip("0123456789") for word in words)
    return next((split for word in bare for split, spellings in SPLITS.items() if spelt(word, spellings)), None)


def with_splits(samples: list[Sample], stated: Mapping[str, str | None], root: object, found: Findings) -> list[Sample]:
    """By their folders, or else as the export has `stated` them by name."""
    if any(one.split for one in samples):
        return samples
    splits = {one.name: split_among(one.name.split("/")[:-1]) or stated.get(one.name) for one in samples}
    whole = whole_splits(splits, root, found)
    return [replace(one, split=whole.get(one.name)) for one in samples]


class Owners:
    """Finds a label's photo by its name. Folders only break ties, since each tool arranges them in its own way."""

    def __init__(self, samples: list[Sample]) -> None:
        self._by_stem, self._by_folder = defaultdict(list), defaultdict(list)
        for sample in samples:
            self._by_stem[_stem(sample.photo.name)].append(sample)
            self._by_folder[PurePosixPath(folded(sample.name)).parent.name].append(sample)

    def of(self, path: PurePosixPath, hints: Iterable[str] = ()) -> Sample | None:
        """`path` has the photo's suffix or none. `hints` are further words that its folders may be called."""
        stem, folder = _stem(path.name), folded(path.parent.name)
        found = self._by_stem.get(stem) or self._by_stem.get(_stem(_ADDED.sub("", stem)))
        if not found and stem == "roiset":  # ImageJ offers this name for every set.
            found = self._by_stem.get(folder) or self._by_folder.get(folder)
        if not found:
            return None
        words = {folded(word) for word in (*path.parent.parts, *hints)}
        shared = [len(words & set(re.split(r"[/\\]", folded(str(one.photo))))) for one in found]
        if shared.count(max(shared)) > 1:
            raise RetsegError(f"{path} fits several photos, such as {found[0].photo} and {found[1].photo}")
        return found[shared.index(max(shared))]


def _stem(name: str) -> str:
    return pairing_key(name).removesuffix(".ome")
