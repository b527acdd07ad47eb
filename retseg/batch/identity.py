"""Which of a study's photos each of today's files is.

A photo is its name and its picture. A file with both is that photo. A file with the picture of a photo that has gone is
that photo, renamed. A file with the name alone replaces its picture. A file with one photo's name and another's
picture is a `Conflict`. Any other file, a copy too, is a new photo.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from retseg._support.errors import RetsegError
from retseg._support.files import from_printable, printable
from retseg._support.hashes import file_digest
from retseg.batch.executors import photos_at_once
from retseg.batch.inputs import Input
from retseg.batch.record import Entry
from retseg.batch.whereabouts import Spot, find_spots
from retseg.images.decode import check_file
from retseg.images.picture_hash import picture_digest
from retseg.images.search import folded

MOVING = "moving-"  # begins the key of a photo that is on its way to a name that another has held


class Sight(NamedTuple):
    """Hashes of a file as it is today. Those that cannot be taken are empty."""

    seen: str = ""
    file: str = ""
    picture: str = ""


class Conflict(NamedTuple):
    one: Input
    by_name: str
    by_picture: str


class Identities:
    """Photos go by their `entries`' keys here. An input that keeps an earlier name gets it back."""

    def __init__(self, inputs: Sequence[Input], entries: Mapping[str, Entry], out: Path) -> None:
        self.same: dict[str, Input] = {}  # with the same picture, under any name
        self.replaced: dict[str, Input] = {}  # with another picture
        self.conflicts: list[Conflict] = []
        self.lookalikes: list[list[str]] = []  # copies that went at once, so that any may be the one that was renamed
        self.sights: dict[Input, Sight] = {}
        self.spots: dict[str, Spot] = {}  # of all others
        self._inputs = inputs
        self._entries = entries
        self._out = out
        self._roots = {one.root for one in inputs}
        self._paths = {one.path for one in inputs}
        # An entry of version 2 has no hash of its picture, so its bytes stand for it.
        self._pictures = {entry.file: entry.file for entry in entries.values() if entry.file}
        self._pictures |= {entry.file: entry.picture for entry in entries.values() if entry.picture}

        self._join_by_name_and_picture()
        self._find_spots()
        self._join_copies_of_the_study()
        self._keep_names(self.same)
        self._name_below_the_wider_folder()
        self._find_conflicts()
        self._join_by_picture()
        self._find_spots()
        self._join_by_name()
        self._keep_names(self.replaced)

    def _join_by_name_and_picture(self) -> None:
        places = {entry.place: name for name, entry in self._entries.items()}
        for one in self._inputs:  # Most are untouched, and need not be read.
            name = places.get(one.place)
            if name and (entry := self._entries[name]).file and entry.seen == one.seen:
                self.same[name] = one
                self.sights[one] = Sight(entry.seen, entry.file)
        self._join([(one.place, one) for one in self._unknown()], lambda entry: entry.place)
        self._join(
            [(one.path, one) for one in self._unknown()], lambda entry: entry.where and entry.where.photo(self._out)
        )
        # The folder that is given today may be a subfolder of the one that a name was given below.
        longer = [(tail, one) for one in self._unknown() for tail in _tails(one.path) if len(tail) > len(one.name)]
        longer.sort(key=lambda pair: -len(pair[0]))
        self._join([*longer, *((printable(one.name), one) for one in self._unknown())], lambda entry: entry.image)

    def _join_copies_of_the_study(self) -> None:
        """One that is given by a folder above it."""
        here = [name for name, spot in self.spots.items() if self._lies_elsewhere(spot)]
        shorter = [(tail, one) for one in self._unknown() for tail in _tails(PurePosixPath(one.name))] if here else []
        self._join(sorted(shorter, key=lambda pair: -len(pair[0])), lambda entry: entry.image, here)

    def _join(
        self, keyed: Sequence[tuple[object, Input]], key: Callable[[Entry], object], among: Iterable[str] | None = None
    ) -> None:
        """Each input, in turn, with an entry that has the key beside it, and its picture."""
        names = [name for name in (self._entries if among is None else among) if self._is_unclaimed(name)]
        waiting = {(key(self._entries[name]), self._picture_of(name)): name for name in names}
        wanted = {known for known, _ in waiting}
        keyed = [(known, one) for known, one in keyed if known in wanted]
        self._look_at(one for _, one in keyed)
        taken = set()
        for known, one in keyed:
            name = waiting.get((known, self.sights[one].picture))
            if name and name not in self.same and one not in taken and not self._lies_beside(name, one):
                self.same[name] = one
                taken.add(one)

    def _lies_beside(self, name: str, one: Input) -> bool:
        """Within one folder, `a/1.jpg` is not `1.jpg` while that is there too."""
        if not (where := self._entries[name].where):
            return False
        photo = where.photo(self._out)
        return photo != one.path and where.folder(self._out) in one.path.parents and os.path.lexists(photo)

    def _lies_elsewhere(self, spot: Spot) -> bool:
        """At one of today's paths lies another picture, or the photo would have been recognised."""
        return spot.presence == "here" and spot.path not in self._paths

    def _find_conflicts(self) -> None:
        listed = [name for name, entry in self._entries.items() if entry.listed and self._is_unclaimed(name)]
        by_name: dict[object, str] = {self._entries[name].image: name for name in listed}
        by_name |= {self.spots[name].path: name for name in listed}
        by_name |= {self._entries[name].place: name for name in listed}
        named = {
            one: name
            for one in self._unknown()
            if (name := by_name.get(one.place) or by_name.get(one.path) or by_name.get(printable(one.name)))
        }
        self._look_at(named)
        by_picture = {self._picture_of(name): name for name, entry in self._entries.items() if entry.file}
        for one, name in named.items():
            if (picture := self.sights[one].picture) in by_picture and picture != self._picture_of(name):
                self.conflicts.append(Conflict(one, name, by_picture[picture]))

    def _join_by_picture(self) -> None:
        gone = [name for name, spot in self.spots.items() if not self._lies_elsewhere(spot)]
        if gone := [name for name in gone if self._is_unclaimed(name)]:
            self._look_at(self._unknown())
            for listed in (True, False):
                names = [name for name in gone if self._entries[name].listed == listed]
                self._pair(names, lambda name: PurePosixPath(name).name)  # Of copies, one may have kept its file name.
                self._pair(names, lambda _: "")

    def _pair(self, names: Iterable[str], part: Callable[[str], str]) -> None:
        """Entries and inputs that have one picture, and that `part` of their name, in common."""
        entries = defaultdict(list)
        inputs = defaultdict(list)
        for name in filter(self._is_unclaimed, names):
            entries[self._picture_of(name), part(self._entries[name].image)].append(name)
        in_conflict = {conflict.one for conflict in self.conflicts}
        for one in self._unknown():
            if one not in in_conflict:
                inputs[self.sights[one].picture, part(printable(one.name))].append(one)
        for key in entries.keys() & inputs.keys():
            self.same.update(zip(entries[key], inputs[key], strict=False))
            if len(entries[key]) > 1:
                self.lookalikes.append(entries[key])

    def _join_by_name(self) -> None:
        at: dict[object, str] = {spot.path: name for name, spot in self.spots.items()}
        at |= {self._entries[name].place: name for name in self.spots}
        for one in self._unknown():
            name = at.get(one.place) or at.get(one.path)
            if name and self.spots.pop(name, None):
                self.replaced[name] = one

    def _keep_names(self, joined: Mapping[str, Input]) -> None:
        """A photo keeps its name when a namesake comes or goes, or only its subfolder is given."""
        kept = {}
        for name, one in joined.items():
            entry = self._entries[name]
            spelt = printable(one.name)
            if entry.image == spelt or (len(entry.image) > len(spelt) and entry.image in _tails(one.path)):
                kept[one] = name
        others = {folded(printable(one.output)) for one in self._inputs if one not in kept}
        for one, name in kept.items():
            entry = self._entries[name]
            if folded(name) not in others and not name.startswith(MOVING):
                if entry.where and entry.image != printable(one.name):
                    one.root = one.path.parents[min(entry.where.root, len(one.path.parents) - 1)]
                one.take_name(from_printable(entry.image), from_printable(name))

    def _name_below_the_wider_folder(self) -> None:
        """A new photo in a subfolder that is given alone may have a namesake in the folder above."""
        roots = {folded(name): spot.root for name, spot in self.spots.items() if spot.presence == "here"}
        for one in self._unknown():
            root = roots.get(folded(printable(one.output)))
            if root and root in one.root.parents and one.root in one.path.parents:
                above = one.root.relative_to(root).as_posix()
                one.take_name(f"{above}/{one.name}", f"{above}/{one.output}")
                one.root = root

    def _find_spots(self) -> None:
        self.spots = find_spots(self._entries, self.same, self._roots, self._out)

    def _unknown(self) -> list[Input]:
        known = {*self.same.values(), *self.replaced.values()}
        return [one for one in self._inputs if one not in known]

    def _is_unclaimed(self, name: str) -> bool:
        return name not in self.same and bool(self._entries[name].file)

    def _picture_of(self, name: str) -> str:
        return self._pictures[self._entries[name].file]

    def _look_at(self, inputs: Iterable[Input]) -> None:
        if unseen := [one for one in dict.fromkeys(inputs) if one not in self.sights]:
            with ThreadPoolExecutor(photos_at_once()) as pool:
                self.sights.update(zip(unseen, pool.map(self._sight_of, unseen), strict=True))

    def _sight_of(self, one: Input) -> Sight:
        seen = one.seen  # before reading, so that a change meanwhile shows next time
        try:
            check_file(one.path)
            file = file_digest(one.path)
            return Sight(seen, file, self._pictures.get(file) or picture_digest(one.path))
        except (RetsegError, OSError, MemoryError):  # It will fail by itself.
            return Sight()


def _tails(path: Path | PurePosixPath) -> list[str]:
    """`a/b/c.jpg`, `b/c.jpg` and `c.jpg`."""
    return [printable("/".join(path.parts[start:])) for start in range(len(path.parts))]
