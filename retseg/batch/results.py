"""`results.csv`, written row by row."""

import csv
import itertools
from pathlib import Path

from retseg._support.files import cell, replacing
from retseg._support.hashes import file_digest
from retseg._support.progress import say
from retseg.batch.record import Journal, Record, write_record

TABLE_FILE = "results.csv"


def write_results(out: Path, journal: Journal, measures: list[str], record: Record) -> Record:
    """A table that someone has changed is moved aside, not lost."""
    table, header = out / TABLE_FILE, ["image", "status", "reason", *measures]
    if table.exists() and file_digest(table) not in record.tables:
        aside = next(path for n in itertools.count(1) if not (path := out / f"results-edited-{n}.csv").exists())
        table.rename(aside)
        say(f"{table} had been edited; that version is now {aside.name}.")
    # As in `write_table`, only a table that needs a byte order mark gets one.
    plain = "".join(header).isascii() and all((entry.image + entry.reason).isascii() for _, entry in journal)
    with replacing(table) as partial:
        with partial.open("w", encoding="utf-8" if plain else "utf-8-sig", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(map(cell, header))
            for _, entry in journal:
                writer.writerow(map(cell, [entry.image, entry.status, entry.reason, *map(entry.values.get, measures)]))
        # Whenever a kill comes, the table in place is one of these.
        new = file_digest(partial)
        write_record(out, record.but(tables=(*record.tables, new)))
    return record.but(tables=(new,))
