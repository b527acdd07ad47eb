"""The study's tables and its report. A table that someone has changed is moved aside, not lost."""

import itertools
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from retseg._support.csv_files import Rows, write_table
from retseg._support.files import InUse, replacing
from retseg._support.hashes import file_digest
from retseg._support.progress import say
from retseg.batch.folder import CELLS, COLUMNS, DETAILS, OF_PEOPLE, REPORT, TABLE
from retseg.batch.job import Job
from retseg.batch.record import FIRST_COLUMNS, Record, Told, write_record
from retseg.batch.review.study_review import StudyReview
from retseg.batch.untouched import has_untouched_pages

if TYPE_CHECKING:
    from retseg.batch.people.study import People


def write_results(
    job: Job, review: StudyReview, record: Record, told: Mapping[str, Told], people: "People | None"
) -> None:
    tables: dict[str, tuple[Rows, Sequence[str]]] = {
        TABLE: ((entry.row for _, entry in review.listed()), FIRST_COLUMNS)
    }
    set_aside_edited_pages(job.out, record)  # An edit may be as late as this run.
    if job.command == "measure":
        from retseg.analysis.row import detail_columns
        from retseg.batch.people.tables import tables_of
        from retseg.batch.report.page import write_report
        from retseg.batch.table import Table

        table = Table(review, job.models, told)
        write_report(job.out, job.models, table, record, people)
        tables[TABLE] = (row for *_, row in table), list(table.columns)
        for name, more in detail_columns(job.models, metric=table.metric).items():
            tables[name] = _details(review, name), ["image", *more]
        record = record.but(tables=(*record.tables, *_hashes_of_pages(job.out, record)))
        write_record(job.out, record)
        for name, content in tables_of(people, table.columns).items() if people else ():
            if name in record.written or job.overwrite or not (job.out / name).exists():
                tables[name] = content
            else:
                say(f"warning: {job.out / name} is yours, and stays. Rename it and repeat the command for retseg's.")
    for name in {REPORT, COLUMNS} & set(record.written) if job.command == "segment" else ():
        (job.out / name).unlink(missing_ok=True)  # It would tell of other rows.
        shutil.rmtree(job.out / CELLS, ignore_errors=True)
    for name in {*DETAILS, *OF_PEOPLE} & set(record.written) - set(tables):
        _set_aside_if_edited(job.out / name, record)
        (job.out / name).unlink(missing_ok=True)
    others = [name for name in record.written if name not in OF_PEOPLE]
    record = record.but(written=(*others, *(name for name in OF_PEOPLE if name in tables)))
    written: list[str] = []
    for name, (rows, columns) in tables.items():
        try:
            _set_aside_if_edited(job.out / name, record)
            with replacing(job.out / name) as partial:
                write_table(partial, rows, columns)
                written.append(file_digest(partial))
                # Whenever a kill comes, the table in place is one of these.
                write_record(job.out, record.but(tables=(*record.tables, *written)))
        except (InUse, PermissionError):
            raise InUse(
                f"all photos are done, but {job.out / name} is open in another program and still has the old rows; "
                "close it and repeat the command"
            ) from None
    written += _hashes_of_pages(job.out, record)
    write_record(job.out, record.but(tables=written, finished=True))


def set_aside_edited_pages(out: Path, record: Record) -> tuple[str, ...]:
    """The report and the dictionary of columns. Returns `record.tables`, with their hashes if it had none."""
    if record.format_version < 3 and has_untouched_pages(out):
        return (*record.tables, *_hashes_of_pages(out, record))
    for name in _pages(out, record):
        _set_aside_if_edited(out / name, record)
    return record.tables


def _hashes_of_pages(out: Path, record: Record) -> list[str]:
    return [file_digest(out / name) for name in _pages(out, record)]


def _pages(out: Path, record: Record) -> list[str]:
    return [name for name in (REPORT, COLUMNS) if name in record.written and (out / name).is_file()]


def _details(review: StudyReview, name: str) -> Rows:
    return ({"image": entry.image} | row for _, entry in review.listed() for row in entry.details.get(name, ()))


def _set_aside_if_edited(table: Path, record: Record) -> None:
    if table.exists() and file_digest(table) not in record.tables:
        table.rename(aside := free_name(table, "edited"))
        say(f"{table} had been edited; that version is now {aside.name}.")


def free_name(table: Path, word: str) -> Path:
    names = (table.with_stem(f"{table.stem}-{word}-{number}") for number in itertools.count(1))
    return next(path for path in names if not path.exists())
