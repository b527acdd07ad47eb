"""Whether the photos of earlier runs that are not among today's still exist."""

from collections.abc import Mapping
from pathlib import Path

from retseg._support.files import from_printable
from retseg._support.hashes import digest
from retseg.batch.inputs import Input
from retseg.batch.record import Entry
from retseg.batch.whereabouts import Presence, Whereabouts

_FOLDERS_SEARCHED = 200


def presence_of(earlier: Mapping[str, Entry], inputs: list[Input], out: Path) -> dict[str, Presence]:
    roots, places, paths = ({getattr(one, part) for one in inputs} for part in ("root", "place", "path"))
    others = {name: entry for name, entry in earlier.items() if entry.place not in places}
    moved_together = any(entry.where and entry.where.photo(out) in paths for entry in others.values())
    above = {folder for parent in {path.parent for path in paths} for folder in (parent, *parent.parents)}
    folders = [*roots, *sorted(above, key=lambda folder: len(folder.parts))[:_FOLDERS_SEARCHED]]

    def presence(entry: Entry) -> Presence:
        if entry.where and (moved_together or digest(str(entry.where.photo(out))) == entry.place):
            return entry.where.presence(out, roots)
        # The results have been moved, or are of version 1. The path's hash may still fit one of today's folders.
        for folder in folders:
            if digest(str(photo := folder / from_printable(entry.image))) == entry.place:
                return Whereabouts.of(photo, folder, out).presence(out, roots)
        return "out of reach" if entry.content else "removed"

    return {name: presence(entry) for name, entry in others.items()}
