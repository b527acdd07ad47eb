import numpy as np
import pytest

from experiments.agreement.icc import icc_of_repeats, variance_within


def test_the_icc_of_repeats_on_values_worked_by_hand():
    eyes = [np.array(values, float) for values in ([1, 3], [5, 7], [9, 11])]
    assert variance_within(eyes) == 2
    assert icc_of_repeats(eyes) == pytest.approx((32 - 2) / (32 + 2))


def test_eyes_may_have_unequal_numbers_of_photos():
    rng = np.random.default_rng(0)
    eyes = [rng.normal(rng.normal(0, 2), 1, rng.integers(2, 6)) for _ in range(2000)]
    assert icc_of_repeats(eyes) == pytest.approx(4 / 5, abs=0.02)
