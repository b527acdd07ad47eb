"""The data check: open every file, settle what the user left unsaid, and collect all findings."""

import dataclasses
import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.resources.abc import Traversable
from pathlib import Path

import cv2
import numpy as np

from retseg._support.errors import RetsegError, prefixed
from retseg._support.progress import Bar
from retseg.anatomy import ANATOMY, TREES, VESSELS, foreground
from retseg.datasets.cell_kinds import ALL, FEWEST_CELLS, Marked, Parts, with_cells
from retseg.datasets.corrected import ResultMasks
from retseg.datasets.dataset import Dataset, Findings, Sample
from retseg.datasets.drawing import Drawing
from retseg.datasets.scheme import LabelFiles, Scheme
from retseg.datasets.turning import drawing_turn, label_turn
from retseg.images.field import Field, find_field, looks_like_fundus
from retseg.images.fingerprint import fingerprint
from retseg.images.labels import BLACK, MAX_CLASSES, Code, Label, describe, read_label
from retseg.images.reading import read_photo


@dataclass
class _Seen:
    """What is kept of a sample once its pixels are let go."""

    sample: Sample
    round_field: bool
    shares: np.ndarray | None = None  # of the photo, per class
    inside_out: tuple[bool, ...] = ()  # per class of a mask, whether it looks like a background
    ignores: bool = False
    codes: tuple[Code, ...] = ()  # other than background
    several_classes: bool = False
    numbers_cells: bool = False
    soft_edged: bool = False
    palette: tuple[tuple[Code, Code], ...] = ()  # each code with its colour
    parts: dict[str, Parts] = dataclasses.field(default_factory=dict)  # by class


def check(dataset: Dataset) -> Dataset:
    """The data set with fingerprints and a complete scheme, less the photos that cannot be read."""
    findings, scheme = dataset.findings, dataset.scheme
    as_drawn = scheme.but(cell_px=None)  # Without their size, cells change nothing in a label.
    seen = []
    with Bar("checking the data", len(dataset.samples)) as bar:
        for sample in dataset.samples:
            try:
                seen.append(_inspect(sample, as_drawn, findings))
            except RetsegError as error:
                findings.errors.append(f"{sample.photo}: {error}")
            bar.advance()
    labelled = [one for one in seen if one.shares is not None]
    if scheme.fundus is None:
        scheme = scheme.but(fundus=sum(one.round_field for one in seen) > len(seen) / 2)
    if not labelled:
        return replace(dataset, samples=[one.sample for one in seen], scheme=scheme)
    declared = bool(scheme.classes)
    if not declared:
        scheme = _infer_classes(labelled, scheme, findings)
    if declared or scheme.task == "binary":
        _check_shares(labelled, scheme, findings)
    elif not scheme.background:
        findings.errors += [_inverted(one, "one class") for one in labelled if one.inside_out[0]]
    if scheme.background == [BLACK]:  # It only settles a doubt, so a run that began without it goes on.
        scheme = scheme.but(background=[])
    judged = with_cells(scheme, [Marked(one.sample.split, one.parts) for one in labelled], findings)
    if not declared and isinstance(judged.cells, str) and judged.task == "binary":
        judged = judged.but(classes=["cells"], cell_px=judged.cell_px_of(judged.names[0]))
    return replace(dataset, samples=[one.sample for one in seen], scheme=judged, unjudged=scheme)


def _inspect(sample: Sample, scheme: Scheme, findings: Findings) -> _Seen:
    photo = read_photo(sample.photo)
    try:
        field = find_field(photo)
    except RetsegError:
        if scheme.fundus is not False:
            raise
        field = Field.whole(photo.size)
    labels = sample.labels
    files = _files(labels)
    with prefixed("its label"):
        turn = _turn(sample.photo, labels)
    sample = replace(sample, fingerprint=fingerprint(photo, field), label_turn=turn)
    seen = _Seen(replace(sample, found_field=field), looks_like_fundus(photo, field))
    if sample.field:
        try:
            Scheme(classes={"field": []}).read(sample.field, photo.size, sample.label_turn)
        except RetsegError as error:
            findings.errors.append(f"{sample.field}: {error}")
    if sample.labels is None:
        return seen
    try:
        if isinstance(sample.labels, Drawing):
            planes = _read_drawn(sample.labels, photo.size, scheme, seen)
        elif isinstance(sample.labels, dict) or scheme.classes:
            planes, ignored = scheme.read(sample.labels, photo.size, sample.label_turn)
            seen.inside_out = tuple(map(_looks_like_background, planes))
            seen.ignores = bool(ignored.any())
            if scheme.cells or not scheme.fundus:
                names = foreground(scheme.names, scheme.task)
                seen.parts = _parts(planes[-len(names) :], names, scheme, seen)
        else:
            planes = _read_undeclared(read_label(sample.labels, sample.label_turn), photo.size, scheme, seen)
            if seen.round_field and _is_field_of_view(sample.labels, planes[0], field):
                raise RetsegError("shows the field of view; call its folder fields/, or name its class in classes.toml")
        seen.shares = np.array([np.count_nonzero(plane) / plane.size for plane in planes])
        seen.sample = replace(seen.sample, label_checksum=f"{_checksum(sample.labels):08x}{sample.label_checksum}")
    except RetsegError as error:
        findings.errors.append(f"{' or '.join(map(str, files))}: {error}")
    return seen


def _turn(photo: Traversable, labels: LabelFiles | None) -> int:
    if isinstance(labels, ResultMasks):
        return 1
    return drawing_turn(photo, labels) if isinstance(labels, Drawing) else label_turn(photo, _files(labels))


def _files(labels: LabelFiles | None) -> list[Traversable]:
    if isinstance(labels, Drawing):
        return [labels.file]
    if isinstance(labels, dict):
        return list(labels.values())
    return [labels] if labels else []


def _checksum(labels: LabelFiles) -> int:
    if isinstance(labels, Drawing):
        return labels.checksum
    return zlib.crc32(b"".join(file.read_bytes() for file in _files(labels)))


def _read_drawn(drawing: Drawing, size: tuple[int, int], scheme: Scheme, seen: _Seen) -> np.ndarray:
    """With gaps between all shapes, so that crowded cells show as many."""
    names = foreground(scheme.names, scheme.task) or ("foreground",)
    may_be_cells = scheme.cells or not (scheme.fundus or seen.round_field)
    planes, _ = drawing.draw(names, size, seen.sample.label_turn, apart=names if may_be_cells else ())
    seen.parts = _parts(planes, names, scheme, seen)
    return np.concatenate([~planes.any(axis=0, keepdims=True), planes]) if scheme.task == "exclusive" else planes


def _is_field_of_view(file: Traversable, mask: np.ndarray, field: Field) -> bool:
    """Several public sets keep these in a folder called `mask`."""
    if "mask" not in Path(str(file).lower()).parts:
        return False
    return bool((mask & field.mask()).sum() > 0.95 * field.area)


def _read_undeclared(label: Label, size: tuple[int, int], scheme: Scheme, seen: _Seen) -> np.ndarray:
    cell_labels = None if isinstance(scheme.cells, dict) else scheme.cells  # Its classes have no names yet.
    planes, ignored = scheme.but(classes=["foreground"], cells=cell_labels).decode(label, size)
    seen.ignores = bool(ignored.any())
    label = scheme.on_black(label)
    codes = [code for code, background in zip(label.codes, label.known([0]), strict=True) if not background]
    seen.soft_edged = label.graded
    seen.numbers_cells = label.numbers_cells or (len(codes) > MAX_CLASSES and not label.graded)
    if not seen.soft_edged and not seen.numbers_cells:
        seen.codes, seen.several_classes = tuple(codes), len(label.codes) > 2
        seen.palette = tuple(zip(label.codes, label.by_colour(keep=[]).codes, strict=True))
    if seen.codes and scheme.cells != "outlines" and all(isinstance(code, int) for code in seen.codes):
        by_index = np.stack([label.where([code]) for code in seen.codes])
        seen.parts = _parts(by_index, [f"class_{code}" for code in seen.codes], scheme, seen)
    seen.parts[ALL] = Parts.of(planes[0])
    largest = planes[0]
    if seen.several_classes:  # Layers may fill an image between them.
        largest = largest & (label.values == np.bincount(label.values.ravel()).argmax())
    seen.inside_out = (_looks_like_background(largest),)
    return planes


def _looks_like_background(mask: np.ndarray) -> bool:
    """It covers nearly all; or most, and what it leaves is a tree or many spots."""
    covered = int(np.count_nonzero(mask)) / mask.size
    if covered <= 0.5 or _is_one_body(mask):
        return False
    left = Parts.of(~mask)
    return covered > 0.8 or left.tree_like or left.count >= FEWEST_CELLS


def _is_one_body(mask: np.ndarray) -> bool:
    """As a disc in a close crop is. A background reaches the edges, or else has the true classes cut out of it."""
    edges = np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]])
    if edges.mean() > 0.5:
        return False
    hull = cv2.convexHull(cv2.findNonZero(mask.astype(np.uint8)))
    return int(np.count_nonzero(mask)) > 0.95 * cv2.contourArea(hull)


def _parts(planes: np.ndarray, names: Sequence[str], scheme: Scheme, seen: _Seen) -> dict[str, Parts]:
    """Single classes are looked at only where they may be cells."""
    whole = Parts.of(planes.max(axis=0))
    if len(planes) == 1:
        return dict.fromkeys((ALL, *names), whole)
    if seen.round_field and scheme.fundus is not False and not scheme.cells:
        return {ALL: whole}
    return {ALL: whole} | {name: Parts.of(plane) for name, plane in zip(names, planes, strict=True)}


def _infer_classes(labelled: list[_Seen], scheme: Scheme, findings: Findings) -> Scheme:
    codes = sorted({code for one in labelled for code in one.codes}, key=lambda code: str(code).zfill(8))
    indices = [code for code in codes if isinstance(code, int) and code <= MAX_CLASSES]
    colours = [code for code in codes if isinstance(code, str)]
    several = any(one.several_classes for one in labelled) or len(indices) > 1 or len(colours) > 1
    if several and scheme.cells != "outlines" and not any(one.numbers_cells for one in labelled):
        example = next((one for one in labelled if one.several_classes), labelled[0]).sample.labels
        pairs = {pair for one in labelled for pair in one.palette}
        if soft := next((one for one in labelled if one.soft_edged), None):
            findings.errors.append(f"{soft.sample.labels} has soft edges, but others hold classes {describe(codes)}")
        elif indices != codes:
            findings.errors.append(
                f"the masks hold the values {describe(codes)} (see {example}); say in classes.toml which class each "
                "is, and which is the `background`"
            )
        elif len(dict(pairs)) < len(pairs) or any(index != 0 and colour == 0 for index, colour in pairs):
            findings.errors.append(
                f"the masks' palettes are not in one order with black first (see {example}); "
                "give each class's colour, or index, in classes.toml"
            )
        else:
            findings.warnings.append(f"the masks hold classes {describe(codes)}; classes.toml can name them")
            return scheme.but(task="exclusive", classes={f"class_{index}": index for index in indices})
    vessels = scheme.fundus and sum(one.parts[ALL].tree_like for one in labelled) > len(labelled) / 2
    return scheme.but(classes=[VESSELS if vessels else "foreground"])


def _check_shares(labelled: list[_Seen], scheme: Scheme, findings: Findings) -> None:
    for name in foreground(scheme.names, scheme.task):
        index, codes = scheme.names.index(name), scheme.classes[name]
        shares = np.array([one.shares for one in labelled])[:, index]
        ignorable = set(codes) <= set(scheme.ignore) and (codes or scheme.task == "binary")
        if not shares.any() and ignorable and any(one.ignores for one in labelled):
            findings.errors.append(f"`ignore` in classes.toml leaves nothing of the class {name}")
        elif not shares.any():
            findings.warnings.append(f"no label has the class {name}")
        # A user's own class may be that large, if they have said which value is which.
        if name in ANATOMY or not (codes or scheme.background):
            for one, share in zip(labelled, shares, strict=True):
                if one.inside_out and (one.inside_out[index] or (name in TREES and share > 0.5)):
                    findings.errors.append(_inverted(one, name))


def _inverted(one: _Seen, name: str) -> str:
    labels = one.sample.labels
    file = labels[name] if isinstance(labels, dict) else _files(labels)[0]
    code, share = read_label(file).commonest()
    message = (
        f"{file}: {share:.0%} of it is {name}; expected white on black. Invert it, or if all masks are like it, "
        f"put background = {json.dumps(code)} in classes.toml"
    )
    return message if name in ANATOMY else f'{message}. If it is right, put background = "{BLACK}"'
