import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support import dice, save

import retseg
from retseg.images.field import Field
from retseg.images.frame import Frame, Scaling
from retseg.images.photo import Photo
from retseg.inference.card import Card, Window, masks_of
from retseg.inference.loading import locate
from retseg.inference.segmenter import Segmenter
from retseg.inference.tiling import predict_tiled


@pytest.fixture(scope="module")
def vessels():
    return retseg.load("vessels")


@given(*[st.integers(1, 70)] * 2, *[st.integers(8, 40)] * 2, st.floats(0, 0.75), st.booleans())
def test_tiling_a_pixelwise_function_changes_nothing(height, width, tall, wide, overlap, mirror):
    def predict(batch):
        assert batch.shape[1:3] == (tall, wide)
        return batch[..., :2] / 255

    image = np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)
    tiled = predict_tiled(predict, image, Window(size=(tall, wide), overlap=overlap), mirror=mirror)
    np.testing.assert_allclose(tiled, image[..., :2] / 255, atol=1e-5)


def test_the_preset_finds_generated_vessels_and_not_the_rim(vessels, fundus):
    result = vessels(fundus.photo)
    assert dice(result.mask, fundus.mask) > 0.8
    rim = np.hypot(*(np.indices((512, 512)) - 255.5)) > 0.46 * 512
    assert (result.mask & rim).sum() < 2 * (fundus.mask & rim).sum() + 50


def test_a_path_an_array_and_an_image_give_the_same_mask(vessels, fundus, tmp_path):
    path = save(tmp_path / "a.png", fundus.photo)
    expected = vessels(fundus.photo).mask
    assert all(np.array_equal(vessels(source).mask, expected) for source in (path, str(path), Image.open(path)))


@pytest.mark.parametrize("size", [(300, 300), (565, 584), (17, 23), (1, 1), (900, 3)])
def test_the_output_has_the_size_of_the_input(vessels, fundus, size):
    result = vessels(Image.fromarray(fundus.photo).resize(size))
    assert result.mask.shape == result.probabilities["vessels"].shape == size[::-1]


def test_a_black_border_changes_nothing(vessels, fundus):
    bordered = vessels(np.pad(fundus.photo, ((33, 70), (101, 5), (0, 0)))).mask
    assert np.array_equal(bordered, np.pad(vessels(fundus.photo).mask, ((33, 70), (101, 5))))


def test_the_card_credits_the_data(vessels):
    credited = {credit.split()[0].rstrip(":,") for credit in vessels.card.credits}
    assert credited == {"DRIVE", "STARE", "CHASE_DB1", "HRF", "ARIA", "ORVS", "GAVE"}
    assert "research only" in vessels.card.terms


def test_exclusive_classes_compete_and_overlapping_ones_have_thresholds():
    def masks(**fields):
        card = Card(
            outputs=masks_of(("a", "b", "c")), scaling=Scaling(fundus=False), window=Window(size=(8, 8)), **fields
        )
        result = Segmenter(lambda batch: batch / 255, card)(np.full((5, 5, 3), (50, 140, 180), np.uint8))
        return {name: mask.all() for name, mask in result.masks.items()}

    assert masks(task="exclusive") == {"b": False, "c": True}
    assert masks(task="overlapping", thresholds={"c": 0.9}) == {"a": False, "b": True, "c": False}


def test_frangi_needs_no_training(fundus):
    assert dice(retseg.load("frangi")(fundus.photo).mask, fundus.mask) > 0.6


@pytest.mark.parametrize("damage", [lambda b: b[:5000], lambda b: b[:900] + b"xx" + b[902:], lambda b: b"text"])
def test_a_damaged_model_is_refused(tmp_path, damage):
    (tmp_path / "m.tflite").write_bytes(damage(locate("vessels").read_bytes()))
    with pytest.raises(retseg.RetsegError, match="damaged"):
        retseg.load(tmp_path / "m.tflite")


def test_a_wrong_name_lists_the_presets_and_a_later_card_asks_for_an_upgrade():
    with pytest.raises(retseg.RetsegError, match=r"preset \(retina, vessels"):
        retseg.load("vesels")
    with pytest.raises(retseg.RetsegError, match="upgrade"):
        Card.from_json(json.dumps({"format_version": 4}).encode(), "card")


def test_flips_make_any_model_symmetric():
    def lopsided(batch):
        return np.roll(batch[..., :1], (1, 2), axis=(1, 2)) / 255

    photo = np.random.default_rng(0).integers(0, 256, (8, 8, 3), np.uint8)
    for limit in (7, 8):
        card = Card(
            outputs=masks_of(("a",)), scaling=Scaling(fundus=False), window=Window(size=(8, 8)), flips_up_to_px=limit
        )
        plain, turned = (Segmenter(lopsided, card)(one).probabilities["a"] for one in (photo, photo[::-1]))
        assert np.allclose(plain, turned[::-1]) == (limit == 8)


def test_threads_share_a_model(fundus):
    photos, segment = [np.rot90(fundus.photo, turns) for turns in range(3)], retseg.load("vessels", threads=1)
    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(segment, photos))
    assert all(np.array_equal(segment(photo).mask, one.mask) for photo, one in zip(photos, together, strict=True))


def test_the_preset_is_small():
    assert locate("vessels").stat().st_size <= 500_000


@given(st.integers(0, 99), st.sampled_from([5, 16, 64, 130]), st.floats(0.05, 0.95), st.floats(0, 1))
def test_a_mask_is_exactly_where_the_probabilities_pass_the_threshold(seed, side, level, peak):
    field = Field((70, 60), (5, 3, 65, 57), (35, 30, 30, 29), hidden=((20, 20, 30, 25),))
    frame = Frame.of(Photo(Image.new("RGB", field.size), 1, field), Scaling())
    plane = peak * np.random.default_rng(seed).integers(2, size=(side, side))  # Sharp edges overshoot the most.
    assert np.array_equal(frame.above(plane, level), frame.restore(plane) > level)
