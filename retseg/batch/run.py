"""A job over a folder of photos: claim the output, do what is not done yet, and write the table."""

import importlib.metadata
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from retseg._support.errors import RetsegError
from retseg._support.files import alone_in, printable, remove_partial_files
from retseg._support.progress import Bar, say
from retseg.batch.executors import Workers
from retseg.batch.folder import BESIDES_MASKS, classes_in
from retseg.batch.inputs import Input
from retseg.batch.job import Job
from retseg.batch.record import JOURNAL_FILE, Entry, Journal, Record, open_journal, read_record, write_record
from retseg.batch.results import set_aside_edited_pages, write_results
from retseg.batch.review.owners import Owners
from retseg.batch.review.photo_review import PhotoReview
from retseg.batch.review.reading import Review, read_review
from retseg.batch.review.study_review import StudyReview
from retseg.batch.shelves import all_set_aside
from retseg.batch.told import Telling
from retseg.batch.upgrade import upgrade
from retseg.batch.upkeep import ADVICE, Upkeep
from retseg.images.labels import describe
from retseg.presets import PARTS_OF_RETINA
from retseg.reasons import Code, Reason

_LIBRARIES = ("ai-edge-litert", "numpy", "opencv-python-headless", "pillow", "scikit-image", "scipy")


def run(job: Job, inputs: list[Input], workers: Workers, settings: dict[str, Any], telling: Telling) -> Counter[str]:
    """How many inputs have each status. The table also keeps the rows of earlier photos that still exist."""
    names = [*job.models.names, *BESIDES_MASKS[job.command]]
    _check_folder(job, inputs, names)
    decisions, spare_rows = read_review(job.out) if job.command == "measure" else Review()
    if not read_record(job.out):
        telling.check(inputs)
    workers.check()
    with alone_in(job.out), open_journal(job.out) as journal:
        before = read_record(job.out) or Record(finished=True)
        record = Record(
            command=job.command,
            models=job.models.about,
            settings=telling.settings(before.settings) | settings,
            libraries={name: importlib.metadata.version(name) for name in _LIBRARIES},
            written=tuple(dict.fromkeys((*before.written, *names, JOURNAL_FILE))),
        )
        with journal.at_once():  # A refusal leaves an older folder as it was.
            upgrade(job.out, before, journal)
            upkeep = Upkeep(job, inputs, journal, classes_in(record))
            upkeep.check(decisions)
            joined = telling.read(inputs, upkeep.others)
        remove_partial_files(job.out, below=False)
        record = record.but(tables=set_aside_edited_pages(job.out, before.but(written=record.written)))
        write_record(job.out, record)
        upkeep.carry_out()
        telling.remember(inputs, upkeep.others, joined, journal)
        del upkeep  # It holds something of every photo.
        if decisions:
            Owners(inputs, journal).check(decisions)
        set_aside = all_set_aside(job.out)
        review = StudyReview(decisions, inputs, journal, spare_rows)
        tally = _work_through(job, inputs, workers, journal, review)
        people = None
        if job.command == "measure":
            from retseg.batch.people.study import people_in  # slow to import

            people = people_in(job, journal, review, workers)
            _count_conflicts(tally, inputs, journal, review)
        review.warn()
        # A run that was killed leaves some, and so does a worker.
        for name in record.written if workers.can_die or not before.finished else ():
            remove_partial_files(job.out / name)
        if replaced := sorted(all_set_aside(job.out) - set_aside):
            say(f"Replaced files that may be yours are kept in {job.out}, for you to delete: {describe(replaced)}")
        if job.command == "measure":
            from retseg.batch.retired_columns import keep_retired_columns  # slow to import

            keep_retired_columns(job.out, record, journal)
        write_results(job, review, record, journal.told(), people)
    return tally


def _count_conflicts(tally: Counter[str], inputs: list[Input], journal: Journal, review: StudyReview) -> None:
    for name in (printable(one.output) for one in inputs):
        if name in review.conflicts and (stored := journal.get(name)):
            entry = review.applied_to(name, stored)
            tally[review.of(name).applied_to(stored).status] -= 1
            tally[entry.status] += 1
            if entry.status == "flagged":
                say(f"flagged: {entry.image}: {entry.said}")


def _check_folder(job: Job, inputs: list[Input], names: list[str]) -> None:
    out = job.out
    if out.is_file():
        raise RetsegError(f"{out} is a file; --out takes a folder")
    folders = {(out / name).resolve() for name in names}
    for path in (path for one in inputs for path in (one.path, *filter(None, (one.masks or {}).values()))):
        if not folders.isdisjoint(path.parents):
            raise RetsegError(f"{path} lies where results would be written; choose another --out")
    record = read_record(out) or Record()
    if job.overwrite:
        return
    if foreign := [name for name in names if name not in record.written and (out / name).exists()]:
        raise RetsegError(f"{out} already holds {', '.join(foreign)}, which retseg did not write; {ADVICE}")
    if (record.command, job.command) == ("measure", "segment"):
        raise RetsegError(f"{out} holds measures, which a table from segment would replace; {ADVICE}")
    today = {model["name"] for model in job.models.about}
    like_retina = {"vessels", *PARTS_OF_RETINA}  # Together they find the same classes.
    if "retina" in job.model_names or like_retina <= set(job.model_names):
        today |= {"retina", *like_retina}
    if dropped := [model["name"] for model in record.models if model["name"] not in today]:
        raise RetsegError(f"{out} holds the results of {', '.join(dropped)}, which this run would replace; {ADVICE}")


def _work_through(
    job: Job, inputs: list[Input], workers: Workers, journal: Journal, review: StudyReview
) -> Counter[str]:
    tally: Counter[str] = Counter()
    seen_again: dict[str, str] = {}

    def left_to_do() -> Iterator[tuple[Input, Entry, PhotoReview]]:
        for one in inputs:
            earlier = journal.get(printable(one.output)) or job.first_entry(one)
            reviewed = review.of(one.output)
            files_seen = job.files_seen(one)
            if job.is_done(one, earlier, reviewed, files_seen):
                if earlier.files_seen != files_seen:  # They were moved, copied or touched.
                    seen_again[printable(one.output)] = files_seen
                tally.update([reviewed.applied_to(earlier).status, "kept"])
                bar.advance()
            else:
                journal.put(printable(one.output), earlier.model_copy(update={"interrupted": True}))
                yield one, earlier, reviewed

    with Bar("photos", len(inputs)) as bar, closing(workers.map(job, left_to_do())) as outcomes:
        for (one, earlier, reviewed), entry in outcomes:
            if entry is None:
                crash = Reason(Code.CRASHED, (), "it crashed its worker, or ran out of memory")
                entry = job.failure(one, earlier.but(interrupted=True), crash)
            journal.put(printable(one.output), entry)
            entry = reviewed.applied_to(entry)
            tally[entry.status] += 1
            if entry.status != "ok":
                say(f"{entry.status}: {entry.image}: {entry.said}")
            bar.advance()
    with journal.at_once():
        for name, files_seen in seen_again.items():
            journal.update(name, files_seen=files_seen)
    return tally
