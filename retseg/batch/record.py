"""What an output folder holds, so that a run resumes, and replaces only retseg's own work."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote

from retseg._support.errors import RetsegError
from retseg._support.files import from_printable, read_text, write_text
from retseg._support.hashes import digest
from retseg._support.settings import Settings
from retseg._support.version import __version__
from retseg.analysis.pixel_size import PixelSize
from retseg.anatomy import RECORD_FILE as RECORD_FILE
from retseg.batch.old_reasons import with_reasons
from retseg.reasons import Code, Reason, flags_in

JOURNAL_FILE = "progress.sqlite"
FIRST_COLUMNS = ("image", "status", "reason", "flags")
_BY_NAME = ("entries", "told", "identities", "conflicts")  # the journal's tables with rows for each photo


class Record(Settings):
    """`retseg.json`: the versions and settings of the latest run."""

    format_version: Literal[1, 2, 3] = 3
    retseg_version: str = __version__
    command: Literal["segment", "measure"] = "segment"
    finished: bool = False
    models: list[dict[str, Any]] = []
    settings: dict[str, Any] = {}
    libraries: dict[str, str] = {}
    written: tuple[str, ...] = ()  # the files and folders that are retseg's
    tables: tuple[str, ...] = ()  # hashes of the tables and the report as retseg left them


class Whereabouts(Settings):
    path: str  # from the results folder, which so holds no more of the machine's folders than it must
    root: int  # The folder that the user gave is this parent of the photo, counted from 0.
    drive: int  # likewise the mount point

    def photo(self, out: Path) -> Path:
        return Path(os.path.normpath(out / from_printable(self.path)))

    def folder(self, out: Path) -> Path:
        """The one that the user gave."""
        parents = self.photo(out).parents
        return parents[min(self.root, len(parents) - 1)]


class Told(Settings):
    """What the user has told of one photo."""

    pixel_size: PixelSize | None = None
    manifest: str = ""  # the name of its file
    cells: dict[str, tuple[str, str]] = {}  # each column's title and text, by its key

    @property
    def has_row(self) -> bool:
        return any(text for _, text in self.cells.values())


class Entry(Settings):
    """One photo's outcome."""

    image: str
    status: Literal["ok", "flagged", "failed", "accepted", "rejected"]  # The journal holds only the first three.
    reasons: tuple[Reason, ...] = ()  # its flags, and then notes
    empty: tuple[str, ...] = ()  # which cells are, and why
    ruling: Reason | None = None  # a review's, in the place of all others; the journal holds none
    values: dict[str, int | float | str | None] = {}
    details: dict[str, list[dict[str, Any]]] = {}  # its rows in the tables beside results.csv, by their name
    size: tuple[int, int] | None = None  # of the photo
    accepted: bool = False  # It was measured as a photo that a reviewer has accepted.
    unseen: tuple[str, ...] = ()  # the hashes of the flags that came after it was accepted
    places: tuple[tuple[tuple[int, int], tuple[int, int]], ...] = ()  # each correction's point, and its vessel's place
    changes: tuple[str, ...] = ()  # what the review made different, in words
    listed: bool = True  # If not, it has left the table, and is kept so that its files can be found.
    where: Whereabouts | None = None  # Version 1 had none.
    interrupted: bool = False  # Work on it has begun and not ended, so it may have files that `written` lacks.
    # All that follows are hashes.
    place: str = ""  # of the photo's path
    seen: str = ""  # of its size and times
    file: str = ""  # of its bytes today
    picture: str = ""  # of its pixels; version 2 had none
    content: str = ""  # of its bytes when it first had this picture; edits and decisions are bound to this
    written: dict[str, str] = {}  # of the files that retseg is known to have written, by their folder
    edits: dict[str, tuple[str, str]] = {}  # by class: of an edited mask, and of the photo that it was edited for
    masks: str = ""  # of where its masks came from: the models, and any files of the user's; then its `turn_mark`
    unturned: tuple[str, ...] = ()  # of the edits that were made before retseg turned this DICOM photo
    corrections: str = ""  # of those that a reviewer made to its vessels
    recipe: str = ""  # of the models, the command and retseg's version
    stamp: str = ""  # of its bytes and settings, when it was done
    files: str = ""  # of the other files that were read and written for it
    files_seen: str = ""  # of their sizes and times, which spares reading them

    @property
    def version(self) -> str:
        """It changes whenever the photo's files may have, and holds no name."""
        return digest(self.stamp, self.files)

    @property
    def standing(self) -> tuple[Reason, ...]:
        return (self.ruling,) if self.ruling else self.reasons

    @property
    def flags(self) -> tuple[Code, ...]:
        """Why it is not ok, the gravest first."""
        return flags_in(self.standing)

    @property
    def said(self) -> str:
        """Its reasons for people, without those of the empty cells."""
        return "; ".join(reason.text for reason in self.standing)

    @property
    def reason(self) -> str:
        return "; ".join(filter(None, (self.said, *self.empty)))

    @property
    def row(self) -> dict[str, Any]:
        first = self.image, self.status, self.reason, " ".join(self.flags)
        return dict(zip(FIRST_COLUMNS, first, strict=True)) | self.values


def _entry_of(text: str) -> Entry:
    try:
        return Entry.parse(text, JOURNAL_FILE)
    except RetsegError as error:
        try:
            earlier = json.loads(text)
        except ValueError:
            raise error from None
        if not isinstance(earlier, dict) or "reason" not in earlier:
            raise
        return Entry.parse(with_reasons(earlier), JOURNAL_FILE)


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
        database.execute("CREATE TABLE IF NOT EXISTS told (name TEXT PRIMARY KEY, told TEXT NOT NULL)")
        database.execute("CREATE TABLE IF NOT EXISTS identities (identity TEXT PRIMARY KEY, name TEXT NOT NULL)")
        database.execute("CREATE TABLE IF NOT EXISTS conflicts (name TEXT NOT NULL, code TEXT NOT NULL)")
        database.execute("CREATE TABLE IF NOT EXISTS alignments (first, later, alignment, PRIMARY KEY (first, later))")
        database.execute("CREATE INDEX IF NOT EXISTS identities_by_name ON identities (name)")

    @contextmanager
    def at_once(self) -> Iterator[None]:
        """All the changes or none, with one wait for the disk."""
        self._database.execute("SAVEPOINT changes")
        yield
        self._database.execute("RELEASE changes")

    def get(self, name: str) -> Entry | None:
        row = self._database.execute("SELECT entry FROM entries WHERE name = ?", [name]).fetchone()
        return row and _entry_of(row[0])

    def put(self, name: str, entry: Entry) -> None:
        self._database.execute(
            "REPLACE INTO entries VALUES (?, ?)", [name, entry.model_dump_json(exclude_defaults=True)]
        )

    def update(self, name: str, **fields: Any) -> None:
        entry = self.get(name)
        assert entry
        self.put(name, entry.model_copy(update=fields))

    def drop(self, name: str) -> None:
        with self.at_once():
            for table in _BY_NAME:
                self._database.execute(f"DELETE FROM {table} WHERE name = ?", [name])

    def rename(self, old: str, new: str) -> None:
        with self.at_once():
            for table in _BY_NAME:
                self._database.execute(f"UPDATE OR REPLACE {table} SET name = ? WHERE name = ?", [new, old])

    def names(self) -> list[str]:
        return [name for (name,) in self._database.execute("SELECT name FROM entries ORDER BY name")]

    def outlines(self) -> dict[str, Entry]:
        """All entries, without what makes them large."""
        return {name: entry.model_copy(update={"values": {}, "details": {}, "written": {}}) for name, entry in self}

    def __iter__(self) -> Iterator[tuple[str, Entry]]:
        """In the order of their names."""
        for name, text in self._database.execute("SELECT name, entry FROM entries ORDER BY name"):
            yield name, _entry_of(text)

    def listed(self) -> Iterator[tuple[str, Entry]]:
        """Those that stand in the table."""
        return ((name, entry) for name, entry in self if entry.listed)

    def told(self) -> dict[str, Told]:
        return {name: Told.parse(text, JOURNAL_FILE) for name, text in self._database.execute("SELECT * FROM told")}

    def keep_told(self, told: Mapping[str, Told]) -> None:
        rows = ((name, one.model_dump_json(exclude_defaults=True)) for name, one in told.items())
        with self.at_once():
            self._database.execute("DELETE FROM told")
            self._database.executemany("INSERT INTO told VALUES (?, ?)", rows)

    def conflicts(self, name: str) -> list[str]:
        """The codes of the flags that the photo got from the manifest, in the last run."""
        return [code for (code,) in self._database.execute("SELECT code FROM conflicts WHERE name = ?", [name])]

    def keep_conflicts(self, conflicts: Mapping[str, Iterable[Reason]]) -> None:
        rows = ((name, reason.code.value) for name, reasons in conflicts.items() for reason in reasons)
        with self.at_once():
            self._database.execute("DELETE FROM conflicts")
            self._database.executemany("INSERT INTO conflicts VALUES (?, ?)", rows)

    def alignments(self) -> dict[tuple[str, str], str]:
        """Of pairs of photos, each of which goes by its entry's `version`."""
        return {(first, later): text for first, later, text in self._database.execute("SELECT * FROM alignments")}

    def put_alignment(self, pair: tuple[str, str], text: str) -> None:
        self._database.execute("REPLACE INTO alignments VALUES (?, ?, ?)", [*pair, text])

    def drop_alignments(self, pairs: Iterable[tuple[str, str]]) -> None:
        with self.at_once():
            self._database.executemany("DELETE FROM alignments WHERE first = ? AND later = ?", pairs)

    def add_identity(self, identity: str, name: str) -> None:
        """A hash of another name or picture that the photo goes by."""
        self._database.execute("REPLACE INTO identities VALUES (?, ?)", [identity, name])

    def known_as(self, identity: str) -> str:
        """Empty if no photo is."""
        row = self._database.execute("SELECT name FROM identities WHERE identity = ?", [identity]).fetchone()
        return row[0] if row else ""

    def identities(self, name: str) -> list[str]:
        return [one for (one,) in self._database.execute("SELECT identity FROM identities WHERE name = ?", [name])]

    def decisions(self) -> list[str]:
        """The review as the last run read it."""
        row = self._database.execute("SELECT lines FROM decisions").fetchone()
        return row[0].split("\n") if row and row[0] else []

    def keep_decisions(self, lines: Iterable[str]) -> None:
        self._database.execute("REPLACE INTO decisions (rowid, lines) VALUES (1, ?)", ["\n".join(lines)])


@contextmanager
def copy_of_journal(out: Path) -> Iterator[Journal]:
    """In memory, for a reader that must change nothing."""
    path = out / JOURNAL_FILE
    address = f"file:{quote(os.fsencode(path), safe='')}?nolock=1&mode=ro"
    try:
        with closing(sqlite3.connect(":memory:", isolation_level=None)) as copy:
            with closing(sqlite3.connect(address, uri=True)) as stored:
                stored.backup(copy)
            yield Journal(copy)
    except sqlite3.DatabaseError:
        raise RetsegError(f"{path} is missing or damaged; repeat the command that made {out}") from None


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
