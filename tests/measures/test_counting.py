"""Lesions in a field that is 1,000 units across."""

import numpy as np
import pytest

from retseg.measures import measure_fundus


def mask_of(boxes, zoom=1):
    mask = np.zeros((1000 * zoom, 1000 * zoom), bool)
    for left, top, side in np.multiply(boxes, zoom):
        mask[top : top + side, left : left + side] = True
    return mask


SPECKS = [(100 + 30 * n, 100, 2) for n in range(20)]
BLOT = [(400, 400, 30), (433, 400, 10), (400, 433, 10), (396, 396, 2)]  # with three fragments
DOT = [(400, 460, 6)]


@pytest.mark.parametrize("zoom", [1, 2, 4])
def test_fragments_count_once_and_specks_not_at_all_at_any_size(zoom):
    mask = mask_of(SPECKS + BLOT + DOT, zoom)
    values = measure_fundus({"haemorrhages": mask}).values
    assert (values["haemorrhages_count"], values["haemorrhages_area_px2"]) == (2, mask.sum())


def test_each_kind_has_its_own_least_size_and_a_users_class_has_none():
    names = ("microaneurysms", "haemorrhages", "hard_exudates", "soft_exudates", "drusen")
    values = measure_fundus(
        dict.fromkeys(names, mask_of([(50, 50, 1), (100, 100, 3), (200, 200, 7), (300, 300, 20)]))
    ).values
    assert [values[f"{name}_count"] for name in names] == [3, 2, 4, 1, 4]
