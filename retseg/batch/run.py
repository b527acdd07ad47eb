"""A job over a folder of photos: claim the output, do what is not done yet, and write the table."""

import importlib.metadata
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

from retseg._support.errors import RetsegError
from retseg._support.files import alone_in, printable, remove_partial_files
from retseg._support.hashes import file_digest
from retseg._support.progress import Bar, say
from retseg.batch.executors import Workers
from retseg.batch.inputs import Input
from retseg.batch.job import Job
from retseg.batch.record import JOURNAL_FILE, Entry, Journal, Record, open_journal, read_record, write_record
from retseg.batch.results import TABLE_FILE, write_results
from retseg.images.labels import describe

_ADVICE = "choose another --out, or pass --overwrite"
_LIBRARIES = ("ai-edge-litert", "numpy", "opencv-python-headless", "pillow", "scikit-image", "scipy")


def run(job: Job, inputs: list[Input], workers: Workers, settings: dict[str, Any]) -> Counter[str]:
    """How many inputs have each status. The table also keeps the rows of earlier photos with the same models."""
    written = _check_folder(job, inputs)
    workers.check()
    with alone_in(job.out), open_journal(job.out) as journal:
        _reconcile(job, inputs, journal)
        record = _claim(job, written, settings)
        tally = _work_through(job, inputs, workers, journal)
        columns: list[str] = []
        if job.measure:
            from retseg.batch.report.page import write_report

            columns = write_report(job.out, job.models, journal, record)
        write_record(job.out, write_results(job.out, journal, columns, record).but(finished=True))
    return tally


def _check_folder(job: Job, inputs: list[Input]) -> list[str]:
    """The names that the job will write."""
    out, names = job.out, [*job.models.names, "overlays", "probabilities", TABLE_FILE]
    if job.measure:
        from retseg.batch.report.page import WRITTEN

        names += WRITTEN
    if out.is_file():
        raise RetsegError(f"{out} is a file; --out takes a folder")
    folders = {(out / name).resolve() for name in names}
    for path in (path for one in inputs for path in (one.path, *filter(None, (one.masks or {}).values()))):
        if not folders.isdisjoint(path.parents):
            raise RetsegError(f"{path} lies where results would be written; choose another --out")
    record = read_record(out) or Record()
    foreign = [name for name in names if name not in record.written and (out / name).exists()]
    if foreign and not job.overwrite:
        raise RetsegError(f"{out} already holds {', '.join(foreign)}, which retseg did not write; {_ADVICE}")
    if record.command == "measure" and not job.measure and not job.overwrite:
        raise RetsegError(f"{out} holds measures, which a table from segment would replace; {_ADVICE}")
    return names


def _reconcile(job: Job, inputs: list[Input], journal: Journal) -> None:
    """Settle what becomes of the entries of earlier runs."""
    by_name, by_place = {printable(one.output): one for one in inputs}, {one.place: one for one in inputs}
    recipe, replaced, foreign, void, staying = job.recipe, [], [], [], 0
    for name, entry in journal:
        if one := by_name.get(name):
            with suppress(OSError):  # It will fail by itself.
                if (
                    entry.content
                    and entry.place != one.place
                    and one.path.is_file()
                    and entry.content != file_digest(one.path)
                ):
                    replaced.append(one.name)
        elif (one := by_place.get(entry.place)) and printable(one.name) == entry.image and "\\" not in name:
            one.output = name  # A namesake has come or gone, which must not part a photo from its edited masks.
        elif one or not entry.content:
            void.append(name)
        elif entry.recipe != recipe:
            foreign.append(name)
        else:
            staying += 1
    if replaced and not job.overwrite:
        raise RetsegError(f"{job.out} holds the results of other photos called {describe(replaced)}; {_ADVICE}")
    if foreign and not job.overwrite:
        raise RetsegError(
            f"{job.out} holds other photos' results from another model or command, which would mix; {_ADVICE}"
        )
    journal.drop(void + foreign)
    if foreign:
        say(f"{len(foreign)} photos of another model or command leave the table. Their masks stay: {describe(foreign)}")
    if staying:
        say(f"The table keeps its rows of {staying} photos that are not among these.")


def _claim(job: Job, written: list[str], settings: dict[str, Any]) -> Record:
    before = read_record(job.out) or Record(finished=True)
    if not before.finished:
        for name in before.written:
            remove_partial_files(job.out / name)
    remove_partial_files(job.out, below=False)
    record = Record(
        command="measure" if job.measure else "segment",
        models=job.models.about,
        settings=settings,
        libraries={name: importlib.metadata.version(name) for name in _LIBRARIES},
        written=tuple(dict.fromkeys((*before.written, *written, JOURNAL_FILE))),
        tables=before.tables,
    )
    write_record(job.out, record)
    return record


def _work_through(job: Job, inputs: list[Input], workers: Workers, journal: Journal) -> Counter[str]:
    tally: Counter[str] = Counter()

    def left_to_do() -> Iterator[tuple[Input, Entry | None]]:
        for one in inputs:
            earlier = journal.get(printable(one.output))
            if earlier and job.is_done(one, earlier):
                tally.update([earlier.status, "kept"])
                bar.advance()
            else:
                yield one, earlier

    with Bar("photos", len(inputs)) as bar, closing(workers.map(job, left_to_do())) as outcomes:
        for (one, earlier), outcome in outcomes:
            entry = outcome or job.failure(one, earlier, "it crashed its worker, or ran out of memory")
            journal.put(printable(one.output), entry)
            tally[entry.status] += 1
            if entry.status != "ok":
                say(f"{entry.status}: {entry.image}: {entry.reason.partition('; empty: ')[0]}")
            bar.advance()
    return tally
