"""The report, in Chromium."""

import csv
import io
import math
import re
import shutil
from pathlib import Path

import pytest
from browsing import arrive_at, made_up, saved
from conftest import run_command
from playwright.sync_api import expect
from support import read_rows, rows_of, save

from retseg.batch.record import Entry
from retseg.batch.report import page as pages
from retseg.batch.review.reading import read_review
from retseg.batch.study_table import StudyTable
from retseg.reasons import Code, Reason

ODD = "=Zoë, <!--<script><img src=x onerror=alert(1)> #1%&.png"
MODELS = ("--model", "vessels,artery-vein,disc,overview")
NOTES = ['=HYPERLINK("x");@a, "b"', "007", "1/2", "'tis", "TRUE", "Mar 5", "<img src=x onerror=alert(1)> ünï"]


@pytest.fixture(scope="module")
def measured(tmp_path_factory, eye):
    folder = tmp_path_factory.mktemp("study")
    save(folder / "in" / ODD, eye.resize((900, 900)))
    save(folder / "in/dark.png", eye.reduce(4).point(lambda level: level // 12))
    (folder / "in/cut.png").write_text("no photo")
    run_command("measure", folder / "in", "--out", folder / "out", *MODELS)
    return folder


@pytest.fixture
def study(measured, cli):
    """A copy of the results in `out`. Calling it repeats the command."""
    shutil.copytree(measured / "out", "out")
    return lambda: cli("measure", measured / "in", "--out", "out", *MODELS).err


def place_of(page, trunk):
    """On the screen, the point of a marked vessel that lies furthest from the others."""
    along = """(paths) => paths.flatMap((path) => [1, 2, 3, 4, 5, 6, 7].map((part) =>
        path.getPointAtLength(path.getTotalLength() * part / 8).matrixTransform(path.getScreenCTM())
    )).map((point) => [point.x, point.y])"""
    own, others = (
        page.locator(f"{which}:visible .line").evaluate_all(along)
        for which in (f"[data-trunk={trunk}]", f"[data-trunk]:not([data-trunk={trunk}])")
    )
    return max(own, key=lambda point: min(math.dist(point, other) for other in others))


def pages_printed(page, paper):
    return len(re.findall(rb"/Type\s*/Page\b", page.pdf(format=paper)))


def test_a_bar_leads_to_its_photos_and_the_address_holds_the_place(tmp_path, visitor, monkeypatch):
    monkeypatch.setattr(pages, "MOST_INLINE_CELLS", 0)
    sizes, statuses = [(500, 500), (900, 900)], ["flagged", *["ok"] * 4]
    values = [{"vessel_density": n / 1000, "calibre_px": 5.0 + n % 2 * 4} if n else {} for n in range(300)]
    entries = [
        Entry(image=f"É {n}.jpg", status=statuses[n % 5], size=sizes[n % 2], values=values[n]) for n in range(300)
    ]
    (tmp_path / "people.csv").write_text(
        "image,arm\n" + "".join(f"É {n},{'ab'[n < 110]}\n" for n in range(300)), "utf-8"
    )
    made_up(tmp_path, entries, StudyTable(tmp_path / "people.csv"))
    page = visitor(tmp_path, viewport={"width": 700, "height": 600})
    density, names = page.locator("figure[data-column=vessel_density]"), page.locator("#photos tbody th")
    expect(density).to_contain_text("n = 240")
    expect(page.locator("figure[data-column=calibre_px] .strip b")).to_have_text(["500×500", "900×900"])
    expect(page.locator("#methods")).to_contain_text("We excluded 60 images flagged by automatic checks")
    page.select_option("#split", "arm")
    density.locator(".strip", has_text="n = 88").get_by_label("8 photos: 0.1 to <0.12").click()
    wanted = [f"É {n}.jpg" for n in range(100, 110) if n % 5]
    expect(names).to_have_text(wanted)
    page.reload()
    expect(names).to_have_text(wanted)
    page.go_back()
    expect(density.locator(".strip")).to_have_count(2)

    page.keyboard.press("t")
    heading = page.locator("[data-place='sort vessel_density']")
    for first in ("É 1.jpg", "É 299.jpg"):  # The empty cell is last either way.
        heading.click()
        expect(names.first).to_have_text(first)
    expect(heading).to_be_focused()
    page.click("#next-page")
    expect(page.locator("#page")).to_have_text("51–100 of 300")
    for kept in (heading, names.first):
        expect(kept).to_be_in_viewport()
    page.fill("#search", "e 123.JPG")
    expect(names).to_have_text(["É 123.jpg"])

    made_up(tmp_path, entries[1:])  # A page that is still open must not read the next run's columns.
    page.click("#choose-columns")
    page.check("[name=tortuosity_density]")
    page.get_by_role("button", name="Done").click()
    expect(page.locator("#fault")).to_contain_text("reload")
    page.reload()
    expect(page.locator("#photos thead")).to_contain_text("swing from side to side")


def test_a_draft_follows_its_renamed_photo_and_a_full_store_is_named(tmp_path, visitor):
    def entries(**photos):
        return [Entry(image=name, status="flagged", size=(9, 9), content=digit * 24) for name, digit in photos.items()]

    made_up(tmp_path, entries(a="1", b="2"))
    page = visitor(tmp_path, "view=photo")
    expect(page.locator("#fault")).to_contain_text("missing")
    expect(page.locator("#accept")).to_be_disabled()  # What nobody has seen cannot be accepted.
    for name in "ab":
        expect(page.locator("#name")).to_have_text(name)
        page.click("#reject")
        page.keyboard.press("Enter")
    made_up(tmp_path, entries(b="3", a="1"), renames=[("a", "c")])
    page.get_by_role("link", name="Table").click()
    page.reload()
    expect(page.locator("#photos tbody .badge:nth-child(2)")).to_have_text(["outdated", "rejected"])
    assert [row["image"] for row in read_rows(saved(page, tmp_path / "review.csv"))] == ["b", "c"]
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full') } }")
    page.get_by_role("link", name="b", exact=True).click()
    page.click("#reject")
    expect(page.locator("#next-step")).to_contain_text("cannot keep your decisions")


def test_layers_switch_off_and_the_marked_vessels_are_those_of_the_equivalents(measured, visitor):
    page = visitor(measured / "out", "view=photo")
    arrive_at(page, "dark.png")
    expect(page.locator("#remarks")).to_contain_text("too dark")
    expect(page.locator("label:has([name=arteries])")).to_contain_text("not measured")
    page.get_by_role("link", name="Table").click()
    expect(page.locator("#photos tbody th")).to_have_text(["dark.png", "cut.png", ODD])
    page.get_by_role("link", name=ODD).click()
    page.reload()
    arrive_at(page, ODD)
    counted = [row for row in read_rows(measured / "out/vessels.csv") if row["in_equivalent"] == "1"]
    labels = [text.split() for text in page.locator("[data-trunk]:visible text").all_text_contents()]
    assert [name for name, *_ in labels] == [row["kind"][0].upper() + row["rank"] for row in counted] != []
    assert [float(label[1]) for label in labels] == pytest.approx([float(row["width_px"]) for row in counted], rel=0.01)
    expect(page.locator(".measure[data-column=crae_px]")).to_contain_text(re.compile(r"\d px.*artery equivalent"))
    for layer in ("arteries", "disc", "guide fovea", "guide grid", "counted trunks"):
        expect(page.locator(f"[data-layer='{layer}']")).to_be_visible()
        page.locator(f"input[name='{layer}']").uncheck()
        expect(page.locator(f"[data-layer='{layer}']")).to_be_hidden()
    page.keyboard.press("p")
    expect(page.locator("[data-layer]:visible")).to_have_count(0)


def test_a_review_by_keyboard_is_saved_applied_and_seen_by_a_colleague(study, visitor):
    before, page = rows_of("out")[f"'{ODD}"], visitor("out", "view=photo&q=.png")
    arrive_at(page, "dark.png")
    page.keyboard.press("r")
    page.keyboard.type(NOTES[0])
    page.keyboard.press("Enter")
    expect(page.locator("#name")).to_have_text("cut.png")
    page.keyboard.press("ArrowRight")
    arrive_at(page, ODD)
    for key in ("v", "ArrowRight", "Escape", "a"):  # The widest artery becomes a vein.
        page.keyboard.press(key)
    page.fill("#reviewer", "+Al")
    page.keyboard.press("Enter")
    page.reload()
    expect(page.locator("#save")).to_have_text("Save review.csv (3)")
    shutil.copytree("out", "other")
    page.goto(page.url.replace("/out/", "/other/"))  # The two folders share the browser's storage.
    expect(page.locator("#save")).to_be_disabled()
    page.go_back()
    arrive_at(page, ODD)
    review, dark = saved(page, "out/review.csv").read_bytes(), Path("out/overlays/dark.jpg").stat().st_mtime_ns
    assert "1 rejected (1 were done before)" in study()
    after = rows_of("out")
    row = after[f"'{ODD}"]
    assert (row["status"], row["review"], row["reviewer"]) == ("ok", "accepted", "'+Al")
    assert re.fullmatch(r"artery at \d+, \d+ counted as vein", row["review_changes"])
    assert float(row["crae_px"]) < float(before["crae_px"])
    assert (after["dark.png"]["status"], after["dark.png"]["review_note"]) == (
        "rejected",
        f"'{NOTES[0]}".replace(";", ";'"),
    )
    assert (Path("out/review.csv").read_bytes(), Path("out/overlays/dark.jpg").stat().st_mtime_ns) == (review, dark)
    page.reload()
    expect(page.locator("#badges")).to_have_text("ok accepted")

    colleague = visitor("out", "view=photo&photo=dark.png")
    arrive_at(colleague, "dark.png")
    expect(colleague.locator("#remarks")).to_contain_text(f"Rejected by +Al: {NOTES[0]}")
    assert saved(colleague, "again.csv").read_bytes() == review
    expect(colleague.locator("#undo")).to_be_disabled()
    colleague.keyboard.press("a")
    colleague.get_by_role("button", name="Overrule").click()
    colleague.get_by_role("button", name="Withdraw", exact=True).click()
    saved(colleague, "out/review (1).csv")
    study()
    assert rows_of("out")["dark.png"]["status"] == "flagged"


def test_notes_stay_text_in_a_spreadsheet_and_come_back_as_typed(study, visitor):
    with Path("out/review.csv").open("w", encoding="utf-8", newline="") as file:
        rows = [[f"gone {number}.png", "reject", f"'{note}", "b"] for number, note in enumerate(NOTES)]
        csv.writer(file).writerows([["image", "decision", "note", "My grade"], *rows])
    study()
    page = visitor("out")
    expect(page.locator("#causes")).to_contain_text("fit no photo here")
    text = saved(page, "out/review.csv").read_text("utf-8-sig")
    assert [(one.note, one.more) for one in read_review(Path("out")).decisions] == [
        (note, {"My grade": "b"}) for note in NOTES
    ]
    assert [row["note"][0] for row in read_rows(Path("out/review.csv"))] == ["'"] * 6 + ["<"]
    split_otherwise = [cell for row in csv.reader(io.StringIO(text), delimiter=";") for cell in row]
    assert [cell for cell in split_otherwise if cell.startswith(("=", "+", "-", "@"))] == []


def test_by_touch_and_on_paper(measured, visitor):
    page = visitor(measured / "out", viewport={"width": 768, "height": 1024}, has_touch=True, is_mobile=True)
    expect(page.locator("#charts")).to_have_attribute("aria-busy", "false")
    expect(page.locator("#methods")).to_contain_text(re.compile(r"3 fundus photographs.*Knudtson.*left 1 usable image"))
    assert pages_printed(page, "Letter") == 1
    page.get_by_role("link", name="1 usable").tap()
    page.get_by_role("link", name=ODD).tap()
    arrive_at(page, ODD)
    assert page.evaluate("document.documentElement.scrollWidth") == 768
    assert pages_printed(page, "A4") == 1
    fingers = page.context.new_cdp_session(page)
    for kind, apart in (("touchStart", [40]), ("touchMove", [80]), ("touchEnd", [])):
        points = [{"x": 384 + side * one, "y": 500, "id": 1 + side} for one in apart for side in (-1, 1)]
        fingers.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    expect(page.locator("#zoom-level")).to_have_text("2.0×")
    page.tap("#zoom-trunks")
    place = place_of(page, "V1")
    for label in ("V1 → A", re.compile(r"V1 \d")):
        page.touchscreen.tap(*place)
        expect(page.locator("[data-trunk=V1] text")).to_have_text(label)
        assert place_of(page, "V1") == pytest.approx(place, abs=1)
    expect(page.locator("#save")).to_be_disabled()
    page.select_option("#click-tool", "out")
    page.touchscreen.tap(*place)
    expect(page.locator("[data-trunk=V1] text")).to_have_text("V1 → out")


@pytest.fixture
def clinic(tmp_path):
    """60 photos with ages, of which the first has none and the second an exudate, and 8 that failed."""
    lacking = "empty: exudate_fovea_distance_px (no hard exudate was found)"
    entries = [
        Entry(image=f"{n}.jpg", status="ok", size=(9, 9), empty=[lacking], values={"hard_exudates_count": 0})
        for n in range(60)
    ]
    entries[1] = entries[1].but(empty=[], values={"hard_exudates_count": 4})
    causes = ["cannot be read: it is cut short"] * 5 + ["out of memory"] * 3
    failures = [Reason(Code.BAD_FILE, (), cause) for cause in causes]
    entries += [Entry(image=f"bad {n}.jpg", status="failed", reasons=[one]) for n, one in enumerate(failures)]
    titles = ",".join(f"test {n}" for n in range(12))
    lines = "".join(f"{n}.jpg,{n * 2.5 or 'NA'}{',1' * 12}\n" for n in range(60))
    (tmp_path / "people.csv").write_text(f"image,age,{titles}\n{lines}")
    made_up(tmp_path, entries, StudyTable(tmp_path / "people.csv"), "lesions")
    return tmp_path


def test_failures_have_their_causes_a_lesion_is_found_and_na_spoils_no_numbers(clinic, visitor):
    page = visitor(clinic, "split=age")
    groups = page.locator("figure[data-column=hard_exudates_count] .strip b")
    expect(groups).to_have_text(["under 40", "40 to <75", "75 to <112.5", "112.5 or more", "NA"])
    expect(page.locator("#failure-causes li")).to_have_text(["5Cannot be read: it is cut short", "3Out of memory"])
    page.get_by_role("link", name="Out of memory").click()
    names = page.locator("#photos tbody th")
    expect(names).to_have_text(["bad 5.jpg", "bad 6.jpg", "bad 7.jpg"])
    page.evaluate("location.hash = 'view=table&sort=age&order=descending'")
    expect(names.first).to_have_text("59.jpg")
    page.fill("#search", "Hard exudate")
    expect(names).to_have_text(["1.jpg"])
    page.fill("#search", "empty exudate")
    expect(page.locator("#found")).to_have_text("59 of 68 photos")


def test_the_printed_table_has_every_row_and_column_within_the_sheet(clinic, visitor):
    page = visitor(clinic, "view=table", viewport={"width": 700, "height": 900})
    expect(page.locator("#page")).to_have_text("1–50 of 68")
    on_screen = page.locator("#photos thead button").all_text_contents()
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    parts = page.locator("table:visible").all()
    assert {part.locator("tbody tr").count() for part in parts} == {68}
    titles = page.locator("#printed-table th").evaluate_all("(all) => all.map((one) => one.firstChild.data)")
    assert [title.replace("\u200b", "") for title in dict.fromkeys(titles)] == on_screen
    assert page.evaluate("document.documentElement.scrollWidth") == 700
    expect(parts[0].locator("caption")).to_have_text(f"68 of 68 photos · columns: part 1 of {len(parts)}")
