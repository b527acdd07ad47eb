"""Several models that look at one photo."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from retseg._support.errors import RetsegError
from retseg._support.files import printable
from retseg._support.hashes import digest, file_digest
from retseg.images.cells import CellLabels
from retseg.inference.loading import TFLITE_FILE, load, locate, part_named
from retseg.inference.segmenter import Segmenter
from retseg.inference.steps import SeparateCells
from retseg.presets import PRESETS

_OVERVIEW = {"kind", "clarity", "fault", "quality", "eye", "disc", "fovea"}


def portable_names(given: Sequence[str]) -> tuple[str, ...]:
    """Names that mean the same in any working directory. Presets may be joined by commas."""
    ready = {*PRESETS, "frangi"}
    names = [name for text in given for name in (text.split(",") if set(text.split(",")) <= ready else [text])]
    return tuple(dict.fromkeys(name if name in ready else str(locate(name).resolve()) for name in names))


def hash_of(names: Sequence[str]) -> str:
    """It covers the presets that run unasked: `overview`, and `vessels` for any model of arteries and veins."""
    return digest([_about(name)["sha256"] + "".join(part_named(name)) for name in (*names, "vessels", "overview")])


class Models:
    def __init__(self, names: Sequence[str], threads: int | None = None) -> None:
        if not names:
            raise RetsegError("name at least one model")
        loaded = {name: load(name, threads=threads) for name in names}
        self.segmenters = list(loaded.values())
        self.names = [name for segmenter in loaded.values() for name in segmenter.names]
        if doubled := [name for name, count in Counter(map(str.lower, self.names)).items() if count > 1]:
            raise RetsegError(f"two of the models find {doubled[0]}; give each its own --out")
        kinds = {segmenter.card.scaling.fundus for segmenter in self.segmenters}
        if len(kinds) > 1:
            raise RetsegError("some of the models are for fundus photos, and some are not")
        (self.fundus,) = kinds
        # Every fundus photo is checked by an overview, but only one that was asked for gives columns.
        self.overview = any(map(_is_overview, self.segmenters))
        if self.fundus and not any(_is_overview(one) and "visibility" in one.card.planes for one in self.segmenters):
            self.segmenters.insert(0, load("overview", threads=threads))  # The values of later models overrule its own.
        self.cells: dict[str, CellLabels] = {
            name: step.labels
            for one in self.segmenters
            for step in one.card.steps
            if isinstance(step, SeparateCells)
            for name in one.names
            if step.applies_to(name)
        }
        self.about = [_about(name) | {"classes": segmenter.names} for name, segmenter in loaded.items()]
        self.hash = hash_of(names)
        self._threads = threads

    @cached_property
    def overseer(self) -> Segmenter:
        """The overview that checks fundus photos."""
        return next(filter(_is_overview, self.segmenters), None) or load("overview", threads=self._threads)

    @cached_property
    def disc_finder(self) -> Segmenter:
        """For checks that need the disc when none of the models finds it."""
        return load("disc", threads=self._threads)


def _is_overview(model: Segmenter) -> bool:
    return {one.name for one in model.card.outputs} >= _OVERVIEW


# The hash is part of the key, since a process may outlive a model's file.
@lru_cache(2)
def open_models(names: tuple[str, ...], _hash: str, threads: int | None = None) -> Models:
    return Models(names, threads)


def _about(name: str) -> dict[str, Any]:
    """With no more of a path than the run's or file's own name."""
    path = Path(name)
    title = printable(path.parent.name if path.name == TFLITE_FILE else path.name)
    return {"name": title, "sha256": name if name == "frangi" else file_digest(locate(name))}
