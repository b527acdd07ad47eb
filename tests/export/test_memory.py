"""What keeps a whole frame's memory low leaves its results as they were."""

import numpy as np
import pytest
import tensorflow as tf

from retseg.export.conversion import convert
from retseg.export.cost import costs
from retseg.export.flatbuffer import joined, operator_name, unpacked
from retseg.export.memory import spare_memory
from retseg.export.serving import SCOPE
from retseg.export.strips import Strips, in_strips
from retseg.inference.tflite import LiteRunner

FRAME = np.random.default_rng(0).integers(256, size=(1, 192, 160, 3), dtype=np.uint8)


def convolved(x, size, stride=1, padding="SAME"):
    kernel = np.random.default_rng(size).normal(0, 0.3, (size, size, x.shape[3], 4)).astype("float32")
    return tf.nn.conv2d(x, kernel, stride, padding)


def network(photo):
    with tf.name_scope(SCOPE):
        x = tf.nn.depthwise_conv2d(photo, np.full((9, 1, 3, 1), 0.1, "float32"), [1] * 4, "SAME")
        x = convolved(convolved(x, 4, 2), 5)
        x = convolved(tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]]), 3, 1, "VALID")
    return tf.concat([tf.image.resize(x, photo.shape[1:3]) * gain for gain in range(2, 8)], 3)


@pytest.mark.parametrize("precision", ["float32", "float16", "int8"])
def test_bands_give_what_the_whole_image_gives(precision):
    content = joined({"window": convert(lambda x: {"probabilities": network(x)}, (192, 160), precision, FRAME)}, b"")
    spare_memory(graph := unpacked(content))
    (subgraph,) = graph.subgraphs
    large = [one for one in subgraph.operators if "CONV" in operator_name(graph, one)]
    assert [subgraph.tensors[one.outputs[0]].shape[0] for one in large] == [160, 16, 16, 16]
    np.testing.assert_allclose(LiteRunner(joined({"window": graph}, b""))(FRAME), LiteRunner(content)(FRAME), atol=1e-4)


@pytest.mark.parametrize(("height", "strips"), [(256, 1), (257, 2), (449, 3), (1001, 5)])
def test_strips_join_without_a_seam(height, strips):
    seen = []

    def local(view):
        seen.append(view.shape[1])
        halved = convolved(tf.pad(view, [[0, 0], [15, 15], [15, 15], [0, 0]]), 31, 2, "VALID")
        return tf.repeat(halved, 2, axis=1)[:, : view.shape[1]]

    view = tf.random.stateless_uniform((1, height, 8, 3), (0, 0))
    joined_up = in_strips(local, Strips(2000))(view)
    assert (len(seen), max(seen) <= 256) == (strips, True)
    np.testing.assert_allclose(joined_up, local(view), atol=1e-4)


def test_a_strip_that_was_dark_in_calibration_is_not_clipped():
    def deep(view):
        with tf.name_scope(SCOPE):
            return convolved(tf.nn.relu(convolved(convolved(view, 1), 3)), 2)

    bright = np.tile(FRAME[:, :, :16], (1, 3, 1, 1))
    calibration = bright // np.where(np.arange(576) < 160, 1, 16).astype(np.uint8)[:, None, None]
    graph = convert(lambda x: {"probabilities": in_strips(deep, Strips(0))(x)}, (576, 16), "int8", calibration)
    expected = deep(bright / np.float32(255))
    np.testing.assert_allclose(
        LiteRunner(joined({"window": graph}, b""))(bright), expected, atol=0.05 * np.ptp(expected)
    )


@pytest.mark.full
@pytest.mark.parametrize("options", [[], ["--int8"]])
@pytest.mark.parametrize(("preset", "megabytes"), [("vessels", 150), ("retina", 250)])
def test_a_whole_frame_fits_a_small_device(cli, tmp_path, preset, megabytes, options):
    assert cli("export", preset, *options, "--out", "m.tflite").status == 0
    assert (costs([tmp_path / "m.tflite"])[0].peak_bytes or pytest.skip("needs Linux")) < megabytes * 1e6
