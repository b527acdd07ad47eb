from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema
from PIL import Image
from support import dice

import retseg
from retseg.export import tflite
from retseg.inference.loading import locate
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
    outcome = cli(
        "export", "vessels", "--int8", "--size", "128x128", "--calibrate", generated / "images", "--out", "v.tflite"
    )
    assert (outcome.status, "float32" in outcome.out, " ms, int8 " in outcome.out) == (0, True, True)
    assert_built_ins_only("v.tflite")
    assert Path("v.tflite").stat().st_size < 1.5 * retseg.load("vessels").card.training["weights"]
    exported = retseg.load("v.tflite")
    assert dice(exported(fundus.photo).mask, retseg.load("vessels")(fundus.photo).mask) > 0.96
    assert (exported.card.precision, exported.card.scores) == ("int8", {})


def test_a_savedmodel_agrees_with_the_runs_tflite(cli, run, fundus):
    assert cli("export", run, "--format", "savedmodel", "--out", "saved").status == 0
    tiles = np.stack([fundus.photo[:128, 200:328], fundus.photo[200:328, :128]])
    served = tf.saved_model.load("saved")
    np.testing.assert_allclose(served.serve(tiles), retseg.load(run).predict(tiles), atol=1e-3)
    assert Path("saved/assets.extra/card.json").read_text() == (run / "card.json").read_text()
    assert "already exists" in cli("export", run, "--format", "savedmodel", "--out", "saved").err


def test_a_conversion_that_disagrees_with_keras_is_not_written(run, tmp_path, monkeypatch):
    model, card = open_keras(run)
    monkeypatch.setattr(tflite, "_convert", lambda *_: (run / "model.tflite").read_bytes())
    model.set_weights([weight * 0.5 for weight in model.get_weights()])
    with pytest.raises(retseg.RetsegError, match="differs from Keras"):
        retseg.export_tflite(model, card, tmp_path / "m.tflite")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["vessels", "--out", "new", "--size", "512"], "height and width"),
        (["vessels", "--out", "new", "--size", "99999x8"], "less than or equal to 8192"),
        (["vessels", "--out", "new", "--format", "savedmodel", "--int8"], "--int8 is for"),
        (["vessels", "--out", "old.tflite"], "already exists"),
        (["old.tflite", "--out", "new"], "no Keras weights"),
    ],
)
def test_wrong_usage(cli, arguments, cause):
    Path("old.tflite").write_bytes(locate("vessels").read_bytes())
    outcome = cli("export", *arguments)
    assert (outcome.status, cause in outcome.err, Path("new").exists()) == (2, True, False)
