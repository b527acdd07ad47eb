"""A set whose labels are shapes: labelme's, COCO's, QuPath's or ImageJ's, anywhere in its folder."""

import re
from collections.abc import Iterator
from dataclasses import replace
from importlib.resources.abc import Traversable
from pathlib import PurePosixPath
from typing import NamedTuple

from retseg._support.errors import RetsegError
from retseg.anatomy import foreground
from retseg.datasets.dataset import Dataset, Findings
from retseg.datasets.drawing import ERASED, IGNORED, UNNAMED, Drawing
from retseg.datasets.scheme import Scheme
from retseg.datasets.tools import coco, imagej, labelme, qupath
from retseg.datasets.tools.classes import usable_names, with_classes
from retseg.datasets.tools.files import other_files, read_json, reading
from retseg.datasets.tools.photos import Owners, split_among, with_splits
from retseg.images.labels import describe


class _Found(NamedTuple):
    photo: PurePosixPath
    drawing: Drawing
    hints: tuple[str, ...] = ()  # from the name of a file for many photos, such as instances_train.json


def list_drawn(root: Traversable, photos: Dataset) -> Dataset | None:
    findings = Findings()
    found: list[_Found] = []
    for path, file in other_files(root):
        try:
            found += _drawings(PurePosixPath(path), file)
        except RetsegError as error:
            findings.errors.append(str(error))
    if not found and not findings.errors:
        return None
    if not photos.samples:
        findings.errors.append(f"{root} has labels but no photos; put them beside the labels, or in images/")
    findings.raise_errors(root)
    scheme, names = _classes([one.drawing for one in found], photos.scheme, photos.findings, root)
    owners, splits, strays = Owners(photos.samples), {}, []
    drawings: dict[str, Drawing] = {}
    for photo, drawing, hints in found:
        if not (owner := owners.of(photo, hints)):
            strays.append(f"{drawing} ({photo.name})" if hints else str(drawing))
        elif other := drawings.get(str(owner.photo)):
            photos.findings.errors.append(f"{owner.photo} has labels in both {other} and {drawing}; keep one")
        else:
            shapes = [replace(one, name=names[one.name]) for one in drawing.shapes if one.name in names]
            drawings[str(owner.photo)] = replace(drawing, shapes=shapes)
            splits[owner.name] = split_among(hints)
    if strays:
        photos.findings.warnings.append(f"these labels have no photo of their name: {describe(strays)}")
    samples = [replace(one, labels=drawings.get(str(one.photo))) for one in photos.samples]
    return replace(photos, samples=with_splits(samples, splits, root, photos.findings), scheme=scheme)


def _drawings(path: PurePosixPath, file: Traversable) -> Iterator[_Found]:
    suffix, photo = path.suffix.lower(), path.with_suffix("")
    if suffix in (".zip", ".roi"):
        with reading(file, imagej.FORM):
            if drawing := imagej.read_rois(file):
                yield _Found(photo, drawing)
    elif suffix not in (".json", ".geojson"):
        return
    elif labelme.is_labelme(content := read_json(file)):
        with reading(file, labelme.FORM):
            yield _Found(photo, labelme.read_labelme(file, content))
    elif coco.is_coco(content):
        hints = (*re.split(r"[-_. ]", path.stem)[::-1], *path.parent.parts)
        with reading(file, coco.FORM):
            yield from (_Found(PurePosixPath(name), one, hints) for name, one in coco.read_coco(file, content))
    elif qupath.is_geojson(content) or (content == [] and suffix == ".geojson"):
        with reading(file, qupath.FORM):
            yield _Found(photo, qupath.read_geojson(file, content))


def _classes(
    drawings: list[Drawing], scheme: Scheme, findings: Findings, root: object
) -> tuple[Scheme, dict[str, str]]:
    """The scheme, and the class for each of the tool's names that is to be drawn."""
    first_with: dict[str, Drawing] = {}
    for drawing in drawings:
        for shape in drawing.shapes:
            first_with.setdefault(shape.name, drawing)
    named = usable_names((name for name in first_with if name not in (UNNAMED, IGNORED, ERASED)), scheme, root)
    erasers = [name for name, usable in named.items() if usable.lower() == "background"]
    found = list(dict.fromkeys(usable for name, usable in named.items() if name not in erasers))
    scheme = with_classes(scheme, root, classes=found) if found else scheme
    declared = foreground(scheme.names, scheme.task)
    names = {name: usable for name, usable in named.items() if usable in declared}
    names |= {IGNORED: IGNORED} | dict.fromkeys([ERASED, *erasers], ERASED)
    if not found and len(declared) < 2:
        names[UNNAMED] = UNNAMED
    for name in (name for name in first_with if name not in names and not scheme.ignore_others):
        subject = f"the class {name}, which classes.toml does not declare" if name else "a shape without a class"
        findings.errors.append(
            f"{first_with[name]} has {subject}; to pass over such shapes, put ignore_others = true in classes.toml"
        )
    return scheme, names
