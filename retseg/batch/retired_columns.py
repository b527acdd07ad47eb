"""A study may have columns that retseg no longer measures. They stand until its photos are measured again."""

import shutil
from pathlib import Path

from retseg._support.hashes import file_digest
from retseg._support.progress import say
from retseg.batch.folder import TABLE
from retseg.batch.record import Journal, Record
from retseg.batch.results import free_name
from retseg.measures.retired import RETIRED


def keep_retired_columns(out: Path, record: Record, journal: Journal) -> None:
    """Keep a copy of the table if it is to lose any. One that has been edited is set aside anyway."""
    table = out / TABLE
    if not table.is_file():
        return
    with table.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        retired = [name for name in file.readline().strip().split(",") if name in RETIRED]
    if not retired or file_digest(table) not in record.tables:
        return
    standing = {name for _, entry in journal.listed() for name in entry.values}
    standing |= {title for told in journal.told().values() for title, _ in told.cells.values()}
    if lost := [name for name in retired if name not in standing]:
        kept = shutil.copyfile(table, free_name(table, "earlier"))
        say(f"These columns are no longer measured, or have new names: {', '.join(lost)}. {kept} still has them.")
