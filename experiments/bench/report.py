"""What the report costs.

python -m experiments.bench.report pictures PHOTOS  each photo's files: their size, and CPU time beside one decoding
python -m experiments.bench.report rows STUDY OUT   the page with 100,000 rows like a results folder's, in Chromium
"""

import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

from retseg.analysis.eye import analyse
from retseg.analysis.models import Models
from retseg.batch.folder import REPORT, PhotoFiles
from retseg.batch.record import Entry, Record, open_journal
from retseg.batch.report.page import write_report
from retseg.batch.report.photo_files import write_photo_files
from retseg.batch.review.study_review import StudyReview
from retseg.batch.table import MANIFEST, Table
from retseg.measures.declared import Column
from retseg.presets import FOR_MEASURING

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


def _seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def pictures(*photos: str) -> None:
    models = Models(FOR_MEASURING, threads=1)
    with tempfile.TemporaryDirectory() as out:
        for path in photos:
            eye, files = analyse(path, models), PhotoFiles(Path(out), "photo", models.names)
            assert eye.findings
            eye.findings.overlay()  # as the command does first, and with which it shares work
            ours = _seconds(write_photo_files, files, eye, "")
            decoding = min(_seconds(Image.open(path).load) for _ in range(3))
            sizes = " + ".join(f"{file.stat().st_size / 1000:.0f}" for file in (files.picture, files.layers))
            print(f"{Path(path).name} {eye.findings.field.size}: {sizes} kB, {ours / decoding:.1f}× one decoding")


class Repeated(Table):
    """A study's rows over and over, with other names, scattered values and two columns of a manifest."""

    def __init__(self, review: StudyReview, models: Models, count: int) -> None:
        super().__init__(review, models)
        self.count = count
        self.columns |= dict.fromkeys(("site", "age"), Column("Made up", headline=True, group=MANIFEST))

    def __iter__(self) -> Iterator[tuple[str, Entry, dict[str, Any]]]:
        rng = np.random.default_rng(0)
        for number, (output, entry, row) in zip(range(self.count), cycle(list(super().__iter__())), strict=False):
            factor, site = rng.normal(1, 0.1), f"Zürich {number % 5}"
            row = {name: value * factor if type(value) is float else value for name, value in row.items()}
            made_up = {"image": f"{site}/person {number}/left.jpg", "site": site, "age": str(40 + number % 43)}
            yield output, entry, row | made_up


def _browser_seconds() -> float:
    """CPU time of all processes below this one, on Linux."""
    ticks, waiting = 0, [os.getpid()]
    while waiting:
        for children in Path(f"/proc/{waiting.pop()}/task").glob("*/children"):
            for child in map(int, children.read_text().split()):
                ticks += sum(map(int, Path(f"/proc/{child}/stat").read_text().rpartition(")")[2].split()[11:13]))
                waiting.append(child)
    return ticks / os.sysconf("SC_CLK_TCK")


def rows(study: str, out: str, count: str = "100000") -> None:
    folder, models = Path(shutil.copytree(study, out, dirs_exist_ok=True)).resolve(), Models(FOR_MEASURING)
    with open_journal(folder) as journal:
        table = Repeated(StudyReview([], [], journal), models, int(count))
        print(f"writing: {_seconds(write_report, folder, models, table, Record()):.1f} s, {len(table.columns)} columns")
    print(f"{REPORT}: {(folder / REPORT).stat().st_size / 1e6:.2f} MB")
    print(f"its columns: {sum(file.stat().st_size for file in folder.glob('report/columns/*')) / 1e6:.0f} MB")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        for name, where in (("the study itself", Path(study).resolve()), (f"{count} rows", folder)):
            print(name, "(CPU seconds of the browser and its driver)")
            _use(browser.new_page(), where / REPORT)


def _use(page: Any, report: Path) -> None:
    steps: list[tuple[str, Callable[[], object], str]] = [
        ("open, with all charts", lambda: page.goto(report.as_uri()), "#charts[aria-busy=false]"),
        ("split", lambda: page.select_option("#split", "eye"), "#charts[aria-busy=false]:has(.strip b:text('left'))"),
        ("table", lambda: page.keyboard.press("t"), "#photos tbody tr"),
        ("sort", lambda: page.click("[data-place='sort avr']"), "[aria-sort] [data-place='sort avr']"),
        ("search", lambda: page.fill("#search", "poor"), "#found:has-text(' of ')"),
        ("photo", lambda: page.click("#photos tbody a"), "#picture image"),
        ("accept, next", lambda: page.keyboard.press("a"), "#photo:has(#position:text-matches('^2 ')) image"),
    ]
    page.set_default_timeout(120_000)
    for name, act, done in steps:
        start = _browser_seconds()
        act()
        page.wait_for_selector(done)
        page.evaluate("new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))")
        print(f"  {name}: {_browser_seconds() - start:.2f}")
    page.close()


if __name__ == "__main__":
    commands: dict[str, Callable[..., None]] = {"pictures": pictures, "rows": rows}
    commands[sys.argv[1]](*sys.argv[2:])
