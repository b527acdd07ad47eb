"""An experiment's `[[data]]` entries, and how each becomes a checked data set."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import PositiveFloat, model_validator

from retseg._support.errors import RetsegError, unknown
from retseg._support.progress import say
from retseg.anatomy import RECORD_FILE, foreground
from retseg.datasets import Dataset, Scheme
from retseg.datasets.corrected import is_only_accepted
from retseg.datasets.reading import checked_and_split, list_dataset, unwrapped
from retseg.inference.loading import load, read_card
from retseg.training.values import Valued, assign_values


class Source(Scheme):
    """A data set. Any keys of `classes.toml` here stand in for that file, and `classes` may name such a file."""

    path: str
    weight: PositiveFloat = 1  # its share of the patches, against the other sets' weights
    teacher: str | None = None  # a model whose findings are the labels, in place of any masks
    table: str | None = None  # of points, labels and scores; by default labels.csv in the set's folder

    @model_validator(mode="before")
    @classmethod
    def _inlined(cls, given: Any) -> Any:
        if not isinstance(given, dict) or not isinstance(file := given.get("classes"), str):
            return given
        own = {key: value for key, value in given.items() if key != "classes"}
        return Scheme.from_toml(Path(file)).model_dump(exclude_defaults=True) | own

    @property
    def scheme(self) -> Scheme | None:
        given = self.model_dump(include=set(Scheme.model_fields), exclude_defaults=True)
        return Scheme.parse(given, self.path) if given else None

    def dataset(self, outputs: Sequence[Valued] = (), wanted: Sequence[str] = ()) -> Dataset:
        """`outputs` are looked up in its table. `wanted` are the classes of the model to start from."""
        if self.teacher:
            data = self._taught(self.teacher)
        else:
            data = list_dataset(self.path, self.scheme, wanted, loose=bool(outputs))
        if outputs:
            assign_values(data, unwrapped(Path(self.path)), self.table, outputs)
        return checked_and_split(replace(data, weight=self.weight), self.path)

    def _taught(self, teacher: str) -> Dataset:
        """Its training photos alone: agreeing with the teacher is no score."""
        data, card = list_dataset(self.path, self.but(classes={}, task="binary").scheme, loose=True), load(teacher).card
        if strangers := [name for name in self.names if name not in card.classes]:
            raise unknown(f"class of the teacher {teacher}:", strangers[0], card.classes)
        photos = [replace(one, labels=None, split="train") for one in data.samples if one.split in (None, "train")]
        if not photos:
            raise RetsegError(f"{self.path} has no training photos for {teacher} to label")
        classes: dict[str, Any] = {"classes": list(self.names or card.classes), "fundus": data.scheme.fundus}
        if card.task == "exclusive":
            classes["classes"] = {name: index for index, name in enumerate(card.classes)}
        return replace(data, samples=photos, scheme=Scheme.parse(classes, teacher), teacher=teacher)


def _refuse_results(path: str, model: str) -> Dataset:
    raise RetsegError(f"{path} is a results folder; give retseg.read_results({path!r}, {model!r}) as the data")


def read_sources(
    sources: Sequence[Source],
    outputs: Sequence[Valued],
    start_from: str | None,
    read_results: Callable[[str, str], Dataset] = _refuse_results,
) -> list[Dataset]:
    """Check each set, and say what it holds. Results folders are not training's business, so the caller reads them."""
    wanted = read_card(start_from).classes if start_from else ()
    datasets = []
    for source in sources:
        if source.teacher or not Path(source.path, RECORD_FILE).is_file() or _has_own_labels(source.path):
            data = source.dataset(outputs, wanted)
        elif not start_from:
            raise RetsegError(f"{source.path} is a results folder; name the model to improve with --from")
        elif source.scheme:
            raise RetsegError(f"{source.path} is a results folder, whose classes are those of {start_from}")
        else:
            data = replace(read_results(source.path, start_from), weight=source.weight)
        datasets.append(data)
        kind = "fundus photos" if data.scheme.fundus else "images with no field of view"
        classes = f"{data.scheme.task}: {', '.join(data.scheme.names)}" if data.scheme.names else "no masks"
        say(
            f"{data.name}: {len(data.train)} {kind} to train, {len(data.val)} to validate, {len(data.test)} to test; "
            f"{len({sample.group for sample in data.samples})} groups; {classes}"
            + (f", labelled by {data.teacher}." if data.teacher else ".")
        )
        if data.is_of_results:
            accepted = sum(is_only_accepted(sample.labels) for sample in data.samples)
            say(f"Edited photos: {len(data.samples) - accepted}. Accepted photos, which only train: {accepted}.")
        elif data.has_masks and (data.scheme.cells or not data.scheme.fundus):
            say(_layers_and_cells(data.scheme))
        for warning in data.findings.warnings:
            say(f"warning: {warning}")
    return datasets


def _has_own_labels(path: str) -> bool:
    """Results may have been written into a data set's own folder."""
    try:
        return list_dataset(path).has_masks
    except RetsegError:
        return False


def _layers_and_cells(scheme: Scheme) -> str:
    kinds = scheme.cell_kinds
    sentences = [
        f"The labels of {name} are {kind.labels} of cells about {kind.diameter_px:g} px across."
        for name, kind in kinds.items()
    ]
    if layers := [name for name in foreground(scheme.names, scheme.task) if name not in kinds]:
        sentences.append(f"Measured as layers: {', '.join(layers)}.")
    return " ".join([*sentences, "`cells` in classes.toml overrules this."])
