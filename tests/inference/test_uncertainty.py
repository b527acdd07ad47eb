import numpy as np
import pytest
from PIL import ImageFilter

import retseg
from retseg.images.field import Field
from retseg.inference.uncertainty import uncertainty_of


def test_it_is_the_share_of_a_mask_that_is_in_doubt():
    field = Field.whole((400, 400))
    plane = np.full((400, 400), 0.01, np.float32)
    assert uncertainty_of(plane, field) == 0
    plane[:2, :2] = 0.5
    assert 0 < uncertainty_of(plane, field) < 0.01
    plane[:100] = 0.5
    assert uncertainty_of(plane, field) == pytest.approx(0.5)
    plane[:100] = 1
    assert uncertainty_of(plane, field) == 0


def test_a_blurred_photo_leaves_the_model_less_sure(photo):
    sharp, soft = (retseg.measure(one, model="disc").values for one in (photo, photo.filter(ImageFilter.BoxBlur(4))))
    assert sharp["disc_uncertainty"] < soft["disc_uncertainty"]
    assert sharp["uncertainty"] == pytest.approx((sharp["disc_uncertainty"] + sharp["cup_uncertainty"]) / 2, abs=1e-4)
