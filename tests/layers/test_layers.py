"""Each block against its equation, in NumPy."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from scipy import ndimage
from scipy.special import expit, softmax

from retseg import layers

RNG = np.random.default_rng(0)


def features(height=6, width=7, channels=32):
    return RNG.normal(size=(2, height, width, channels)).astype("float32")


def applied(layer, *inputs):
    """The layer's output, with weights far from their start, which is often a no-op."""
    layer(*inputs)
    for weight in layer.weights:
        values = RNG.normal(0, 0.3, weight.shape)
        weight.assign(1 + values**2 if weight.name == "moving_variance" else values)
    return keras.tree.map_structure(np.asarray, layer(*inputs))


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, atol=2e-4, rtol=1e-4)


def relu(x):
    return np.maximum(x, 0)


def conv(layer, x, stride=1, dilation=1):
    kernel, *bias = layer.get_weights()
    margin, (height, width) = dilation * (len(kernel) // 2), x.shape[1:3]
    padded = np.pad(x, ((0, 0), (margin, margin), (margin, margin), (0, 0)))
    taps = np.ndindex(kernel.shape[:2])
    total = sum(padded[:, i * dilation :, j * dilation :][:, :height, :width] @ kernel[i, j] for i, j in taps)
    return total[:, ::stride, ::stride] + sum(bias)


def conv_norm(layer, x, **geometry):
    gamma, beta, mean, variance = layer.norm.get_weights()
    return (conv(layer.conv, x, **geometry) - mean) / np.sqrt(variance + 1e-5) * gamma + beta


def mean(x):
    return x.mean(axis=(1, 2), keepdims=True)


def gate(layer, summary):
    return expit(conv(layer.excite, relu(conv(layer.squeeze, summary))))


def eca(layer, x):
    return x * expit(ndimage.correlate1d(mean(x), layer.get_weights()[0].ravel(), mode="constant"))


def test_squeeze_excitation():
    x, layer = features(), layers.SqueezeExcitation(4)
    assert_close(applied(layer, x), x * gate(layer, mean(x)))


def test_channel_attention():
    x, layer = features(), layers.ChannelAttention(4)
    assert_close(applied(layer, x), x * gate(layer, mean(x) + x.max(axis=(1, 2), keepdims=True)))


@pytest.mark.parametrize(("channels", "size"), [(8, 3), (127, 3), (128, 5), (2047, 5)])
def test_eca(channels, size):
    x, layer = features(channels=channels), layers.ECA()
    assert_close(applied(layer, x), eca(layer, x))
    assert layer.count_params() == size


def test_shuffle_attention():
    x, layer = features(), layers.ShuffleAttention()
    found = applied(layer, x)
    w1, b1, w2, b2 = layer.get_weights()
    parts = []
    for first, second in (np.split(group, 2, axis=3) for group in np.split(x, 8, axis=3)):
        normalised = (second - mean(second)) / np.sqrt(second.var(axis=(1, 2), keepdims=True) + 1e-5)
        parts += [first * expit(w1 * mean(first) + b1), second * expit(w2 * normalised + b2)]
    assert_close(found, np.concatenate(parts, axis=3)[..., np.arange(32).reshape(2, 16).T.ravel()])


def test_shuffle_attention_learns_in_float16_from_a_nearly_flat_channel():
    layer = layers.ShuffleAttention(dtype="mixed_float16")
    x = keras.ops.convert_to_tensor(np.random.default_rng(0).random((2, 32, 32, 16), "float32") * 0.003)
    layer(x)
    layer.spatial_weight.assign(keras.ops.ones(layer.spatial_weight.shape))
    with tf.GradientTape() as tape:
        tape.watch(x)
        output = 8 * layer(x)
    assert np.isfinite(tape.gradient(output, x)).all()


def test_multi_scale_aggregation():
    x, layer = features(channels=3), layers.MultiScaleAggregation(8)
    assert_close(applied(layer, x), np.concatenate([relu(conv(branch, x)) for branch in layer.branches], axis=3))
    assert [branch.kernel_size[0] for branch in layer.branches] == [1, 3, 5, 7]


def test_normalised_aggregation_keeps_its_size_and_its_units_when_the_kernels_drift():
    x, layer = relu(features()), layers.MultiScaleAggregation(8, normalised=True)
    layer(x)
    for branch in layer.branches:
        branch.kernel.assign(10 * branch.kernel - 3)
    found = np.asarray(layer(x, training=True))
    assert np.sqrt(np.mean(found**2)) == pytest.approx(0.7, abs=0.1)
    assert found.max(axis=(0, 1, 2)).min() > 0


def test_eca_residual_block():
    x, layer = features(channels=8), layers.ECAResidualBlock()
    found = applied(layer, x)
    assert_close(found, relu(x + eca(layer.attention, conv_norm(layer.second, relu(conv_norm(layer.first, x))))))


@pytest.mark.parametrize(("stride", "dilation"), [(1, 3), (2, 1)])
def test_dilated_residual_block(stride, dilation):
    x, layer = features(), layers.DilatedResidualBlock(8, stride=stride, dilation=dilation)
    found = applied(layer, x)
    narrow, spatial, wide = layer.convs
    branch = conv_norm(wide, relu(conv_norm(spatial, relu(conv_norm(narrow, x)), stride=stride, dilation=dilation)))
    shortcut = x if stride == 1 else conv_norm(layer.shortcut, x, stride=2)
    assert_close(found, relu(shortcut + branch * gate(layer.excitation, mean(branch))))


def test_spatial_gate():
    upper, lower, layer = features(), features(channels=5), layers.SpatialGate(4)
    found = applied(layer, upper, lower)
    q = relu(np.stack([conv(layer.from_upper, upper).max(axis=3), conv(layer.from_lower, lower).mean(axis=3)], axis=3))
    assert_close(found, upper * expit(conv(layer.gate, q)))


def test_hrnet_stage():
    def residual(block, x):
        return relu(x + conv_norm(block.second, relu(conv_norm(block.first, x))))

    x, layer = features(8, 12, 6), layers.HRNetStage(4, blocks=1)
    found = applied(layer, [x])
    (fine_block, coarse_block), paths = layer.residuals[0][0], layer.fusions[0].paths
    fine = residual(fine_block, relu(conv_norm(layer.narrow, x)))
    coarse = residual(coarse_block, relu(conv_norm(layer.branch_off, x, stride=2)))
    assert_close(found[0], relu(fine + conv_norm(paths[0][1][0], coarse).repeat(2, 1).repeat(2, 2)))
    assert_close(found[1], relu(coarse + conv_norm(paths[1][0][0], fine, stride=2)))


def test_ocr():
    x, coarse, layer = features(channels=8), features(channels=2), layers.OCR(4)
    found = applied(layer, x, coarse)
    regions = softmax(np.concatenate([coarse, -coarse.max(axis=3, keepdims=True)], axis=3), axis=(1, 2))
    objects = np.einsum("bhwk,bhwc->bkc", regions, x)[:, None]
    keys, values = (relu(conv_norm(part, objects))[:, 0] for part in (layer.key, layer.value))
    weights = softmax(np.einsum("bhwc,bkc->bhwk", relu(conv_norm(layer.query, x)), keys) / 2, axis=3)
    context = relu(conv_norm(layer.widen, np.einsum("bhwk,bkc->bhwc", weights, values)))
    assert_close(found, relu(conv_norm(layer.merge, np.concatenate([context, x], axis=3))))


def test_upsampling_and_grid_pooling():
    x = features(6, 9, 2)
    assert_close(layers.Upsample(3)(x), x.repeat(3, 1).repeat(3, 2))
    assert_close(layers.GridPool(3)(x), x.reshape(2, 3, 2, 3, 3, 2).mean(axis=(2, 4)))


def test_pixel_shuffle_spreads_channels_over_blocks():
    x = features(3, 5, 8)
    shuffled = np.asarray(layers.PixelShuffle()(x))
    for block, (row, column) in enumerate(np.ndindex(2, 2)):
        assert_close(shuffled[:, row::2, column::2], x[..., 2 * block : 2 * block + 2])


def test_local_contrast_ignores_exposure(fundus):
    photo = fundus.photo[None].astype("float32") / 255
    bright, dim = (np.asarray(layers.LocalContrast()(photo * gain))[0, fundus.field, 1] for gain in (1, 0.5))
    assert np.corrcoef(bright, dim)[0, 1] > 0.98
    assert dim.std() > 0.75 * bright.std()


@pytest.mark.parametrize("surround", [0, 0.04])
def test_local_contrast_holds_up_to_the_rim(surround):
    photo = np.full((1, 64, 256, 3), 0.5, "float32")
    photo[:, 32] = 0.48
    photo[:, :, :43] = surround
    line = np.asarray(layers.LocalContrast()(photo))[0, 32, :, 1]
    assert line[44] == pytest.approx(line[200], rel=0.15)


def test_group_norm_is_keras_own():
    x, ours, theirs = features() * 3 + 1, layers.GroupNormalization(8), keras.layers.GroupNormalization(8)
    found = applied(ours, x)
    theirs.build(x.shape)
    theirs.set_weights(ours.get_weights())
    assert_close(found, theirs(x))
