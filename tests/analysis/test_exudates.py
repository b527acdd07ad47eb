import numpy as np
import pytest
from shapes import ellipse

import retseg
from retseg.analysis import eye as way
from retseg.analysis.models import Models
from retseg.images.frame import Frame, Scaling
from retseg.inference.findings import Findings
from retseg.inference.marks import Predicted

# The disc in `photo` lies round x = 65 and y = 183, and is 57 px high.
ON, ACROSS, BESIDE, FAR = (np.roll(ellipse(14, 14), (y - 200, x - 200), (0, 1)) for x, y in
                           ((65, 181), (65, 210), (65, 151), (250, 120)))  # fmt: skip
SOFT = ON | ACROSS | BESIDE | FAR


@pytest.mark.parametrize("names", [["lesions"], ["lesions", "disc"]], ids=" ".join)
def test_nothing_on_the_disc_is_a_soft_exudate(photo, monkeypatch, names):
    disc = retseg.load("disc")(photo).masks["disc"]
    found = retseg.load("overview")(photo)
    marked = {"soft_exudates": SOFT, "haemorrhages": ON} | ({"disc": disc} if "disc" in names else {})
    frame = Frame.of(found.photo, Scaling())
    marks = {name: Predicted(mask, frame, mask, 0.5) for name, mask in marked.items()}
    monkeypatch.setattr(way, "find", lambda *_: found | Findings(found.photo, marks, {}, dict.fromkeys(marks, 0)))
    assert 0.5 < disc[ACROSS].mean() < 1
    assert 0 < disc[BESIDE].mean() < 0.5
    row = way.analyse(photo, Models(names))
    assert np.array_equal(row.masks["soft_exudates"], FAR | BESIDE & ~disc)
    assert (row.values["soft_exudates_count"], row.values["haemorrhages_count"]) == (2, 1)
    assert way.analyse(photo, Models(names), own={"soft_exudates": SOFT}).values["soft_exudates_count"] == 4
