"""A user's own `images/` and `masks/`, directly in a folder or under `train/`, `val/` and `test/`."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.resources.abc import Traversable
from pathlib import Path

from retseg._support.errors import RetsegError
from retseg._support.tables import PhotoTable
from retseg.datasets.dataset import Dataset, Findings, Sample
from retseg.datasets.scheme import LabelFiles, Scheme
from retseg.images.search import bare, child, children, find_images, pairing_key

_SPLIT_FOLDERS = {"train": ("train", "training"), "val": ("val", "valid", "validation"), "test": ("test", "testing")}
_MASK_ENDING = re.compile(r"[-_. ](mask|label|gt|seg|segmentation|manual1?|fov)$")
_SEPARATOR = re.compile(r"[-_. ](?!.*/)")  # in the last part of a path


def pair(
    photos: list[str], files: dict[str, Traversable], folder: object, findings: Findings, rivals: Sequence[str] = ()
) -> tuple[dict[str, Traversable], list[str]]:
    """Each photo's file of the same name, give or take suffix, case and an ending like `_mask`; and the files left.

    Among `rivals`, which are all the photos that a file could belong to, less is asked: a file goes to the one whose
    name it begins with, as `im0162.vk` does, and folders only break ties.
    """

    def paths(key: str) -> list[str]:
        return [key.split("/", depth)[-1] for depth in range(key.count("/") + 1)] if rivals else [key]

    owners, matches, unpaired, wanted = defaultdict(list), defaultdict(list), [], set(photos)
    for photo in rivals or photos:
        for path in paths(pairing_key(photo)):
            owners[path].append(photo)
    for name in files:
        shorter = _MASK_ENDING.sub("", key := pairing_key(name))
        beginnings = (
            [key[: cut.start()] for cut in _SEPARATOR.finditer(key)][::-1] if rivals else [shorter, bare(shorter)]
        )
        found = next((owners[path] for one in (key, *beginnings) for path in paths(one) if path in owners), [])
        if not (found := [photo for photo in found if photo in wanted]):
            unpaired.append(name)
        elif len(found) > 1 and rivals:
            findings.errors.append(f"{name} fits several photos; put the masks in the same subfolders as the photos")
        else:
            matches[found[-1]].append(name)
    for photo, names in matches.items():
        if len(names) > 1:
            findings.errors.append(f"{photo} has several matches in {folder}: {' and '.join(names)}")
    return {photo: files[names[0]] for photo, names in matches.items()}, unpaired


def list_own(root: Path, scheme: Scheme | None, *, loose: bool = False) -> Dataset | None:
    """With `loose`, photos may also lie in `root` itself, if they need no masks."""
    parts: dict[str | None, Traversable] = {split: child(root, *names) for split, names in _SPLIT_FOLDERS.items()}
    parts = {split: folder for split, folder in (parts | {None: root}).items() if child(folder, "images").is_dir()}
    if not parts and not loose:
        return None
    findings = Findings()
    if None in parts and len(parts) > 1:
        findings.errors.append("images/ is there both directly and under a split's folder; keep one layout")
    samples = [sample for split, folder in parts.items() for sample in _list_part(folder, split, findings)]
    if not parts:
        samples = [Sample(name, photo, None) for name, photo in find_images(root).items()]

    if scheme is None:
        file = root / child(root, "classes.toml").name
        scheme = Scheme.from_toml(file) if file.exists() else Scheme()
    folders = sorted({name for sample in samples if isinstance(sample.labels, dict) for name in sample.labels})
    if folders and not scheme.classes:
        scheme = Scheme.parse(scheme.model_dump(exclude={"task"}) | {"classes": folders}, "the folders in masks/")
    findings.errors += [f"masks/{name}/ is not a declared class" for name in folders if name not in scheme.classes]
    return Dataset(root.resolve().name, samples, scheme, (scheme.credit,) * bool(scheme.credit), findings)


def assign_counts(samples: list[Sample], root: Path) -> list[Sample]:
    """True numbers of cells, if there is a `counts.csv`."""
    path = root / child(root, "counts.csv").name
    if not path.exists():
        return samples
    counts = PhotoTable(path, ["count", "cells", "nuclei"])
    counted = []
    for sample in samples:
        text = next(iter(counts.row(sample.name, sample.split).values()), "")
        if not text.isdecimal():
            raise RetsegError(f"{path} gives no whole number for {sample.name}" + f", but {text!r}" * bool(text))
        counted.append(replace(sample, cell_count=int(text)))
    return counted


def _list_part(folder: Traversable, split: str | None, findings: Findings) -> Iterator[Sample]:
    images, masks = child(folder, "images"), child(folder, "masks")
    photos = find_images(images)
    first_with_key: dict[str, str] = {}
    for name in list(photos):
        if (other := first_with_key.setdefault(pairing_key(name), name)) != name:
            findings.errors.append(f"{images}: {other} and {name} would share one mask; rename one")
            del photos[name]

    def paired(parent: Traversable, files: dict[str, Traversable]) -> dict[str, Traversable]:
        found, unpaired = pair(list(photos), files, parent, findings)
        findings.warnings += [f"{parent / name} has no photo of that name" for name in unpaired]
        return found

    # Subfolders that do not mirror those of images/ are classes.
    mirrored = {entry.name for entry in children(images)}
    classes = [entry for entry in children(masks) if entry.is_dir() and entry.name not in mirrored]
    single = paired(masks, find_images(masks, skip=lambda entry: entry in classes))
    by_class = {entry.name: paired(entry, find_images(entry)) for entry in classes}
    if single and any(by_class.values()):
        findings.errors.append(f"{masks} holds both masks and class folders ({', '.join(by_class)}); keep one layout")
    fields = paired(child(folder, "fields"), find_images(child(folder, "fields")))
    for name, photo in photos.items():
        labels: LabelFiles | None = {kind: files[name] for kind, files in by_class.items() if name in files} or None
        yield Sample(name, photo, single.get(name, labels), split, field=fields.get(name))
