import numpy as np
import pytest
from shapes import band, ellipse

import retseg
from retseg.measures import measure_fundus

DISC = ellipse(100, 100)  # from x = 150 to 250


def sheet_with(lost_px, edge):
    masks = {"disc": DISC, "vessels": band(6, 0, shape=DISC.shape)}
    if edge == "frame":
        return measure_fundus({name: mask[:, : 250 - lost_px] for name, mask in masks.items()})
    return measure_fundus(masks, field=np.roll(ellipse(240, 240), -70 - lost_px, axis=1))


@pytest.mark.parametrize("edge", ["frame", "rim"])
@pytest.mark.parametrize("lost_px", [10, 20, 30, 45])
def test_a_cut_disc_is_not_measured_and_is_no_unit(lost_px, edge):
    sheet = sheet_with(lost_px, edge)
    assert (
        sheet.reasons["disc_diameter_px"] == sheet.reasons["calibre_dd"] == "the disc is cut by the edge of the field"
    )
    assert sheet.values["calibre_px"] == pytest.approx(6, rel=0.05)


@pytest.mark.parametrize("edge", ["frame", "rim"])
@pytest.mark.parametrize("lost_px", [-10, -1])
def test_a_disc_beside_the_edge_is_measured(lost_px, edge):
    assert sheet_with(lost_px, edge).values["disc_diameter_px"] == pytest.approx(100, rel=0.01)


def test_a_real_disc_that_the_frame_cuts(photo):
    row = retseg.measure(np.asarray(photo)[:, 50:], model="disc")
    assert row.values["disc_diameter_px"] is None
    assert "the disc is cut" in row.reasons[-1]
