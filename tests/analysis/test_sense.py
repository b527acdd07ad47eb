from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from shapes import ellipse, ray, stroke

from retseg.analysis.sense import doubts_about_anatomy
from retseg.images.field import Field
from retseg.images.photo import Photo
from retseg.inference.findings import Findings

PHOTO = Photo(Image.new("RGB", (400, 400)), 1, Field((400, 400), (0, 0, 400, 400), (200, 200, 200, 200)))
ARTERIES, VEINS = (stroke(np.vstack([ray(first + 90 * n, 20, 190) for n in range(4)]), 4) for first in (10, 55))
EYE = {
    "vessels": ARTERIES | VEINS,
    "arteries": ARTERIES,
    "veins": VEINS,
    "disc": ellipse(56, 60),
    "cup": ellipse(25, 25),
}


def doubts(changes, own=()):
    return list(doubts_about_anatomy(Findings(PHOTO).with_own(EYE | changes), own))


@pytest.mark.parametrize(
    "changes", [{}, {"cup": ellipse(53, 58)}, {"disc": ellipse(44, 66)}], ids=["healthy", "cupped", "tilted"]
)
def test_an_eye_passes(changes):
    assert doubts(changes) == []


@pytest.mark.parametrize(
    ("changes", "said", "withheld"),
    [
        ({"disc": ellipse(170, 170)}, "as wide as the field", ["disc"]),
        ({"disc": ellipse(34, 70)}, "far from round", ["disc"]),
        ({"disc": EYE["disc"] | stroke(ray(30, 0, 40), 14)}, "ragged outline", ["disc"]),
        ({"vessels": EYE["vessels"] & ~ellipse(130, 130)}, "vessels leaving it", ["disc"]),
        ({"cup": np.roll(EYE["cup"], 28)}, "outside the disc", ["cup"]),
        ({"arteries": EYE["vessels"], "veins": VEINS & ellipse(100, 100)}, "taken for arteries", ["arteries", "veins"]),
    ],
)
def test_what_no_eye_has_is_flagged_and_withheld(changes, said, withheld):
    (doubt,) = doubts(changes)
    assert (said in doubt.text, list(doubt.classes)) == (True, withheld)


@pytest.mark.parametrize(("top", "count"), [(260, 1), (330, 0)])
def test_lettering_near_the_disc_withholds_what_is_measured_there(top, count):
    photo = replace(PHOTO, field=replace(PHOTO.field, hidden=((120, top, 280, top + 14),)))
    assert ["zone B" in doubt.text for doubt in doubts_about_anatomy(Findings(photo).with_own(EYE), ())] == [
        True
    ] * count


def test_a_slightly_uneven_disc_costs_only_the_cup():
    (doubt,) = doubts({"disc": EYE["disc"] | stroke(ray(30, 0, 24), 20)})
    assert (doubt.code.is_flag, doubt.classes) == (False, ("cup",))


def test_the_user_answers_for_their_own_disc():
    assert doubts({"disc": ellipse(34, 70)}, own=["disc"]) == []
