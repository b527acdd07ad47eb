"""Where a study's photos should lie today, and whether one that is absent was removed or its drive is missing."""

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from retseg._support.files import from_printable, printable
from retseg._support.hashes import digest
from retseg.batch.inputs import Input
from retseg.batch.record import Entry, Whereabouts

Presence = Literal["here", "removed", "out of reach"]


class Spot(NamedTuple):
    """Of a photo that is not among today's."""

    presence: Presence
    path: Path | None = None  # It is known unless the photo is out of reach.
    root: Path | None = None


def located(photo: Path, root: Path, out: Path) -> dict[str, object]:
    """The fields of an entry that say where its photo lies."""
    path = str(photo)
    with suppress(ValueError):  # On Windows, another drive has no relative path.
        path = os.path.relpath(photo, out)
    depth = photo.parents.index(root) if root in photo.parents else 0  # A link may lead out of the root.
    where = Whereabouts(path=printable(path), root=depth, drive=_mount_depth(photo.parent))
    return {"where": where, "place": digest(str(photo))}


def find_spots(
    entries: Mapping[str, Entry], recognised: Mapping[str, Input], roots: Collection[Path], out: Path
) -> dict[str, Spot]:
    """Of the entries that were not `recognised` among today's photos, which were found below `roots`.

    Each is looked for in the folder that it was given with, and where that folder's other photos have turned up.
    """
    by_folder: dict[Path | None, dict[str, Path]] = defaultdict(dict)
    for name, entry in entries.items():
        if entry.where:
            photo = entry.where.photo(out)
            root = entry.where.folder(out)
            by_folder[root][name] = Path(*photo.parts[len(root.parts) :])
        else:
            by_folder[None][name] = Path(from_printable(entry.image))
    spots: dict[str, Spot] = {}
    for recorded, members in by_folder.items():
        if absent := [name for name in members if name not in recognised]:
            folder = _Folder(recorded, members, entries, recognised, roots)
            spots |= {name: folder.spot_of(name) for name in absent}
    return spots


class _Folder:
    """One that the user gave. `members` has each photo's path below it."""

    def __init__(
        self,
        recorded: Path | None,
        members: Mapping[str, Path],
        entries: Mapping[str, Entry],
        recognised: Mapping[str, Input],
        roots: Collection[Path],
    ) -> None:
        self._members = members
        self._entries = entries
        self._recognised = {name: recognised[name] for name in members if name in recognised}
        self._roots = roots
        moved_to = Counter(_root_of(one, members[name]) for name, one in self._recognised.items())
        places = [place for place in (recorded, *dict(moved_to.most_common(1))) if place]
        shares = {place: self._share_in(place) for place in places}
        known = [
            place
            for place, share in shares.items()
            if share >= 0.5 or self._has_same_path(place) or (place == recorded and place in roots)
        ]
        self._places = sorted(known, key=shares.__getitem__, reverse=True)

    def spot_of(self, name: str) -> Spot:
        for place in self._places:
            if _is_there(photo := place / self._members[name]):
                return Spot("here", photo, place)
        where = self._entries[name].where
        for place in self._places:
            photo = place / self._members[name]
            seen = _has_entries(place) or any(folder in self._roots for folder in photo.parents)
            if seen and _has_entries(_parent(photo, where.drive) if where else Path(place.anchor)) and _is_gone(photo):
                return Spot("removed", photo, place)
        return Spot("out of reach")

    def _share_in(self, place: Path) -> float:
        """Of the photos in the table. One photo that turns up elsewhere says little of the drive that it was on."""
        found = [
            place in self._recognised[name].path.parents if name in self._recognised else _is_there(place / below)
            for name, below in self._members.items()
            if self._entries[name].listed
        ]
        return sum(found) / max(1, len(found))

    def _has_same_path(self, place: Path) -> bool:
        return any(digest(str(place / below)) == self._entries[name].place for name, below in self._members.items())


def _root_of(one: Input, below: Path) -> Path:
    count = len(below.parts)
    return one.path.parents[count - 1] if one.path.parts[-count:] == below.parts else one.root


def _parent(photo: Path, depth: int) -> Path:
    return photo.parents[min(depth, len(photo.parents) - 1)]


def _is_there(photo: Path) -> bool:
    return os.path.lexists(photo) and not os.path.isdir(photo)  # noqa: PTH112 (It never raises.)


def _is_gone(photo: Path) -> bool:
    """And not merely in a folder that cannot be read."""
    try:
        photo.lstat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return photo.is_dir()


@lru_cache(64)
def _mount_depth(folder: Path) -> int:
    return 0 if os.path.ismount(folder) or folder == folder.parent else 1 + _mount_depth(folder.parent)


def _has_entries(folder: Path) -> bool:
    """A mount point without its drive is absent, or empty."""
    with suppress(OSError), os.scandir(folder) as entries:
        return any(entries)
    return False
