import numpy as np
import pytest
from scipy import ndimage
from shapes import band
from support import dice, files, read_mask, save

import retseg
from retseg.analysis.models import hash_of
from retseg.datasets import artefacts
from retseg.images import photo
from retseg.inference.steps.vessel_votes import share_out
from retseg.presets import FOR_MEASURING, PARTS_OF_RETINA, PRESETS, preset_folder
from retseg.training.saved import open_keras

DISC_AT = (640, 230)  # row and column in the real photo


@pytest.mark.parametrize("name", PRESETS)
def test_each_is_small_credited_and_has_its_keras_weights(name):
    assert (preset_folder(name) / "model.tflite").stat().st_size <= 1.5e6
    model, card = open_keras(name)
    assert card.credits and card.scores and card.trained_on
    assert model.output_shape[-1] == len(card.planes)


@pytest.mark.parametrize("names", [FOR_MEASURING, ("vessels", "artery-vein", "disc", "lesions")], ids=" ".join)
def test_several_models_read_the_photo_once_and_give_what_each_would_alone(cli, eye, tmp_path, monkeypatch, names):
    path, readings, read = save(tmp_path / "a.jpg", eye.resize((900, 900))), [], photo.read_reduced
    monkeypatch.setattr(photo, "read_reduced", lambda *arguments: readings.append(1) or read(*arguments))
    assert cli("segment", path, "--out", "out", *(word for name in names for word in ("--model", name))).status == 0
    assert len(readings) == 1
    masks = {name.split("/")[0]: read_mask(f"out/{name}") for name in files("out") if name.endswith(".png")}
    assert len(masks) == 9
    for name in names:
        assert all(np.array_equal(mask, masks[kind]) for kind, mask in retseg.load(name)(path).masks.items())
    assert np.array_equal(masks["arteries"] | masks["veins"], masks["vessels"])
    assert 0.6 < masks["arteries"].sum() / masks["veins"].sum() < 1.4
    assert not (masks["cup"] & ~masks["disc"]).any()


@pytest.mark.parametrize("name", PARTS_OF_RETINA)
def test_a_part_of_retina_gives_its_planes_as_a_file_and_in_keras(name, photo):
    part, whole, view = retseg.load(name), retseg.load("retina"), np.asarray(photo)
    planes = whole.predict_view(view)
    assert part.names == PARTS_OF_RETINA[name]
    assert all(np.array_equal(plane, planes[kind]) for kind, plane in part.predict_view(view).items())
    given, places = view[None, 100:196, 100:196] / np.float32(255), [whole.names.index(kind) for kind in part.names]
    expected = np.asarray(retseg.load_keras("retina")(given))[..., places]
    np.testing.assert_allclose(retseg.load_keras(name)(given), expected, atol=1e-3)


def test_the_parts_of_one_file_are_different_models_to_a_study():
    assert len({hash_of([name]) for name in ("retina", *PARTS_OF_RETINA)}) == 3


def crossing(artery_px, vein_px):
    """An artery with a doubtful stretch and a vein, and the masks that they get."""
    artery, vein = band(artery_px, 10, 260), band(vein_px, 80, 260)
    doubtful = artery & (np.abs(np.arange(300) - 70) < 7)
    shares = share_out(artery | vein, np.where(doubtful, 0.35, 0.9 * artery), np.where(doubtful, 0.42, 0.9 * vein))
    return artery, vein, *((shares[name] > 0.5) & (artery | vein) for name in ("arteries", "veins"))


def test_a_vessel_keeps_its_label_and_a_crossing_has_both():
    artery, vein, arteries, veins = crossing(5, 5)
    assert np.array_equal(arteries, artery)
    assert np.array_equal(veins, vein)


def test_a_wider_vessel_loses_only_pixels_that_touch_the_one_it_crosses():
    """A pixel goes with the nearest centreline, which in the crossing's corners is the thinner vessel's."""
    artery, vein, arteries, veins = crossing(5, 7)
    wrong = (arteries != artery) | (veins != vein)
    assert wrong.sum() <= 4
    assert not (wrong & ~(vein & ~artery & ndimage.binary_dilation(artery, np.ones((3, 3))))).any()


def test_a_vessel_without_a_vote_is_the_other_kind_of_the_one_it_crosses():
    sure, silent = band(5, 10, 260), band(5, 80, 260)
    for kind, other in (("arteries", "veins"), ("veins", "arteries")):
        votes = {kind: np.where(sure, 0.9, 0.3), other: np.where(sure, 0.05, 0.3)}
        shares = share_out(sure | silent, votes["arteries"], votes["veins"])
        assert (shares[other][silent & ~sure] > 0.55).mean() > 0.95


def test_the_disc_is_found_whole_or_close_and_a_reflection_is_none(eye):
    find, pixels = retseg.load("disc"), np.asarray(eye)
    disc = find(pixels).masks["disc"]
    assert np.argwhere(disc).mean(axis=0) == pytest.approx(DISC_AT, abs=30)
    assert dice(find(pixels[490:790, 80:380]).masks["disc"], disc[490:790, 80:380]) > 0.85
    glaring = artefacts.to_image(artefacts.add_glare(pixels / np.float32(255), np.array([600, 900]), 80, 1))
    assert dice(find(glaring).masks["disc"], disc) > 0.9
    assert not find(glaring.crop((500, 300, 1200, 1000))).mask.any()


def test_drawn_lesions_are_found_and_a_healthy_eye_has_next_to_none(eye):
    find = retseg.load("lesions")
    assert find(eye).mask.mean() < 2e-4
    places = np.random.default_rng(0).integers(450, 1000, (12, 2))
    ill = artefacts.to_image(artefacts.add_lesions(artefacts.from_image(eye), places, 25, np.random.default_rng(0)))
    changed = np.abs(np.asarray(ill, int) - np.asarray(eye)).max(axis=2) > 3
    found = find(ill).mask
    assert found.sum() > 500
    assert changed[found].mean() > 0.7
