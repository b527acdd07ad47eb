"""From a path to a checked and split data set."""

import os
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from retseg._support.errors import RetsegError
from retseg.anatomy import foreground
from retseg.datasets.check import check
from retseg.datasets.dataset import Dataset, Findings
from retseg.datasets.folders import assign_counts, list_own
from retseg.datasets.groups import assign_groups, join_copies
from retseg.datasets.public import LESIONS, PUBLIC_SETS, list_public
from retseg.datasets.scheme import Scheme
from retseg.datasets.splits import complete_split

# In the presets' order, whatever that of their folders: the disc must come before its cup.
_FUNDUS_CLASSES = ("vessels", "arteries", "veins", "disc", "cup", *LESIONS.values())


def list_dataset(path: str | os.PathLike[str], scheme: Scheme | None = None, wanted: Sequence[str] = ()) -> Dataset:
    """Recognise the layout and pair the files, opening no image. `scheme` stands in for `classes.toml`.

    `wanted` are the classes of the model at hand. They choose where a public set has labels for several tasks, and
    settle what a user's folder leaves open.
    """
    root = Path(path)
    if not root.exists():
        raise RetsegError(f"{root} does not exist")
    if root.is_file() and not zipfile.is_zipfile(root):
        raise RetsegError(f"{root} is neither a folder nor a whole zip file")
    dataset = list_public(zipfile.Path(root) if root.is_file() else root, scheme.names if scheme else wanted)
    if dataset and scheme and scheme.names != dataset.scheme.names:
        raise RetsegError(f"{dataset.name} has fixed classes: {', '.join(dataset.scheme.names)}")
    if dataset is None and (dataset := list_own(root, scheme)):
        dataset.scheme = _suited(dataset.scheme, wanted)
        dataset.samples = assign_counts(assign_groups(dataset.samples, root, dataset.findings), root)
    if dataset is None or not dataset.samples:
        raise RetsegError(
            f"found no data in {root}: expected photos in images/ and labels in masks/, directly or under "
            f"train/, val/ and test/; or one of {', '.join(PUBLIC_SETS)} as published"
        )
    dataset.samples = [replace(sample, source=dataset.name) for sample in dataset.samples]
    return dataset


def _suited(scheme: Scheme, wanted: Sequence[str]) -> Scheme:
    names = foreground(scheme.names, scheme.task)
    if not names and tuple(wanted) in (("disc",), ("disc", "cup")):
        names, scheme = ("disc",), scheme.but(classes=["disc"])
    if not names or not set(names) <= set(_FUNDUS_CLASSES):
        return scheme
    scheme = scheme.but(fundus=scheme.fundus is not False) if set(names) <= set(wanted) - {"vessels"} else scheme
    if scheme.task == "exclusive":
        if not set(names) <= set(wanted) or "background" in wanted:
            return scheme
        scheme = scheme.overlapping()
        if {"disc", "cup"} <= set(names):  # Its label was only the rim.
            scheme = scheme.but(classes=scheme.classes | {"disc": scheme.classes["disc"] + scheme.classes["cup"]})
    return scheme.but(classes={name: scheme.classes[name] for name in _FUNDUS_CLASSES if name in names})


def read_dataset(path: str | os.PathLike[str], scheme: Scheme | None = None, wanted: Sequence[str] = ()) -> Dataset:
    """Read a folder for training. Raises one error that lists all that the data check found."""
    dataset = check(list_dataset(path, scheme, wanted))
    findings = dataset.findings
    unlabelled = [sample for sample in dataset.samples if sample.labels is None]
    if dataset.test and all(sample.labels is None for sample in dataset.test):
        findings.warnings.append(f"the {len(dataset.test)} test photos have no labels, so they cannot be scored")
        unlabelled = [sample for sample in unlabelled if sample.split != "test"]
    in_folders = any(isinstance(sample.labels, dict) for sample in dataset.samples)
    expected = "a mask of the same name" + " in some class's folder, all black if it shows none" * in_folders
    findings.errors += [f"{sample.photo} has no label; expected {expected}" for sample in unlabelled]
    dataset.samples = complete_split(join_copies(dataset.samples, findings))
    if not findings.errors and not (dataset.train and dataset.val):
        findings.errors.append("training needs photos of at least two eyes or groups: one to train, one to validate")
    if findings.errors:
        findings.errors += findings.warnings
    findings.raise_errors(path)
    return dataset


def combine(datasets: list[Dataset]) -> Dataset:
    """Several checked data sets, each keeping its own split. Where classes may overlap, a set may lack some."""
    first, findings = max(datasets, key=lambda dataset: len(dataset.scheme.classes)), Findings()
    if len(datasets) == 1:
        return first
    for index, other in enumerate(datasets):
        if other.name in (earlier.name for earlier in datasets[:index]):
            findings.errors.append(f"two of them are called {other.name}")
        if not _fits(other.scheme, first.scheme):
            findings.errors.append(f"{first.name} has {first.scheme}, but {other.name} has {other.scheme}")
    samples = [replace(one, group=f"{one.source}/{one.group}") for dataset in datasets for one in dataset.samples]
    samples = join_copies(samples, findings)
    name = "+".join(dataset.name for dataset in datasets)
    findings.raise_errors(name)
    credits = tuple(credit for dataset in datasets for credit in dataset.credits)
    return Dataset(name, samples, first.scheme, credits, parts={one.name: one.scheme for one in datasets})


def _fits(part: Scheme, whole: Scheme) -> bool:
    if (part.fundus, part.cells or None) != (whole.fundus, whole.cells or None):
        return False
    if "exclusive" in (part.task, whole.task):
        return (part.task, part.names) == (whole.task, whole.names)
    return set(part.names) <= set(whole.names)
