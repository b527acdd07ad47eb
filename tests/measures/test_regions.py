"""Measures by region, on a drawn right eye whose disc lies 4.76 mm to the right of its fovea, at 40 px to a mm."""

from dataclasses import replace

import numpy as np
import pytest

from retseg.anatomy import LANDMARKS
from retseg.measures import measure_fundus
from retseg.measures.landmarks import Overview

SIZE, MM = 640, 40
Y, X = np.indices((SIZE, SIZE)) + 0.5
FOVEA, DISC = np.array([260.0, 320]), np.array([260 + 4.76 * MM, 320])
OVERVIEW = Overview(np.full(2, SIZE / 2), 1.0, "right", DISC, FOVEA)


def spot(centre, radius):
    return np.hypot(X - centre[0], Y - centre[1]) <= radius


MASKS = {
    "vessels": (np.abs(Y - 230) < 3) & (X > 100) & (X < 440),
    "disc": spot(DISC, 30),
    "cup": spot(DISC + np.array([-6, 4]), 15),
    "hard_exudates": spot(FOVEA + np.array([MM, 0]), 8) | spot(FOVEA + np.array([0, 2 * MM]), 10) | spot((50, 50), 9),
}


def sheet_of(masks=MASKS, overview=OVERVIEW, **more):
    return measure_fundus(masks, overview=overview, **more)


def column(sheet, name):
    return {region: one.values[name] for region, one in sheet.regions.items() if name in one.values}


@pytest.fixture(scope="module")
def sheet():
    return sheet_of()


def test_lesions_lie_in_their_subfields(sheet):
    areas = {"etdrs_inner_nasal": np.pi * 64, "etdrs_outer_inferior": np.pi * 100}
    assert len(counts := column(sheet, "hard_exudates_count")) == 9
    assert counts == {name: name in areas for name in counts}
    assert column(sheet, "hard_exudates_area_px2") == pytest.approx(dict.fromkeys(counts, 0) | areas, rel=0.04)
    share = column(sheet, "hard_exudates_share")["etdrs_inner_nasal"]
    assert share == pytest.approx(64 / ((60**2 - 20**2) / 4), rel=0.04)
    assert sheet.values["exudate_fovea_distance_px"] == pytest.approx(MM - 8, abs=1)


def test_a_known_pixel_size_scales_the_grid():
    counts = column(sheet_of(pixel_um=10), "hard_exudates_count")
    assert {name for name in counts if counts[name] == 1} == {"etdrs_centre", "etdrs_inner_inferior"}


def test_vessels_by_subfield_and_quadrant(sheet):
    # The band is 6 px wide, and 90 px above both centres.
    covered = {"etdrs_outer_superior": 2 * np.sqrt(120**2 - 90**2) * 6 / (np.pi * (120**2 - 60**2) / 4)}
    covered["quadrant_superotemporal"] = (120 - 10.4) * 6 / (np.pi * (150**2 - 60**2) / 4)
    densities = column(sheet, "vessel_density")
    assert densities == pytest.approx(dict.fromkeys(densities, 0) | covered, rel=0.03)
    assert column(sheet, "calibre_px")["quadrant_superotemporal"] == pytest.approx(6, rel=0.03)
    assert sheet.regions["quadrant_inferonasal"].reasons["calibre_px"] == "there are too few vessels in the region"


def test_the_rim_of_a_cup_that_lies_off_centre(sheet):
    expected = {}
    for side, middle in {"nasal": 0, "inferior": 90, "temporal": 180, "superior": 270}.items():
        turns = np.radians(middle + np.linspace(-45, 45, 200))
        along = -6 * np.cos(turns) + 4 * np.sin(turns)
        expected[f"rim_{side}"] = np.mean(30 - along - np.sqrt(15**2 - 52 + along**2))
    assert column(sheet, "rim_width_px") == pytest.approx(expected, rel=0.03)


def test_a_mirrored_photo_changes_the_eye_and_no_regions_value(sheet):
    disc, fovea = (np.array([SIZE - x, y]) for x, y in (DISC, FOVEA))
    left = replace(OVERVIEW, eye="left", disc=disc, fovea=fovea)
    mirrored = sheet_of({name: mask[:, ::-1] for name, mask in MASKS.items()}, left)
    assert (sheet.values["eye"], mirrored.values["eye"], len(sheet.regions)) == ("right", "left", 17)
    for name, region in sheet.regions.items():
        assert mirrored.regions[name].values == pytest.approx(region.values, rel=0.005, nan_ok=True), name


@pytest.mark.parametrize(
    ("change", "reason", "filled"),
    [
        ({"overview": replace(OVERVIEW, eye=None)}, "the side cannot be told", 5),
        ({"overview": replace(OVERVIEW, fovea=None)}, "no fovea was found", 0),
        ({"overview": replace(OVERVIEW, fovea=DISC - 135)}, "the photo seems to be turned", 1),
        ({"field": X > 170}, "under 90% of the region is visible", 8),
        ({"withheld": {LANDMARKS: "a poor photo"}}, "a poor photo", 0),
        ({"withheld": {"hard_exudates": "they need colour"}}, "they need colour", 0),
    ],
)
def test_a_subfield_that_is_unknown_is_empty_and_says_why(change, reason, filled):
    rows = sheet_of({name: MASKS[name] for name in ("disc", "hard_exudates")}, **change).details["regions.csv"]
    assert sum("hard_exudates_count" in row for row in rows) == filled
    assert all(reason in row["reason"] for row in rows if "hard_exudates_count" not in row)


def test_a_class_that_is_withheld_later_leaves_the_regions_too():
    (sheet := sheet_of()).withhold({"cup": "it is doubtful"})
    assert sheet.details["regions.csv"][-1] == {
        "region": "rim_temporal",
        "reason": "empty: rim_width_px rim_width_dd (it is doubtful)",
    }


def test_the_guides_are_where_the_measures_are_taken(sheet):
    def radii(name, centre):
        return [np.hypot(*(line - centre).T).max() for line in sheet.guides[name]]

    assert radii("zone B", DISC) == pytest.approx([60, 90], rel=0.01)
    assert radii("grid", FOVEA) == pytest.approx([20, 60, *[120] * 5], rel=0.01)
