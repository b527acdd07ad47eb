import re

import cv2
import numpy as np
import pytest
from PIL import Image

import retseg
from retseg.analysis.eye import analyse
from retseg.analysis.models import Models

DISC_TO_FOVEA_PX = 134  # in `photo`


def within_circle(pixels):
    side = len(pixels)
    return pixels * cv2.circle(np.zeros_like(pixels), (side // 2, side // 2), side // 2 - 2, (1, 1, 1), -1)


def widened(photo, degrees):
    """A piece of the retina is repeated beyond its rim, until the field is this wide."""
    side = round(DISC_TO_FOVEA_PX * degrees / 15.5)
    inner = np.pad(within_circle(np.asarray(photo)[15:385, 15:385]), ((side // 2 - 185,) * 2,) * 2 + ((0, 0),))
    weight = inner.any(axis=2, keepdims=True).astype(np.float32)
    beyond = np.pad(
        np.asarray(photo)[40:150, 130:290], ((0, len(inner) - 110), (0, len(inner) - 160), (0, 0)), "reflect"
    )
    weight = cv2.GaussianBlur(cv2.erode(weight, np.ones((15, 15))), (0, 0), 4)[..., None]
    return within_circle((inner * weight + beyond * (1 - weight)).astype(np.uint8))


@pytest.fixture(scope="module")
def models():
    return Models(["overview"])


def stated_angle(row):
    return int(re.search(r"wide field of about (\d+)°", row.reasons[0])[1])


@pytest.mark.parametrize("degrees", [90, 130])
@pytest.mark.parametrize("accepted", [False, True])
def test_a_wide_field_in_true_colour_gets_no_side_and_no_measure(photo, models, degrees, accepted):
    row = analyse(widened(photo, degrees), models, accepted=accepted)
    assert (row.status, row.values["eye"], row.values["disc_x_px"]) == ("flagged", None, None)
    assert stated_angle(row) == pytest.approx(degrees, rel=0.1)


def test_sixty_degrees_are_ordinary(photo, models):
    row = analyse(widened(photo, 60), models)
    assert (row.status, row.values["eye"]) == ("ok", "left")


@pytest.mark.full
@pytest.mark.parametrize("side_px", [520, 680])
def test_the_middle_of_a_laser_scan(shared, side_px):
    scan = Image.open(shared / "data/other-kinds/uwf_colour.bmp")
    middle = scan.crop(np.add((450, 330) * 2, np.array([-1, -1, 1, 1]) * side_px // 2).tolist())
    assert stated_angle(retseg.measure(within_circle(np.asarray(middle)), model="overview")) > 85
