"""From a path to a checked and split data set."""

import os
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from importlib.resources.abc import Traversable
from pathlib import Path

from retseg._support.errors import RetsegError
from retseg.anatomy import ANATOMY, CUP, DISC, VESSELS, foreground
from retseg.datasets.check import check
from retseg.datasets.dataset import Dataset, Findings
from retseg.datasets.drawing import Drawing
from retseg.datasets.folders import assign_counts, list_own
from retseg.datasets.groups import assign_groups, join_copies
from retseg.datasets.public import PUBLIC_SETS, list_public
from retseg.datasets.scheme import Scheme
from retseg.datasets.spellings import MASKS, PHOTOS, SPLITS, folders_called, listed
from retseg.datasets.splits import complete_split, split_results
from retseg.datasets.tools.exports import TOOLS, list_export
from retseg.datasets.tools.unread import unread_labels
from retseg.images.labels import describe
from retseg.images.search import children


def list_dataset(
    path: str | os.PathLike[str],
    scheme: Scheme | None = None,
    wanted: Sequence[str] = (),
    *,
    loose: bool = False,
    scored: str | None = None,
) -> Dataset:
    """Recognise the layout and pair the files, opening no image. `scheme` stands in for `classes.toml`.

    `wanted` are the classes of the model at hand. They choose where a public set has labels for several tasks, and
    settle what a user's folder leaves open. `loose` and `scored` are as in `list_own`.
    """
    root = Path(path)
    if not root.exists():
        raise RetsegError(f"{root} does not exist")
    if root.is_file() and not zipfile.is_zipfile(root):
        raise RetsegError(f"{root} is neither a folder nor a whole zip file")
    root = unwrapped(root)
    content: Traversable = zipfile.Path(root) if root.is_file() else root
    dataset = list_public(content, (scheme and scheme.names) or wanted)
    if dataset and scheme and scheme.names and scheme.names != dataset.scheme.names:
        raise RetsegError(f"{dataset.name} has fixed classes: {', '.join(dataset.scheme.names)}")
    if dataset is None and (dataset := _list_users(root, content, scheme, loose=loose, scored=scored)):
        dataset.scheme = _suited(dataset.scheme, wanted)
    if dataset is None or not dataset.samples:
        there = describe([entry.name for entry in children(root)]) if root.is_dir() else ""
        holding = f", which holds {there}" if there else ""
        unread = "".join(f"\n  - {sentence}" for sentence in unread_labels(content))
        raise RetsegError(
            f"found no data in {root}{holding}. Expected photos in {listed(PHOTOS)} and "
            f"labels in {listed(MASKS)}, directly or under train/, val/ and test/; "
            f"or {TOOLS}; or one of {', '.join(PUBLIC_SETS)} as published{unread}"
        )
    dataset.samples = [replace(sample, source=dataset.name) for sample in dataset.samples]
    return dataset


def _list_users(
    root: Path, content: Traversable, scheme: Scheme | None, *, loose: bool, scored: str | None
) -> Dataset | None:
    """Masks in retseg's own layout, or else a tool's export, or else photos alone."""
    dataset, tables = list_own(root, scheme, scored=scored), root
    if not (dataset and dataset.has_masks):
        inner = content if dataset else _inside_wrapper(content)
        if exported := list_export(inner, root.stem if root.is_file() else root.resolve().name, scheme, dataset):
            dataset, tables = exported, inner if isinstance(inner, Path) else root
        elif loose:
            dataset = dataset or list_own(root, scheme, loose=True)
    if not dataset:
        return None
    if not loose and any(one.labels is None and one.split != "test" for one in dataset.samples):
        dataset.findings.warnings += unread_labels(content)
    dataset.samples = assign_counts(assign_groups(dataset.samples, tables, dataset.findings), tables)
    return dataset


def _inside_wrapper(folder: Traversable) -> Traversable:
    entries = children(folder)
    return entries[0] if len(entries) == 1 and entries[0].is_dir() else folder


def unwrapped(root: Path) -> Path:
    """An unpacked archive often has one more folder around the set."""
    entries = children(root)
    if len(entries) != 1 or any(folders_called(root, names) for names in (PHOTOS, *SPLITS.values())):
        return root
    inner = root / entries[0].name
    is_split = any(folders_called(inner, names) for names in SPLITS.values())
    return inner if is_split or (folders_called(inner, PHOTOS) and folders_called(inner, MASKS)) else root


def _suited(scheme: Scheme, wanted: Sequence[str]) -> Scheme:
    names = foreground(scheme.names, scheme.task)
    if not names and tuple(wanted) in ((DISC,), (DISC, CUP)):
        names, scheme = (DISC,), scheme.but(classes=[DISC])
    if not names or not set(names) <= set(ANATOMY):
        return scheme
    scheme = scheme.but(fundus=scheme.fundus is not False) if set(names) <= set(wanted) - {VESSELS} else scheme
    if scheme.task == "exclusive":
        if not set(names) <= set(wanted) or "background" in wanted:
            return scheme
        scheme = scheme.overlapping()
        if {DISC, CUP} <= set(names):  # Its label was only the rim.
            scheme = scheme.but(classes=scheme.classes | {DISC: scheme.classes[DISC] + scheme.classes[CUP]})
    # In the presets' order, whatever that of their folders: the disc must come before its cup.
    return scheme.but(classes={name: scheme.classes[name] for name in ANATOMY if name in names})


def read_dataset(path: str | os.PathLike[str], scheme: Scheme | None = None, wanted: Sequence[str] = ()) -> Dataset:
    """Read a folder for training. Raises one error that lists all that the data check found."""
    return checked_and_split(list_dataset(path, scheme, wanted), path)


def checked_and_split(dataset: Dataset, path: object, trained_on: tuple[str, ...] = ()) -> Dataset:
    """A photo needs a mask, a value or a teacher. `trained_on` is for results: the photos that their model has seen."""
    findings = dataset.findings
    if not dataset.has_masks and not dataset.teacher and (told := [one for one in dataset.samples if one.values]):
        if untold := [sample.name for sample in dataset.samples if not sample.values]:
            findings.warnings.append(f"leaving out {describe(untold)}, for which the table has no value")
        dataset = replace(dataset, samples=told, scheme=Scheme(fundus=dataset.scheme.fundus))
    dataset = check(dataset)
    unlabelled = [sample for sample in dataset.samples if not (sample.labels or sample.values or dataset.teacher)]
    if dataset.test and not any(sample.labels or sample.values for sample in dataset.test):
        findings.warnings.append(f"the {len(dataset.test)} test photos have no labels, so they cannot be scored")
        unlabelled = [sample for sample in unlabelled if sample.split != "test"]
    in_folders = any(isinstance(sample.labels, dict) for sample in dataset.samples)
    expected = "a mask of the same name"
    if any(isinstance(sample.labels, Drawing) for sample in dataset.samples):
        expected = "a file of shapes for it, even if it shows none"
    elif in_folders:
        expected += " in some class's folder, all black if it shows none"
    if unlabelled and len(unlabelled) == len(dataset.samples):
        findings.errors.append(f"no photo has a label; expected {expected} in {listed(MASKS)}")
    else:
        findings.errors += [f"{sample.photo} has no label; expected {expected}" for sample in unlabelled]
    if dataset.is_of_results:
        dataset.samples = split_results(join_copies(dataset.samples, findings), trained_on)
    elif not dataset.teacher:
        dataset.samples = complete_split(join_copies(dataset.samples, findings))
    if not findings.errors and not dataset.teacher and not (dataset.train and dataset.val):
        findings.errors.append("training needs photos of at least two eyes or groups: one to train, one to validate")
    if findings.errors:
        findings.errors += findings.warnings
    findings.raise_errors(path)
    return dataset


def combine(datasets: list[Dataset]) -> Dataset:
    """Several checked data sets, each keeping its own split, with the union of their classes."""
    first, findings = max(datasets, key=lambda one: (one.has_masks, len(one.scheme.classes))), Findings()
    if not any(one.val for one in datasets):
        raise RetsegError("a teacher's photos only train; add a data set with labels of its own, to validate on")
    if len(datasets) == 1:
        return first
    for index, other in enumerate(datasets):
        if other.name in (earlier.name for earlier in datasets[:index]):
            findings.errors.append(f"two of them are called {other.name}")
        if misfit := _misfit(other, first.scheme):
            findings.errors.append(f"{first.name} and {other.name} differ in {misfit}")
    samples = [replace(one, group=f"{one.source}/{one.group}") for dataset in datasets for one in dataset.samples]
    samples = join_copies(samples, findings)
    name = "+".join(dataset.name for dataset in datasets)
    findings.raise_errors(name)
    scheme = first.scheme.but(fundus=all(one.scheme.fundus for one in datasets))
    credits = tuple(credit for dataset in datasets for credit in dataset.credits)
    if more := [name for one in datasets for name in one.scheme.names if name not in scheme.names]:
        names = [*scheme.names, *more]
        ordered = dict.fromkeys([*(name for name in ANATOMY if name in names), *names])
        scheme = scheme.but(classes=list(ordered), task="overlapping" if len(ordered) > 1 else "binary")
    return Dataset(name, samples, scheme, credits, parts={one.name: one for one in datasets})


def _misfit(part: Dataset, whole: Scheme) -> str:
    own = part.scheme
    if own.classes and own.fundus != whole.fundus:
        return "whether they are fundus photos, which `fundus` in classes.toml can settle"
    if part.has_masks and (own.cells or None) != (whole.cells or None):
        return f"their cells: {whole.cells or 'none'} and {own.cells or 'none'}"
    if "exclusive" in (own.task, whole.task) and (own.task, own.names) != (whole.task, whole.names):
        listed = " and ".join(f"({', '.join(one.names)})" for one in (whole, own))
        return (
            f'their classes, {listed}, which are exclusive; to take their union, declare each with task = "overlapping"'
        )
    return ""
