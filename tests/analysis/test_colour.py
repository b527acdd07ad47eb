"""Only a photo without colour is refused for its colours."""

import numpy as np
import pytest
from PIL import Image
from support import SHARED, dice, write_dicom

import retseg
from experiments.presets.overview.stamps import compressed
from retseg.analysis.checks import doubts_about
from retseg.images.photo import Photo
from retseg.inference.findings import Findings


def flags(picture):
    masks = {"haemorrhages": np.zeros(np.shape(picture)[:2], bool)}
    return [doubt.text for doubt in doubts_about(Findings(Photo.read(picture)).with_own(masks)) if doubt.code.is_flag]


def tinted(pixels, tint):
    return (np.asarray(pixels) * tint).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("tint", [(0.4, 1, 1), (0.35, 0.9, 0.3), (0.2, 0.5, 0.6)], ids=["brown", "olive", "slate"])
def test_a_darkly_pigmented_eye_has_colour(photo, tint):
    assert flags(tinted(photo, tint)) == []


@pytest.mark.parametrize("tint", [(1, 1, 1), (1, 0.7, 0.4), (1.6, 1, 0.3)], ids=["grey", "sepia", "orange"])
def test_one_tint_is_no_colour(photo, tint):
    (flag,) = flags(tinted(np.asarray(photo)[..., [1, 1, 1]], tint))
    assert "grey or all of one tint" in flag


def test_a_photo_that_lacks_red_is_refused(photo):
    for pixels in (tinted(photo, (0, 1, 0)), tinted(photo, (0, 1, 1)), np.asarray(photo)[..., ::-1]):
        (flag,) = flags(pixels)
        assert "lacks red" in flag


def test_a_two_colour_photo_has_the_same_vessels(photo, tmp_path):
    path = write_dicom(tmp_path / "a.dcm", tinted(photo, (1, 1, 0)), SamplesPerPixelUsed=2)
    two, three = (retseg.measure(source, model="vessels") for source in (path, photo))
    assert (two.status, "no blue" in two.reasons[0]) == ("ok", True)
    assert two.values["vessel_density"] == pytest.approx(three.values["vessel_density"], rel=0.05)
    assert dice(two.masks["vessels"], three.masks["vessels"]) > 0.95


def test_a_two_colour_photo_has_no_cup(photo):
    row = retseg.measure(tinted(photo, (1, 1, 0)), model="disc")
    assert (row.status, row.values["cup_to_disc_vertical"]) == ("ok", None)
    assert "they need blue" in row.reasons[-1]
    assert row.values["disc_diameter_px"] == pytest.approx(57, rel=0.1)


def test_what_compression_leaves_is_no_blue_but_a_weak_blue_is(photo):
    assert Photo.read(compressed(Image.fromarray(tinted(photo, (1, 1, 0))), 75)).two_colour
    assert not Photo.read(tinted(photo, (1, 1, 0.2))).two_colour
    assert not Photo.read(tinted(photo, (1, 1, 0)), fundus=False).two_colour


@pytest.mark.full
@pytest.mark.usefixtures("shared")
@pytest.mark.parametrize("name", ["HEI-MED", "ORVS"])
def test_no_photo_of_a_clinic_with_dark_eyes_is_refused(name):
    for path in (SHARED / "data" / name / "train/images").iterdir():
        assert not [flag for flag in flags(Image.open(path).reduce(3)) if "need" in flag or "ordinary" in flag], path
