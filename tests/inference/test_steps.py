import numpy as np
import pytest

import retseg
from retseg.images.frame import Scaling
from retseg.inference.card import Card, Window, masks_of
from retseg.inference.outputs import Label, Point, Score
from retseg.inference.segmenter import Segmenter
from retseg.inference.steps import DropFaintParts, FollowVessels


def showing_its_input(outputs, **fields):
    """A network whose planes are the photo's channels."""
    card = Card(outputs=outputs, scaling=Scaling(fundus=False), window=Window(size=(32, 32)), **fields)
    return Segmenter(lambda batch: batch[..., : len(card.planes)] / 255, card)


def test_a_part_that_is_nowhere_sure_is_dropped():
    model = showing_its_input(masks_of(["spots"]), steps=[DropFaintParts(least_peak=0.9)])
    photo = np.array([[0.6, 0.95, 0.1, 0.8, 0.8]])
    assert model(photo).masks["spots"].tolist() == [[True, True, False, False, False]]
    assert model.bare()(photo).masks["spots"].sum() == 4


def test_one_sure_part_can_vouch_for_its_class():
    model = showing_its_input(masks_of(["spots"]), steps=[DropFaintParts(least_peak=0.9, per="class")])
    assert model(np.array([[0.6, 0.95, 0.1, 0.8, 0.8]])).masks["spots"].tolist() == [[True, True, False, True, True]]
    assert not model(np.array([[0.6, 0.85, 0.1, 0.8, 0.8]])).mask.any()


def test_a_step_that_does_not_fit_its_network_is_refused():
    with pytest.raises(retseg.RetsegError, match="follow-vessels needs"):
        retseg.load("vessels").card.but(steps=[FollowVessels()])


def test_a_point_and_a_score_are_values_and_no_masks():
    photo = np.zeros((20, 30, 3))
    photo[4:8, 10:14, 0], photo[15, 25, 0], photo[:10, :, 1] = 0.9, 0.7, 0.8
    model = showing_its_input([Point(name="fovea"), Score(name="quality")])
    found = model(photo)
    assert (found.values["fovea"].tolist(), found.values["quality"]) == ([12, 6], pytest.approx(0.4))
    assert not found.masks
    assert model(photo / 2).values["fovea"] is None


@pytest.mark.parametrize(("chances", "label"), [((0.9, 0.1), "left"), ((0.1, 0.9), "right"), ((0.4, 0.6), None)])
def test_a_label_is_empty_where_it_is_unsure(chances, label):
    model = showing_its_input([Label(name="eye", choices=("left", "right"), least=0.8)])
    assert model(np.full((8, 8, 3), (*chances, 0))).values == {"eye": label}
