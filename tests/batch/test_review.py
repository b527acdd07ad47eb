"""`review.csv` in a results folder, as people type it, spreadsheets save it, and photos change under it."""

import os
import shutil
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from PIL import ImageFilter
from support import assignments, read_rows, rows_of, save, statuses, write_sections

from retseg import RetsegError
from retseg.analysis import checks, measured, sense
from retseg.analysis.eye import analyse
from retseg.analysis.models import Models
from retseg.anatomy import Correction
from retseg.batch.record import Entry
from retseg.batch.review.decisions import fingerprint_of, standing
from retseg.batch.review.photo_review import PhotoReview
from retseg.batch.review.places import place_of, places_hit
from retseg.batch.review.reading import read_review
from retseg.inference.segmenter import find
from retseg.reasons import Code

DRAWN = np.hypot(*(np.indices((400, 400)) - np.reshape([180, 70], (2, 1, 1)))) < 20


@pytest.fixture
def measure(cli, photo):
    save(Path("in/a.png"), photo)
    save(Path("in/b.png"), photo.rotate(180))

    def run(review=None, *more):
        """What the command said, and the photos that it worked on."""
        if review is not None:
            Path("out/review.csv").write_text(review)
        before = {path: path.stat().st_mtime_ns for path in Path("out/overlays").glob("*")}
        said = cli("measure", "in", "--out", "out", "--model", "disc", *more).err
        assert review is None or Path("out/review.csv").read_text() == review
        return said, sorted(
            one.stem for one in Path("out/overlays").glob("*") if one.stat().st_mtime_ns != before.get(one)
        )

    run()
    return run


@pytest.fixture(scope="module")
def analysed_eye(eye):
    """Analyses one photo again and again, and runs the networks once."""
    models, photo = Models(["vessels", "artery-vein", "disc", "overview"]), eye.resize((700, 700))
    found = find(photo, models.segmenters)

    def analysed(**review):
        with mock.patch("retseg.analysis.eye.find", return_value=found):
            return analyse(photo, models, **review)

    return analysed


def reviews():
    return {image: (row["status"], row["review"]) for image, row in rows_of("out").items()}


def test_a_rejected_photo_has_no_measures_until_the_decision_is_removed(measure):
    before = Path("out/results.csv").read_bytes()
    said, redone = measure("image,decision,note,reviewer\na,Rejected,'=lashes;@lid,Zoë\nb.png,accept,,\n")
    assert (redone, "1 ok, 0 flagged, 0 failed, 1 rejected" in said) == ([], True)
    assert {name: text for name, text in rows_of("out")["a.png"].items() if text} == {
        **{"image": "a.png", "status": "rejected", "reason": "a reviewer rejected it: =lashes;'@lid"},
        "flags": "rejected",
        **{"review": "rejected", "review_changes": "all measures emptied"},
        **{"review_note": "'=lashes;'@lid", "reviewer": "Zoë"},
    }
    assert reviews()["b.png"] == ("ok", "accepted")
    assert "no longer apply: a.png, b.png" in measure("image,decision\n")[0]
    assert Path("out/results.csv").read_bytes() == before


def test_a_decision_follows_its_photo_and_is_not_applied_to_another(measure, photo):
    measure("image,decision\na.png,reject\nb.png,reject\ngone.png,reject\n")
    Path("in/a.png").rename("in/c.png")
    save(Path("in/a.png"), photo.rotate(5))
    save(Path("in/b.png"), photo.rotate(175))
    for _ in range(2):
        said, _ = measure()
        assert reviews() == {"a.png": ("ok", ""), "b.png": ("ok", "outdated"), "c.png": ("rejected", "rejected")}
        assert "not applied: b.png" in said and "not applied: gone.png" in said


def test_other_masks_need_another_look_but_undo_no_rejection(measure):
    measure("image,decision\na.png,accept\nb.png,reject\n")
    save(Path("out/disc/a.png"), DRAWN)
    measure()
    assert reviews()["a.png"][1] == "outdated"
    Path("out/disc/a.png").unlink()
    measure()
    assert reviews()["a.png"] == ("ok", "accepted")
    measure(None, "--model", "overview")
    assert reviews() == {"a.png": ("ok", "outdated"), "b.png": ("rejected", "rejected")}


def test_two_reviewers_files_are_both_read_and_a_dispute_stays_rejected(measure):
    header = "image,decision,reviewer,time\n"
    Path("out/review (1).csv").write_text(f"{header}a.png,accept,Bo,2027-01-02T10:00Z\nb.png,undecided,Al,2027-01-03\n")
    said, _ = measure(f"{header}a.png,reject,Al,2027-01-01T10:00Z\nb.png,reject,Al,2027-01-01T10:00Z\n")
    assert reviews() == {"a.png": ("rejected", "disputed"), "b.png": ("ok", "")}
    assert (rows_of("out")["a.png"]["reviewer"], "is settled: a.png" in said) == ("Al; Bo", True)


def test_accepting_a_poor_photo_measures_it_and_no_other(measure, photo, cli):
    save(Path("in/soft.png"), photo.filter(ImageFilter.GaussianBlur(4)))
    measure()
    assert (statuses("out")["soft.png"], rows_of("out")["soft.png"]["disc_area_px2"]) == ("flagged", "")
    assert measure("image,decision\nsoft.png,accept\na.png,accept\n")[1] == ["soft"]
    row = rows_of("out")["soft.png"]
    assert (row["status"], row["review_changes"]) == ("accepted", "measured in spite of its flag")
    assert float(row["disc_area_px2"]) > 0 and "a poor photo" in row["reason"]
    assert measure()[1] == []
    Path("out/review.csv").unlink()
    cli("measure", "in/a.png", "--out", "out", "--model", "disc")
    row = rows_of("out")["soft.png"]
    assert (row["review"], row["review_changes"]) == ("waiting", "measured in spite of its flag")
    assert (measure()[1], rows_of("out")["soft.png"]["disc_area_px2"]) == (["soft"], "")


def test_a_typed_acceptance_is_not_given_to_a_picture_that_was_never_measured(measure, photo):
    save(Path("in/a.png"), photo.filter(ImageFilter.GaussianBlur(4)))
    Path("in/b.png").touch()
    Path("out/review2.csv").write_text("image,decision\na.png,accept\nb.png,accept\n")
    measure()
    assert reviews() == {"a.png": ("flagged", "outdated"), "b.png": ("ok", "accepted")}


@pytest.mark.parametrize("sign", ["_AVRS", "_ARTERY_SHARES", None])
def test_a_correction_frees_no_measure_of_masks_that_confuse_the_kinds(analysed_eye, monkeypatch, sign):
    before = analysed_eye()
    widest = next(vessel for vessel in before.sheet.zone_b if vessel.kind == "artery")
    if sign:
        monkeypatch.setattr(
            measured if sign == "_AVRS" else sense, sign, (0, before.values["avr"] - 0.001 if sign == "_AVRS" else 0)
        )
        assert "confused" in analysed_eye().reasons[0]
    after = analysed_eye(corrections=[Correction(*widest.place, "vein")], accepted=sign == "_ARTERY_SHARES")
    assert after.values["avr"] < before.values["avr"] and after.details["vessels.csv"]
    assert after.values["artery_density"] == (None if sign else before.values["artery_density"])
    assert any("vein_density" in row for row in after.details["regions.csv"]) == (not sign)


def test_accepting_settles_no_doubt_that_a_poor_photo_hid(photo, monkeypatch):
    monkeypatch.setattr(checks, "_faults", lambda *_: iter([(Code.POOR, "a poor photo")]))
    eye = analyse(photo.getchannel("G").convert("RGB"), Models(["disc"]), accepted=True)
    assert eye.values["disc_area_px2"] > 0 and eye.values["cup_area_px2"] is None
    cropped = analyse(photo.crop((60, 60, 340, 340)), Models(["disc"]), accepted=True)
    assert any("no rim" in reason for reason in cropped.reasons)


def test_an_acceptance_does_not_cover_a_later_flag(measure):
    measure("image,decision\na.png,accept\n")
    for _ in range(2):
        said, redone = measure("image,decision,x_px,y_px\na.png,accept,,\na.png,vein,5,6\n")
        assert (reviews()["a.png"], "not applied: a.png" in said) == (("flagged", "outdated"), True)
    assert redone == []
    measure("image,decision\na.png,accept\n")
    assert reviews()["a.png"] == ("ok", "accepted")


def test_a_suspicion_that_was_not_shown_keeps_its_cells_empty(photo, monkeypatch):
    monkeypatch.setattr(checks, "_faults", lambda *_: iter([(Code.POOR, "a poor photo")]))
    eye = analyse(photo, Models(["disc"]), accepted=True, was_shown=lambda flag: False)
    assert (eye.flags, eye.changes, eye.values["disc_area_px2"]) == (("poor",), (), None)


def verdict_of(folder, rows, **measured):
    """Of rows that are each in a file of their own, about one photo."""
    for number, row in enumerate(rows):
        header = "image,time,decision,reviewer,note,x_px,y_px"
        (folder / f"review{number}.csv").write_text(f"{header}\na,2027-01-0{number + 1},{row}\n")
    entry = Entry(image="a", status="ok", content="a" * 24, values={"avr": 0.7}, **measured)
    bound = [one.but(fingerprint=fingerprint_of(entry.content, "")) for one in read_review(folder).decisions]
    row = PhotoReview(standing(bound)).applied_to(entry).row
    return row["review"], row["status"], row.get("avr")


@pytest.mark.parametrize(
    ("rows", "outcome"),
    [
        (["reject", "accept"], ("disputed", "rejected", None)),
        (["reject", ",,only a note"], ("rejected", "rejected", None)),
        (["reject,Al", "undecided"], ("rejected", "rejected", None)),
        (["reject", "undecided", "accept"], ("accepted", "ok", 0.7)),
        (["reject", "undecided,,overruled: dust", "accept,Bo"], ("accepted", "ok", 0.7)),
        (["reject,Al", "accept,AL"], ("accepted", "ok", 0.7)),
        (["vein,Al,,5,6", "artery,Bo,,5,6", "accept,Bo"], ("disputed", "flagged", None)),
        (["vein,,,5,6", "leave out,,,5,6"], ("disputed", "flagged", None)),
        (["vein,Al,,5,6", "undecided,Bo,,5,6"], ("", "ok", 0.7)),
    ],
)
def test_which_typed_rows_stand(tmp_path, rows, outcome):
    assert verdict_of(tmp_path, rows) == outcome


def test_corrections_at_two_points_of_one_vessel_dispute(analysed_eye, tmp_path):
    sheet = analysed_eye().sheet
    vessel = sheet.zone_b[0]
    points = [tuple(vessel.path[len(vessel.path) * part // 4].round().astype(int).tolist()) for part in (1, 3)]
    places = places_hit([Correction(*point, "vein") for point in points], sheet)
    assert places == [(point, place_of(vessel, sheet.zone_b)) for point in points]
    rows = ["vein,Al,,{},{}".format(*points[0]), "leave out,Bo,,{},{}".format(*points[1])]
    assert verdict_of(tmp_path, rows, places=places)[0] == "disputed"


def test_a_review_is_found_under_any_name_and_the_files_are_listed(tmp_path, capsys):
    typed = "image,decision\n{},reject\n"
    from_the_page = "image,decision,fingerprint\n{},reject,\n"
    read = {"cleo-review.csv": typed, "Copy of Review.CSV": typed, "ana.csv": from_the_page}
    others = {"people.csv": typed, "._review.csv": typed, "reviewers.csv": "name\nAl\n", "review.xlsx": ""}
    for name, text in (read | others).items():
        (tmp_path / name).write_text(text.format(name), "utf-16")
    assert {one.image for one in read_review(tmp_path).decisions} == set(read)
    listed, *warnings = capsys.readouterr().err.splitlines()
    assert all(f"{name} (1 row)" in listed for name in read)
    assert [line.split()[1] for line in warnings] == ["review.xlsx", "reviewers.csv"]


def test_a_saved_row_that_is_edited_replaces_its_copy_in_an_older_file(tmp_path):
    for age, word in enumerate(("reject", "accept")):
        path = tmp_path / f"review{9 - age}.csv"
        path.write_text(f"image,decision,time,fingerprint\na,{word},2027-01-01,r1-{'a' * 16}-\n")
        os.utime(path, (10**9 + age,) * 2)
    assert [one.decision for one in read_review(tmp_path).decisions] == ["accept"]


@pytest.mark.parametrize(
    "rows",
    [
        'a,reject,"dim\nb,reject,\n',
        'a,reject,"dim\nb,reject,a speck of 2"\nc,accept,\n',
        '"a,reject,""dim"\nb,reject,\n',
    ],
)
def test_an_unclosed_quote_swallows_no_row(tmp_path, rows):
    (tmp_path / "review.csv").write_text(f"image,decision,note\n{rows}")
    with pytest.raises(RetsegError, match="quote"):
        read_review(tmp_path)


def test_a_correction_that_meets_no_vessel_is_a_flag(photo):
    eye = analyse(photo, Models(["disc"]), corrections=[Correction(5, 6, "vein")])
    assert (eye.status, eye.reasons[0]) == ("flagged", "no vessel of zone B lies at 5, 6 to be corrected")


def test_of_a_photo_that_is_not_given_today_a_correction_waits_and_a_rejection_does_not(measure, cli):
    Path("out/review.csv").write_text("image,decision,x_px,y_px\nb.png,vein,5,6\n")
    assert "wait: b.png" in cli("measure", "in/a.png", "--out", "out", "--model", "disc").err
    assert reviews()["b.png"] == ("ok", "waiting")
    Path("out/review.csv").write_text("image,decision\nb.png,reject\n")
    cli("measure", "in/a.png", "--out", "out", "--model", "disc")
    assert statuses("out") == {"a.png": "ok", "b.png": "rejected"}


@pytest.mark.full
def test_a_rejected_section_keeps_no_profile(cli):
    settings = assignments("steps=60", "options.widths=[8,8]", "patches.size=32", "window.size=[96,96]")
    cli(
        "train",
        "light",
        "--data",
        write_sections(Path("data")),
        "--out",
        "run",
        *settings,
        "--set",
        "optimiser.learning_rate=0.02",
    )
    command = ("measure", "data/images", "--out", "out", "--model", "run")
    cli(*command)
    assert read_rows(Path("out/thickness_profiles/0.csv")) != []
    Path("out/review.csv").write_text("image,decision\n0,reject\n")
    assert "1 rejected (5 were done before)" in cli(*command).err
    assert read_rows(Path("out/thickness_profiles/0.csv")) == []


def test_a_withdrawn_photo_leaves_no_name_once_its_rows_are_deleted(measure):
    shutil.move("in/a.png", "in/jane.png")
    measure("image,decision\njane.png,reject\n")
    Path("in/jane.png").unlink()
    measure("image,decision\n", "--overwrite")
    assert [path for path in Path("out").rglob("*.*") if b"jane" in path.read_bytes()] == []
    assert [row["image"] for row in read_rows(Path("out/results.csv"))] == ["b.png"]


@pytest.mark.parametrize(("delimiter", "encoding"), [(",", "utf-8-sig"), (";", "cp1252"), ("\t", "utf-16")])
def test_as_spreadsheets_save_it(tmp_path, delimiter, encoding):
    rows = [
        ["Image", "Decision", "Note", "x_px", "y_px", "Time", "My grade"],
        ["é.png", "Leave_out", "'007", "12", "7.0"],
    ]
    rows += [[""] * 7, ["b.png", "accept", "", "", "", "04.01.2027 09:30", "2"]]
    (tmp_path / "review.csv").write_text("\r\n".join(map(delimiter.join, rows)), encoding)
    read = [(one.image, one.decision, one.note, one.point, one.more) for one in read_review(tmp_path).decisions]
    assert read == [("é.png", "leave out", "007", (12, 7), {}), ("b.png", "accept", "", None, {"My grade": "2"})]


def test_as_excel_saves_it_where_it_expects_semicolons(tmp_path):
    (tmp_path / "review.csv").write_text('image,decision,note,time\na.png,accept,,\n"b.png,reject,""dim, soft"","\n')
    assert [(one.image, one.note) for one in read_review(tmp_path).decisions] == [("a.png", ""), ("b.png", "dim, soft")]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ('"a.png,reject,""dim";" soft""",,,', "holds a whole row"),
        ("a.png,maybe,,,", "row of a.png has the decision 'maybe'"),
        (",reject,,,", "give each decision its image"),
        ("a.png,vein,,,", "needs x_px"),
        ("a.png,reject,1,2,", "takes no x_px"),
        ("a.png,vein,1.234,5,", "whole pixels"),
        (f"a.png,reject,,,r3-{'0' * 16}-0", "from a later retseg"),
    ],
)
def test_a_row_that_cannot_be_understood_is_named(tmp_path, row, cause):
    (tmp_path / "review.csv").write_text(f"image,decision,x_px,y_px,fingerprint\n{row}\n")
    with pytest.raises(RetsegError, match=cause):
        read_review(tmp_path)
