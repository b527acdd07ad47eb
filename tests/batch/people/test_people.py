"""`eyes.csv`, `changes.csv` and the flags that come from the manifest, in made-up studies."""

import pytest
from cohorts import Cohort
from drawn_eyes import moved, tracing
from support import read_rows

from retseg.batch.people import pairs
from retseg.batch.people.roll import Claim

A, B = tracing(1), tracing(2)


@pytest.fixture
def cohort(tmp_path):
    return Cohort(tmp_path)


def at(visit, person="p", **more):
    return {"person": person, "visit": visit, **more}


def review(cohort, *rows):
    (cohort.out / "review.csv").write_text("\n".join(["image,decision", *rows]))
    return cohort.run()


def test_an_eye_has_each_measure_from_the_best_usable_photo_that_gives_it(cohort):
    cohort.add("best", at(1, arm="a", flash=1), quality=0.9, vessel_density=0.1)
    cohort.add("next", at(1, "P", arm="a", flash=2), quality=0.8, vessel_density=0.2, avr=0.7)
    cohort.add("last", at(1), quality=0.7, vessel_density=0.3, avr=0.6)
    cohort.add("poor", at(1), poor=True, quality=1, avr=0.5)
    cohort.add("sideless", at(1), poor=True, eye=None)
    cohort.add("right", at(1), poor=True, eye="right", avr=0.5)
    cohort.add("nobody's", at(1, "NA"), avr=0.4)
    columns = ("person", "eye", "image", "photos", "arm", "flash", "quality", "vessel_density", "avr", "reason")
    assert cohort.run().table("eyes", *columns) == [
        ("p", "left", "best", "3", "a", "", "0.9", "0.1", "0.7", "from next: avr"),
        ("p", "right", "", "0", "", "", "", "", "", "no usable photo: a poor photo"),
    ]
    assert review(cohort, "best,reject").table("eyes", "image", "photos", "vessel_density")[0] == ("next", "2", "0.2")


def test_the_names_fit_stata_and_another_camera_adds_a_unit(cohort):
    cohort.add("1", at(1), A, crve_px=20, crve_dd=0.1)
    cohort.add("2", at(2), moved(A), size=(2000, 2000), crve_px=44, crve_dd=0.11)
    (change,) = read_rows(cohort.run().out / "changes.csv")
    assert max(map(len, change)) <= 32
    assert cohort.table("eyes", "crve_px", "crve_dd") == [("20", "0.1"), ("44", "0.11")]
    assert [change[f"crve_{end}"] for end in ("px_change", "dd_change", "dd_real")] == ["", "0.01", ""]
    assert (change["aligned"], change["vein_width_real"], "two cameras" in change["reason"]) == ("1", "", True)


def test_each_later_visit_is_compared_with_the_first(cohort):
    cohort.add("a", at("month 12"), moved(tracing(1, arteries=0.8), 8), arcade_avr=0.56)
    cohort.add("b", at("baseline"), A, arcade_avr=0.7, vessel_density=0.1, centred_on="macula")
    cohort.add("c", at("week 6"), moved(A, -4), arcade_avr=0.705, vessel_density=0.2, centred_on="disc")
    columns = ("visit", "first_image", "aligned", "artery_width_real", "vein_width_real", "arcade_avr_change")
    assert cohort.run().table("changes", *columns, "arcade_avr_real") == [
        ("week 6", "b", "1", "0", "0", "0.005", "0"),
        ("month 12", "b", "1", "1", "0", "-0.14", "1"),
    ]
    assert float(cohort.table("changes", "artery_width_change")[1][0]) == pytest.approx(-0.2, abs=0.005)
    assert cohort.table("changes", "vessel_density_change", "vessel_density_real")[0] == ("0.1", "")


def test_visits_in_no_order_are_not_compared(cohort, capsys):
    cohort.add("a", at("03/04/2024"), A, avr=0.7)
    cohort.add("b", at("04/03/2024"), A, avr=0.6)
    assert cohort.run().table("eyes", "visit_order", "avr") == [("", "0.7"), ("", "0.6")]
    assert {
        (change, "cannot be put in order" in why) for change, why in cohort.table("changes", "avr_change", "reason")
    } == {("", True)}
    assert "p has 03/04/2024, 04/03/2024; write visits as numbers" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("eyes", "flagged"), [("AB", "01"), ("AAB", "2"), ("BAA", "0"), ("ABAB", "0123"), ("A", ""), ("AA", "")]
)
def test_the_eye_of_fewer_visits_is_the_stranger(cohort, eyes, flagged):
    for visit, eye in enumerate(eyes):
        cohort.add(str(visit), at(visit), moved({"A": A, "B": B}[eye], visit))
    rows = cohort.run().table("results", "image", "status", "flags")
    assert [row for row in rows if row[1:] != ("ok", "")] == [(name, "flagged", "mix_up") for name in flagged]


def test_two_photos_of_one_visit_must_match_too(cohort):
    cohort.add("a", {"person": "p"}, A)
    cohort.add("b", {"person": "p"}, B)
    assert cohort.run().table("eyes", "photos", "reason") == [("0", "no usable photo: a suspected mix-up")]
    assert not (cohort.out / "changes.csv").exists()


@pytest.mark.parametrize("doubt", [{"poor": True}, {"eye": None}])
def test_a_poor_photo_or_an_unknown_side_is_no_mix_up(cohort, doubt):
    cohort.add("a", at(1), A, avr=0.7, eye=doubt.get("eye", "left"))
    cohort.add("b", at(2), B, avr=0.6, **doubt)
    assert not any("mix_up" in flags for (flags,) in cohort.run().table("results", "flags"))
    assert cohort.table("changes", "aligned", "avr_change") == [("0", "")]


def test_a_review_settles_a_mix_up_but_two_eyes_get_no_change(cohort):
    cohort.add("a", at(1), A, avr=0.7)
    cohort.add("b", at(2), B, avr=0.6)
    cohort.run()
    assert review(cohort, "b,reject").table("results", "status") == [("ok",), ("rejected",)]
    review(cohort)
    assert review(cohort, "a,accept", "b,accept").table("eyes", "avr") == [("0.7",), ("0.6",)]
    ((change, reason),) = cohort.table("changes", "avr_change", "reason")
    assert (change, "do not match" in reason) == ("", True)


def test_an_earlier_acceptance_does_not_hide_a_mix_up(cohort):
    cohort.add("a", at(1), A)
    review(cohort.run(), "a,accept")
    cohort.add("b", at(2), B)
    assert cohort.run().table("results", "status", "review") == [("flagged", "outdated"), ("flagged", "")]


def test_a_wrong_side_is_flagged_and_blames_no_other_photo(cohort):
    cohort.add("a", at(1, eye="OS"), A)
    cohort.add("b", at(2, eye="OS"), B, eye="right")
    assert cohort.run().table("results", "flags") == [("",), ("wrong_side",)]
    assert cohort.table("eyes", "eye", "photos") == [("left", "1"), ("left", "0")]


def test_sides_as_people_write_them():
    words = ("L", "o.s.", "Left eye", "RE", "OD", "right", "1", "OU")
    assert [Claim("", "", word).side for word in words] == ["left"] * 3 + ["right"] * 3 + ["", ""]


def test_a_pair_is_aligned_once(cohort, monkeypatch):
    for visit in range(2):
        cohort.add(str(visit), at(visit), A)
    before = read_rows(cohort.run().out / "changes.csv")
    calls = []
    align = pairs.align
    monkeypatch.setattr(pairs, "align", lambda *pair: calls.append(pair) or align(*pair))
    assert (read_rows(cohort.run().out / "changes.csv"), len(calls)) == (before, 0)
    cohort.add("2", at(2), A)
    assert (len(cohort.run().table("changes")), len(calls)) == (2, 1)


def test_a_users_own_table_stays_and_an_edited_one_is_set_aside(cohort, capsys):
    (own := cohort.out / "eyes.csv").write_text("mine")
    cohort.add("a", at(1))
    cohort.run().run()
    assert (own.read_text(), "eyes.csv is yours" in capsys.readouterr().err) == ("mine", True)
    (cohort.out / "changes.csv").write_text("edited")
    cohort.add("a", {})
    cohort.run()
    (cohort.out / "changes.csv").write_text("later")
    cohort.run()
    texts = {path.name: path.read_text() for path in cohort.out.glob("[ce][hy]*.csv")}
    assert texts == {"eyes.csv": "mine", "changes-edited-1.csv": "edited", "changes.csv": "later"}
