"""Reviewers at work in Chromium: alone, together, and with what version 1 left."""

import json
import shutil

import pytest
from browsing import LATER, POOR, MadeUpStudy, arrive_at, saved
from playwright.sync_api import expect
from support import ROOT, read_rows

from retseg.batch.record import open_journal
from retseg.batch.shelves import Shelves

VERSION_1 = ROOT / "tests/fixtures/review-v1"
CHANGE_THE_VESSEL = ("v", "ArrowRight", "Escape")


@pytest.fixture
def study(tmp_path):
    return MadeUpStudy(tmp_path)


@pytest.fixture
def reviewer(study, visitor):
    """Each has a browser of their own."""

    def sit_down():
        page = visitor(study.out, "view=photo&sort=image")
        arrive_at(page, "a")
        return page

    return sit_down


def press(page, *keys, then):
    for key in keys:
        page.keyboard.press(key)
    arrive_at(page, then)


def open_again(page, name):
    page.evaluate("(name) => location.replace(`#view=photo&sort=image&photo=${name}`)", name)
    page.reload()
    arrive_at(page, name)


def said(path):
    return [(row["image"].lstrip("'"), row["decision"], row["note"]) for row in read_rows(path)]


def test_graders_without_names_dispute_until_one_overrules(study, reviewer):
    first, second = reviewer(), reviewer()
    press(first, "r", "Enter", then="b")
    press(first, *CHANGE_THE_VESSEL, then="b")
    press(second, "a", then="b")
    second.get_by_label("Out", exact=True).check()
    saved(first, study.out / "review.csv")
    saved(second, study.out / "cleo-review.csv")
    assert study.run() == {"a": "disputed", "b": "disputed"}
    assert [study.rows[name]["status"] for name in "ab"] == ["rejected", "flagged"]

    open_again(second, "a")
    press(second, "u", "a", then="a")  # Neither touches the colleague's rejection.
    expect(second.locator("#badges")).to_contain_text("disputed")
    second.get_by_role("button", name="Overrule").click()
    press(second, "ArrowRight", then="b")
    second.locator("li", has_text="A1 counted as vein by an unnamed reviewer").get_by_role("button").click()
    saved(second, study.out / "cleo-review.csv")
    assert study.run() == {"a": "accepted", "b": "corrected"}

    open_again(second, "b")
    press(second, "ArrowLeft", then="a")
    press(second, "r", "Enter", then="b")  # One's own later decision disputes nothing.
    saved(second, study.out / "review (1).csv")
    assert study.run()["a"] == "rejected"


def test_a_draft_follows_a_rename_and_does_not_pass_to_a_copy(study, reviewer):
    page = reviewer()
    press(page, "r", "Enter", then="b")
    press(page, "r", "Enter", then="c")
    with open_journal(study.out) as journal:
        journal.update("c", content=journal.get("a").content)
        journal.drop("a")
        Shelves(study.out, [], journal).move("b", "d")
        journal.update("d", image="d")
    study.run()
    open_again(page, "d")
    assert said(saved(page, study.out / "review.csv")) == [("d", "reject", "")]


def test_undo_takes_back_ones_own_last_action_and_nothing_else(study, reviewer):
    (study.out / "review.csv").write_text("image,decision,note\nb,reject,dust\n")
    study.run()
    page = reviewer()
    expect(page.locator("#undo")).to_be_disabled()
    press(page, *CHANGE_THE_VESSEL, "a", then="b")
    press(page, "u", then="a")
    assert said(saved(page, study.out / "1.txt")) == [("a", "vein", ""), ("b", "reject", "dust")]
    press(page, "r", "Enter", then="b")
    press(page, "ArrowLeft", then="a")
    press(page, "a", then="b")
    saved(page, study.out / "review (1).csv")
    page.reload()
    arrive_at(page, "b")
    press(page, "u", then="a")
    saved(page, study.out / "review (2).csv")
    assert study.run() == {"a": "rejected", "b": "rejected"}
    press(page, "u", "u", then="a")
    expect(page.locator("#undo")).to_be_disabled()
    saved(page, study.out / "review (3).csv")
    assert study.run() == {"b": "rejected"}


def test_clicks_and_keys_do_only_what_was_meant(study, reviewer):
    page = reviewer()
    page.dblclick("#reject")
    page.keyboard.type("a dark patch")
    press(page, "Enter", then="b")
    press(page, "v", "Shift+ArrowRight", "Shift+ArrowUp", "Escape", then="b")
    page.click("#reviewer")
    page.keyboard.type("Al")
    page.click("#accept")
    arrive_at(page, "c")
    place = page.locator("#accept").bounding_box()
    page.mouse.move(place["x"] + 9, place["y"] + 9)
    page.mouse.down(click_count=2)  # the rest of a slow double click
    page.mouse.up(click_count=2)
    rows = read_rows(saved(page, study.out / "review.csv"))
    assert [(row["decision"], row["note"], row["reviewer"]) for row in rows] == [
        ("reject", "a dark patch", "Al"),
        ("accept", "", "Al"),
    ]
    page.focus("#decision")
    press(page, "d", "ArrowLeft", then="b")
    expect(page.locator("#decision")).to_have_value("")
    press(page, "u", "u", then="a")  # The rejection and its note go together.
    expect(page.locator("#remarks .decision")).to_have_count(0)


def test_a_name_signs_what_was_saved_or_applied_before_it(study, reviewer):
    (study.out / "review-typed.csv").write_text("image,decision\nc,reject\n")
    page = reviewer()
    press(page, "r", "Enter", then="b")
    saved(page, study.out / "review.csv")
    study.run()
    open_again(page, "b")
    press(page, "a", then="c")
    saved(page, study.out / "review (1).csv")
    page.fill("#reviewer", "Zoë")
    page.keyboard.press("Enter")
    expect(page.locator("#save")).to_have_text("Save review.csv (2)")
    assert len(read_rows(saved(page, study.out / "review (2).csv"))) == 3
    assert study.run() == {"a": "rejected", "b": "accepted", "c": "rejected"}
    assert [row["reviewer"] for row in study.rows.values()] == ["Zoë", "Zoë", ""]


def test_an_acceptance_answers_only_the_flags_that_it_saw(study, reviewer):
    page = reviewer()
    press(page, "a", then="b")
    saved(page, study.out / "review.csv")
    assert study.run(a=[POOR, LATER]) == {"a": "outdated"}
    open_again(page, "a")
    expect(page.locator("#badges")).to_have_text("flagged outdated")
    expect(page.locator("#remarks")).to_contain_text("a flag has appeared")
    press(page, "a", then="b")
    saved(page, study.out / "review.csv")
    assert study.run() == study.run(a=[POOR]) == {"a": "accepted"}


def test_saving_keeps_rows_and_cells_that_are_only_the_users(study, reviewer):
    rows = "a,reject,Al,1\na,,,2\nb,,,=3\n,,,total\nc,,,\n"
    (study.out / "review.csv").write_text(f"image,decision,reviewer,My grade\n{rows}")
    assert study.run() == {"a": "rejected"}
    page = reviewer()
    page.fill("#reviewer", "al")
    page.click("#accept")
    for _ in range(2):  # The second time, two files hold them.
        kept = read_rows(saved(page, study.out / "review (1).csv"))
        assert [(row["image"], row["decision"], row["My grade"].lstrip("'")) for row in kept] == [
            ("a", "accept", "1"),
            ("a", "", "2"),
            ("b", "", "=3"),
            ("", "", "total"),
            ("c", "", ""),
        ]
        assert study.run() == {"a": "accepted"}
        open_again(page, "a")


def test_a_file_and_a_browsers_drafts_of_version_1_open_whole(tmp_path, visitor):
    study = MadeUpStudy(tmp_path, "abcdef")
    shutil.copy(VERSION_1 / "review.csv", tmp_path)
    in_the_file = {"a": "accepted", "b": "rejected", "c": "corrected"}
    assert study.run() == in_the_file
    page = visitor(tmp_path, "view=table")
    stored = json.loads((VERSION_1 / "storage.json").read_text().replace("/study/", f"{tmp_path.as_posix()}/"))
    page.evaluate("(stored) => void Object.assign(localStorage, stored)", stored)
    page.reload()
    expect(page.locator("#save")).to_have_text("Save review.csv (3)")
    assert said(saved(page, tmp_path / "review (1).csv")) == [
        *said(VERSION_1 / "review.csv"),
        *[("d", "accept", ""), ("e", "reject", "dust"), ("f", "vein", "")],
    ]
    assert study.run() == in_the_file | {"d": "accepted", "e": "rejected", "f": "corrected"}
    page.reload()
    expect(page.locator("#photos tbody tr")).to_have_count(6)
    expect(page.locator(".badge.waiting")).to_have_count(0)
    for _ in range(2):
        verdicts = study.run(a=[LATER], d=[LATER])
        assert (verdicts["a"], verdicts["d"]) == ("outdated", "outdated")
