"""What an output folder holds, so that a run resumes, and replaces only retseg's own work."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote

from retseg._support.errors import RetsegError
from retseg._support.files import read_text, write_text
from retseg._support.settings import Settings
from retseg._support.version import __version__
from retseg.batch.whereabouts import Whereabouts

RECORD_FILE, JOURNAL_FILE = "retseg.json", "progress.sqlite"


class Record(Settings):
    """`retseg.json`: the versions and settings of the latest run."""

    format_version: Literal[1, 2] = 2
    retseg_version: str = __version__
    command: Literal["segment", "measure"] = "segment"
    finished: bool = False
    models: list[dict[str, Any]] = []
    settings: dict[str, Any] = {}
    libraries: dict[str, str] = {}
    written: tuple[str, ...] = ()  # the files and folders that are retseg's
    tables: tuple[str, ...] = ()  # hashes of the tables as retseg left them


class Entry(Settings):
    """One photo's outcome."""

    image: str
    status: Literal["ok", "flagged", "failed", "accepted", "rejected"]  # The journal holds only the first three.
    reason: str = ""
    values: dict[str, int | float | str | None] = {}
    details: dict[str, list[dict[str, Any]]] = {}  # its rows in the tables beside results.csv, by their name
    size: tuple[int, int] | None = None  # of the photo
    accepted: bool = False  # It was measured as a photo that a reviewer has accepted.
    flags: tuple[str, ...] = ()  # as hashes
    unseen: tuple[str, ...] = ()  # those of them that came after it was accepted
    places: tuple[tuple[tuple[int, int], tuple[int, int]], ...] = ()  # each correction's point, and its vessel's place
    changes: tuple[str, ...] = ()  # what the review made different, in words
    listed: bool = True  # If not, it has left the table, and is kept so that its files can be found.
    where: Whereabouts | None = None  # Version 1 had none.
    # Hashes of the photo's path, its bytes, and its size and times.
    place: str = ""
    content: str = ""
    seen: str = ""
    edits: dict[str, tuple[str, str]] = {}  # by class: of an edited mask, and of the photo that it was edited for
    masks: str = ""  # of where its masks came from: the models, and any files of the user's
    corrections: str = ""  # of those that a reviewer made to its vessels
    recipe: str = ""  # of the models, the command and retseg's version
    stamp: str = ""  # of this photo's settings, and the sizes and times of all files read and written for it

    @property
    def row(self) -> dict[str, Any]:
        return {"image": self.image, "status": self.status, "reason": self.reason} | self.values


def read_record(out: Path) -> Record | None:
    path = out / RECORD_FILE
    return Record.parse(read_text(path), path) if path.is_file() else None


def write_record(out: Path, record: Record) -> None:
    write_text(out / RECORD_FILE, record.model_dump_json(indent=1) + "\n")


def is_output(folder: Path) -> bool:
    try:
        record = read_record(folder.parent)
    except RetsegError:
        return False
    return record is not None and folder.name in record.written


class Journal:
    """The entries by output name, on disk: each is safe once stored, and memory does not grow with their number."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        database.execute("PRAGMA cache_size = 100")
        database.execute("PRAGMA secure_delete = ON")  # A name that is dropped must not linger in the file.
        database.execute("CREATE TABLE IF NOT EXISTS entries (name TEXT PRIMARY KEY, entry TEXT NOT NULL)")
        database.execute("CREATE TABLE IF NOT EXISTS decisions (lines TEXT NOT NULL)")

    def get(self, name: str) -> Entry | None:
        row = self._database.execute("SELECT entry FROM entries WHERE name = ?", [name]).fetchone()
        return row and Entry.parse(row[0], JOURNAL_FILE)

    def put(self, name: str, entry: Entry) -> None:
        self._database.execute(
            "REPLACE INTO entries VALUES (?, ?)", [name, entry.model_dump_json(exclude_defaults=True)]
        )

    def drop(self, name: str) -> None:
        self._database.execute("DELETE FROM entries WHERE name = ?", [name])

    def rename(self, old: str, new: str) -> None:
        self._database.execute("UPDATE OR REPLACE entries SET name = ? WHERE name = ?", [new, old])

    def __iter__(self) -> Iterator[tuple[str, Entry]]:
        """In the order of their names."""
        for name, text in self._database.execute("SELECT name, entry FROM entries ORDER BY name"):
            yield name, Entry.parse(text, JOURNAL_FILE)

    def listed(self) -> Iterator[tuple[str, Entry]]:
        """Those that stand in the table."""
        return ((name, entry) for name, entry in self if entry.listed)

    def decisions(self) -> list[str]:
        """The review as the last run read it."""
        row = self._database.execute("SELECT lines FROM decisions").fetchone()
        return row[0].split("\n") if row and row[0] else []

    def keep_decisions(self, lines: Iterable[str]) -> None:
        self._database.execute("REPLACE INTO decisions (rowid, lines) VALUES (1, ?)", ["\n".join(lines)])


@contextmanager
def open_journal(out: Path) -> Iterator[Journal]:
    path = out / JOURNAL_FILE
    try:
        # The folder's own lock is enough, and SQLite's would fail on a file system that gives none.
        address = f"file:{quote(os.fsencode(path), safe='')}?nolock=1"
        with closing(sqlite3.connect(address, isolation_level=None, uri=True)) as database:
            yield Journal(database)
    except sqlite3.OperationalError as error:
        raise OSError(f"cannot write {path}: {error}") from None
    except sqlite3.DatabaseError:
        raise RetsegError(f"{path} is damaged; delete it, and the same command does every photo again") from None
