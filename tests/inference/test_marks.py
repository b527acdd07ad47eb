import cv2
import numpy as np
import pytest
from support import dice

from retseg.images.field import Field
from retseg.images.frame import Scaling
from retseg.inference.card import Card, Window, masks_of
from retseg.inference.loading import with_steps
from retseg.inference.segmenter import find
from retseg.inference.steps import DropFaintParts, FollowVessels

SIDE = 601


@pytest.fixture(autouse=True)
def reduced_early(monkeypatch):
    monkeypatch.setattr("retseg.images.frame._DECODED_FIELD_PX", 0)
    monkeypatch.setattr("retseg.images.photo.find_field", lambda picture: Field.whole(picture.size))
    monkeypatch.setattr("retseg.images.photo.find_lettering", lambda *_, **__: ())


@pytest.fixture(scope="module")
def drawn():
    """Red is two vessels, of which green says that the upper is an artery. Blue is a sure spot and a faint one."""
    red, green, blue = np.full((3, SIDE, SIDE), 30, np.uint8)
    cv2.line(red, (60, 120), (540, 230), 200, 15)
    cv2.line(red, (60, 400), (540, 330), 200, 19)
    green[:280] = 230
    cv2.circle(blue, (200, 500), 20, 250, -1)
    cv2.circle(blue, (400, 500), 20, 170, -1)
    return cv2.GaussianBlur(np.dstack([red, green, blue]), (0, 0), 3)


def retina(*steps, field_px=150):
    def predict(batch):
        red, green, blue = np.moveaxis(batch / 255, 3, 0)
        return np.stack([red, red * green, red * (1 - green), blue], axis=3)

    card = Card(
        outputs=masks_of(["vessels", "arteries", "veins", "spots"]),
        task="overlapping",
        scaling=Scaling(field_px=(field_px, field_px)),
        window=Window(size=(64, 64)),
        thresholds={"vessels": 0.4},
        steps=steps,
    )
    return with_steps(predict, card)


@pytest.mark.parametrize(("field_px", "reduction"), [(300, 2), (200, 3), (150, 4)])
def test_a_large_photo_is_worked_on_reduced_and_its_masks_follow_the_probabilities(drawn, field_px, reduction):
    found = retina(field_px=field_px)(drawn)
    assert found.working["vessels"].shape == (-(-SIDE // reduction),) * 2
    assert found.masks["vessels"].shape == found.probabilities["vessels"].shape == (SIDE, SIDE)
    assert dice(found.masks["vessels"], drawn[..., 0] > 0.4 * 255) > 0.97


@pytest.mark.parametrize("corner", [(0, 0), (0, 560), (563, 301), (300, 77)])
def test_a_spot_is_enlarged_alike_alone_and_among_far_ones(corner):
    alone, (top, left) = np.full((SIDE, SIDE, 3), 30, np.uint8), corner
    alone[top : top + 41, left : left + 41, 2] = 250
    among = alone.copy()
    among[150:190, 200:240, 2] = among[430:470, 430:470, 2] = 250
    near = np.s_[max(0, top - 20) : top + 61, max(0, left - 20) : left + 61]
    found, expected = (retina()(photo).masks["spots"] for photo in (alone, among))
    assert np.array_equal(found[near], expected[near])
    assert dice(found, alone[..., 2] > 127) > 0.95


def test_one_network_shares_out_its_own_vessels_and_drops_only_faint_spots(drawn):
    model = retina(FollowVessels(), DropFaintParts(least_peak=0.9, classes=["spots"]))
    masks = model(drawn).masks
    assert not model.suppliers
    assert np.array_equal(masks["arteries"] | masks["veins"], masks["vessels"])
    assert (masks["arteries"][175, 300], masks["veins"][175, 300], masks["veins"][365, 300]) == (True, False, True)
    assert (masks["spots"][:, :300].any(), masks["spots"][:, 300:].any()) == (True, False)


def test_the_users_vessels_stay_as_they_are_and_are_shared_out(drawn):
    own = np.zeros((SIDE, SIDE), bool)
    own[170:181, 100:500] = own[365, 100:500] = True
    found = find(drawn, [retina(FollowVessels())], {"vessels": own})
    assert np.array_equal(found.masks["vessels"], own)
    assert np.array_equal(found.masks["arteries"] | found.masks["veins"], own)
    assert found.marks["vessels"].cover().sum() / 255 * 16 == pytest.approx(own.sum(), rel=0.03)
