"""Reports of made-up studies, which run no network, and the steps that their tests share."""

from pathlib import Path

from PIL import Image
from playwright.sync_api import expect

from retseg.analysis.models import Models
from retseg.batch.folder import PhotoFiles
from retseg.batch.record import Entry, Record, Told, open_journal
from retseg.batch.report.loadable import as_script
from retseg.batch.report.page import write_report
from retseg.batch.review.decisions import fingerprint_of
from retseg.batch.review.flags import flags_of
from retseg.batch.review.photo_review import digest_of
from retseg.batch.review.reading import read_review
from retseg.batch.review.study_review import StudyReview
from retseg.batch.shelves import Shelves
from retseg.batch.table import Table
from retseg.batch.told import with_row
from retseg.reasons import Code, Reason

expect.set_options(timeout=30_000)
POOR = Reason(Code.POOR, (), "a poor photo: it seems dark")
LATER = Reason(Code.NO_DISC, (), "no optic disc was found")
_ARTERY = {"kind": "artery", "found_as": "artery", "left_out": False, "rank": 1, "in_equivalent": True, "in_avr": True}


class MadeUpStudy:
    """Flagged photos named by a hexadecimal digit, each with one artery at 50, 50."""

    def __init__(self, out, names="abc"):
        self.out = out
        with open_journal(out) as journal:
            for name in names:
                entry = Entry(
                    image=name, status="flagged", reasons=[POOR], size=(99, 99), content=name * 24, masks="0" * 24
                )
                journal.put(name, entry)
                self._write_files(entry)
        self.run()

    def _write_files(self, entry):
        files = PhotoFiles(self.out, entry.image, [])
        files.picture.parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", entry.size, "brown").save(files.picture)
        artery = _ARTERY | {"place": [50, 50], "points": [[30, 50], [50, 50], [70, 50]], "widths": {"_px": 5}}
        shown = {"box": [0, 0, *entry.size], "scale": 1, "greens": [0, 1], "masks": {"vessels": ""}, "trunks": [artery]}
        rest = {"fingerprint": fingerprint_of(entry.content, entry.masks), "reasons": [entry.reason]}
        files.layers.write_text(
            as_script(shown | rest | {part: {} for part in ("withheld", "guides", "values", "empty")})
        )

    def run(self, **reasons):
        """Applies the review as the command does, and gives each reviewed photo's verdict. `reasons` are new ones."""
        decisions, spare_rows = read_review(self.out)
        with open_journal(self.out) as journal:
            review = StudyReview(decisions, [], journal, spare_rows)
            for name, entry in list(journal):
                photo = review.of(name)
                entry = entry.but(reasons=reasons.get(name, entry.reasons))
                measured = {
                    "accepted": photo.accepts(entry.content, entry.masks),
                    "unseen": photo.unseen(entry.content, entry.masks, flags_of(entry)),
                    "corrections": digest_of(photo.corrections(entry.content)),
                }
                journal.put(name, entry.but(**measured))
            models = Models(["vessels"])
            write_report(self.out, models, Table(review, models), Record())
            self.rows = {name: entry.row for name, entry in review.listed()}
        return {name: row["review"] for name, row in self.rows.items() if row.get("review")}


def made_up(out, entries, manifest=None, model="vessels", renames=()):
    (out / "progress.sqlite").unlink(missing_ok=True)
    with open_journal(out) as journal:
        journal._database.execute("BEGIN")
        for entry in entries:
            journal.put(entry.image, entry)
        for old, new in renames:
            Shelves(out, [], journal).move(old, new)
            journal.update(new, image=new)
        rows = manifest.join(journal.names()).rows if manifest else {}
        told = {name: with_row(Told(), manifest, row) for name, row in rows.items()}
        table = Table(StudyReview([], [], journal), models := Models([model]), told)
        write_report(out, models, table, Record())


def arrive_at(page, name):
    expect(page.locator("#name")).to_have_text(name)
    expect(page.locator("#accept")).to_be_enabled()


def saved(page, path):
    with page.expect_download() as download:
        page.keyboard.press("s")
    download.value.save_as(path)
    return Path(path)
