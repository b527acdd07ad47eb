import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageFont
from skimage import data as pictures
from support import files, rows_of, save

import retseg
from retseg.presets import preset_folder

# In the real photo, as x and y: the middle of the disc preset's mask, and the darkest place of the macula.
DISC, FOVEA, DISC_PX = np.array([230, 640]), np.array([700, 700]), 200
COLUMNS = ["quality", "visibility", "eye", "centred_on", "disc_x_px", "disc_y_px", "fovea_x_px", "fovea_y_px"]


def look(picture):
    return retseg.measure(picture, model="overview")


def point(row, name):
    return np.array([row.values[f"{name}_{axis}_px"] for axis in "xy"])


def within_circle(pixels):
    side = len(pixels)
    return pixels * cv2.circle(np.zeros_like(pixels), (side // 2, side // 2), side * 48 // 100, (1, 1, 1), -1)


def test_it_is_small():
    assert (preset_folder("overview") / "model.tflite").stat().st_size <= 500_000


@pytest.mark.parametrize(("zoom", "border"), [(1, 0), (0.3, 0), (0.5, 150)])
def test_points_are_in_the_photos_own_pixels(eye, zoom, border):
    row = look(np.pad(eye.resize((round(1411 * zoom),) * 2), ((border, 0), (border, 0), (0, 0))))
    assert (row.status, row.values["eye"], row.values["centred_on"], dict(row.masks)) == ("ok", "left", "macula", {})
    for name, true in (("disc", DISC), ("fovea", FOVEA)):
        assert np.linalg.norm((point(row, name) - border) / zoom - true) < DISC_PX / 4


def test_a_mirror_changes_the_side_and_not_the_quality(photo):
    one, other = look(photo), look(np.fliplr(photo))
    assert (one.values["eye"], other.values["eye"]) == ("left", "right")
    assert point(other, "fovea") == pytest.approx([400, 0] + point(one, "fovea") * [-1, 1], abs=6)
    assert other.values["quality"] == pytest.approx(one.values["quality"], abs=0.15)


def test_visibility_falls_as_a_photo_is_blurred(photo):
    clear, soft, blurred = (look(photo.filter(ImageFilter.GaussianBlur(px))).values["visibility"] for px in (0, 2, 6))
    assert clear > 0.9 and clear - 0.1 > soft > blurred


def test_what_cannot_be_told_is_empty_and_has_a_reason(photo):
    blurred = look(photo.filter(ImageFilter.GaussianBlur(5)))
    assert blurred.values["quality"] < 0.3 < look(photo).values["quality"]
    assert (blurred.status, blurred.values["fovea_x_px"], blurred.values["centred_on"]) == ("flagged", None, None)
    assert "blurred" in blurred.reasons[0]
    assert "empty:" in blurred.reasons[-1]


@pytest.mark.parametrize("name", ["coffee", "chelsea", "rocket", "immunohistochemistry"])
def test_kinds_of_picture_that_it_never_saw_are_no_fundus(name):
    pixels = getattr(pictures, name)()
    for picture in (pixels, cv2.resize(pixels, (1800, 1200)), within_circle(cv2.resize(pixels, (500, 500)))):
        row = look(picture)
        assert (row.status, "not a fundus" in row.reasons[0]) == ("flagged", True)
        assert [row.values[column] for column in COLUMNS] == [None] * len(COLUMNS)


@pytest.mark.parametrize("command", ["segment", "measure"])
def test_it_guards_other_models_unasked_and_adds_no_column_or_folder(cli, tmp_path, command):
    cli(command, save(tmp_path / "a.png", pictures.coffee()), "--out", "out", "--model", "disc")
    assert "not a fundus" in rows_of("out")["a.png"]["reason"]
    assert "quality" not in rows_of("out")["a.png"]
    assert not [name for name in files("out") if "lettering" in name]


def test_the_disc_is_that_of_the_mask_and_the_distance_is_in_its_diameters(photo):
    own = cv2.circle(np.zeros((400, 400), np.uint8), (70, 180), 25, 1, -1)
    row = retseg.measure(photo, model=["disc", "overview"], masks={"disc": own})
    assert point(row, "disc") == pytest.approx([70.5, 180.5])
    distance = np.linalg.norm(point(row, "fovea") - point(row, "disc")) / row.values["disc_diameter_px"]
    assert row.values["disc_fovea_distance_dd"] == pytest.approx(distance, rel=1e-4)


@pytest.mark.parametrize("huge", [False, True])
def test_slanted_lettering_is_hidden_before_other_networks_look(eye, tmp_path, huge):
    side, cover = 3400 if huge else 400, Image.new("L", (400, 400))
    ImageDraw.Draw(cover).text((170, 260), "Jane Doe", 255, ImageFont.load_default(22))
    picture, cover = eye.resize((side, side)), cover.rotate(30).resize((side, side))
    picture.paste("white", mask=cover)
    found = retseg.measure(save(tmp_path / "a.jpg", picture), model="disc").findings
    assert not found.field.mask()[np.asarray(cover) > 0].any()
    shown = found.overlay()
    assert not np.asarray(shown)[np.asarray(cover.resize(shown.size)) > 0].any()
