"""Which photos a model is scored on, and whether it has seen them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from retseg._support.errors import RetsegError
from retseg._support.progress import say
from retseg.datasets import Dataset, Sample, Scheme, spellings
from retseg.datasets.check import check
from retseg.datasets.dataset import Findings, among
from retseg.datasets.groups import join_copies
from retseg.datasets.reading import list_dataset
from retseg.datasets.splits import complete_split
from retseg.images.labels import describe
from retseg.inference.card import Card


def select(
    path: Path, scheme: Scheme | None, split: str, card: Card | None, wanted: Sequence[str] = ()
) -> tuple[Dataset, list[Sample]]:
    """The data set and the split's photos. With no split folders, the test photos are all that the model never saw."""
    listed = list_dataset(path, scheme, card.classes if card else wanted, scored=split)
    listed.findings.raise_errors(path)
    in_folder = listed.split(split) if split != "all" else []
    # With nothing left to infer from the other splits, they need not be opened.
    settled = in_folder and listed.scheme.classes and listed.scheme.fundus is not None
    data = _checked(listed, in_folder if settled else listed.samples)
    if not in_folder and len(data.samples) < len(listed.samples):  # The split depends on every photo.
        data.findings.raise_errors(path)
    samples = data.split(split) if in_folder else _of_split(path, data, split, card)
    warnings, faults = listed.findings.warnings + data.findings.warnings, data.findings.errors
    if faults and not settled and split != "all":
        seen = {name: getattr(data.scheme, name) for name in ("fundus", "cell_px")}
        data = _checked(replace(listed, scheme=listed.scheme.but(**seen)), in_folder or samples)
        samples = data.samples
        warnings += [f"outside the {split} photos: {fault}" for fault in faults]
    data.findings.raise_errors(path)
    for warning in warnings:
        say(f"warning: {warning}")
    checked = {str(sample.photo) for sample in data.samples}
    data.samples = data.samples + [sample for sample in listed.samples if str(sample.photo) not in checked]
    if not samples:
        raise RetsegError(f"{path} has no {split} photos; try --split val")
    if unlabelled := [sample.name for sample in samples if sample.labels is None]:
        raise RetsegError(
            f"cannot score {path}: the labels of {len(unlabelled)} of its {len(samples)} {split} photos are missing "
            f"({describe(unlabelled)}); add them in {spellings.listed(spellings.MASKS)}, or try --split val"
        )
    return data, samples


def _checked(data: Dataset, samples: list[Sample]) -> Dataset:
    return check(replace(data, samples=samples, findings=Findings()))


def _of_split(path: Path, data: Dataset, split: str, card: Card | None) -> list[Sample]:
    if split == "test" and all(sample.split is None for sample in data.samples):
        seen = {sample.group for sample in among(data.samples, card.trained_on + card.validated_on)} if card else set()
        samples = [sample for sample in data.samples if sample.group not in seen]
        which = " (the unseen)" if seen else ""
        say(f"{path} has no test folder; scoring {len(samples)} of its {len(data.samples)} photos{which}")
        return samples
    if not data.split(split):
        data.samples = complete_split(join_copies(data.samples, Findings()))
    return data.split(split)


def seen_note(samples: list[Sample], card: Card, *, allow: bool) -> str:
    """Refuse photos that trained the model, unless `allow`; the note goes into the report."""
    if trained := [sample.name for sample in among(samples, card.trained_on)]:
        note = f"the model was trained on {len(trained)} of these {len(samples)} photos ({describe(trained)})"
        if not allow:
            raise RetsegError(f"{note}, so its scores would be too good; --allow-seen scores them all the same")
        return note
    validated = among(samples, card.validated_on)
    return f"the model's checkpoint was chosen on {len(validated)} of these photos" if validated else ""
