import numpy as np
import pytest
import tensorflow as tf
from support import TINY, python

import retseg
from retseg import layers
from retseg.layers.pooling import window_maxima, window_means

RNG = np.random.default_rng(0)


@pytest.mark.parametrize(("pooled", "reduce"), [(window_means, np.mean), (window_maxima, np.max)])
def test_windows_overlap_by_half_whether_or_not_the_size_is_known(pooled, reduce):
    traced = tf.function(lambda x: pooled(x, (4, 6)), input_signature=[tf.TensorSpec((1, None, None, 2))])
    x = RNG.normal(size=(1, 8, 9, 2)).astype("float32")
    expected = [[reduce(x[0, y : y + 4, z : z + 6], axis=(0, 1)) for z in (0, 3)] for y in (0, 2, 4)]
    for found in (pooled(x, (4, 6)), traced(x)):
        np.testing.assert_allclose(found[0], expected, atol=1e-6)
    np.testing.assert_allclose(traced(x[:, :2, :3])[0, 0, 0], reduce(x[0, :2, :3], axis=(0, 1)), atol=1e-6)


@pytest.mark.parametrize(
    "kind",
    [layers.SqueezeExcitation, layers.ChannelAttention, layers.ECA, layers.ShuffleAttention],
)
def test_a_corner_is_weighed_as_its_patch_would_be_whatever_lies_far_off(kind):
    x = RNG.normal(size=(1, 32, 32, 32)).astype("float32")
    x[:, 16:] += 5
    local, whole = kind(extent=(8, 8)), kind()
    local(x), whole(x)
    local.set_weights(weights := [np.abs(RNG.normal(0, 0.1, one.shape)) for one in local.weights])
    whole.set_weights(weights)
    patch = whole(x[:, :8, :8])
    np.testing.assert_allclose(local(x[:, :8, :8]), patch, atol=1e-6)
    error, global_error = (np.abs(layer(x)[:, :2, :2] - patch[:, :2, :2]).max() for layer in (local, whole))
    assert error < 0.1 * global_error


@pytest.mark.parametrize("name", ["msfa", "dual-attention"])
def test_each_layers_window_is_its_share_of_the_patch(name, monkeypatch):
    def recording(x, extent, whole, pool):
        seen.append((tuple(x.shape[1:3]), tuple(extent)))
        return whole(x, axis=(1, 2), keepdims=True)

    model, seen = retseg.build(name, **TINY[name], pool_px=(62, 96)), []
    monkeypatch.setattr("retseg.layers.pooling._over_windows", recording)
    model(np.zeros((2, 62, 96, 3), "float32"))
    assert len(seen) > 4
    assert all(size == extent for size, extent in seen)


@pytest.mark.parametrize("normalised", [False, True])
def test_a_narrow_aggregation_gives_the_same_four_pixels_at_a_time(normalised, monkeypatch):
    layer, x = (
        layers.MultiScaleAggregation(16, normalised=normalised),
        RNG.normal(size=(2, 10, 12, 5)).astype("float32"),
    )
    layer(x)
    layer.set_weights([RNG.random(one.shape) for one in layer.weights])
    at_once = layer(x)
    monkeypatch.setattr("retseg.layers.convolution._LANES", 0)
    np.testing.assert_allclose(at_once, layer(x), atol=1e-4)


ON_JAX = """
import os, sys
os.environ["KERAS_BACKEND"] = "jax"
sys.modules["tensorflow"] = None
import jax, keras, numpy as np
from retseg import layers
kinds = layers.ChannelAttention, layers.ECAResidualBlock, layers.ShuffleAttention
blocks = [kind(extent=(4, 4)) for kind in kinds]
model = keras.Sequential([keras.Input((None, None, 16)), *blocks])
print(jax.eval_shape(lambda x: model(x), np.zeros((2, 10, 12, 16), "float32")).shape)
"""


@pytest.mark.full
def test_windows_build_on_jax_for_any_size():
    assert python(ON_JAX).strip() == "(2, 10, 12, 16)"
