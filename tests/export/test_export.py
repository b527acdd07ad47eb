from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema
from PIL import Image
from support import dice

import retseg
from retseg.export import tflite
from retseg.export.flatbuffer import operator_name, unpacked
from retseg.export.serving import final_activation
from retseg.inference.card import Card, Window, masks_of
from retseg.inference.loading import locate
from retseg.inference.tflite import read_tflite
from retseg.training.saved import open_keras


def assert_built_ins_only(path):
    codes = schema.ModelT.InitFromPackedBuf(Path(path).read_bytes(), 0).operatorCodes
    assert schema.BuiltinOperator.CUSTOM not in [code.builtinCode for code in codes]


def test_an_export_has_built_in_operators_and_serves_photos_of_other_sizes(cli, fundus):
    outcome = cli("export", "vessels", "--format", "tflite", "--size", "512x544", "--out", "v.tflite")
    assert (outcome.status, "of pixels equal" in outcome.out) == (0, True)
    assert "Whole frames resized to this input" in outcome.out
    assert_built_ins_only("v.tflite")
    preset, exported = retseg.load("vessels"), retseg.load("v.tflite")
    for size in ((300, 300), (565, 584), (900, 880)):
        photo = Image.fromarray(fundus.photo).resize(size)
        assert dice(exported(photo).mask, preset(photo).mask) > 0.98


def test_int8_is_small_close_to_float_and_timed_beside_it(cli, generated, fundus):
    photo = generated / "images/00.png"
    outcome = cli("export", "vessels", "--int8", "--size", "128x128", "--calibrate", photo, "--out", "v.tflite")
    assert (outcome.status, "float32" in outcome.out, " ms, int8 " in outcome.out) == (0, True, True)
    assert_built_ins_only("v.tflite")
    assert Path("v.tflite").stat().st_size < 1.5 * retseg.load("vessels").card.training["weights"]
    graph = unpacked(Path("v.tflite").read_bytes())
    for subgraph in graph.subgraphs:
        types = {"CONV_2D": [], "LOGISTIC": [], "QUANTIZE": []}
        for operator in subgraph.operators:
            types.get(operator_name(graph, operator), []).append(subgraph.tensors[operator.outputs[0]].type)
        assert {types["CONV_2D"][0], *types["LOGISTIC"]} == {schema.TensorType.FLOAT32}
        assert len(types["QUANTIZE"]) == len(types["LOGISTIC"])  # Each pass rounds once, after its first convolution.
        assert types["CONV_2D"].count(schema.TensorType.INT8) > 0.9 * len(types["CONV_2D"])
    exported = retseg.load("v.tflite")
    assert dice(exported(fundus.photo).mask, retseg.load("vessels")(fundus.photo).mask) > 0.96
    assert (exported.card.precision, exported.card.scores) == ("int8", {})


def test_a_savedmodel_agrees_with_the_runs_tflite(cli, run, fundus):
    assert cli("export", run, "--format", "savedmodel", "--size", "512x512", "--out", "saved").status == 0
    tiles = np.stack([fundus.photo[:128, 200:328], fundus.photo[200:328, :128]])
    served = tf.saved_model.load("saved")
    np.testing.assert_allclose(served.serve(tiles), retseg.load(run).predict(tiles), atol=1e-3)
    assert served.serve(tiles[:1, :50, :70]).shape == (1, 50, 70, 1)
    whole = served.frame(fundus.photo[None, :500])["probabilities"].numpy()[0, ..., 0] > 0.5
    assert dice(whole, retseg.load(run)(fundus.photo[:500]).mask) > 0.85
    assert Path("saved/assets.extra/card.json").read_text() == (run / "card.json").read_text()
    assert "already exists" in cli("export", run, "--format", "savedmodel", "--out", "saved").err


def test_a_conversion_that_disagrees_with_keras_is_not_written(run, tmp_path, monkeypatch):
    model, card = open_keras(run)
    monkeypatch.setattr(tflite, "_convert", lambda *_: read_tflite(run / "model.tflite")[0])
    model.set_weights([weight * 0.5 for weight in model.get_weights()])
    with pytest.raises(retseg.RetsegError, match="differs from Keras"):
        retseg.export_tflite(model, card, tmp_path / "m.tflite")
    assert not list(tmp_path.iterdir())


def own_model(planes, *ending):
    start = keras.initializers.RandomNormal(0, 2, seed=0)
    head = keras.layers.Conv2D(planes, 1, kernel_initializer=start)
    return keras.Sequential([keras.Input((None, None, 3)), keras.layers.AveragePooling2D(2), head, *ending])


def card_of(planes, task):
    return Card(outputs=masks_of("abc"[:planes]), task=task, window=Window(size=(32, 32)))


@pytest.mark.parametrize(("activation", "planes", "task"), [("sigmoid", 1, "binary"), ("softmax", 3, "exclusive")])
def test_a_model_that_gives_probabilities_gets_no_second_activation(activation, planes, task, fundus, tmp_path):
    model = own_model(planes, keras.layers.Activation(activation), keras.layers.UpSampling2D())
    assert (final_activation(model, (32, 32)), final_activation(own_model(planes), (32, 32))) == (activation, None)
    retseg.export_tflite(model, card_of(planes, task), tmp_path / "m.tflite", photos=[fundus.photo], bare=True)
    tile = fundus.photo[None, 200:232, 200:232]
    np.testing.assert_allclose(retseg.load(tmp_path / "m.tflite").predict(tile), model(tile / 255), atol=1e-4)


def test_gated_logits_are_logits():
    assert final_activation(own_model(1, keras.layers.Activation("silu")), (32, 32)) is None
    assert final_activation(own_model(1, keras.layers.Lambda(lambda x: keras.ops.sigmoid(x) * x)), (32, 32)) is None


@pytest.mark.parametrize(
    ("ending", "task", "cause"),
    [
        ("sigmoid", "exclusive", "needs logits or a softmax"),
        ("softmax", "overlapping", "needs logits or a sigmoid"),
        (lambda x: (keras.ops.sigmoid(x - 9) + keras.ops.sigmoid(x - 8)) / 2, "overlapping", "computes on after"),
        (lambda x: keras.ops.clip(keras.ops.abs(x), 0, 1), "overlapping", "lie in 0–1, but not from a sigmoid"),
    ],
)
def test_an_ending_that_does_not_fit_is_refused(ending, task, cause, fundus, tmp_path):
    model = own_model(3, keras.layers.UpSampling2D(), keras.layers.Activation(ending))
    with pytest.raises(retseg.RetsegError, match=cause):
        retseg.export_tflite(model, card_of(3, task), tmp_path / "m.tflite", photos=[fundus.photo[::16, ::16]])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["vessels", "--out", "new", "--size", "512"], "height and width"),
        (["vessels", "--out", "new", "--size", "99999x8"], "less than or equal to 8192"),
        (["vessels", "--out", "new", "--format", "savedmodel", "--int8"], "--int8 is for"),
        (["vessels", "--out", "new", "--int8", "--float16"], "choose one of --float16 and --int8"),
        (["disc", "--out", "new", "--full-integer"], "--bare for its network alone"),
        (["vessels", "--out", "old.tflite"], "already exists"),
        (["old.tflite", "--out", "new"], "no Keras weights"),
    ],
)
def test_wrong_usage(cli, arguments, cause):
    Path("old.tflite").write_bytes(locate("vessels").read_bytes())
    outcome = cli("export", *arguments)
    assert (outcome.status, cause in outcome.err, Path("new").exists()) == (2, True, False)
