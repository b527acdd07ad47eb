"""The report, in Chromium."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from support import save

from retseg.analysis.models import Models
from retseg.batch.record import Entry, Record, open_journal
from retseg.batch.report.page import write_report
from retseg.batch.table import Table

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")


@pytest.fixture
def page():
    """It is offline, and any script error, dialog or request for something else than a file fails the test."""
    with sync_playwright() as playwright:
        is_root = hasattr(os, "geteuid") and os.geteuid() == 0
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET, chromium_sandbox=not is_root)
        page, faults = browser.new_page(offline=True), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
        page.on("request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request))
        yield page
        assert faults == []


def column(page, number):
    return page.locator(f"#photos td:nth-child({number})")


def test_flagged_first_names_as_text_and_layers_to_switch(cli, eye, page):
    name = "<!--<script><img src=x onerror=alert(1)> #1%.png"
    save(Path("in", name), eye.resize((900, 900)))
    save(Path("in/dark.png"), eye.reduce(3).point(lambda level: level // 12))
    cli("measure", "in", "--out", "out")
    page.goto(Path("out").rename("moved").joinpath("report.html").resolve().as_uri())
    expect(column(page, 1)).to_have_text(["dark.png", name])
    expect(page.locator("#reason")).to_contain_text("too dark")
    assert page.locator("#distributions figure").count() > 10
    column(page, 1).last.click()
    for layer in ("arteries", "disc", "zones", "CRAE", "CRVE"):
        expect(page.locator(f"[data-layer={layer}]")).to_be_visible()
        page.locator(f"input[name={layer}]").uncheck()
        expect(page.locator(f"[data-layer={layer}]")).to_be_hidden()


def test_ten_thousand_photos_are_paged_sorted_and_filtered(tmp_path, page):
    with open_journal(tmp_path) as journal:
        journal._database.execute("BEGIN")
        for number in range(10_000):
            values = {"vessel_density": number / 1e5} if number else {}
            journal.put(str(number), Entry(image=f"{number}.jpg", status="ok", values=values))
        write_report(tmp_path, models := Models(["vessels"]), Table(journal, models), Record())
    page.goto((tmp_path / "report.html").as_uri())
    expect(column(page, 1)).to_have_count(100)
    for first in ("1.jpg", "9999.jpg"):  # The empty cell is last either way.
        page.get_by_role("button", name="vessel_density").click()
        expect(column(page, 1).first).to_have_text(first)
    page.get_by_role("button", name="Next").click()
    expect(page.locator("#page")).to_have_text("101–200 of 10000")
    page.fill("#search", "4321")
    expect(column(page, 1)).to_have_text(["4321.jpg"])
