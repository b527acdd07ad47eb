"""Phases, resuming and callbacks, on either back end and on either kind of machine."""

import json
import os
from pathlib import Path

import keras
import numpy as np
import pytest
from keras import layers
from support import QUICK_RUN, assignments, pooled, python, read_rows, write_sections

import retseg
from retseg._support import progress
from retseg.training.cutting import PatchCutter
from retseg.training.experiment import read_experiment
from retseg.training.on_tensorflow import TensorFlowDevice
from retseg.training.validation import epochs_per_validation

TINY = {"options": {"widths": [4]}, "patches": {"size": 16, "batch": 2}, "window": {"size": [48, 48]}, "test": False}


class Stop(keras.callbacks.Callback):
    def __init__(self, epoch):
        super().__init__()
        self.epoch = epoch

    def on_epoch_begin(self, epoch, logs=None):
        if epoch == self.epoch:
            raise KeyboardInterrupt


@pytest.fixture
def sections(cli):
    return write_sections(Path("sections"))


def with_frozen_encoder():
    encoder = keras.Sequential([layers.Conv2D(4, 3, padding="same")], name="encoder")
    encoder.trainable = False
    return keras.Sequential([keras.Input((None, None, 3)), encoder, layers.Conv2D(3, 1)])


def steps_of(run):
    return [int(row["step"]) for row in read_rows(Path(run, "log.csv"))]


def test_kerass_own_callbacks_see_one_training_of_the_network_and_change_no_resumed_run(sections):
    def train(out, *callbacks):
        settings = {"steps": 82, "epochs": 4, "frozen": 0.5, "patches": TINY["patches"], "test": False}
        retseg.train(with_frozen_encoder, sections, out=out, callbacks=callbacks, **settings)

    train("whole", keras.callbacks.CSVLogger("own.csv"), keras.callbacks.ModelCheckpoint("own.keras"))
    assert steps_of("whole") == [21, 41, 62, 82]
    assert len(read_rows(Path("own.csv"))) == 4
    assert keras.models.load_model("own.keras").get_layer("encoder").trainable
    with pytest.raises(KeyboardInterrupt):
        train("again", keras.callbacks.BackupAndRestore("backup"), Stop(3))
    train("again", keras.callbacks.BackupAndRestore("backup"))
    whole, again = (
        [(row["step"], row["loss"]) for row in read_rows(Path(run, "log.csv"))] for run in ("whole", "again")
    )
    assert again == whole


def test_a_run_from_a_cpu_resumes_on_a_gpu(sections, monkeypatch):
    with pytest.raises(KeyboardInterrupt):
        retseg.train("light", sections, out="run", steps=40, xla=False, callbacks=[Stop(1)], **TINY)
    monkeypatch.setattr("retseg.training.on_tensorflow.has_gpu", lambda: True)
    retseg.train("light", sections, out="run", steps=40, xla=False, callbacks=[Stop(None)], **TINY)
    assert steps_of("run") == [20, 40]
    assert "mixed_float16" in retseg.load("run").card.training["device"]


def test_a_loss_that_is_not_finite_ends_the_run_at_once(sections):
    steps = []
    counting = keras.callbacks.LambdaCallback(on_train_batch_end=lambda batch, logs: steps.append(batch))
    with pytest.raises(retseg.RetsegError, match="no longer finite"):
        retseg.train(
            "light", sections, out="run", loss=lambda true, found: found * np.nan, callbacks=[counting], **TINY
        )
    assert steps == [0]


def test_a_short_run_validates_seldom_but_always_at_its_end(sections, capsys, monkeypatch):
    monkeypatch.setattr(progress, "_LOG_SECONDS", 0)
    retseg.train("light", sections, out="run", steps=80, **TINY | {"window": {"size": [72, 72]}})
    assert [bool(row["val_dice"]) for row in read_rows(Path("run/log.csv"))] == [False, True, False, True]
    said = capsys.readouterr().err
    assert "training 7/80" in said
    assert "validating photo 1 of 1" in said


@pytest.mark.parametrize(("keep", "epoch"), [("best", 1), ("last", 2)])
def test_the_epoch_that_is_kept(sections, keep, epoch):
    def falling(number, logs):
        logs["val_dice"] = 0.9 - number / 10
        weights.append(scoring.model.get_weights()[0])

    weights, scoring = [], keras.callbacks.LambdaCallback(on_epoch_end=falling)
    retseg.train("light", sections, out="run", steps=40, keep=keep, callbacks=[scoring], **TINY)
    assert np.array_equal(retseg.load_keras("run").get_weights()[0], weights[epoch - 1])


def test_a_long_run_validates_after_each_epoch(generated):
    data, experiment = retseg.read_dataset(generated), read_experiment("light")
    cutter = PatchCutter(data, experiment, retseg.card_for(data))
    assert epochs_per_validation(cutter, 4, experiment.epoch_steps) == 1


@pytest.mark.skipif(os.name == "nt", reason="the stand-in for the driver is a shell script")
@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("echo 'GPU 0: NVIDIA T4 (UUID: GPU-1)'", "GPU 0: NVIDIA T4 is not used. TensorFlow"),
        ("echo 'Failed to initialize NVML: version mismatch'; exit 18", "offers none: Failed to initialize NVML"),
    ],
)
def test_a_gpu_that_is_not_used_is_explained(tmp_path, monkeypatch, script, reason):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    on_cpu = TensorFlowDevice("CPU", False, "float32")
    assert on_cpu.why_no_gpu() is None
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{script}")
    (tmp_path / "nvidia-smi").chmod(0o755)
    assert reason in on_cpu.why_no_gpu()
    assert TensorFlowDevice("GPU", True, "mixed_float16").why_no_gpu() is None


OVERFLOW_ON_THE_SECOND = """
import json, tensorflow as tf
(cpu,) = tf.config.list_physical_devices("CPU")
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
import keras, numpy as np
from retseg.training.on_tensorflow import TensorFlowDevice
device = TensorFlowDevice("GPU", False, "mixed_float16", ("CPU:0", "CPU:1"))
with device.scope():
    layer = keras.layers.Dense(1, dtype="mixed_float16", kernel_initializer="ones")
    model = keras.Sequential([keras.Input((1,)), layer])
    model.compile(device.guarded(keras.optimizers.SGD(0.1)), "mae")
kernels = []
for second in (1000, 1):
    model.fit(np.float32([[1], [second]]), np.zeros((2, 1)), batch_size=2, shuffle=False, verbose=0)
    kernels.append(model.get_weights()[0].item())
print(json.dumps(kernels))
"""


@pytest.mark.full
def test_a_step_that_overflows_on_the_second_device_is_skipped():
    assert json.loads(python(OVERFLOW_ON_THE_SECOND)) == pytest.approx([1, 0.9])


WITHOUT_TENSORFLOW = """
import os, sys
os.environ.pop("KERAS_BACKEND", None)
sys.modules["tensorflow"] = None
import retseg._support.progress as progress
advance = progress.Bar.advance
def stopping(bar):
    advance(bar)
    if bar.done == int(sys.argv[1]):
        raise KeyboardInterrupt
progress.Bar.advance = stopping
from retseg.cli import main
try:
    main(sys.argv[2:])
except SystemExit as ended:
    print("status", ended.code)
"""


def test_jax_alone_trains_a_model_that_tensorflow_then_exports(cli, generated):
    command = ("train", "light", "--data", generated, "--out", "run", *QUICK_RUN)
    assert "status 0" in python(WITHOUT_TENSORFLOW, -1, *command)
    on_jax = pooled(Path("run/scores/eyes-test"))
    assert on_jax > 0.75
    assert "retseg export run --out run/model.tflite" in cli("evaluate", "run", "--data", generated).err
    assert cli("export", "run", "--out", "run/model.tflite").status == 0
    assert cli("evaluate", "run", "--data", generated, "--out", "again").status == 0
    assert pooled(Path("again")) == pytest.approx(on_jax, abs=1e-3)
    assert retseg.load("run").card.training["backend"] == "jax"


@pytest.mark.full
def test_a_run_on_jax_resumes_to_the_same_loss_thaws_and_is_fine_tuned(cli, sections):
    tiny = assignments("options={width=2, depths=[1,1,1,1]}", "patches.size=32", "frozen=0.4", "steps=60")
    command = ("train", "plain-fpn", "--data", sections, "--no-test", *tiny)
    assert "status 0" in python(WITHOUT_TENSORFLOW, -1, *command, "--weights", "random", "--out", "first")
    for stop, out, status in ((-1, "whole", 0), (50, "again", 130), (-1, "again", 0)):
        assert f"status {status}" in python(WITHOUT_TENSORFLOW, stop, *command, "--from", "first", "--out", out)
    whole, again = ([row["loss"] for row in read_rows(Path(run, "log.csv"))] for run in ("whole", "again"))
    assert whole == again
    assert pooled(Path("again/parent/scores/sections-val"), region="image") is not None
    assert cli(*command, "--from", "first", "--out", "again").status == 0
    assert list(retseg.load("again")("sections/images/0.png").masks) == ["inner", "outer"]


SAVING_ON_JAX = """
import os
os.environ["KERAS_BACKEND"] = "jax"
import keras, retseg
saving = keras.callbacks.ModelCheckpoint("step.weights.h5", save_weights_only=True, save_freq=2)
retseg.train("light", "sections", out="run", steps=3, callbacks=[saving], **{settings})
"""


@pytest.mark.full
def test_on_jax_a_callback_finds_the_weights_within_an_epoch(sections):
    python(SAVING_ON_JAX.format(settings=TINY))
    assert Path("step.weights.h5").exists()
