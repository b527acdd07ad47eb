import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageFilter
from shapes import band
from skimage import data as pictures
from support import read_mask, read_rows, rows_of, save, statuses, write_dicom

from retseg.images.field import find_field
from retseg.measures import central_equivalent

VESSELS = ("--out", "out", "--model", "vessels")


def density_of(mask, photo):
    return pytest.approx(mask.sum() / find_field(photo).area, rel=0.01)


def test_a_real_photo_gets_every_measure_and_each_column_a_meaning(cli, eye):
    save(Path("in/é 1.2.png"), eye)
    assert cli("measure", "in", "--out", "out", "--pixel-size-um", "9").status == 0
    (row,) = read_rows(Path("out/results.csv"))
    assert (row["image"], row["status"], row["pixel_size_source"]) == ("é 1.2.png", "ok", "option")
    assert Path("out/results.csv").read_bytes().startswith(b"\xef\xbb\xbf")  # for Excel
    assert [line["column"] for line in read_rows(Path("out/columns.csv")) if line["meaning"]] == list(row)
    ranges = {"vessel_density": (0.08, 0.16), "fractal_dimension": (1.2, 1.6), "tortuosity": (1, 1.1), "avr": (0.5, 1)}
    ranges |= {"disc_diameter_um": (1400, 2100), "crve_um": (170, 330), "hard_exudates_share": (0, 1e-4)}
    assert {name: row[name] for name, (low, high) in ranges.items() if not low <= float(row[name]) <= high} == {}
    assert float(row["crae_um"]) == pytest.approx(9 * float(row["crae_px"]), rel=1e-4)
    for kind, name, column in (("artery", "arteries", "crae_um"), ("vein", "veins", "crve_um")):
        listed = [
            one for one in read_rows(Path("out/vessels.csv")) if (one["kind"], one["in_equivalent"]) == (kind, "1")
        ]
        widths, mask = [float(one["width_um"]) for one in listed], read_mask(f"out/{name}/é 1.2.png")
        assert central_equivalent(widths, name) == pytest.approx(float(row[column]), rel=1e-4)
        assert all(mask[int(float(one["y_px"])), int(float(one["x_px"]))] for one in listed)


def test_a_photo_with_no_disc_has_a_reason_for_each_empty_cell(cli, eye):
    save(
        Path("macula.png"),
        np.asarray(eye)[200:1200, 400:1400] * (np.hypot(*np.indices((1000, 1000)) - 500) < 500)[..., None],
    )
    assert cli("measure", "macula.png", "--out", "out", "--model", "vessels,artery-vein,disc").status == 0
    (row,) = read_rows(Path("out/results.csv"))
    assert (row["avr"], row["vessel_density_zone_b"], row["status"]) == ("", "", "flagged")
    assert "more (no optic disc was found)" in row["reason"]
    assert float(row["vessel_density"]) > 0


def test_poor_photos_are_flagged_with_their_cause_and_not_measured(cli, photo):
    pixels = np.asarray(photo)
    poor = {
        "too dark": pixels // 12,
        "washed out": np.where(pixels.any(axis=2, keepdims=True), 230 + pixels // 10, 0),
        "blurred": photo.filter(ImageFilter.GaussianBlur(4)),
        "mostly hidden": pixels * (np.arange(400) > 250)[:, None, None],
        "angiogram": np.where(pixels[..., 0] > 30, 255 - pixels[..., 1] * 1.5, 0).clip(0).astype(np.uint8),
        "not a fundus": pictures.chelsea(),
    }
    for cause, image in (poor | {"good": photo}).items():
        save(Path("in", f"{cause}.png"), image)
    save(Path("in/black.png"), pixels * 0)
    assert cli("measure", "in", *VESSELS).status == 1
    rows = rows_of("out")
    assert (rows.pop("good.png")["status"], rows.pop("black.png")["status"]) == ("ok", "failed")
    for name, row in rows.items():
        assert (row["status"], row["vessel_density"], row["bifurcations"]) == ("flagged", "", "")
        assert name.removesuffix(".png") in row["reason"]


def test_a_grey_photo_has_vessels_but_no_arteries(cli, photo):
    save(Path("a.png"), photo.getchannel("G"))
    cli("measure", "a.png", *VESSELS, "--model", "artery-vein")
    (row,) = read_rows(Path("out/results.csv"))
    assert (row["status"], row["artery_density"], bool(row["vessel_density"])) == ("flagged", "", True)


def test_one_eye_at_three_sizes_has_the_same_widths_and_each_as_if_alone(cli, eye):
    for side in (1411, 800, 570):
        save(Path(f"in/{side}.bmp"), eye.resize((side, side), Image.Resampling.LANCZOS))
    Path("sizes.csv").write_text("Image;Pixel size (µm)\n570.bmp;22,28\n800;15,87\n", encoding="cp1252")
    outcome = cli("measure", "in", *VESSELS, "--pixel-sizes", "sizes.csv")
    assert (outcome.status, "1411.bmp" in outcome.err, Path("out").exists()) == (2, True, False)
    cli("measure", "in", *VESSELS, "--pixel-sizes", "sizes.csv", "--pixel-size-um", "9")
    rows = rows_of("out")
    assert [row["pixel_size_source"] for row in rows.values()] == ["option", "table", "table"]
    widths = [float(row["calibre_um"]) for row in rows.values()]
    assert max(widths) < 1.03 * min(widths)
    cli("measure", "in/1411.bmp", "--out", "alone", "--model", "vessels", "--pixel-size-um", "9")
    assert rows_of("alone")["1411.bmp"] == rows["1411.bmp"]


def test_pixel_sizes_from_files_and_wrong_units(cli, photo):
    write_dicom(Path("in/a.dcm"), np.asarray(photo), PixelSpacing=[0.03, 0.03])
    write_dicom(Path("in/b.dcm"), np.asarray(photo), PixelSpacing=[1, 1])
    save(Path("in/c.png"), photo, dpi=(300, 300))
    assert "not mm" in cli("measure", "in", *VESSELS, "--pixel-size-um", "0.006").err
    cli("measure", "in", *VESSELS)
    a, b, c = rows_of("out").values()
    assert float(a["calibre_um"]) == pytest.approx(30 * float(c["calibre_px"]), rel=1e-3)
    assert [(row["pixel_size_source"], row["status"]) for row in (a, b, c)] == [
        ("dicom", "ok"),
        ("none", "flagged"),
        ("none", "ok"),
    ]
    assert b["calibre_um"] == c["calibre_um"] == ""


def test_a_corrected_mask_is_measured_and_kept_and_the_arteries_follow_it(cli, photo):
    save(Path("a.png"), photo)
    command = ("measure", "a.png", *VESSELS, "--model", "artery-vein")
    cli(*command)
    drawn = band(9, 20, 300, (400, 400))
    before = save(Path("out/vessels/a.png"), Image.fromarray(drawn).convert("RGBA")).read_bytes()
    cli(*command)
    (row,) = read_rows(Path("out/results.csv"))
    assert (row["own_masks"], float(row["vessel_density"])) == ("vessels", density_of(drawn, photo))
    assert Path("out/vessels/a.png").read_bytes() == before
    assert np.array_equal(read_mask("out/arteries/a.png") | read_mask("out/veins/a.png"), drawn)
    save(Path("a.png"), photo.rotate(90))
    cli(*command)
    assert "photo has changed" in rows_of("out")["a.png"]["reason"]
    save(Path("out/vessels/a.png"), drawn.T)
    cli(*command)
    assert "photo has changed" not in rows_of("out")["a.png"]["reason"]
    assert "holds measures" in cli("segment", "a.png", "--out", "out").err


def test_another_tools_masks(cli, photo):
    for name in "abc":
        save(Path(f"in/{name}.png"), photo)
    save(Path("in/theirs/a_mask.TIF"), band(9, 20, 300, (400, 400)).astype(np.uint8))
    save(Path("in/theirs/b.png"), band(9, 20))
    assert cli("measure", "in", *VESSELS, "--masks", "in/theirs").status == 1
    a, b, c = rows_of("out").values()
    assert float(a["vessel_density"]) == density_of(band(9, 20, 300, (400, 400)), photo)
    assert b["reason"] == "its vessels mask is 300x300, but its photo is 400x400"
    assert (c["status"], c["own_masks"]) == ("flagged", "none")
    shutil.rmtree("in/theirs")
    assert cli("measure", "in", *VESSELS, "--masks", "in").status == 2


def test_lettering_beside_the_field_stays_out_of_the_pictures(cli, photo):
    named = np.array(photo)
    named[8:20, 8:60:4] = 255
    save(Path("a.png"), named[::-1])
    cli("segment", "a.png", "--out", "out")
    assert statuses("out") == {"a.png": "ok"}
    assert np.asarray(Image.open("out/overlays/a.jpg"))[-30:, :60].max() < 10
