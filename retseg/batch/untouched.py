"""Which files in a results folder of version 2 are surely as retseg left them. That version kept no hashes of them."""

import itertools
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from retseg._support.files import from_printable
from retseg._support.hashes import digest, file_digest
from retseg.analysis.pixel_size import PixelSize
from retseg.batch.folder import COLUMNS, OVERLAYS, REPORT, PhotoFiles
from retseg.batch.record import RECORD_FILE, Entry, Record
from retseg.batch.shelves import files_below


def untouched_files(out: Path, name: str, entry: Entry, record: Record, size: PixelSize | None) -> dict[str, str]:
    """For `Entry.written`. The entry's stamp covers the sizes and times of all the photo's files, or of none."""
    if not (entry.stamp and entry.where):
        return {}
    classes = [kind for model in record.models for kind in model.get("classes", ())]
    files = PhotoFiles(out, from_printable(name), classes)
    named = files.named()
    planes = list(map(files.probabilities, classes))
    tables = [path for path in named.values() if path.suffix == ".csv"]
    always = [*map(files.mask, classes), files.overlay, files.layers, files.picture, *tables]
    photo = [entry.where.photo(out)]
    source = digest(photo, _status(photo, "st_ctime_ns"))
    settings: tuple[object, ...] = (entry.recipe, from_printable(entry.image), size, [], source)
    for stamped, emptied in itertools.product((always, always + planes), (False, True)):
        if entry.stamp == digest(*settings, _status(stamped), emptied):
            ours = (folder for folder, path in named.items() if path in stamped and folder not in entry.edits)
            return {folder: file_digest(named[folder]) for folder in ours if named[folder].is_file()}
    return {}


def has_untouched_pages(out: Path) -> bool:
    """A run writes them after its overlays and before its record. An edit breaks that order, and so does a copy."""
    first = min((path.stat().st_mtime for _, path in files_below(out / OVERLAYS)), default=0)
    last = (out / RECORD_FILE).stat().st_mtime
    pages = filter(Path.is_file, (out / REPORT, out / COLUMNS))
    return all(first <= page.stat().st_mtime <= last for page in pages)


def _status(paths: Iterable[Path], *more: str) -> str:
    fields = ("st_size", "st_mtime_ns", *more)

    def status(path: Path) -> list[int] | None:
        with suppress(OSError):
            found = path.stat()
            return [getattr(found, field) for field in fields]
        return None

    return digest(*map(status, paths))
