"""`results.csv`, and the report beside it."""

import itertools

from retseg._support.csv_files import write_table
from retseg._support.files import InUse, replacing
from retseg._support.hashes import file_digest
from retseg._support.progress import say
from retseg.batch.folder import COLUMNS, REPORT, TABLE
from retseg.batch.job import Job
from retseg.batch.record import Journal, Record, write_record


def write_results(job: Job, journal: Journal, record: Record) -> None:
    """A table that someone has changed is moved aside, not lost."""
    out, table, columns = job.out, job.out / TABLE, ["image", "status", "reason"]
    if job.command == "measure":
        from retseg.batch.report.page import write_report

        columns = write_report(out, job.models, journal, record)
    else:  # An earlier report would tell of other rows.
        for name in {REPORT, COLUMNS} & set(record.written):
            (out / name).unlink(missing_ok=True)
    try:
        if table.exists() and file_digest(table) not in record.tables:
            aside = next(path for n in itertools.count(1) if not (path := out / f"results-edited-{n}.csv").exists())
            table.rename(aside)
            say(f"{table} had been edited; that version is now {aside.name}.")
        with replacing(table) as partial:
            write_table(partial, (row for _, row in journal.rows()), columns)
            # Whenever a kill comes, the table in place is one of these.
            write_record(out, record.but(tables=(*record.tables, new := file_digest(partial))))
    except (InUse, PermissionError):
        raise InUse(
            f"all photos are done, but {table} is open in another program and still has the old rows; "
            "close it and repeat the command"
        ) from None
    write_record(out, record.but(tables=(new,), finished=True))
