"""Public data sets in their publishers' layouts, with fixed splits."""

import re
from collections.abc import Callable, Iterator
from importlib.resources.abc import Traversable
from pathlib import Path

from retseg.datasets.dataset import Dataset, Sample
from retseg.datasets.scheme import Scheme
from retseg.images.search import bare, child, children, find_images

LESIONS = {"MA": "microaneurysms", "HE": "haemorrhages", "EX": "hard_exudates", "SE": "soft_exudates"}
_STARE_VALIDATION = ("im0082", "im0139")


def _by_name(folder: Traversable) -> dict[str, Traversable]:
    return {bare(file.name).lower(): file for file in find_images(folder).values()}


def _fields_beside(root: Traversable, name: str) -> dict[str, Traversable]:
    """STARE and CHASE_DB1 publish no fields of view; third parties' masks may lie next to them."""
    return _by_name(root.resolve().parent / "fields-of-view" / name) if isinstance(root, Path) else {}


def _split(number: int, last_train: int, last_val: int) -> str:
    return "train" if number <= last_train else "val" if number <= last_val else "test"


def _numbered(folder: Traversable, pattern: str) -> Iterator[tuple[str, int, Traversable]]:
    for file in children(folder):
        name = bare(file.name).lower()
        if name != file.name.lower() and (match := re.fullmatch(pattern, name)):
            yield name, int(match[1]), file


def _drive(root: Traversable) -> Iterator[Sample]:
    for part in (child(root, "training"), child(root, "test")):
        labels, fields = _by_name(child(part, "1st_manual")), _by_name(child(part, "mask"))
        if not labels and not fields:
            continue
        for name, number, photo in _numbered(child(part, "images"), r"(\d\d)_(training|test)"):
            split = "test" if number <= 20 else _split(number, 36, 40)
            label, field = labels.get(f"{name[:2]}_manual1"), fields.get(f"{name}_mask")
            yield Sample(photo.name, photo, label, split, name[:2], field)


def _stare(root: Traversable) -> Iterator[Sample]:
    labels, fields = _by_name(child(root, "labels-ah")), _fields_beside(root, "STARE")
    for name, number, photo in _numbered(child(root, "stare-images"), r"im(\d{4})"):
        split = "val" if name in _STARE_VALIDATION else _split(number, 139, 139)
        yield Sample(photo.name, photo, labels.get(f"{name}.ah"), split, name, fields.get(name))


def _chase(root: Traversable) -> Iterator[Sample]:
    photos = list(_numbered(root, r"image_(\d\d)[lr]"))
    labels, fields = (_by_name(root), _fields_beside(root, "CHASE_DB1")) if photos else ({}, {})
    for name, child_number, photo in photos:
        split = _split(child_number, 3, 4)
        yield Sample(photo.name, photo, labels.get(f"{name}_1stho"), split, name[:-1], fields.get(name))


def _hrf(root: Traversable) -> Iterator[Sample]:
    labels, fields = _by_name(child(root, "manual1")), _by_name(child(root, "mask"))
    for name, number, photo in _numbered(child(root, "images"), r"(\d\d)_(dr|g|h)") if labels else ():
        yield Sample(photo.name, photo, labels.get(name), _split(number, 4, 5), name, fields.get(f"{name}_mask"))


def _idrid(root: Traversable) -> Iterator[Sample]:
    if (inner := child(root, "a. segmentation")).is_dir():
        root = inner
    labels = _by_name(child(root, "2. all segmentation groundtruths"))
    for part in children(child(root, "1. original images")):
        for name, number, photo in _numbered(part, r"idrid_(\d\d)"):
            files = {kind: labels[key] for code, kind in LESIONS.items() if (key := f"{name}_{code.lower()}") in labels}
            yield Sample(photo.name, photo, files or None, _split(number, 46, 54), name)


_SETS: dict[str, tuple[Callable[[Traversable], Iterator[Sample]], list[str], str]] = {
    "DRIVE": (_drive, ["vessels"], "Staal et al., IEEE TMI 2004; research use only"),
    "STARE": (_stare, ["vessels"], "Hoover et al., IEEE TMI 2000; no terms stated"),
    "CHASE_DB1": (_chase, ["vessels"], "Fraz et al., IEEE TBME 2012; CC BY 4.0"),
    "HRF": (_hrf, ["vessels"], "Budai et al., Int J Biomed Imaging 2013; CC BY 4.0"),
    "IDRiD": (_idrid, list(LESIONS.values()), "Porwal, Pachade, Kokare et al., Data 2018; CC BY 4.0"),
}
PUBLIC_SETS = tuple(_SETS)


def list_public(root: Traversable) -> Dataset | None:
    """The public set in `root`, recognised by its layout whatever the folder is called."""
    for name, (list_samples, classes, credit) in _SETS.items():
        if samples := list(list_samples(root)):
            return Dataset(
                name, samples, Scheme.parse({"classes": classes, "fundus": True}, name), (f"{name}: {credit}",)
            )
    return None
