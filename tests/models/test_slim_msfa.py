import keras
import numpy as np
import pytest

import retseg
from experiments.presets.norms import refresh_norms
from retseg._support.errors import RetsegError
from retseg.layers.base import layers_within
from retseg.training.fitting import freeze_norms

SLIM = {"design": "slim", "attention": False, "normalised": True, "widths": [4, 4, 4], "weights": "random"}
PHOTOS = np.random.default_rng(0).random((4, 64, 64, 3), "float32")


@pytest.fixture
def model():
    """With statistics that are far from any batch's."""
    keras.utils.set_random_seed(0)
    model, rng = retseg.build("msfa", 2, task="overlapping", **SLIM), np.random.default_rng(0)
    for norm in (one for one in layers_within(model) if isinstance(one, keras.layers.BatchNormalization)):
        norm.moving_mean.assign(rng.normal(0, 0.1, norm.moving_mean.shape))
        norm.moving_variance.assign(rng.uniform(0.2, 0.6, norm.moving_mean.shape))
    return model


def test_it_takes_odd_sizes_and_pools_nothing(model):
    wide = np.random.default_rng(0).random((1, 37, 1000, 3), "float32")
    changed = wide.copy()
    changed[:, :, 900:] = 0
    one, other = np.asarray(model(wide)), np.asarray(model(changed))
    assert one.shape == (1, 37, 1000, 2)
    np.testing.assert_array_equal(one[:, :, :300], other[:, :, :300])
    assert not np.array_equal(one[:, :, 900:], other[:, :, 900:])


def test_frozen_norms_give_in_training_what_they_give_in_prediction(model):
    freeze_norms(model)
    predicted = np.asarray(model(PHOTOS))
    np.testing.assert_allclose(model(PHOTOS, training=True), predicted, atol=1e-3 * np.abs(predicted).max())


def test_refreshed_norms_change_no_prediction_and_suit_a_batch(model):
    before = np.asarray(model(PHOTOS))
    refresh_norms(model, PHOTOS)
    for training in (False, True):
        np.testing.assert_allclose(model(PHOTOS, training=training), before, atol=1e-2 * np.abs(before).max())


@pytest.mark.parametrize(
    ("change", "said"), [({"attention": True}, "attention=False"), ({"widths": [4, 4]}, "three or four")]
)
def test_options_that_it_lacks_are_named(change, said):
    with pytest.raises(RetsegError, match=said):
        retseg.build("msfa", **SLIM | change)
