"""The files of all photos in a results folder, kept in step with its journal."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from retseg._support.files import from_printable, printable
from retseg.batch.folder import OF_EARLIER_PHOTOS, SET_ASIDE, PhotoFiles, folders_for
from retseg.batch.record import Journal
from retseg.batch.review.owners import rename
from retseg.images.kinds import READ, suffix_of
from retseg.images.search import folded, pairing_key


class Shelves:
    def __init__(self, out: Path, classes: Sequence[str], journal: Journal) -> None:
        self._out = out
        self._classes = classes
        self._journal = journal
        outputs = {from_printable(name) for name in journal.names()}
        self._saved_as: dict[str, list[Path]] = defaultdict(list)
        for kind in classes:
            for name, path in _images_below(out / kind):
                if not (name.endswith(".png") and name.removesuffix(".png") in outputs):
                    self._saved_as[pairing_key(name)].append(path)
        keys = set(map(folded, outputs))
        self._set_aside: dict[str, list[Path]] = defaultdict(list)
        for folder in folders_for(classes):
            for name, path in files_below(out / SET_ASIDE / folder):
                key = folded(name.rpartition(".")[0])
                self._set_aside[key if key in keys else re.sub(r"~\d+$", "", key)].append(path)

    def of(self, name: str) -> PhotoFiles:
        output = from_printable(name)
        aside = self._set_aside.get(folded(output), ())
        return PhotoFiles(self._out, output, self._classes, self.saved_as(output), self._journal.get(name), aside)

    def saved_as(self, output: str) -> Sequence[Path]:
        """A photo's masks that have not the very name of retseg's."""
        paths = self._saved_as.get(folded(output), ())
        return [path for path in paths if path.relative_to(self._out).as_posix().partition("/")[2] != f"{output}.png"]

    def strays(self, outputs: Iterable[str]) -> list[str]:
        """Masks of no photo in the journal, nor of one with these `outputs`."""
        known = {folded(from_printable(name)) for name in (*self._journal.names(), *map(printable, outputs))}
        paths = (path for key, paths in self._saved_as.items() if key not in known for path in paths)
        return [path.relative_to(self._out).as_posix() for path in paths if path.exists()]

    def move(self, old: str, new: str) -> None:
        if old == new:
            return
        moved = self.of(old).move_to(from_printable(new))
        rename(self._journal, old, new)
        for index, paths in ((self._saved_as, moved.saved_as), (self._set_aside, moved.aside)):
            index.pop(folded(from_printable(old)), None)
            key = folded(moved.output)
            index[key] = list(dict.fromkeys([*index.get(key, ()), *paths]))

    def drop(self, name: str) -> None:
        self._journal.drop(name)
        for index in (self._saved_as, self._set_aside):
            index.pop(folded(from_printable(name)), None)


def all_set_aside(out: Path) -> set[str]:
    return {f"{SET_ASIDE}/{name}" for name, _ in files_below(out / SET_ASIDE) if not name.startswith(OF_EARLIER_PHOTOS)}


def _images_below(folder: Path) -> Iterator[tuple[str, Path]]:
    return ((name, path) for name, path in files_below(folder) if suffix_of(name) in READ)


def files_below(folder: Path) -> Iterator[tuple[str, Path]]:
    """Each by its relative path."""
    for parent, _, files in os.walk(folder):
        prefix = f"{Path(parent).relative_to(folder).as_posix()}/".removeprefix("./")
        yield from ((prefix + file, Path(parent, file)) for file in files if not file.startswith("."))
