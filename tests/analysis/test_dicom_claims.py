"""What a DICOM file says of its orientation, side and pixel size, held against its picture."""

import numpy as np
import pytest
from support import write_dicom

import retseg
from retseg.analysis.pixel_size import PixelSize, believed_size
from retseg.images.reading import read_photo

MODEL = ["disc", "overview"]
# From the usual view, whose rows run to the patient's left and whose columns run to their feet.
STORED = {
    "L\\F": lambda pixels: pixels,
    "R\\F": np.fliplr,
    "L\\H": np.flipud,
    "R\\H": lambda pixels: np.rot90(pixels, 2),
    "F\\L": lambda pixels: pixels.swapaxes(0, 1),
    "F\\R": np.rot90,
    "H\\L": lambda pixels: np.rot90(pixels, -1),
    "H\\R": lambda pixels: np.rot90(pixels, 2).swapaxes(0, 1),
    "RA\\HP": lambda pixels: np.rot90(pixels, 2),
    "R\\P": lambda pixels: pixels,  # a section
    "": lambda pixels: pixels,
}


@pytest.mark.parametrize("ways", STORED)
def test_the_stated_orientation_is_applied(tmp_path, ways):
    upright = np.arange(72, dtype=np.uint8).reshape(4, 6, 3)
    assert np.array_equal(
        read_photo(write_dicom(tmp_path / "a", STORED[ways](upright), PatientOrientation=ways)), upright
    )


def test_a_pixels_sides_turn_with_the_photo(tmp_path):
    blank = np.zeros((8, 6, 3), np.uint8)
    path = write_dicom(tmp_path / "a", blank, PatientOrientation="F\\R", PixelSpacing=[0.004, 0.012])
    assert believed_size(path, None, None).um == (4, 12)
    assert believed_size(path, PixelSize((6, 2), "option"), None).um == (2, 6)
    assert read_photo(write_dicom(path, blank, PatientOrientation="F\\R", PixelAspectRatio=[2, 1])).size == (16, 6)


def test_a_photo_stored_upside_down_gives_the_same_row(photo, tmp_path):
    path = write_dicom(tmp_path / "a", np.rot90(photo, 2), PatientOrientation="R\\H", ImageLaterality="L")
    turned, upright = (retseg.measure(source, model=MODEL) for source in (path, photo))
    assert (turned.status, turned.values, turned.details) == ("ok", upright.values, upright.details)


@pytest.mark.parametrize("field", ["ImageLaterality", "Laterality"])
def test_a_side_that_disagrees_with_the_picture_is_flagged_and_not_given(photo, tmp_path, field):
    row = retseg.measure(write_dicom(tmp_path / "a", np.rot90(photo, 2), **{field: "L"}), model=MODEL)
    assert (row.status, row.values["eye"]) == ("flagged", None)
    assert "says the left eye, but it looks like a right one" in row.reasons[0]
    assert row.values["disc_diameter_px"] > 0
    assert not [region for region in row.details["regions.csv"] if "rim_width_px" in region]


@pytest.mark.parametrize("ways", ["R\\H", "F\\R"])
@pytest.mark.parametrize("as_stored", [False, True])
def test_a_users_mask_may_lie_as_the_photo_is_stored(photo, tmp_path, ways, as_stored):
    upright = np.asarray(photo)[20:380]
    edit = np.roll(retseg.load("disc")(upright).masks["disc"], 3)
    path = write_dicom(tmp_path / "a", STORED[ways](upright), PatientOrientation=ways)
    row = retseg.measure(path, model="disc", masks={"disc": STORED[ways](edit) if as_stored else edit})
    assert np.array_equal(row.masks["disc"], edit)


@pytest.mark.parametrize(
    ("um", "model", "said"),
    [
        (6, "disc", "optic disc 0.3"),
        (100, "disc", "optic disc 5"),
        (15, "overview", "fovea lie 2"),
        (70, "disc", "lie 9"),
    ],
)
def test_a_pixel_size_that_no_eye_fits_is_not_used(photo, tmp_path, um, model, said):
    row = retseg.measure(write_dicom(tmp_path / "a", np.asarray(photo), PixelSpacing=[um / 1000] * 2), model=model)
    assert (row.status, row.values["pixel_size_source"]) == ("flagged", "none")
    assert said in row.reasons[0]
    assert row.values["pixel_width_um"] is None


@pytest.mark.parametrize("um", [25, 50])
def test_a_small_or_large_eye_keeps_its_pixel_size(photo, um):
    row = retseg.measure(photo, model="disc", pixel_size_um=um)
    assert (row.status, row.values["pixel_size_source"]) == ("ok", "option")
