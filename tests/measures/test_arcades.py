import cv2
import numpy as np
import pytest
from shapes import ellipse, ray, stroke

from retseg.measures import measure_fundus
from retseg.measures.landmarks import Overview

DISC = np.array([200.0, 200.0])
FOVEA_PX = 182  # from a disc of radius 35


def drawn(widths, turn=0):
    return np.any([stroke(ray(at, 30, 195), width, turn) for at, width in widths.items()], axis=0)


def eye(turn=0):
    """The nasal vessels are the widest, and twigs run to the macula."""
    arteries = drawn({-50: 7, 50: 5, -15: 3, 160: 12}, turn)
    return {"arteries": arteries, "veins": drawn({-70: 11, 70: 9, 15: 4, 200: 14}, turn), "disc": ellipse(70, 70)}


def overview(turn=0, side="left", *, fovea=True):
    return Overview(DISC, 1, side, DISC, DISC + ray(turn, FOVEA_PX, FOVEA_PX)[0] if fovea else None)


def arcades(sheet):
    return [sheet.values[name] for name in ("artery_arcade_width_px", "vein_arcade_width_px", "arcade_avr")]


@pytest.mark.parametrize("turn", [0, 25, 110, 180])
def test_the_arcades_are_the_widest_vessels_above_and_below_the_line_to_the_fovea(turn):
    assert arcades(measure_fundus(eye(turn), overview=overview(turn))) == pytest.approx([6, 10, 0.6], rel=0.03)


def test_they_need_neither_zone_b_nor_the_whole_disc():
    sheet = measure_fundus(eye(), field=np.indices((400, 400))[1] > 190, overview=overview())
    assert "cut" in sheet.reasons["avr"]
    assert arcades(sheet) == pytest.approx([6, 10, 0.6], rel=0.03)


@pytest.mark.parametrize(("turn", "side"), [(0, "left"), (180, "right")])
def test_without_a_fovea_the_side_says_where_they_lie_and_nothing_is_estimated(turn, side):
    sheet = measure_fundus(eye(turn), overview=overview(turn, side, fovea=False))
    assert arcades(sheet) == pytest.approx([6, 10, 0.6], rel=0.03)
    assert sheet.reasons["vein_arcade_width_um_est"] == "no fovea was found"


def test_an_arcade_out_of_view_or_a_missing_kind_gives_a_reason():
    cut = measure_fundus(eye(), field=np.indices((400, 400))[0] < 260, overview=overview())
    assert cut.reasons["arcade_avr"] == "an arcade lies mostly outside the field"
    bare = measure_fundus(eye() | {"arteries": drawn({160: 7})}, overview=overview())
    assert bare.reasons["arcade_avr"] == "the arcades show too few arteries"
    assert bare.values["vein_arcade_width_px"] == pytest.approx(10, rel=0.03)


@pytest.mark.parametrize("empty", [["arteries"], ["arteries", "veins", "disc"]])
def test_an_empty_mask_gives_a_reason(empty):
    sheet = measure_fundus(eye() | dict.fromkeys(empty, np.zeros((400, 400), bool)), overview=overview())
    assert sheet.reasons["arcade_avr"] == "the arcades show too few arteries"


@pytest.mark.parametrize("pixel_um", [None, 3])
def test_estimated_micrometres_go_by_the_fovea_and_not_by_the_pixel_size(pixel_um):
    cells = measure_fundus(eye(), overview=overview(), pixel_um=pixel_um).cells()
    for width in ("vein_arcade_width", "crae", "artery_calibre"):
        assert cells[f"{width}_um_est"] == pytest.approx(cells[f"{width}_px"] * 4760 / FOVEA_PX, rel=0.005)


def test_the_posterior_pole_has_its_density_whatever_lies_beyond_it():
    y, x = np.indices((400, 400))
    vessels = (y % 20 < 4) | (np.hypot(x - 200 - FOVEA_PX / 2, y - 200) > 0.77 * FOVEA_PX)
    sheet = measure_fundus({"vessels": vessels}, overview=overview())
    assert sheet.values["vessel_density_posterior_pole"] == pytest.approx(0.2, rel=0.03)


def zone_b(masks, shown=None):
    """The widths of each kind. `shown` is how dark the photo is."""
    photo = None if shown is None else np.dstack([cv2.GaussianBlur(120.0 - shown, (0, 0), 1).astype(np.uint8)] * 3)
    sheet = measure_fundus(masks | {"disc": ellipse(70, 70)}, photo=photo, diameter_px=1000)
    return [[one.width for one in sheet.zone_b if one.kind == kind] for kind in ("artery", "vein")]


VEIN = stroke(ray(20, 30, 195), 10)


def test_a_vessel_in_both_masks_counts_once():
    arteries, veins = zone_b({"veins": VEIN, "arteries": stroke(ray(20, 60, 125), 10) | drawn({90: 6})})
    assert (arteries, veins) == (pytest.approx([6], rel=0.05), pytest.approx([10], rel=0.05))


def test_a_vessel_that_is_split_along_its_length_counts_once():
    half = VEIN & stroke(ray(20, 55, 125) + ray(110, 5, 5), 10)
    arteries, veins = zone_b({"veins": VEIN & ~half, "arteries": half}, 40 * VEIN)
    assert (arteries, veins) == ([], pytest.approx([10], rel=0.05))


def test_a_vessel_that_changes_its_kind_counts_once():
    inner = ellipse(184, 184)
    arteries, veins = zone_b({"veins": VEIN & inner, "arteries": VEIN & ~inner})
    assert (arteries, veins) == ([], pytest.approx([10], rel=0.05))


@pytest.mark.parametrize("drawn_apart", [True, False])
def test_an_artery_that_runs_along_a_vein_does_not_widen_it(drawn_apart):
    along = ray(20, 30, 120) + ray(110, 8, 8)
    artery = stroke(np.vstack([along, along[-1] + ray(45, 0, 70)]), 7)
    touching = artery & ellipse(250, 250) & (not drawn_apart)
    masks = {"veins": VEIN | touching, "arteries": artery & ~VEIN & ~touching}
    arteries, veins = zone_b(masks, 40 * (VEIN | artery))
    assert veins == pytest.approx([10], rel=0.08)
    assert arteries == pytest.approx([7] if drawn_apart else [], rel=0.08)
