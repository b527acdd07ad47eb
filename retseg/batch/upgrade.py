"""Bring the journal of a results folder of version 1 or 2 to version 3. It may be repeated, after a kill."""

import csv
import io
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from retseg._support.csv_files import unguarded
from retseg._support.errors import RetsegError
from retseg._support.files import read_text
from retseg._support.hashes import file_digest
from retseg.analysis.pixel_size import PixelSize
from retseg.batch.folder import COLUMNS, TABLE
from retseg.batch.record import Entry, Journal, Record, Told
from retseg.batch.review.decisions import photo_in
from retseg.batch.review.owners import keep_identity, last_read, picture_in, short_names
from retseg.batch.untouched import untouched_files
from retseg.images.scale import stated_scale
from retseg.images.search import folded

_FROM_THE_MANIFEST = "From your manifest, "


def upgrade(out: Path, record: Record, journal: Journal) -> None:
    if record.format_version < 3:
        with journal.at_once():
            rows = _manifest_rows(out, record)
            told = {}
            for name in journal.names():
                if entry := journal.get(name):
                    size = _size(entry, out)
                    told[name] = rows.get(entry.image, Told()).but(pixel_size=size)
                    journal.update(name, file=entry.content, written=untouched_files(out, name, entry, record, size))
            journal.keep_told(told)
            _keep_decisions_with_their_photos(journal)


def _keep_decisions_with_their_photos(journal: Journal) -> None:
    """They went by the picture alone, so earlier names were not kept."""
    by_picture = defaultdict(list)
    for name, entry in journal:
        by_picture[picture_in(entry.content)].append((name, entry.image))
    for decision in last_read(journal):
        picture = photo_in(decision.fingerprint)
        photos = by_picture.get(picture, [])
        if photos and not any(folded(image) == folded(decision.image) for _, image in photos):
            named = [name for name, image in photos if folded(decision.image) in short_names(image)]
            keep_identity(journal, named[0] if named else photos[0][0], decision.image, picture)


def _size(entry: Entry, out: Path) -> PixelSize | None:
    """The row has the size of a pixel as it is shown, and the user gave that of one as it is stored."""
    source = entry.values.get("pixel_size_source")
    if source not in ("option", "table"):
        return None
    across, down = 1.0, 1.0
    with suppress(RetsegError):
        across, down = stated_scale(entry.where.photo(out)).stretch if entry.where else (1, 1)
    width, height = (float(entry.values[column] or 0) for column in ("pixel_width_um", "pixel_height_um"))
    return PixelSize((width * across, height * down), str(source))


def _manifest_rows(out: Path, record: Record) -> dict[str, Told]:
    """They stand only in the table. One that a user has changed is not to be relied on."""
    if not ((out / COLUMNS).is_file() and (out / TABLE).is_file() and file_digest(out / TABLE) in record.tables):
        return {}
    meanings = {row.get("column", ""): row.get("meaning", "") for row in _rows(out / COLUMNS)}
    titles = [title for title, meaning in meanings.items() if meaning.startswith(_FROM_THE_MANIFEST)]
    if not titles:
        return {}
    name = meanings[titles[0]].removeprefix(_FROM_THE_MANIFEST)
    return {
        row["image"]: Told(manifest=name, cells={title: (title, row.get(title, "")) for title in titles})
        for row in _rows(out / TABLE)
    }


def _rows(path: Path) -> list[Mapping[str, str]]:
    lines = csv.reader(io.StringIO(read_text(path), newline=""))
    header, *rows = [[unguarded(cell) for cell in line] for line in lines] or [[]]
    return [dict(zip(header, row, strict=False)) for row in rows]
