from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from shapes import ANGLES, band, ellipse, ray, sierpinski, stroke, turned
from skimage import morphology

from retseg import measures
from retseg.images.frame import shrink_mask
from retseg.measures import arc_over_chord, centrelines, measure_fundus, measure_section
from retseg.measures.thinning import thin


@pytest.mark.parametrize("width", [3, 4, 7, 12, 25])
def test_calibre_at_any_angle(width):
    for angle in ANGLES:
        mask, drawn = band(width, angle, 240), width
        if angle == 45:
            # Here a band is made of whole diagonals, which lie 1/√2 apart: asked for 3 px, `band` draws 3.54.
            drawn = round(width * 2**0.5) / 2**0.5
            along, across = turned((300, 300), angle)
            mask = (np.abs(across - 0.1) <= drawn / 2) & (np.abs(along) <= 120)
        assert mask.sum() / 240 == pytest.approx(drawn, rel=0.01), angle
        assert centrelines(mask).mean_width == pytest.approx(drawn, abs=0.15), angle


def test_calibre_with_oblong_pixels_and_in_a_large_image():
    assert centrelines(band(60, 35, spacing=(3, 8)), spacing=(3, 8)).mean_width == pytest.approx(60, rel=0.02)
    assert centrelines(band(4, 20, shape=(2000, 3000))).mean_width == pytest.approx(4, abs=0.15)


@pytest.mark.parametrize("width", [3, 7])
def test_arc_over_chord_at_any_angle(width):
    half, x = np.linspace(0, np.pi, 900), np.linspace(-160, 160, 1500)
    wave = np.stack([x, 14 * np.sin(x * 2 * np.pi / 80)], axis=1)
    for angle in ANGLES:
        along, across = turned((400, 400), angle)
        square_ended = (np.abs(np.hypot(along, across) - 150) <= width / 2) & (across >= 0)
        for mask, expected in (
            (band(width, angle, 240), 1),
            (square_ended, np.pi / 2),
            (stroke(150 * np.stack([np.cos(half), np.sin(half)], axis=1), width, angle), np.pi / 2),
            (stroke(wave, width, angle), np.hypot(*np.diff(wave, axis=0).T).sum() / 320),
        ):
            assert arc_over_chord(centrelines(mask)) == pytest.approx(expected, rel=0.01), angle


@pytest.mark.parametrize("radius", [40, 120])
def test_a_circle_has_its_curvature_and_one_bend(radius):
    lines = centrelines(np.abs(np.hypot(*turned((400, 400), 0)) - radius) <= 2.5)
    assert measures.curvature_tortuosity(lines, 400) == pytest.approx((400 / radius) ** 2, rel=0.1)
    assert measures.tortuosity_density(lines, 400) == pytest.approx(0, abs=0.01)
    assert np.isnan(arc_over_chord(lines))


def test_one_kink_in_the_tracing_does_not_outweigh_the_tree():
    lines = centrelines(np.abs(np.hypot(*turned((400, 400), 0)) - 40) <= 2.5)
    points = lines.points.copy()
    points[100] = points[99] + 0.05 * (points[98] - points[99])  # a small step back
    kinked = measures.curvature_tortuosity(replace(lines, points=points), 400)
    assert kinked < 3 * measures.curvature_tortuosity(lines, 400)


def test_tortuosity_density_of_four_half_circles():
    half = np.linspace(0, np.pi, 400)
    bends = [np.stack([80 * n - 120 - 40 * np.cos(half), 40 * np.sin(half) * (-1) ** n], axis=1) for n in range(4)]
    expected = 3 / 4 * 4 * (np.pi / 2 - 1) / (160 * np.pi / 400)
    lines = centrelines(stroke(np.vstack(bends), 4, 25))
    assert measures.tortuosity_density(lines, 400) == pytest.approx(expected, rel=0.1)


def test_fractal_dimension():
    for angle in (0, 30, 45, 83):
        for width in (2, 8):
            lines = centrelines(band(width, angle, shape=(512, 512)))
            assert measures.fractal_dimension(lines, 512) == pytest.approx(1, abs=0.05)
    for size in (512, 2048):
        assert measures.fractal_dimension(centrelines(sierpinski(size)), size) == pytest.approx(1.585, abs=0.05)


@pytest.mark.parametrize("angle", ANGLES)
def test_a_y_forks_and_an_x_does_not(angle):
    (fork,) = centrelines(stroke(np.vstack([ray(turn, 0, 120) for turn in (180, 35, -35)]), 6, angle)).forks
    assert fork[2] == pytest.approx(70, abs=6)
    for crossing in (90, 60, 40):
        assert not len(centrelines(band(6, angle, 240) | band(5, angle + crossing, 240)).forks)


def test_two_vessels_that_meet_are_not_one_that_bends():
    assert arc_over_chord(centrelines(stroke(np.vstack([ray(20, 0, 180), ray(70, 0, 180)]), 5))) < 1.01


def test_a_thin_twig_is_no_main_vessel():
    lines = centrelines(
        stroke(np.vstack([ray(turn, 0, 150) for turn in (180, 35, -35)]), 10)
        | stroke(ray(180, 80, 80) + ray(90, 0, 60), 2.5)
    )
    assert (len(lines.forks), len(lines.main().forks)) == (2, 1)
    assert lines.main().steps.sum() == pytest.approx(450, rel=0.03)


def test_knudtsons_examples():
    for widths, arteries, veins in (([100] * 6, 174.84, 213.76), (range(60, 120, 10), 151.53, 185.30)):
        assert measures.central_equivalent(widths, "arteries") == pytest.approx(arteries, abs=0.01)
        assert measures.central_equivalent([1, *widths], "veins") == pytest.approx(veins, abs=0.01)


def wheel(width, first, count=6):
    return np.any([stroke(ray(first + 60 * n, 30, 190), width) for n in range(count)], axis=0)


def test_a_drawn_eye():
    masks = {"arteries": wheel(5, 10), "veins": wheel(8, 40), "disc": ellipse(76, 84), "cup": ellipse(38, 63)}
    masks["arteries"] |= stroke(ray(10, 100, 100) + ray(60, 0, 40), 5)  # A daughter is no seventh artery.
    masks["arteries"] &= ~stroke(ray(70, 98, 102), 8)  # Nor is the far side of a gap.
    masks["hard_exudates"] = stroke(ray(0, 150, 150), 20) | stroke(ray(90, 150, 150), 20)
    values = measure_fundus(masks, pixel_um=10).values
    expected = {"crae_um": 87.42, "crve_um": 171, "crve_px": 17.1, "avr": 0.511, "crve_dd": 17.1 / 80}
    expected |= {"cup_to_disc_vertical": 0.75, "cup_to_disc_horizontal": 0.5, "cup_to_disc_area": 0.375}
    expected |= {"vein_density_zone_b": 48 * 40 / (np.pi * 8000), "zone_b_visible": 1, "crae_vessels": 6}
    expected |= {"disc_diameter_um": 800, "hard_exudates_count": 2, "hard_exudates_area_um2": 2 * np.pi * 100**2}
    assert {name: values[name] for name in expected} == pytest.approx(expected, rel=0.03)


def test_avr_takes_equal_numbers_and_too_few_leave_it_empty():
    masks = {"arteries": wheel(8, 10, 4), "veins": wheel(8, 40), "disc": ellipse(80, 80)}
    assert measure_fundus(masks).values["avr"] == pytest.approx((0.88 / 0.95) ** 2, rel=0.02)
    sheet = measure_fundus(masks | {"arteries": wheel(8, 10, 2)})
    assert np.isnan(sheet.values["avr"])
    assert sheet.reasons["avr"] == sheet.reasons["crae_px"] == "zone B shows fewer than 3 arteries"


def test_lesions_that_touch_at_a_corner_are_one_and_one_inside_a_ring_is_another():
    mask = (ellipse(60, 60, 80) & ~ellipse(40, 40, 80)) | ellipse(9, 9, 80)
    mask[0, 0] = mask[1, 1] = True
    assert measure_fundus({"drusen": mask}).values["drusen_count"] == 3


def test_reduced_masks_are_measured_in_the_photos_own_pixels():
    spot = np.roll(ellipse(9, 9), 121, (0, 1))
    masks = {"vessels": band(13, 30, 300, (400, 400)), "disc": ellipse(90, 100), "drusen": spot}
    whole = measure_fundus(masks, pixel_um=5).values
    halved = {name: shrink_mask(mask, (200, 200)) for name, mask in masks.items()}
    reduced = measure_fundus(halved, reduction=2, pixel_um=5).values
    for name in ("calibre_px", "calibre_um", "vessel_density", "disc_diameter_px", "drusen_area_px2"):
        assert reduced[name] == pytest.approx(whole[name], rel=0.02), name


def test_a_black_border_changes_nothing():
    field, vessels = ellipse(380, 380), wheel(6, 10)
    plain = measure_fundus({"vessels": vessels}, field=field).values
    framed = measure_fundus({"vessels": np.pad(vessels, 150)}, field=np.pad(field, 150)).values
    assert plain["vessel_density"] == pytest.approx((vessels & field).sum() / field.sum())
    assert framed == pytest.approx(plain, rel=0.005, abs=0.01, nan_ok=True)


@pytest.mark.parametrize("spacing", [(1, 1), (11.5, 3.9), (2, 5)])
@pytest.mark.parametrize("rows", [8, 40])
def test_a_tilted_layers_thickness(spacing, rows):
    thickness = rows * max(spacing)
    for angle in (0, 5, 20, 40, 65, 90, 160):
        layer = band(thickness, angle, shape=(400, 400), spacing=spacing)
        values = measure_section({"INL": layer}, pixel_um=spacing).values
        # Along an axis the drawing itself rounds to whole pixels.
        rounding = spacing[angle == 0] * (angle in (0, 90) and spacing != (1, 1)) / 2
        assert values["INL_thickness_mean_um"] == pytest.approx(thickness, abs=0.02 * thickness + rounding), angle


@pytest.mark.parametrize(
    "thickness",
    [
        20 + 60 * np.exp(-(((np.arange(1000) - 500) / 120) ** 2)),
        6 + 34 * np.linspace(0, 1, 1000) ** 3,
        np.repeat([2, 10], 7000),
    ],
    ids=["swollen", "growing", "thin and long"],
)
def test_a_layer_of_uneven_thickness(thickness):
    profile = measures.thickness_profile(np.abs(np.arange(100)[:, None] - 49.7) < thickness / 2)
    assert np.ptp(profile.points[:, 0]) > 0.9 * len(thickness)
    assert np.percentile(np.abs(profile.widths - thickness[profile.points[:, 0].astype(int)]), 98) < 1.5


def test_a_ring_has_a_thickness_and_a_blob_has_none():
    ring = np.abs(np.hypot(*turned((400, 400), 0)) - 150) <= 12
    sheet = measure_section({"ONL": ring, "fluid": ellipse(30, 26)})
    assert sheet.values["ONL_thickness_mean_px"] == pytest.approx(24, rel=0.01)
    assert sheet.reasons["fluid_thickness_mean_px"] == "fluid forms no layer"


def test_cells_are_counted_and_measured():
    mask = ellipse(40, 20) | np.roll(ellipse(40, 20), 90, 0)
    mask[:5, :5] = True
    sheet = measure_section({"cells": mask}, cells={"cells": "outlines"}, pixel_um=(0.5, 1))
    expected = {"cell_count": 3, "cell_density_per_mm2": 3 / 0.08}
    expected |= {"cell_area_mean_um2": np.pi * 100, "cell_perimeter_mean_um": np.pi * 20}
    assert {name: sheet.values[name] for name in expected} == pytest.approx(expected, rel=0.02)
    assert [row["cut"] for row in sheet.tables["cell_tables"]] == [1, 0, 0]


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=24)))
def test_thinning_agrees_with_scikit_images(mask):
    assert np.array_equal(thin(mask), morphology.thin(mask))


def test_a_huge_connected_tree():
    rows, columns = np.indices((1000, 1000))
    comb = (columns % 16 < 3) | (np.abs(rows - 500) < 2)
    assert centrelines(comb).steps.sum() > 50_000


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=40)))
def test_any_mask_gives_a_number_or_a_reason(mask):
    names = ("vessels", "arteries", "veins", "disc", "cup", "drusen")
    section = measure_section({"a": mask, "b": mask}, cells={"b": "outlines"})
    for sheet in (measure_fundus(dict.fromkeys(names, mask)), section):
        assert {name for name, value in sheet.values.items() if not np.isfinite(value)} == set(sheet.reasons)
