"""Remove photos from a study, with all that was made of them. It needs neither the photos nor the models."""

import csv
import io
import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from retseg._support.csv_files import unguarded
from retseg._support.errors import RetsegError
from retseg._support.files import alone_in, from_printable, printable, read_text, remove_partial_files, replacing
from retseg._support.hashes import digest, file_digest
from retseg.analysis.models import hash_of
from retseg.batch.executors import Workers
from retseg.batch.folder import CELLS, COLUMNS, OF_PEOPLE, REPORT, classes_in
from retseg.batch.inputs import absolute
from retseg.batch.job import Job
from retseg.batch.people.study import people_in
from retseg.batch.record import Entry, Journal, Record, open_journal, read_record, write_record
from retseg.batch.results import set_aside_edited_pages, write_results
from retseg.batch.review.decisions import Decision, photo_in
from retseg.batch.review.owners import Owners, known_as, last_read, picture_in, short_names
from retseg.batch.review.reading import Review, read_review
from retseg.batch.review.study_review import StudyReview
from retseg.batch.shelves import Shelves, files_below
from retseg.batch.upgrade import upgrade
from retseg.images.labels import describe
from retseg.images.search import find_images, folded
from retseg.presets import PRESETS


class Forgotten(NamedTuple):
    images: list[str]
    stuck: list[str]  # a sentence for each file that could not be deleted
    left: list[str]  # and for each thing that is not retseg's to delete


def forget_photos(study: Path, photos: Sequence[str]) -> Forgotten:
    """The journal lets go of them last, so that the same command finishes what a kill has cut short."""
    out = study.resolve()
    if not (before := read_record(out)):
        raise RetsegError(f"{study} is not a folder of retseg's results")
    review = read_review(out) if before.command == "measure" else Review()
    with alone_in(out), open_journal(out) as journal:
        with journal.at_once():
            upgrade(out, before, journal)
            entries = journal.outlines()
            chosen = {name: entries[name] for photo in photos for name in _meant_by(photo, entries, out)}
            theirs = _decisions_on(chosen, [*review.decisions, *last_read(journal)], journal)
        tables = set_aside_edited_pages(out, before)
        record = Record.parse(before.model_dump(exclude={"format_version"}) | {"tables": tables}, out)
        write_record(out, record.but(finished=False))
        names = {entry.image for entry in chosen.values()} | {one.image for one in theirs}

        shelves = Shelves(out, classes_in(record), journal)
        stuck = [line for name in chosen for line in _remove_files(shelves, name)]
        for name in record.written:
            remove_partial_files(out / name)
        remove_partial_files(out, below=False)
        record = _remove_rows(out, record, chosen, journal)
        with journal.at_once():
            journal.keep_decisions(one.model_dump_json() for one in last_read(journal) if one not in theirs)
            for name in chosen:
                shelves.drop(name)
            staying = {entry.version for name, entry in entries.items() if name not in chosen}
            journal.drop_alignments(pair for pair in journal.alignments() if not staying.issuperset(pair))
            owners = Owners([], journal)
            for decision in theirs:
                owners.bar_namesakes(decision)

        if record.command == "measure" and before.finished and (job := _job_that_made(out, record, journal)):
            decisions = [one for one in review.decisions if one not in theirs]
            spare = [row for row in review.spare_rows if row.cells.get("image") not in names]
            rest = StudyReview(decisions, [], journal, spare)
            write_results(job, rest, record, journal.told(), people_in(job, journal, rest, Workers(1, 1)))
        else:
            pages = [file_digest(out / COLUMNS)] if (out / COLUMNS).is_file() else []
            write_record(out, record.but(tables=(*record.tables, *pages)))
        record = read_record(out) or record
        left = [*_left_in_the_folder(out, record, chosen, names, journal), *_left_photos(out, chosen, entries)]
        for name in (REPORT, *OF_PEOPLE) if record.command == "measure" else ():
            if name in record.written and not (out / name).exists():
                left.append(f"{name} has been removed, and the next `retseg measure` writes it again")
    return Forgotten([entry.image for entry in chosen.values()], stuck, left)


def _meant_by(photo: str, entries: Mapping[str, Entry], out: Path) -> list[str]:
    """A photo or folder, by its name in the study, its path or its bytes; or a photo by a part of its name."""
    spelt = folded(PurePosixPath(printable(from_printable(photo).replace("\\", "/"))).as_posix())
    named = [name for name, entry in entries.items() if entry.image == printable(photo)]
    named = named or [name for name, entry in entries.items() if f"{folded(entry.image)}/".startswith(f"{spelt}/")]
    there = _lying_at(Path(photo), entries, out) if photo else []

    def images(names: Sequence[str]) -> str:
        return describe([entries[name].image for name in names])

    if named and there and set(named).isdisjoint(there):
        fault = f"{photo} is the name of {images(named)}, and the file of {images(there)}; run this in another folder"
    elif named or there:
        return named or there
    elif len(fitting := [name for name, entry in entries.items() if spelt in short_names(entry.image)]) == 1:
        return fitting
    else:
        fault = f"{photo} fits {images(fitting)}" if fitting else f"{out} has no photo {photo}"
        fault += "; name it as results.csv does"
    raise RetsegError(f"{fault}. Nothing was removed")


def _lying_at(given: Path, entries: Mapping[str, Entry], out: Path) -> list[str]:
    """The photos that were last seen at that path or below it, or else those whose files are there now."""
    path = given.resolve() if given.is_dir() else absolute(given)
    place = digest(str(path))
    last_seen = [
        name
        for name, entry in entries.items()
        if entry.place == place or (entry.where and entry.where.photo(out).is_relative_to(path))
    ]
    if last_seen:
        return last_seen
    files = [Path(str(file)) for file in find_images(path).values()] if path.is_dir() else [path]
    hashes = {file_digest(file) for file in files if file.is_file()}
    return [name for name, entry in entries.items() if entry.file in hashes]


def _decisions_on(chosen: Mapping[str, Entry], decisions: Sequence[Decision], journal: Journal) -> list[Decision]:
    owners = Owners([], journal)
    unlisted = {name: folded(entry.image) for name, entry in chosen.items() if not entry.listed}

    def is_theirs(decision: Decision) -> bool:
        if owner := owners.of(decision):
            return owner.output in chosen
        known = decision.fingerprint and known_as(journal, decision.image, photo_in(decision.fingerprint)) in unlisted
        return bool(known) or folded(decision.image) in unlisted.values()

    return list(filter(is_theirs, decisions))


def _remove_files(shelves: Shelves, name: str) -> Iterator[str]:
    files = shelves.of(name)
    for path in files.everything():
        try:
            files.remove(path)
        except OSError as error:
            yield f"{path} cannot be deleted: {error.strerror}"


def _remove_rows(out: Path, record: Record, chosen: Mapping[str, Entry], journal: Journal) -> Record:
    """From the tables that are as retseg left them. The report and the people's tables mix photos, so they go."""
    if REPORT in record.written:
        (out / REPORT).unlink(missing_ok=True)
        shutil.rmtree(out / CELLS, ignore_errors=True)
    for path in (out / name for name in OF_PEOPLE if name in record.written):
        if path.is_file() and file_digest(path) in record.tables:
            path.unlink()
    images = {entry.image for entry in chosen.values()}
    # After a run that was stopped, the tables may still have a photo under its earlier name.
    pictures = set() if record.finished else {picture_in(entry.content) for entry in chosen.values()}

    @cache
    def is_theirs(cell: str) -> bool:
        image = unguarded(cell)
        return image in images or any(known_as(journal, image, picture) in chosen for picture in pictures)

    for path in (out / name for name in record.written if name.endswith(".csv") and name != COLUMNS):
        if path.is_file() and file_digest(path) in record.tables:
            header, *rows = csv.reader(io.StringIO(path.read_bytes().decode(), newline=""))
            with replacing(path) as partial:
                with partial.open("w", encoding="utf-8", newline="") as file:
                    csv.writer(file).writerows([header, *(row for row in rows if not is_theirs(row[0]))])
                record = record.but(tables=(*record.tables, file_digest(partial)))
                write_record(out, record.but(finished=False))
    return record


def _job_that_made(out: Path, record: Record, journal: Journal) -> Job | None:
    """The report describes the models. Only presets can be found by the names that the record has."""
    names = tuple(model["name"] for model in record.models)
    if not set(names) <= {*PRESETS, "frangi"}:
        return None
    job = Job(names, hash_of(names), out, record.command)
    return job if all(entry.recipe == job.recipe for _, entry in journal.listed()) else None


def _left_in_the_folder(
    out: Path, record: Record, chosen: Mapping[str, Entry], names: Collection[str], journal: Journal
) -> Iterator[str]:
    """The user's own files. retseg cannot know what they hold, so it goes by the names."""
    shelves = Shelves(out, classes_in(record), journal)
    others = {path for name in journal.names() for path in shelves.of(name).everything()}
    outputs = [f"/{folded(from_printable(name))}" for name in chosen]
    for name, path in files_below(out):
        ours = name in record.written and not (name.endswith(".csv") and file_digest(path) not in record.tables)
        if ours or path in others:
            continue
        if any(_is_named_after(f"/{folded(name)}", output) for output in outputs):
            yield f"{path} is yours, and is named after a forgotten photo"
        elif path.suffix.lower() in (".csv", ".tsv", ".txt", ".html") and (held := _held_in(path, names)):
            yield f"{path} is yours, and names {describe(held)}"
        elif path.suffix.lower() in (".xlsx", ".xls", ".ods") or path.name.startswith(f"{Path(REPORT).stem}-edited-"):
            yield f"{path} is yours, and was not searched"
    for setting in ("manifest", "pixel_sizes", "masks"):
        if given := record.settings.get(setting):
            yield f"{given}, which you gave with --{setting.replace('_', '-')}, is yours, and was not searched"


def _is_named_after(path: str, output: str) -> bool:
    """As `a/1 copy.png` and `a/1.psd` are after `a/1`, and `a/10.png` is not."""
    _, found, rest = path.rpartition(output)
    return bool(found) and not rest[:1].isalnum() and "/" not in rest


def _held_in(path: Path, names: Collection[str]) -> list[str]:
    with suppress(RetsegError, OSError):
        text = folded(read_text(path))
        return sorted(name for name in names if folded(name) in text)
    return []


def _left_photos(out: Path, chosen: Mapping[str, Entry], entries: Mapping[str, Entry]) -> Iterator[str]:
    for entry in chosen.values():
        if entry.where and (photo := entry.where.photo(out)).is_file():
            yield f"{photo} is the photo itself; delete or move it, or the next run adds it again"
        else:
            yield f"the photo {entry.image} is no longer where it was; if it was only moved, a run may add it again"
    pictures = {entry.picture or entry.content: entry.image for entry in chosen.values() if entry.content}
    for name, entry in entries.items():
        if name not in chosen and (image := pictures.get(entry.picture or entry.content)):
            yield f"{entry.image} is a copy of {image}, and stays in the study until you name it too"
