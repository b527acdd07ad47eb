"""Which photos a model is scored on, and whether it has seen them."""

from collections.abc import Sequence
from pathlib import Path

from retseg._support.errors import RetsegError
from retseg._support.progress import say
from retseg.datasets import Dataset, Sample, Scheme
from retseg.datasets.check import check
from retseg.datasets.dataset import among
from retseg.datasets.groups import join_copies
from retseg.datasets.reading import list_dataset
from retseg.datasets.splits import complete_split
from retseg.images.labels import describe
from retseg.inference.card import Card


def select(
    path: Path, scheme: Scheme | None, split: str, card: Card | None, wanted: Sequence[str] = ()
) -> tuple[Dataset, list[Sample]]:
    """The data set and the split's photos. With no split folders, the test photos are all that the model never saw."""
    data = list_dataset(path, scheme, card.classes if card else wanted)
    unopened = []
    # With nothing left to infer from the other splits, they need not be opened.
    if data.scheme.classes and data.scheme.fundus is not None and split != "all" and data.split(split):
        unopened = [sample for sample in data.samples if sample.split != split]
        data.samples = data.split(split)
    data = check(data)
    data.findings.raise_errors(path)
    for warning in data.findings.warnings:
        say(f"warning: {warning}")
    if split == "test" and all(sample.split is None for sample in data.samples):
        seen = {sample.group for sample in among(data.samples, card.trained_on + card.validated_on)} if card else set()
        samples = [sample for sample in data.samples if sample.group not in seen]
        say(
            f"{path} has no test folder; scoring {len(samples)} of its {len(data.samples)} photos"
            + " (the unseen)" * bool(seen)
        )
    else:
        if not data.split(split):
            data.samples = complete_split(join_copies(data.samples, data.findings))
        samples = data.split(split)
    data.samples += unopened
    if not samples:
        raise RetsegError(f"{path} has no {split} photos; try --split val")
    if unlabelled := [sample.name for sample in samples if sample.labels is None]:
        raise RetsegError(
            f"cannot score {path}: the labels of {len(unlabelled)} of its {len(samples)} {split} photos are missing "
            f"({describe(unlabelled)}); add them, or try --split val"
        )
    return data, samples


def seen_note(samples: list[Sample], card: Card, *, allow: bool) -> str:
    """Refuse photos that trained the model, unless `allow`; the note goes into the report."""
    if trained := [sample.name for sample in among(samples, card.trained_on)]:
        note = f"the model was trained on {len(trained)} of these {len(samples)} photos ({describe(trained)})"
        if not allow:
            raise RetsegError(f"{note}, so its scores would be too good; --allow-seen scores them all the same")
        return note
    validated = among(samples, card.validated_on)
    return f"the model's checkpoint was chosen on {len(validated)} of these photos" if validated else ""
