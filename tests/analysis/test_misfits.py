from types import SimpleNamespace

import numpy as np
import pytest
from shapes import ellipse

import retseg
from retseg.analysis.misfits import check_own_mask

FUNDUS, SECTION = SimpleNamespace(fundus=True, cells={}), SimpleNamespace(fundus=False, cells={"cells": "dots"})
CHANCE = np.random.default_rng(0).random((400, 400))


@pytest.mark.parametrize("density", [0.005, 0.03, 0.1, 0.3, 0.5, 0.7, 0.9, 0.995])
@pytest.mark.parametrize(
    ("name", "models"), [("veins", FUNDUS), ("drusen", FUNDUS), ("INL", SECTION), ("cells", SECTION)]
)
def test_noise_is_refused(density, name, models):
    with pytest.raises(retseg.RetsegError, match=f"its {name} mask (looks like noise|is mostly marked)"):
        check_own_mask(name, density > CHANCE, models)


def test_noise_within_the_field_and_an_inverted_mask_fail_the_photo(photo):
    for mask, reason in ((ellipse(380, 380) & (CHANCE < 0.5), "looks like noise"), (~ellipse(9, 300), "mostly marked")):
        eye = retseg.measure(photo, model="vessels", masks={"vessels": mask})
        assert (eye.status, reason in eye.reasons[0]) == ("failed", True)


def test_crowded_or_ragged_masks_are_no_noise(photo):
    rows, columns = np.indices(CHANCE.shape)
    check_own_mask("cells", (rows % 4 == 0) & (columns % 4 == 0), SECTION)
    check_own_mask("cells", (rows % 6 > 0) & (columns % 6 > 0), SECTION)
    check_own_mask("drusen", (rows % 5 < 2) & (columns % 5 < 2), FUNDUS)
    check_own_mask("vessels", (rows + columns) % 80 == 0, FUNDUS)
    check_own_mask("vessels", retseg.load("frangi")(photo).mask, FUNDUS)
