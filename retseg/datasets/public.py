"""Public data sets in their publishers' layouts, with fixed splits."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any, NamedTuple

from retseg._support.errors import RetsegError
from retseg.anatomy import ARTERIES, DISC, LESIONS, VEINS, VESSELS
from retseg.datasets.dataset import Dataset, Sample
from retseg.datasets.scheme import Scheme
from retseg.images.search import bare, child, children, find_images

_IDRID_LESIONS = dict(zip(("MA", "HE", "EX", "SE"), LESIONS, strict=True))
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


def _idrid(root: Traversable, kinds: dict[str, str]) -> Iterator[Sample]:
    if (inner := child(root, "a. segmentation")).is_dir():
        root = inner
    labels = _by_name(child(root, "2. all segmentation groundtruths"))
    for part in children(child(root, "1. original images")):
        for name, number, photo in _numbered(part, r"idrid_(\d\d)"):
            files = {kind: labels[key] for code, kind in kinds.items() if (key := f"{name}_{code.lower()}") in labels}
            yield Sample(photo.name, photo, files or None, _split(number, 46, 54), name)


def _relabelled(
    root: Traversable, labels: dict[str, Traversable], name: str, list_photos: Callable[[Traversable], Iterator[Sample]]
) -> Iterator[Sample]:
    """Artery and vein labels come without their photos, which must lie in a folder beside them."""
    beside = root.resolve().parent / name if isinstance(root, Path) else root / name
    if not (samples := list(list_photos(beside))):
        raise RetsegError(f"{root} holds labels for {name}'s photos; expected those in {beside}")
    return (replace(sample, labels=labels.get(bare(sample.name).lower())) for sample in samples)


def _rite(root: Traversable) -> Iterator[Sample]:
    labels = _by_name(child(child(root, "training"), "av")) | _by_name(child(child(root, "test"), "av"))
    return _relabelled(root, labels, "DRIVE", _drive) if labels else iter(())


def _hrf_av(root: Traversable) -> Iterator[Sample]:
    labels = {name.removesuffix("_avmanual"): file for name, _, file in _numbered(root, r"(\d\d)_(dr|g|h)_avmanual")}
    return _relabelled(root, labels, "HRF", _hrf) if labels else iter(())


class _Public(NamedTuple):
    name: str
    list_samples: Callable[[Traversable], Iterator[Sample]]
    scheme: dict[str, Any]
    credits: tuple[str, ...]


_VESSELS = {"classes": [VESSELS]}
# Green is a crossing. White is uncertain, and HRF's labels have a few stray colours.
_TREES = {"classes": {ARTERIES: ["#ff0000", "#00ff00"], VEINS: ["#0000ff", "#00ff00"]}, "ignore_others": True}
_DRIVE = "DRIVE: Staal et al., IEEE TMI 2004; research use only"
_HRF = "HRF: Budai et al., Int J Biomed Imaging 2013; CC BY 4.0"
_HRF_AV = "HRF_AV: Hemelings et al., Comput Med Imaging Graph 2019; no terms found"
_IDRID = "IDRiD: Porwal, Pachade, Kokare et al., Data 2018; CC BY 4.0"
_SETS = (
    _Public("DRIVE", _drive, _VESSELS, (_DRIVE,)),
    _Public("STARE", _stare, _VESSELS, ("STARE: Hoover et al., IEEE TMI 2000; no terms stated",)),
    _Public("CHASE_DB1", _chase, _VESSELS, ("CHASE_DB1: Fraz et al., IEEE TBME 2012; CC BY 4.0",)),
    _Public("HRF", _hrf, _VESSELS, (_HRF,)),
    _Public("RITE", _rite, _TREES, ("RITE: Hu et al., MICCAI 2013; research use only", _DRIVE)),
    _Public("HRF_AV", _hrf_av, _TREES, (_HRF_AV, _HRF)),
    _Public("IDRiD", partial(_idrid, kinds=_IDRID_LESIONS), {"classes": list(LESIONS)}, (_IDRID,)),
    _Public("IDRiD", partial(_idrid, kinds={"OD": DISC}), {"classes": [DISC]}, (_IDRID,)),
)
PUBLIC_SETS = tuple(dict.fromkeys(public.name for public in _SETS))


def list_public(root: Traversable, wanted: Sequence[str] = ()) -> Dataset | None:
    """The public set in `root`, recognised by its layout. Of two sets of labels, the one with a `wanted` class."""
    found = [
        Dataset(public.name, samples, Scheme.parse(public.scheme | {"fundus": True}, public.name), public.credits)
        for public in _SETS
        if (samples := list(public.list_samples(root)))
    ]
    return max(found, key=lambda dataset: bool(set(dataset.scheme.names) & set(wanted)), default=None)
