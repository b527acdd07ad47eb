"""A user's own `images/` and `masks/`, directly in a folder or under `train/`, `val/` and `test/`."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from importlib.resources.abc import Traversable
from pathlib import Path

from retseg._support.errors import RetsegError
from retseg._support.tables import PhotoTable
from retseg.anatomy import ANATOMY
from retseg.datasets.dataset import Dataset, Findings, Sample
from retseg.datasets.scheme import LabelFiles, Scheme
from retseg.datasets.spellings import MASKS, PHOTOS, SPLITS, folders_called, listed, split_of_path
from retseg.images.labels import describe
from retseg.images.search import bare, child, children, find_images, pairing_key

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


def list_own(root: Path, scheme: Scheme | None, *, loose: bool = False, scored: str | None = None) -> Dataset | None:
    """With `loose`, photos may also lie in `root` itself, if they need no masks.

    Where only the split `scored` is needed, the other splits' faults are warnings.
    """
    findings = Findings()
    folders = [(split, folder) for split, names in SPLITS.items() for folder in folders_called(root, names)]
    parts = [(split, part) for split, folder in folders if (part := _holder(folder))]
    # Folders such as `photos` are common, so without masks beside it one does not hide the rest of a plain folder.
    flat = folders_called(root, PHOTOS) and (
        child(root, "images").is_dir() or (not parts and folders_called(root, MASKS))
    )
    if not (parts or flat or loose):
        return None
    if parts and flat:
        findings.errors.append("images/ is there both directly and under a split's folder; keep one layout")
    if parts:
        passed_over = (folder for _, folder in folders if not _holder(folder))
        findings.warnings += [f"passing over {folder}, which has no {listed(PHOTOS)}" for folder in passed_over]
    samples = list(_list_part(root, None, findings)) if flat else []
    for split, part in parts:
        excused = scored != split and any(scored == other for other, _ in parts)
        samples += _list_part(part, split, Findings(findings.warnings, findings.warnings) if excused else findings)
    if not (parts or flat):
        samples = [Sample(name, photo, None) for name, photo in find_images(root).items()]

    scheme = scheme or scheme_in(root)
    classes = sorted({name for sample in samples if isinstance(sample.labels, dict) for name in sample.labels})
    if classes and not scheme.classes:
        scheme = Scheme.parse(scheme.model_dump(exclude={"task"}) | {"classes": classes}, "the folders in masks/")
    findings.errors += [f"masks/{name}/ is not a declared class" for name in classes if name not in scheme.classes]
    if scheme.task == "exclusive" and (lost := scheme.names[0]) in ANATOMY:
        findings.errors.append(f"{lost} has the value 0, which is the background; give the true `background` too")
    return Dataset(root.resolve().name, samples, scheme, (scheme.credit,) if scheme.credit else (), findings)


def scheme_in(root: Traversable) -> Scheme:
    file = child(root, "classes.toml")
    return Scheme.from_toml(file) if file.is_file() else Scheme()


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
            found = repr(text) if text else "nothing"
            raise RetsegError(f"{path} gives no whole number for {sample.name}, but {found}")
        counted.append(replace(sample, cell_count=int(text)))
    return counted


def _holder(folder: Traversable) -> Traversable | None:
    """Where a split's photos and masks lie side by side. `Original` may be that place, or hold the photos itself."""
    inner = [one for one in folders_called(folder, ("original",)) if folders_called(one, PHOTOS)]
    if inner and not child(folder, "images").is_dir():
        return inner[0]
    return folder if folders_called(folder, PHOTOS) else None


def _only(folder: Traversable, spellings: tuple[str, ...], findings: Findings) -> Traversable:
    found = folders_called(folder, spellings)
    if len(found) > 1:  # Beside other labels, `mask` tends to hold fields of view.
        names = " and ".join(f"{one.name}/" for one in found)
        findings.errors.append(f"{folder} has {names}; rename the one that is meant to {spellings[0]}/")
    return found[0] if found else folder / spellings[0]


def _list_part(folder: Traversable, split: str | None, findings: Findings) -> Iterator[Sample]:
    images, masks = _only(folder, PHOTOS, findings), _only(folder, MASKS, findings)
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
    splits = {} if split else whole_splits({name: split_of_path(name) for name in photos}, images, findings)
    for name, photo in photos.items():
        labels: LabelFiles | None = {kind: files[name] for kind, files in by_class.items() if name in files} or None
        yield Sample(name, photo, single.get(name, labels), splits.get(name, split), field=fields.get(name))


def whole_splits(stated: Mapping[str, str | None], place: object, findings: Findings) -> dict[str, str]:
    """By photo, if each has one, as when they lie in `images/train/` and the like."""
    splits = {name: split for name, split in stated.items() if split}
    if "train" not in splits.values():
        return {}
    if not (strays := [name for name in stated if name not in splits]):
        return splits
    if len(set(splits.values())) > 1:  # Split afresh, the test photos would train.
        findings.errors.append(f"{place} has photos in splits, but {describe(strays)} in none; move or remove them")
    return {}
