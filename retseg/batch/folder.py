"""Which files a results folder has for each photo, and which of them are the user's work."""

import filecmp
import itertools
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from retseg._support.files import printable, replacing
from retseg._support.hashes import digest, file_digest, status_digest
from retseg._support.progress import say
from retseg.anatomy import CELL_TABLES, CHANGE_TABLE, EYE_TABLE, PROFILES, REGION_TABLE, VESSEL_TABLE
from retseg.batch.record import JOURNAL_FILE, Entry, Record
from retseg.images.write import is_untouched_mask

TABLE, REPORT, COLUMNS, SET_ASIDE = "results.csv", "report.html", "columns.csv", "replaced-edits"
OF_EARLIER_PHOTOS = "of-earlier-photos"  # in SET_ASIDE, for the edits of photos whose names others have taken
OVERLAYS, _PROBABILITIES, _PICTURES = "overlays", "probabilities", "report"
CELLS = f"{_PICTURES}/columns"  # the report's table, if it is too large for the page itself
_LAYERS, _PICTURE, _TRACING = ".js", ".jpg", ".npy"
_LONG_TABLES = (PROFILES, CELL_TABLES)
DETAILS = (VESSEL_TABLE, REGION_TABLE)
OF_PEOPLE = (EYE_TABLE, CHANGE_TABLE)  # These names are retseg's only while a manifest names people.
BESIDES_MASKS = {
    "segment": (OVERLAYS, _PROBABILITIES, TABLE, SET_ASIDE),
    "measure": (OVERLAYS, _PROBABILITIES, TABLE, SET_ASIDE, REPORT, COLUMNS, _PICTURES, *_LONG_TABLES, *DETAILS),
}


def report_stem(output: str) -> str:
    """Of the report's files of a photo. A hash is safe in a URL, and spreads the files over folders."""
    key = digest(printable(output))
    return f"{_PICTURES}/{key[:2]}/{key[2:]}"


def classes_in(record: Record) -> list[str]:
    """All that the folder has ever had."""
    return [name for name in record.written if name not in (*BESIDES_MASKS["measure"], *OF_PEOPLE, JOURNAL_FILE)]


def folders_for(classes: Sequence[str]) -> dict[str, str]:
    """Those in which a photo has a file of its own name, each with that file's suffix."""
    pictures = dict.fromkeys([*classes, *(f"{_PROBABILITIES}/{name}" for name in classes)], ".png")
    return pictures | {OVERLAYS: ".jpg"} | dict.fromkeys(_LONG_TABLES, ".csv")


@dataclass(frozen=True)
class PhotoFiles:
    out: Path
    output: str
    classes: Sequence[str]
    saved_as: Sequence[Path] = ()  # masks that the user saved beside retseg's, with another suffix
    entry: Entry | None = None
    aside: Sequence[Path] = ()  # what has been set aside

    def mask(self, name: str) -> Path:
        return self.out / name / f"{self.output}.png"

    def probabilities(self, name: str) -> Path:
        return self.out / _PROBABILITIES / name / f"{self.output}.png"

    def table(self, folder: str) -> Path:
        return self.out / folder / f"{self.output}.csv"

    @property
    def overlay(self) -> Path:
        return self.out / OVERLAYS / f"{self.output}.jpg"

    @property
    def layers(self) -> Path:
        return self.out / (report_stem(self.output) + _LAYERS)

    @property
    def picture(self) -> Path:
        return self.layers.with_suffix(_PICTURE)

    @property
    def tracing(self) -> Path:
        return self.layers.with_suffix(_TRACING)

    def hidden(self) -> list[Path]:
        """The files that go by a hash of the photo's name, and are retseg's alone."""
        return [self.out / name for name in self._hidden()]

    def named(self) -> dict[str, Path]:
        """The files that a user may find by the photo's name, and so may change, by their folder."""
        return {folder: self.out / name for folder, name in self._named().items()}

    def made(self) -> list[Path]:
        """All that retseg may have written."""
        return [*self.named().values(), *self.hidden()]

    def status(self) -> str:
        """Of the files that are `made`. As text, since a large study would spend most of this time making paths."""
        return status_digest(f"{self.out}/{name}" for name in (*self._named().values(), *self._hidden()))

    def everything(self) -> list[Path]:
        return [*self.made(), *self.saved_as, *self.aside]

    def hashes_of(self, name: str) -> set[str]:
        """Of the masks that the photo is known to have had in that class: retseg's, and the user's."""
        edit = self.entry.edits.get(name, ()) if self.entry else ()
        return {*edit[:1], self._written.get(name, "")} - {""}

    def edits(self) -> list[tuple[str, Path]]:
        """The masks that are the user's, each with its class."""
        found = [(name, self.mask(name)) for name in self.classes if self.mask(name).is_file()]
        found += [(path.relative_to(self.out).parts[0], path) for path in self.saved_as if path.is_file()]
        # Where letter case does not count, 01.PNG is found under both names.
        distinct = {os.path.normcase(path.resolve()): (name, path) for name, path in found if name in self.classes}
        return [(name, path) for name, path in distinct.values() if self._is_users(name, path)]

    def write(self, path: Path, writer: Callable[[Path], None]) -> dict[str, str]:
        """What lies there is set aside, unless retseg wrote it. Returns the new file's part of `Entry.written`."""
        if self._is_unknown(path):
            with replacing(path) as partial:
                writer(partial)
                if not filecmp.cmp(path, partial, shallow=False):  # as it is if a stopped run left it
                    self.set_aside(path)
        else:
            writer(path)
        return {self._folder_of(path): file_digest(path)}

    def remove_made(self) -> list[Path]:
        """Returns the user's files, which stay."""
        theirs = [path for _, path in self.edits()]
        for folder, path in self.named().items():
            if folder not in self.classes and path.is_file() and self._is_users(folder, path):
                theirs.append(path)
        for path in self.made():
            if path not in theirs:
                self.remove(path)
        return theirs

    def remove(self, path: Path) -> None:
        path.unlink(missing_ok=True)
        self._prune(path)

    def make_way(self) -> list[Path]:
        """For another photo of this name. Returns where the user's files now are."""
        theirs = []
        if self.entry and self.entry.content:
            theirs = [path for path in (*self.named().values(), *self.saved_as) if self._is_unknown(path)]
            for path in set(self.made()) - set(theirs):
                self.remove(path)
        moves = {path: path.relative_to(self.out) for path in theirs}
        moves |= {path: path.relative_to(self.out / SET_ASIDE) for path in self.aside}
        earlier = self.out / SET_ASIDE / OF_EARLIER_PHOTOS
        return [self._move(path, _free(earlier / below)) for path, below in moves.items() if path.is_file()]

    def set_aside(self, edit: Path) -> Path:
        return self._move(edit, _free(self.out / SET_ASIDE / edit.relative_to(self.out)))

    def move_to(self, output: str) -> "PhotoFiles":
        """A file of the user's that already has the new name stands, since they may have renamed it themselves."""
        new = replace(self, output=output, saved_as=(), aside=())
        saved_as = []
        aside = [self._move(path, _free(new._renamed(path, self.output))) for path in self.aside]
        moves = list(zip(self.hidden(), new.hidden(), strict=True))
        for path in (*self.named().values(), *self.saved_as):
            if not path.is_file():
                continue
            folder = self._folder_of(path)
            target = new._renamed(path, self.output)
            if not (target.is_file() and self._is_users(folder, target)):
                if new._is_unknown(target) and not filecmp.cmp(path, target, shallow=False):
                    aside.append(new.set_aside(target))
                moves.append((path, target))
            elif self._is_users(folder, path) or self._is_unknown(path):
                aside.append(self._move(path, _free(self.out / SET_ASIDE / target.relative_to(self.out))))
                say(f"warning: {target} is used in place of the earlier edit, which is now {aside[-1]}.")
            else:
                self.remove(path)
            if path in self.saved_as:
                saved_as.append(target)
        for path, target in moves:
            if path.is_file():
                self._move(path, target)
        return replace(new, saved_as=saved_as, aside=aside)

    def _hidden(self) -> list[str]:
        stem = report_stem(self.output)
        return [stem + suffix for suffix in (_LAYERS, _PICTURE, _TRACING)]

    def _named(self) -> dict[str, str]:
        return {folder: f"{folder}/{self.output}{suffix}" for folder, suffix in folders_for(self.classes).items()}

    @property
    def _written(self) -> dict[str, str]:
        return self.entry.written if self.entry else {}

    def _is_unknown(self, path: Path) -> bool:
        """Whether a file lies there that retseg is not known to have written."""
        return path.is_file() and file_digest(path) != self._written.get(self._folder_of(path))

    def _is_users(self, folder: str, path: Path) -> bool:
        hashed = file_digest(path)
        if hashed == self._written.get(folder):
            return False
        if hashed in self.hashes_of(folder) or (self.entry and folder in self._written and not self.entry.interrupted):
            return True
        # Not all that retseg wrote is on record, so only a mask's own seal can tell.
        return folder in self.classes and not is_untouched_mask(path, folder)

    def _folder_of(self, path: Path) -> str:
        return "/".join(path.relative_to(self.out).parts[: -1 - self.output.count("/")])

    def _renamed(self, path: Path, old_output: str) -> Path:
        return path.parents[old_output.count("/")] / f"{self.output}{path.suffix}"

    def _move(self, path: Path, target: Path) -> Path:
        target.parent.mkdir(parents=True, exist_ok=True)
        path.replace(target)
        self._prune(path)
        return target

    def _prune(self, gone: Path) -> None:
        """A folder's name may be a patient's too."""
        with suppress(OSError):
            for folder in gone.relative_to(self.out).parents[:-2]:
                (self.out / folder).rmdir()


def _free(path: Path) -> Path:
    names = itertools.chain([path], (path.with_stem(f"{path.stem}~{number}") for number in itertools.count(2)))
    return next(name for name in names if not name.exists())
