"""`retseg.json`: what an output folder holds, so that a later run replaces only retseg's own work."""

import hashlib
import itertools
from pathlib import Path
from typing import Literal

from retseg.files import read_text, table_text, write_text
from retseg.progress import say
from retseg.settings import Settings
from retseg.version import __version__

RECORD_FILE, TABLE_FILE = "retseg.json", "results.csv"
_COLUMNS = ("image", "status", "reason")


class Entry(Settings):
    image: str
    status: Literal["ok", "flagged", "failed"]
    reason: str = ""
    # Hashes of the photo's path and of its bytes. Another photo differs in both; a moved or retouched one in one.
    place: str = ""
    content: str = ""


class Record(Settings):
    format_version: Literal[1] = 1
    retseg_version: str = __version__
    model: str = ""  # a hash of its card
    folders: tuple[str, ...] = ()
    table: str = ""  # a hash of results.csv
    entries: dict[str, Entry] = {}  # by output name


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]


def read_record(out: Path) -> Record | None:
    path = out / RECORD_FILE
    return Record.parse(read_text(path), path) if path.is_file() else None


def is_output(folder: Path) -> bool:
    record = read_record(folder.parent)
    return record is not None and folder.name in record.folders


def write_record(out: Path, record: Record) -> None:
    write_text(out / RECORD_FILE, record.model_dump_json(indent=1) + "\n")


def write_results(out: Path, record: Record) -> None:
    """Write the table and its record. A table that someone has changed is moved aside, not lost."""
    table = out / TABLE_FILE
    if table.exists() and digest(table.read_bytes()) != record.table:
        aside = next(path for n in itertools.count(1) if not (path := out / f"results-edited-{n}.csv").exists())
        table.rename(aside)
        say(f"{table} had been edited; that version is now {aside.name}.")
    text = table_text((entry.model_dump(include=set(_COLUMNS)) for entry in record.entries.values()), _COLUMNS)
    write_text(table, text)
    write_record(out, record.but(table=digest(text.encode())))
