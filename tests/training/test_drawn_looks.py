import keras
import numpy as np
import pytest

import retseg
from retseg.training.augment import Atrophy, Bleeds, Choroid, Coarsen, Cupping, Decoys, Lettering, Pigment, Veil
from retseg.training.augment.patch import Patch
from retseg.training.fitting import freeze_norms

RETINA = np.array([0.6, 0.3, 0.15], np.float32)


def spotted(classes=4):
    """A plain retina with one labelled dark spot."""
    patch = Patch(np.tile(RETINA, (64, 96, 1)), np.zeros((64, 96, classes), np.float32), {})
    patch.photo[30:34, 40:44] *= 0.7
    patch.masks[30:34, 40:44, 0] = 1
    return patch


def variants(look, classes=4):
    for seed in range(20):
        look()(patch := spotted(classes), np.random.default_rng(seed))
        yield patch


@pytest.mark.parametrize("look", [Atrophy, Choroid, Coarsen, Decoys, Lettering, Pigment, Veil])
def test_the_photo_changes_and_the_labels_do_not(look):
    before, after = spotted(), list(variants(look))
    assert all(one.photo.shape == (64, 96, 3) and one.photo.dtype == np.float32 for one in after)
    assert all(np.isfinite(one.photo).all() and np.array_equal(one.masks, before.masks) for one in after)
    assert max(np.abs(one.photo - before.photo).max() for one in after) > 0.02


@pytest.mark.parametrize("look", [Atrophy, Decoys])
def test_nothing_is_drawn_over_a_label(look):
    assert all(np.allclose(one.photo[30:34, 40:44], 0.7 * RETINA) for one in variants(look))


def test_a_drawn_bleed_is_dark_and_labelled_a_haemorrhage():
    for patch in variants(Bleeds):
        assert patch.photo.dtype == patch.masks.dtype == np.float32
        assert patch.photo[patch.masks[..., 1] > 0, 1].mean() < 0.85 * RETINA[1]
    assert all(np.array_equal(one.photo, spotted().photo) for one in variants(Bleeds, classes=2))


def test_a_cup_grows_or_shrinks_with_its_label_and_the_disc_stays():
    away = np.hypot(*(np.indices((96, 96)) - 48))
    disc, cup = away < 30, away < 15
    ratios = []
    for seed in range(20):
        patch = Patch(RETINA * (1 + 0.5 * cup[..., None]).astype("float32"), np.dstack([disc, cup]).astype("f"), {})
        Cupping()(patch, np.random.default_rng(seed))
        assert np.abs(away[(patch.masks[..., 0] > 0.5) != disc] - 30).max(initial=0) < 1
        np.testing.assert_allclose(patch.photo, RETINA * (1 + 0.5 * patch.masks[..., 1:]), atol=0.01)  # of 0.3
        ratios.append(np.sqrt(patch.masks[..., 1].sum() / disc.sum()))
    assert 0.34 < min(ratios) < 0.42 and 0.58 < max(ratios) < 0.66


def test_a_patch_with_no_disc_is_not_bent():
    patch = spotted()
    patch.masks[:] = 0
    Cupping()(patch, np.random.default_rng(0))
    assert np.array_equal(patch.photo, spotted().photo)


def test_a_drawn_name_is_labelled_for_a_model_of_lettering():
    for seed in range(10):
        patch = Patch(np.tile(RETINA, (128, 128, 1)), np.zeros((128, 128, 2), np.float32), {})
        patch.classes = ("disc", "lettering")
        Lettering()(patch, np.random.default_rng(seed))
        ink = np.abs(patch.photo - RETINA).max(axis=2) > 0.05
        assert ink.any() and patch.masks[ink, 1].all()
        assert patch.masks[..., 1].mean() < 0.3 and not patch.masks[..., 0].any()


def test_frozen_norms_keep_their_statistics_and_learn_their_offsets():
    freeze_norms(model := retseg.build("light", widths=(4, 4)))
    model.compile(keras.optimizers.SGD(1.0), model.loss, run_eagerly=True)
    before = model.get_weights()
    model.train_on_batch(np.stack([spotted().photo] * 2), np.stack([spotted(1).masks] * 2))
    moved = {one.name for one, old in zip(model.weights, before, strict=True) if not np.array_equal(one.numpy(), old)}
    assert moved == {"kernel", "bias", "gamma", "beta"}
