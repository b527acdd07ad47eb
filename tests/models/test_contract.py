"""What every architecture must do."""

import json
from functools import cache

import keras
import numpy as np
import pytest
from support import TINY, python

import retseg
from retseg.inference.card import Card, Window, masks_of
from retseg.models.architectures import ARCHITECTURES
from retseg.training.device import precision

PHOTOS = np.random.default_rng(0).random((2, 37, 50, 3), "float32")
LABELS = (PHOTOS[..., 0] * 3).astype("int32")
CARD = Card(outputs=masks_of(("background", "a", "b")), task="exclusive", window=Window(size=(37, 50)))

QUICK = ["light"]
SLOW = [name for name in ARCHITECTURES if name not in QUICK]  # XLA takes up to a minute to compile each.

RELOAD = """
import sys, json
import retseg, keras, numpy as np
for name in sys.argv[1:]:
    model, saved = keras.models.load_model(name + ".keras"), np.load(name + ".npz")
    difference = np.abs(model(saved["photos"]) - saved["logits"]).max()
    model.compile(model.optimizer, model.loss, run_eagerly=True)
    model.train_on_batch(saved["photos"], saved["labels"])
    print(json.dumps([float(difference), int(model.optimizer.iterations)]))
"""


@cache
def untrained(name):
    return retseg.build(name, 1, **TINY[name])


@pytest.fixture(scope="module")
def trained():
    """Three-class models after one step under XLA, with the weights that they had before."""
    models = {}

    def get(name):
        if name not in models:
            keras.utils.set_random_seed(0)
            model = retseg.build(name, 3, **TINY[name])
            before = [weight.numpy() for weight in model.trainable_weights]
            model.compile(model.optimizer, model.loss, jit_compile=True)
            assert np.isfinite(model.train_on_batch(PHOTOS, LABELS))
            models[name] = model, before
        return models[name]

    return get


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_one_class_at_odd_sizes(name):
    model = untrained(name)
    for size in ((17, 23), (65, 40)):
        logits = np.asarray(model(np.full((1, *size, 3), 0.5, "float32")))
        assert logits.shape == (1, *size, 1)
        assert np.isfinite(logits).all()


@pytest.mark.parametrize("name", ["msfa", "fpn", "msag"])
def test_the_papers_networks_export(name, tmp_path):
    model, photo = untrained(name), (PHOTOS[:1] * 255).astype(np.uint8)
    retseg.export_tflite(model, CARD.but(outputs=masks_of(["a"]), task="binary"), tmp_path / "m.tflite", bare=True)
    expected = keras.ops.sigmoid(model(photo / np.float32(255)))
    np.testing.assert_allclose(retseg.load(tmp_path / "m.tflite").predict(photo), expected, atol=1e-3)


@pytest.mark.parametrize("name", [*QUICK, *(pytest.param(name, marks=pytest.mark.full) for name in SLOW)])
class TestThreeClasses:
    def test_a_step_under_xla_trains_it(self, name, trained):
        model, before = trained(name)
        moved = [not np.array_equal(old, new) for old, new in zip(before, model.trainable_weights, strict=True)]
        assert model.jit_compile
        assert np.mean(moved) > 0.75  # Some ReLUs are dead at these widths.

    def test_it_takes_a_step_with_a_gpus_settings(self, name):
        with precision("mixed_float16"):
            model = retseg.build(name, 3, **TINY[name])
        model.compile(keras.optimizers.LossScaleOptimizer(keras.optimizers.SGD(), 1), model.loss, jit_compile=True)
        assert np.isfinite(model.train_on_batch(PHOTOS, LABELS))

    def test_exports_agree_with_keras(self, name, trained, tmp_path):
        model, _ = trained(name)
        photo = (PHOTOS[:1] * 255).astype(np.uint8)
        retseg.export_tflite(model, CARD, tmp_path / "m.tflite", bare=True)
        expected = keras.ops.softmax(model(photo / np.float32(255)))
        np.testing.assert_allclose(retseg.load(tmp_path / "m.tflite").predict(photo), expected, atol=1e-3)
        assert retseg.export_savedmodel(model, CARD, tmp_path / "saved").largest_difference < 1e-4


@pytest.mark.parametrize("names", [QUICK, pytest.param(SLOW, marks=pytest.mark.full)], ids=["quick", "slow"])
def test_they_reload_and_go_on_training_in_a_new_process(names, trained, tmp_path):
    for name in names:
        model, _ = trained(name)
        model.save(tmp_path / f"{name}.keras")
        np.savez(tmp_path / name, photos=PHOTOS, labels=LABELS, logits=model(PHOTOS))
    reports = [json.loads(line) for line in python(RELOAD, *names, cwd=tmp_path).splitlines()]
    assert reports == [[pytest.approx(0, abs=1e-4), 2]] * len(names)
