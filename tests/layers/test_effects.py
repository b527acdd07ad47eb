import keras
import numpy as np
import pytest
import tensorflow as tf
from scipy import ndimage

from retseg.layers import RandomBlur, RandomColour, RandomGrey, RandomNoise

PHOTOS = np.random.default_rng(0).uniform(0.3, 0.7, (4, 40, 48, 3)).astype("float32")


@pytest.mark.parametrize("kind", [RandomBlur, RandomColour, RandomGrey, RandomNoise])
def test_an_effect_serves_any_pipeline_and_only_training(kind):
    layer = kind.from_config(kind(chance=0.5, seed=1).get_config())
    singles = tf.data.Dataset.from_tensors(PHOTOS[0]).repeat(60)
    for dataset in (singles.map(layer), singles.batch(7).map(layer).unbatch()):
        changes = [np.abs(photo - PHOTOS[0]).max() for photo in dataset]
        assert 15 < sum(change > 1e-4 for change in changes) < 45
    model = keras.Sequential([keras.Input((None, None, 3)), kind()])
    assert np.array_equal(model.predict_on_batch(PHOTOS), PHOTOS)
    assert not np.allclose(model(PHOTOS, training=True), PHOTOS)


def test_the_blur_is_gaussian():
    expected = ndimage.gaussian_filter(PHOTOS, (0, 1.5, 1.5, 0))
    np.testing.assert_allclose(RandomBlur((1.5, 1.5))(PHOTOS)[:, 7:-7, 7:-7], expected[:, 7:-7, 7:-7], atol=1e-3)


def test_the_noise_has_its_deviation_and_differs_between_photos():
    noise = np.asarray(RandomNoise((0.02, 0.02), seed=0)(PHOTOS)) - PHOTOS
    assert noise.std(axis=(1, 2, 3)) == pytest.approx([0.02] * 4, rel=0.05)
    assert np.abs(np.corrcoef(noise.reshape(4, -1)) - np.eye(4)).max() < 0.1


def test_the_colour_follows_its_draws():
    draws = np.full((4, 8), 0.5, "float32")
    draws[1, 1], draws[2, 6], draws[3, 0] = 0.8413, 0.8413, 1  # one deviation more red; likewise gamma; not chosen
    found, exposure = np.asarray(RandomColour(2)(PHOTOS, draws)), np.exp(-0.06)
    expected = [PHOTOS[0] * exposure, PHOTOS[1] * exposure * [np.exp(0.12), 1, 1], PHOTOS[2] ** np.exp(0.24) * exposure]
    np.testing.assert_allclose(found, [*expected, PHOTOS[3]], atol=1e-3)


def test_grey_is_the_luminance_or_the_green():
    draws = np.float32([[0, 0.2], [0, 0.8]])
    expected = np.stack([PHOTOS[0] @ [0.3, 0.59, 0.11], PHOTOS[1, ..., 1]])[..., None].repeat(3, axis=3)
    np.testing.assert_allclose(RandomGrey()(PHOTOS[:2], draws), expected, atol=1e-5)
