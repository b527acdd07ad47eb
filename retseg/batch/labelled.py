"""A results folder as a data set: its edited and its accepted photos. Nothing in the folder is changed."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from retseg._support.errors import RetsegError
from retseg._support.files import from_printable
from retseg._support.hashes import file_digest
from retseg.anatomy import ARTERIES, VEINS
from retseg.batch.folder import PhotoFiles
from retseg.batch.record import Entry, Record, Told, copy_of_journal, read_record
from retseg.batch.review.photo_review import PhotoReview
from retseg.batch.review.reading import read_review
from retseg.batch.review.study_review import StudyReview
from retseg.batch.shelves import Shelves
from retseg.batch.upgrade import upgrade
from retseg.datasets import Dataset, Sample, Scheme
from retseg.datasets.corrected import ResultMasks
from retseg.datasets.dataset import Findings
from retseg.datasets.groups import assign_groups
from retseg.datasets.reading import checked_and_split
from retseg.images.decode import dicom_view
from retseg.images.labels import describe
from retseg.inference.card import Card
from retseg.inference.loading import ModelName, read_card
from retseg.inference.segmenter import mask_names
from retseg.inference.steps import SeparateCells


class _Unusable(Exception):
    """Its text says why a photo is left out."""


def read_results(path: str | Path, model: ModelName) -> Dataset:
    """The photos of a results folder in which a mask of `model` was edited, or that a reviewer accepted."""
    out = Path(path)
    if not (record := read_record(out)):
        raise RetsegError(f"{out} is not a results folder of retseg segment or measure")
    card = read_card(model)
    classes = mask_names(card)
    held = [name for about in record.models for name in about["classes"]]
    if not classes or not set(classes) <= set(held):
        found = describe(classes) or "no masks"
        raise RetsegError(f"{model} finds {found}, but {out} holds {describe(held) or 'none'}")
    data = Dataset(out.resolve().name, [], _scheme_of(card))
    data.samples = [replace(one, source=data.name) for one in _samples(out, record, classes, data.findings)]
    edited = [one.name for one in data.samples if isinstance(one.labels, ResultMasks) and one.labels.edited]
    if len(edited) < 2:
        needs = (
            f"training needs two photos with an edited mask of {' or '.join(classes)}, one to train and one to "
            f"validate, and {out} has {describe(edited) or 'none'}. Accepted photos only train beside those"
        )
        raise RetsegError("\n  - ".join([needs, *data.findings.warnings]))
    return checked_and_split(data, out, trained_on=card.trained_on)


def _scheme_of(card: Card) -> Scheme:
    steps = [step for step in card.steps if isinstance(step, SeparateCells)]
    cells = {name: step for step in steps for name in card.classes if step.applies_to(name)}
    fields: dict[str, object] = {"classes": list(mask_names(card)), "fundus": card.scaling.fundus, "cells": False}
    if card.task == "exclusive":
        fields |= {"task": card.task, "classes": {name: index for index, name in enumerate(card.classes)}}
    kinds = {(step.labels, step.diameter_px) for step in cells.values()}
    if len(kinds) == 1 and len(cells) == len(card.classes):  # as the data check puts it, so that sets can be combined
        fields["cells"], fields["cell_px"] = kinds.pop()
    elif cells:
        fields["cells"] = {name: cells[name].labels if name in cells else False for name in card.classes}
        fields["cell_px"] = {name: step.diameter_px for name, step in cells.items()}
    return Scheme.parse(fields, "the model's card")


def _samples(out: Path, record: Record, classes: Sequence[str], findings: Findings) -> list[Sample]:
    samples = {}
    left_out = defaultdict(list)
    with copy_of_journal(out) as journal:
        upgrade(out, record, journal)
        review = StudyReview(read_review(out).decisions, [], journal)
        shelves = Shelves(out, classes, journal)
        for name, entry in journal.listed():
            try:
                if masks := _labels(shelves.of(name), entry, review.of(name)):
                    photo = _photo(entry, out)
                    _require_turned_alike(photo, masks, entry)
                    samples[name] = Sample(from_printable(entry.image), photo, masks)
            except _Unusable as why:
                left_out[str(why)].append(entry.image)
        people = {name: _person(told) for name, told in journal.told().items()}
    findings.warnings += [f"leaving out {describe(images)}: {why}" for why, images in left_out.items()]
    return _grouped(samples, people, out, findings)


def _labels(files: PhotoFiles, entry: Entry, review: PhotoReview) -> ResultMasks | None:
    edits = files.edits()
    edited = dict(edits)
    is_accepted = review.accepts(entry.content, entry.masks) and review.verdict(entry) in ("accepted", "waiting")
    if not (edited or is_accepted):
        return None
    if review.rejects(entry.content):
        raise _Unusable("a reviewer rejected the photo")
    if len(edited) < len(edits):
        raise _Unusable("a class has several edited masks; keep one")
    for name, path in edits:
        mask, edited_for = entry.edits.get(name, ("", entry.content))
        if edited_for != entry.content and mask == file_digest(path):
            raise _Unusable("the photo has changed since its mask was edited")
    if not edited and ARTERIES in files.classes and VEINS in files.classes and review.corrections(entry.content):
        raise _Unusable("a vessel was corrected in the report, and is still wrong in the masks")
    masks = {name: files.mask(name) for name in files.classes} | edited
    if not entry.content or not all(path.is_file() for path in masks.values()):
        raise _Unusable("some masks are missing; repeat the command that made them")
    return ResultMasks(masks, tuple(edited))


def _photo(entry: Entry, out: Path) -> Path:
    photo = entry.where and entry.where.photo(out.resolve())
    if not photo or not photo.is_file() or file_digest(photo) != entry.file:
        raise _Unusable("the photo has moved or changed; repeat the command that made its masks")
    return photo


def _require_turned_alike(photo: Path, masks: ResultMasks, entry: Entry) -> None:
    """Version 2, whose entries have no hash of the picture, showed a DICOM photo as it is stored."""
    is_older = not entry.picture or any(file_digest(Path(str(masks[name]))) in entry.unturned for name in masks.edited)
    if is_older and dicom_view(photo)[0] != 1:
        raise _Unusable("its masks are from before retseg turned this DICOM photo; measure it again, and edit anew")


def _person(told: Told) -> str:
    return next((text.casefold() for title, text in told.cells.values() if title.casefold() == "person"), "")


def _grouped(samples: Mapping[str, Sample], people: Mapping[str, str], out: Path, findings: Findings) -> list[Sample]:
    """By the manifest's `person`, or else as in any data set."""
    known = [replace(one, group=people[name]) for name, one in samples.items() if people.get(name)]
    return known + assign_groups([one for name, one in samples.items() if not people.get(name)], out, findings)
