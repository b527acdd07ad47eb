import numpy as np
import pytest
from shapes import ellipse, ray, stroke

from retseg.measures import Correction, central_equivalent, measure_fundus

ARTERIES, VEINS = {0: 4, 50: 5, 100: 5.5, 150: 6, 200: 6.5, 250: 7, 300: 7.5}, {25: 8, 125: 9, 220: 10}
MASKS = {"disc": ellipse(80, 80)} | {
    name: np.any([stroke(ray(turn, 30, 190), width) for turn, width in widths.items()], axis=0)
    for name, widths in (("arteries", ARTERIES), ("veins", VEINS))
}


def at(turn, to):
    return Correction(*(200 + ray(turn, 100, 100)[0]), to)


def widths(sheet, kind, used):
    return [one.widths["_px"] for one in sheet.zone_b if one.kind == kind and getattr(one, used)]


def test_the_vessels_marked_as_used_give_the_very_values():
    sheet = measure_fundus(MASKS)
    assert [one.rank for one in sheet.zone_b] == [1, 2, 3, 4, 5, 6, 7, 1, 2, 3]
    assert central_equivalent(widths(sheet, "artery", "in_equivalent"), "arteries") == sheet.values["crae_px"]
    crae = central_equivalent(widths(sheet, "artery", "in_avr"), "arteries")
    assert crae / central_equivalent(widths(sheet, "vein", "in_avr"), "veins") == sheet.values["avr"]
    assert not sheet.zone_b[6].in_equivalent
    assert sheet.zone_b[6].place == pytest.approx((300, 200), abs=2)


def test_corrections_apply_before_the_widest_are_chosen():
    stray = Correction(5, 5, "vein")
    sheet = measure_fundus(MASKS, corrections=[at(300, "out"), at(300, "vein"), at(250, "out"), stray])
    assert sheet.values["crae_px"] == pytest.approx(central_equivalent([4, 5, 5.5, 6, 6.5], "arteries"), rel=0.02)
    assert sheet.values["crve_px"] == pytest.approx(central_equivalent([7.5, 8, 9, 10], "veins"), rel=0.02)
    assert sheet.missed == [stray]
    assert [row["review"] for row in sheet.details["vessels.csv"]] == [*[""] * 5, "left out", "", "", "", "kind"]
    assert {one.place for one in sheet.zone_b} == {one.place for one in measure_fundus(MASKS).zone_b}


def test_vessels_that_count_in_nothing_can_still_be_corrected():
    too_few = measure_fundus(MASKS, corrections=[at(25, "artery")])
    doubted = measure_fundus(MASKS, withheld=dict.fromkeys(["arteries", "veins"], "they are confused"))
    (later := measure_fundus(MASKS)).withhold(dict.fromkeys(["arteries", "veins"], "they are confused"))
    for sheet in (too_few, doubted, later):
        assert (len(sheet.zone_b), widths(sheet, "vein", "in_equivalent")) == (10, [])
        assert not any(one.in_avr for one in sheet.zone_b)


def test_without_a_disc_every_correction_is_reported_back():
    sheet = measure_fundus(MASKS, withheld={"disc": "it is doubtful"}, corrections=[at(0, "vein")])
    assert (sheet.zone_b, sheet.missed) == ([], [at(0, "vein")])


@pytest.mark.parametrize(("edge", "reason"), [(110, None), (160, "under 75% of zone B is visible")])
def test_a_zone_that_is_much_cut_gives_densities_but_no_equivalents(edge, reason):
    sheet = measure_fundus(MASKS, field=np.indices((400, 400))[1] > edge)
    assert (sheet.reasons.get("crae_px"), sheet.values["artery_density_zone_b"] > 0) == (reason, True)
