"""Made-up studies of people, which run no network."""

from PIL import Image
from support import read_rows

from retseg._support.hashes import digest
from retseg.analysis.models import hash_of
from retseg.batch.executors import Workers
from retseg.batch.folder import BESIDES_MASKS, PhotoFiles
from retseg.batch.job import Job
from retseg.batch.people.study import people_in
from retseg.batch.record import Entry, Record, Told, open_journal, read_record
from retseg.batch.report.loadable import as_script
from retseg.batch.results import write_results
from retseg.batch.review.decisions import fingerprint_of
from retseg.batch.review.reading import read_review
from retseg.batch.review.study_review import StudyReview
from retseg.presets import FOR_MEASURING
from retseg.reasons import Code, Reason


class Cohort:
    def __init__(self, out):
        self.out = out
        self.job = Job(FOR_MEASURING, hash_of(FOR_MEASURING), out, "measure")
        self._photos = {}

    def add(self, name, told, tracing=None, *, poor=False, size=(1000, 1000), **values):
        """`told` is its row of the manifest."""
        entry = Entry(
            image=name,
            status="flagged" if poor else "ok",
            reasons=[Reason(Code.POOR, (), "a poor photo")] if poor else [],
            values={"quality": 0.5, "eye": "left"} | values,
            size=size,
            content=digest(name),
            masks="0" * 24,
            stamp=digest(name),
        )
        entry = entry.but(values={column: value for column, value in entry.values.items() if value is not None})
        self._photos[name] = entry, Told(cells={key: (key, str(text)) for key, text in told.items()})
        if tracing:
            self._write_files(entry, tracing)

    def _write_files(self, entry, tracing):
        files = PhotoFiles(self.out, entry.image, [])
        files.tracing.parent.mkdir(parents=True, exist_ok=True)
        tracing.save(files.tracing)
        Image.new("RGB", (9, 9), "brown").save(files.picture)
        shown = {"box": [0, 0, *entry.size], "scale": 1, "greens": [0, 1], "trunks": [], "reasons": []}
        shown |= {part: {} for part in ("masks", "withheld", "guides", "values", "empty")}
        files.layers.write_text(as_script(shown | {"fingerprint": fingerprint_of(entry.content, entry.masks)}))

    def run(self):
        """What the command does once its photos are measured."""
        record = read_record(self.out) or Record(command="measure", written=BESIDES_MASKS["measure"])
        with open_journal(self.out) as journal, journal.at_once():
            for name, (entry, _) in self._photos.items():
                journal.put(name, entry)
            journal.keep_told({name: told for name, (_, told) in self._photos.items()})
            review = StudyReview(read_review(self.out).decisions, [], journal)
            people = people_in(self.job, journal, review, Workers(1, 1))
            write_results(self.job, review, record, journal.told(), people)
        return self

    def table(self, name, *columns):
        return [tuple(row[column] for column in columns) for row in read_rows(self.out / f"{name}.csv")]
