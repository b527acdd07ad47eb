"""From a trained network to a whole frame on a device."""

from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema
from support import ROOT, dice, read_mask, run_device_example

import retseg
from retseg.export.camera import Camera
from retseg.export.flatbuffer import operator_name, unpacked
from retseg.export.tiles import tiled
from retseg.inference.card import Card, Window, masks_of
from retseg.inference.signatures import with_only
from retseg.inference.tflite import read_tflite
from retseg.inference.tiling import predict_tiled
from retseg.layers import ChannelAttention, GroupNormalization, ShuffleAttention
from retseg.training.saved import open_keras


def test_a_runs_own_file_takes_a_whole_frame(cli, run, generated):
    frame = generated / "images/00.png"
    assert retseg.load(run).as_device().card.window.size == (192, 192)
    label, on_device = read_mask(generated / "masks/00.png"), run_device_example(run / "model.tflite", frame)
    assert dice(on_device, label) == pytest.approx(dice(retseg.load(run)(frame).mask, label), abs=0.01)


@pytest.mark.parametrize(("signature", "side"), [("frame", 192), ("window", 128)])
def test_only_the_signature_that_is_wanted_is_prepared(run, signature, side):
    graph = unpacked(with_only(read_tflite(run / "model.tflite")[0], signature))
    ((subgraph,), (kept,)) = graph.subgraphs, graph.signatureDefs
    assert (kept.signatureKey, kept.subgraphIndex) == (signature.encode(), 0)
    assert subgraph.tensors[subgraph.inputs[0]].shape.tolist() == [1, side, side, 3]


def test_a_released_file_of_two_subgraphs_opens_both_ways(generated):
    path = ROOT / "tests/fixtures/camera-two-subgraphs.tflite"  # by `retseg export RUN --size 192x192` of 8a54bb2
    graph, model = read_tflite(path)[0], retseg.load(path)
    assert [len(unpacked(one).subgraphs) for one in (graph, with_only(graph, "window"))] == [2, 1]
    for way, side in ((model, 128), (model.as_device(), 192)):
        assert way.card.window.size == (side, side)
        assert dice(way(generated / "images/00.png").mask, read_mask(generated / "masks/00.png")) > 0.6


def test_its_exports_are_for_its_own_camera_unless_another_is_named(run):
    card = retseg.load(run).card
    assert (Camera.of(card).size, Camera.of(card, size=(96, 128)).size) == ((192, 192), (96, 128))


def test_a_variance_stays_in_float(fundus, tmp_path):
    keras.utils.set_random_seed(0)
    first, second, head = (keras.layers.Conv2D(n, 3, padding="same") for n in (16, 16, 1))
    model = keras.Sequential(
        [keras.Input((None, None, 3)), first, second, ShuffleAttention(), GroupNormalization(4), head]
    )
    card = Card(outputs=masks_of("a"), window=Window(size=(32, 32)))
    model.layers[2].spatial_weight.assign([0.5])  # At its start of zero, the converter drops the variance.
    retseg.export_tflite(model, card, tmp_path / "m.tflite", precision="int8", photos=[fundus.photo], bare=True)
    graph = unpacked((tmp_path / "m.tflite").read_bytes())
    (subgraph,) = graph.subgraphs
    types = [(operator_name(graph, one), subgraph.tensors[one.outputs[0]].type) for one in subgraph.operators]
    assert [kind for name, kind in types if name == "RSQRT"] == [schema.TensorType.FLOAT32] * 2
    assert ("CONV_2D", schema.TensorType.INT8) in types


def test_a_file_from_python_takes_a_whole_frame_unless_it_is_to_be_bare(run, generated, tmp_path):
    photos = [generated / "images/00.png"]
    for bare, size in ((False, (192, 192)), (True, (128, 128))):
        retseg.export_tflite(*open_keras(run), tmp_path / "m.tflite", photos=photos, bare=bare)
        assert retseg.load(tmp_path / "m.tflite").as_device().card.window.size == size


@pytest.mark.parametrize(("size", "overlap"), [((16, 24), 0.25), ((45, 71), 0.25), ((50, 33), 0.7)])
def test_tiles_in_a_graph_are_the_desktops(size, overlap, monkeypatch):
    def network(tiles):
        tiles = tf.cast(tiles[..., :2], tf.float32)
        return tiles - tf.reduce_mean(tiles, (1, 2), keepdims=True)

    monkeypatch.setattr("retseg.export.tiles._BATCH_PIXELS", 2000)
    view, window = np.random.default_rng(0).integers(255, size=(*size, 3)), Window(size=(16, 24), overlap=overlap)
    expected = predict_tiled(lambda tiles: network(tiles).numpy(), view, window)
    graph = tf.function(tiled(network, window), autograph=False)
    np.testing.assert_allclose(graph(tf.constant(view[None], tf.float32))[0], expected, atol=1e-3)


@pytest.mark.parametrize("precision", ["int8", "full-integer"])
def test_a_layer_whose_units_are_all_dead_exports_in_integers(precision, fundus, tmp_path):
    keras.utils.set_random_seed(0)
    attention, convolutions = ChannelAttention(2), [keras.layers.Conv2D(n, 3, padding="same") for n in (8, 8, 1)]
    model = keras.Sequential([keras.Input((None, None, 3)), *convolutions[:2], attention, convolutions[2]])
    attention.squeeze.bias.assign([-30] * 4)
    attention.excite.bias.assign(np.linspace(-2, 2, 8))
    card, tile = Card(outputs=masks_of("a"), window=Window(size=(32, 32))), fundus.photo[None, 200:232, 200:232]
    retseg.export_tflite(model, card, tmp_path / "m.tflite", precision=precision, photos=[fundus.photo], bare=True)
    np.testing.assert_allclose(
        retseg.load(tmp_path / "m.tflite").predict(tile), tf.sigmoid(model(tile / 255)), atol=0.01
    )


def test_a_plain_keras_file_is_met_with_steps_that_work(cli, run, data):
    open_keras(run)[0].save("mine.keras")
    assert f"name the run's folder, {run}" in cli("evaluate", run / "model.keras", "--data", data).err
    outcome = cli("evaluate", "mine.keras", "--data", data)
    assert (outcome.status, outcome.err) == (2, cli("export", "mine.keras", "--out", "m.tflite").err)
    data.rename("DATA")
    exec("\n".join(line.strip() for line in outcome.err.splitlines()[1:]))
    assert cli("evaluate", Path("model.tflite"), "--data", "DATA").status == 0
