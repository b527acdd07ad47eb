import numpy as np
import pytest

import retseg

CUTS = {
    "round": np.s_[:, :],
    "clipped": np.s_[50:350, :],
    "overlapping": np.s_[30:370, 30:370],
    "rimless": np.s_[80:320, 110:290],
}


def flags_of(pixels):
    return retseg.measure(pixels, model="overview").flags


@pytest.mark.parametrize("cut", CUTS)
@pytest.mark.parametrize("gap", [0, 14])
@pytest.mark.parametrize("axis", [0, 1], ids=["stacked", "side by side"])
@pytest.mark.parametrize("other", ["mirrored", "stereo", "another"])
def test_two_photos_on_a_sheet(photo, cut, gap, axis, other):
    one = np.asarray(photo)[CUTS[cut]]
    two = {"mirrored": one[:, ::-1], "stereo": np.roll(one, 3, 1), "another": one[::-1, ::-1] // 5 * 4}[other]
    assert "two_photos" in flags_of(np.concatenate([one, one.take(range(gap), axis) * 0, two], axis))


@pytest.mark.parametrize("cut", CUTS)
def test_one_photo(photo, cut):
    assert "two_photos" not in flags_of(np.pad(np.asarray(photo)[CUTS[cut]], ((0, 9), (200, 0), (0, 0))))


def test_a_pair_is_not_measured(photo):
    eye = retseg.measure(np.hstack([photo, np.fliplr(photo)]), model="vessels")
    assert (eye.status, "two photos" in eye.reasons[0], eye.values["vessel_density"]) == ("flagged", True, None)
