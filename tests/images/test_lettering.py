import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage
from support import read_mask, rows_of, save, write_cells, write_dicom

import retseg
from experiments.presets.overview.stamps import INKS, OTHER_FONTS, compressed, stamp
from retseg.datasets import artefacts
from retseg.images.lettering import find_lettering
from retseg.images.overlay import overlay, preview
from retseg.images.photo import Photo

NAME = "SAMPLE, Name 1900-01-01"


def lettered(base, at, ink="cyan", px=14, label=None, text=NAME):
    """The picture, and where its ink is."""
    base, cover = base.copy(), Image.new("L", base.size)
    ImageDraw.Draw(cover).text(at, text, 255, ImageFont.load_default(px))
    if label:
        ImageDraw.Draw(base).rectangle(np.add(cover.getbbox(), (-3, -3, 3, 3)).tolist(), label)
    base.paste(ink, mask=cover)
    return base, np.asarray(cover) > 0


def shown(picture, **options):
    photo = Photo.read(picture, **options)
    return np.asarray(preview(photo.picture, photo.field)).any(axis=2)


def banded(photo):
    sheet = Image.new("RGB", (400, 350))
    sheet.paste(photo.crop((0, 50, 400, 350)), (0, 35))
    return sheet


@pytest.mark.parametrize("ink", INKS)
@pytest.mark.parametrize("place", ["band", "rimless", "retina", "across the rim"])
def test_a_name_is_in_no_picture(photo, place, ink):
    base = {"band": banded(photo), "rimless": photo.crop((80, 80, 320, 320)).resize((400, 400))}.get(place, photo)
    picture, inked = lettered(base, {"band": (110, 8), "retina": (110, 290)}.get(place, (20, 60)), INKS[ink])
    assert not shown(compressed(picture, 75))[inked].any()


@pytest.mark.parametrize("px", [11, 20, 40, 75])
@pytest.mark.parametrize("turn", [0, 1])
def test_any_size_across_or_down_and_in_grey(eye, px, turn):
    picture, inked = lettered(eye.reduce(2), (130, 440), "white", px, text="Jane Doe\nID 0815")
    assert not shown(np.rot90(picture.convert("L"), turn))[np.rot90(inked, turn)].any()


@pytest.mark.parametrize("font", OTHER_FONTS)
def test_fonts_that_the_fit_never_saw(photo, font):
    picture, inked = stamp(photo, np.random.default_rng(len(font)), "white", 16, (font,))
    assert not shown(picture)[inked].any()


@pytest.mark.parametrize("at", [(110, 6), (110, 290)])
def test_a_name_on_a_label(photo, at):
    picture, inked = lettered(banded(photo), at, "black", label="white")
    visible = shown(picture)
    assert not visible[inked].any()
    assert visible.sum() > 0.9 * shown(banded(photo)).sum()


def test_a_name_in_the_corner_of_a_section():
    rows = np.arange(300)[:, None]
    scan = (20 + 120 * (abs(rows - 170) < 40)) * np.random.default_rng(0).gamma(6, 1 / 6, (300, 500))
    plain = Image.fromarray(scan.clip(0, 255).astype(np.uint8)).convert("RGB")
    picture, inked = lettered(plain, (5, 5), "white")
    visible = shown(picture, fundus=False)
    assert not visible[inked].any()
    assert visible[60:].all()
    assert not find_lettering(plain, fundus=False)


def test_vessels_lesions_and_noise_are_no_lettering(eye, photo, fundus):
    rng, pixels = np.random.default_rng(0), artefacts.from_image(eye.reduce(2))
    ill = artefacts.add_lesions(pixels, rng.integers(150, 550, (80, 2)), 18, rng)
    harmed = map(artefacts.to_image, (ill, artefacts.add_noise(pixels, 0.05, rng), artefacts.compress(pixels, 15)))
    assert not any(map(find_lettering, (eye, photo, Image.fromarray(fundus.photo), *harmed)))


@pytest.mark.parametrize("count", [1, 2, 3])
def test_reflexes_in_a_row_are_no_lettering(photo, count):
    glaring = photo.copy()
    for spot in range(count):
        ImageDraw.Draw(glaring).circle((180 + 24 * spot, 150), 6, "white")
    assert not find_lettering(glaring)


@pytest.mark.parametrize("name", ["Lee", "DOE", "Li Na"])
def test_a_short_name(photo, name):
    picture, inked = lettered(photo, (150, 290), "white", text=name)
    assert not shown(picture)[inked].any()


def with_crowded_disc(photo, count):
    """A dark eye, whose vessels stand out only where they cross its bright disc side by side."""
    disc = cv2.GaussianBlur(cv2.ellipse(np.zeros((400, 400)), (68, 182), (32, 18), 0, 0, 360, 1, -1), (0, 0), 1.5)
    vessels = np.zeros((400, 400))
    for x in np.linspace(42, 94, count).round().astype(int).tolist():
        cv2.line(vessels, (x, 130), (x, 234), 1, 2)
    pixels = np.asarray(photo) / 4
    pixels += disc[..., None] * ((255, 235, 170) - pixels)
    pixels *= 1 - cv2.GaussianBlur(vessels, (0, 0), 0.7)[..., None] * (0.15, 0.45, 0.45)
    return Image.fromarray(pixels.astype(np.uint8))


@pytest.mark.parametrize("count", [5, 6, 7])
def test_vessels_that_cross_the_disc_are_no_lettering_even_in_a_photo_with_a_name(photo, count):
    crowded = with_crowded_disc(photo, count)
    assert not find_lettering(crowded)
    picture, inked = lettered(crowded, (130, 320), "white")
    visible = shown(picture)
    assert not visible[inked].any()
    assert visible[160:204, 36:100].all()


def test_no_output_traces_a_name_and_the_row_says_what_is_hidden(cli, photo, tmp_path):
    picture, inked = lettered(photo, (110, 290), "black")
    save(tmp_path / "in/named.png", picture)
    save(tmp_path / "in/plain.png", photo)
    cli("segment", "in/named.png", "--out", "masks", "--probabilities")
    near = ndimage.binary_dilation(inked, iterations=2)
    assert not read_mask("masks/vessels/named.png")[near].any()
    assert not np.asarray(Image.open("masks/probabilities/vessels/named.png"))[near].any()
    assert np.asarray(Image.open("masks/overlays/named.jpg"))[inked].max() < 30
    cli("measure", "in", "--out", "out", "--model", "vessels")
    named, plain = rows_of("out").values()
    assert (named["status"], "lettering" in named["reason"], "lettering" in plain["reason"]) == ("ok", True, False)
    assert float(named["vessel_density"]) == pytest.approx(float(plain["vessel_density"]), rel=0.05)


def test_a_mask_from_elsewhere_is_not_drawn_on_lettering(photo):
    picture, inked = lettered(photo, (110, 290))
    read = Photo.read(picture)
    assert not np.asarray(overlay(read.picture, {"vessels": inked}, read.field))[inked].any()
    assert np.asarray(picture)[inked].any(), "the caller's picture stays as it was"


def test_a_reduced_photo_hides_its_name_in_the_right_place(photo, tmp_path):
    picture, inked = lettered(photo.resize((1203, 1203)), (330, 870), px=42)
    read = Photo.read(save(tmp_path / "a.jpg", picture), field_px=500)
    assert read.reduction == 2
    assert not read.field.mask()[inked].any()


@pytest.mark.full
def test_a_disc_under_lettering_is_not_measured(photo):
    eye = retseg.measure(lettered(photo, (30, 140), text="Jane Doe 0815")[0], model="disc")
    assert eye.status == "flagged"
    assert eye.values["disc_area_px2"] is None


@pytest.mark.full
def test_announced_lettering_keeps_the_photo_out_of_the_pictures_even_if_a_line_is_found(photo, tmp_path):
    for picture, found in ((photo, False), (lettered(photo, (110, 290))[0], True)):
        path = write_dicom(tmp_path / "a.dcm", np.asarray(picture), BurnedInAnnotation="YES")
        assert not shown(path).any()
        eye = retseg.measure(path, model="vessels")
        assert "show only masks" in str(eye.reasons)
        assert eye.status == ("ok" if found else "flagged")


@pytest.mark.parametrize(
    "more", [[], pytest.param(["--degraded"], marks=pytest.mark.full)], ids=["errors", "conditions"]
)
def test_the_pictures_of_evaluate(cli, photo, tmp_path, more):
    picture, inked = lettered(photo.resize((256, 256)), (60, 180), "white", 11)
    save(tmp_path / "data/test/images/a.png", picture)
    save(tmp_path / "data/test/masks/a.png", inked)
    assert cli("evaluate", "frangi", "--data", "data", "--out", "out", *more).status == 0
    assert (pictures := list(tmp_path.glob("out/*/*.jpg")))
    assert all(np.asarray(Image.open(path))[inked].max() < 30 for path in pictures)


def test_cells_that_stand_in_rows_are_no_lettering(tmp_path):
    tiles = write_cells(tmp_path, "dots").glob("images/*")
    assert [find_lettering(Image.open(tile).convert("RGB"), fundus=False) for tile in tiles] == [()] * 6
