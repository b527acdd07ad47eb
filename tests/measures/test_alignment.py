"""Aligning two photos, on drawn vessels whose true map is known."""

from dataclasses import replace

import numpy as np
import pytest
from drawn_eyes import moved, tracing

from retseg.measures import measure_fundus
from retseg.measures.alignment import align
from retseg.measures.landmarks import NO_OVERVIEW
from retseg.measures.tracing import Tracing


def applied(terms, points):
    x, y = points.T
    return np.column_stack([np.ones_like(x), x, y, x * x, x * y, y * y]) @ terms


def in_pixels(one):
    return one.points * one.diameter_px + one.disc_px


@pytest.mark.parametrize(("turn", "scale", "shift"), [(0, 1, 0), (25, 0.7, 0.01), (-10, 1.4, 0.05)])
def test_another_view_is_laid_on_the_first_and_its_magnification_is_no_change(turn, scale, shift):
    first = tracing(1)
    later = replace(moved(first, turn, scale, shift), diameter_px=np.array([2000, 1900]))
    found = align(first, later)
    assert found.verdict == "aligned"
    assert np.abs(applied(found.to_first, in_pixels(later)) - in_pixels(first)).mean() < 1
    assert np.abs(applied(found.to_later, in_pixels(first)) - in_pixels(later)).mean() < 3
    assert found.width_changes == pytest.approx({"arteries": 0, "veins": 0}, abs=0.005)


def test_narrower_arteries_are_found_beside_unchanged_veins():
    first = tracing(1)
    found = align(first, moved(tracing(1, arteries=0.85), 5, 1.2))
    assert found.width_changes == pytest.approx({"arteries": -0.15, "veins": 0}, abs=0.005)


def test_another_eye_differs_and_so_does_a_mirror_image():
    first = tracing(1)
    mirrored = replace(first, points=first.points * (1, -1), normals=first.normals * (1, -1))
    assert [align(first, other).verdict for other in (tracing(2), mirrored)] == ["different"] * 2


@pytest.mark.parametrize("count", [1, 60])
@pytest.mark.parametrize("seed", [1, 2])
def test_too_few_vessels_say_nothing(seed, count):
    whole = tracing(seed)
    few = replace(
        whole, **{name: getattr(whole, name)[:count] for name in ("points", "normals", "drawn", "widths", "kinds")}
    )
    assert [align(*pair).verdict for pair in ((tracing(1), few), (few, tracing(1)))] == ["unclear"] * 2


def test_a_tracing_comes_back_from_its_file(tmp_path):
    (first := tracing(1)).save(tmp_path / "one.npy")
    again = Tracing.load(tmp_path / "one.npy")
    assert np.abs(in_pixels(again) - in_pixels(first)).max() < 0.3
    assert (again.widths, again.kinds) == (pytest.approx(first.widths, rel=1e-3), pytest.approx(first.kinds))


@pytest.mark.parametrize("withheld", [{}, {"vessels": "a poor photo"}])
def test_a_photo_is_traced_in_its_own_pixels_even_if_it_is_poor(withheld):
    vessels = np.zeros((400, 400), bool)
    vessels[97:103, 50:350] = True
    overview = replace(NO_OVERVIEW, disc=np.array([60.0, 200.0]))
    sheet = measure_fundus({"vessels": vessels}, pixel_um=(5, 10), withheld=withheld, overview=overview)
    x, y = in_pixels(sheet.tracing).T
    assert (x.min(), x.max(), y) == (pytest.approx(50, abs=12), pytest.approx(350, abs=12), pytest.approx(100, abs=0.5))


def test_an_empty_mask_has_no_tracing():
    overview = replace(NO_OVERVIEW, disc=np.array([60.0, 200.0]))
    assert measure_fundus({"vessels": np.zeros((400, 400), bool)}, overview=overview).tracing is None
