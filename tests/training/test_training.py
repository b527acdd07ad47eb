import json
import shutil
import time
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
from support import QUICK_RUN, assignments, dice, pooled, python, read_rows, write_discs, write_sections

import retseg
from retseg._support.progress import Bar
from retseg.layers import Upsample
from retseg.training.callbacks import Progress
from retseg.training.cutting import PatchCutter
from retseg.training.experiment import read_experiment
from retseg.training.on_tensorflow import TensorFlowDevice
from retseg.training.saved import open_keras

ONE_STEP = assignments(
    "steps=1", "options.widths=[4]", "patches.size=32", "scaling.field_px=[64,512]", "window.size=[64,64]"
)


def weights(run):
    return np.concatenate([weight.ravel() for weight in open_keras(run)[0].get_weights()])


def test_a_run_learns_and_leaves_all_that_is_needed(run):
    expected = {
        "experiment.toml",
        "split.csv",
        "classes.toml",
        "card.json",
        "model.keras",
        "model.tflite",
        "log.csv",
        "curves.png",
        "scores",
        "tensorboard",
    }
    assert {path.name for path in run.glob("[!.]*")} == expected
    log, card = read_rows(run / "log.csv"), retseg.load(run).card
    assert [row["step"] for row in log] == ["50", "100", "150"]
    assert card.scores["eyes/val"]["dice"] == pytest.approx(max(float(row["val_dice"]) for row in log), abs=1e-5)
    assert pooled(run / "scores/eyes-test") > 0.75
    assert (len(card.trained_on), len(card.validated_on)) == (6, 1)
    assert str(run.parent) not in (run / "card.json").read_text()


def test_validation_and_the_exported_file_agree(cli, run, generated):
    cli("evaluate", run / "model.tflite", "--data", generated, "--split", "val", "--out", "val")
    assert pooled(Path("val")) == pytest.approx(retseg.load(run).card.scores["eyes/val"]["dice"], abs=1e-3)


def test_a_stopped_run_resumes_to_the_very_same_weights(cli, run, generated, monkeypatch):
    def stop_midway(self, batch, logs=None):
        self.bar.advance()
        if self.bar.done == 70:
            raise KeyboardInterrupt

    command = ("train", run / "experiment.toml", "--data", generated, "--out", "again", "--no-test")
    with monkeypatch.context() as patched:
        patched.setattr(Progress, "on_train_batch_end", stop_midway)
        stopped = cli(*command)
    assert stopped.status == 130
    assert "XLA off, mixed precision off" in stopped.err or "GPU" in stopped.err
    assert "has not finished" in cli("segment", generated, "--out", "out", "--model", "again").err
    assert "Resuming after step 50" in cli(*command).err
    np.testing.assert_allclose(weights("again"), weights(run), atol=1e-4)
    log = read_rows(Path("again/log.csv"))
    events = [
        one for file in Path("again/tensorboard").iterdir() for one in tf.compat.v1.train.summary_iterator(str(file))
    ]
    dice = sorted(
        (one.step, each.simple_value) for one in events for each in one.summary.value if each.tag == "val_dice"
    )
    assert len(log) == 3
    np.testing.assert_allclose(dice, [(int(row["step"]), float(row["val_dice"])) for row in log], atol=1e-5)


@pytest.mark.full
def test_a_run_says_when_it_waits_for_its_patches(cli, generated, monkeypatch):
    def slowly(self, number, *ready):
        time.sleep(0.4 * (number > 3))
        return cut(self, number, *ready)

    cut = PatchCutter.cut_round
    monkeypatch.setattr(PatchCutter, "cut_round", slowly)
    monkeypatch.setattr("retseg.training.cutting.cores", lambda: 1)
    outcome = cli(
        "train",
        "light",
        "--data",
        generated,
        "--out",
        "run",
        "--no-test",
        *ONE_STEP,
        "--set",
        "steps=40",
        "--set",
        "epochs=1",
    )
    assert "waited for its patches" in outcome.err


def test_a_finished_run_is_never_overwritten(cli, run, generated, data):
    before = (run / "model.tflite").stat().st_mtime_ns
    command = ("train", "light", "--out", run, *QUICK_RUN)
    assert "already finished" in cli(*command, "--data", generated).err
    assert "other settings (seed)" in cli(*command, "--data", generated, "--seed", 1).err
    assert "already finished" in cli(*command, "--data", generated, "--classes", run / "classes.toml").err
    (data / "classes.toml").write_text('classes = ["veins"]')
    assert "other classes" in cli(*command, "--data", data).err
    shutil.copy(data / "masks/01.png", data / "masks/00.png")
    assert "other labels" in cli(*command, "--data", data).err
    assert "holds no run" in cli("train", "light", "--data", data, "--out", data).err
    assert (run / "model.tflite").stat().st_mtime_ns == before


def test_xla_and_mixed_precision_train_and_export(cli):
    both = assignments("xla=true", "mixed_precision=true", "steps=40", "optimiser.learning_rate=0.03")
    outcome = cli("train", "light", "--data", write_sections(Path("sections")), "--out", "run", *ONE_STEP, *both)
    assert (outcome.status, "XLA on, mixed precision on" in outcome.err) == (0, True)
    first, last = (float(row["loss"]) for row in read_rows(Path("run/log.csv")))
    assert last < first
    assert list(retseg.load("run")("sections/images/0.png").masks) == ["inner", "outer"]
    assert keras.config.dtype_policy().name == "float32"
    mixed = keras.models.load_model("run/model.keras")
    assert any(layer.compute_dtype != "float32" for layer in mixed.layers)
    assert retseg.export_tflite(mixed, retseg.load("run").card, "own.tflite").agreement.pixels_equal > 0.999


def test_a_gpu_turns_xla_and_float16_on_and_that_trains(cli, generated, monkeypatch):
    monkeypatch.setattr("retseg.training.on_tensorflow.has_gpu", lambda: True)
    assert TensorFlowDevice.choose(read_experiment("msfa")) == TensorFlowDevice("GPU", True, "mixed_float16")
    assert cli("train", "light", "--data", generated, "--out", "run", "--no-test", *ONE_STEP).status == 0
    assert isinstance(keras.models.load_model("run/model.keras").optimizer, keras.optimizers.LossScaleOptimizer)


def test_a_run_says_when_float16_makes_it_skip_steps(capsys):
    def said(gain):
        model = keras.Sequential([keras.layers.Dense(1, dtype="mixed_float16", kernel_initializer="ones")])
        model.compile(keras.optimizers.LossScaleOptimizer(keras.optimizers.SGD(1e-6), initial_scale=1), "mae")
        photos = np.full((40, 1), gain, "float32")
        with Bar("training", 40) as bar:
            model.fit(photos, 0 * photos, batch_size=1, callbacks=[Progress(bar, 1)], verbose=0)
        return capsys.readouterr().err

    assert "40 of its 40 steps overflowed" in said(1e6)
    assert "overflowed" not in said(1)


def test_fine_tuning_starts_from_the_weights_and_inherits_the_photos(cli, run, generated):
    for part in ("images", "masks"):
        shutil.copytree(generated / part, Path("new") / part, ignore=lambda _, names: sorted(names)[3:])
    assert cli("train", "light", "--from", run, "--data", "new", "--out", "tuned", "--steps", 1).status == 0
    parent, card = retseg.load(run).card, retseg.load("tuned").card
    assert card.scores["new/val"]["dice"] > 0.7
    assert set(card.trained_on) >= set(parent.trained_on)
    assert (card.scaling, card.options) == (parent.scaling, parent.options)
    assert "cannot start msfa" in cli("train", "msfa", "--from", run, "--data", "new", "--out", "other").err


@pytest.mark.full
def test_the_encoder_is_frozen_and_then_thaws(cli, monkeypatch):
    def record(self, epoch, logs=None):
        stems.append(self.model.network.get_layer("encoder").get_weights()[0])

    stems, tiny = [], assignments("options={width=2, depths=[1,1,1,1]}", "patches.size=32")
    command = ("train", "unet", "--data", write_sections(Path("sections")), "--no-test", *tiny)
    assert cli(*command, "--weights", "random", "--steps", 1, "--out", "first").status == 0
    monkeypatch.setattr(Progress, "on_epoch_end", record)
    assert cli(*command, "--from", "first", "--steps", 40, "--set", "frozen=0.5", "--out", "second").status == 0
    assert np.array_equal(stems[0], open_keras("first")[0].get_layer("encoder").get_weights()[0])
    assert not np.array_equal(stems[0], stems[1])

    assert cli(*command, "--from", "first", "--steps", 2, "--set", "frozen_norms=true", "--out", "third").status == 0
    before, after = (open_keras(run)[0].get_layer("encoder").weights for run in ("first", "third"))
    moved = {new.name for old, new in zip(before, after, strict=True) if not np.array_equal(old.numpy(), new.numpy())}
    assert moved == {"kernel", "gamma", "beta"}


def test_cross_validation_scores_each_photo_once_by_a_model_that_never_saw_it(cli, generated):
    assert cli("train", "light", "--data", generated, "--out", "cv", "--folds", 2, *ONE_STEP).status == 0
    photos = json.loads(Path("cv/scores/eyes-folds/scores.json").read_text())["photos"]
    assert sorted(photo["name"] for photo in photos) == [f"{number:02}.png" for number in range(8)]
    for fold, tested in (("fold-1", photos[:4]), ("fold-2", photos[4:])):
        card = retseg.load(f"cv/{fold}").card
        assert not {photo["fingerprint"] for photo in tested} & {*card.trained_on, *card.validated_on}


def test_without_test_labels_training_works_and_scoring_says_why_not(cli, data):
    shutil.copytree(data, "set/train")
    Path("set/test/images").mkdir(parents=True)
    Path("set/train/images/07.png").rename("set/test/images/07.png")
    outcome = cli("train", "light", "--data", "set", "--out", "run", *ONE_STEP)
    assert (outcome.status, "no labelled test photos" in outcome.err) == (0, True)
    assert "labels of 1 of its 1 test photos are missing" in cli("evaluate", "run", "--data", "set").err


def test_with_no_data_it_trains_on_generated_photos_and_says_so(cli):
    outcome = cli("train", "light", "--generated", "--out", "run", "--no-test", *ONE_STEP)
    assert (outcome.status, "generated fundus photos" in outcome.err, "DRIVE" in outcome.err) == (0, True, True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["msf"], "choose from light, msfa"),
        (["nowhere.toml"], "does not exist"),
        (["light", "--steps", 0], "steps: Input should be greater"),
        (["light", "--set", "patches.sise=3"], "patches.sise: no such setting"),
        (["light", "--set", "loss=mse"], "choose from cross-entropy+dice"),
        (["light", "--set", "options.depth=3"], "choose from widths"),
    ],
)
def test_a_wrong_setting_is_named_and_leaves_nothing(cli, generated, arguments, cause):
    outcome = cli("train", *arguments, "--data", generated, "--out", "run")
    assert (outcome.status, cause in outcome.err, Path("run").exists()) == (2, True, False)


def test_fine_tuning_needs_no_architecture_and_keeps_handheld_frames(cli, generated):
    preset = retseg.load("vessels").card
    experiment = read_experiment(None, {"start_from": "vessels"})
    assert (experiment.model, experiment.scaling.field_px) == (preset.architecture, preset.scaling.field_px)
    assert experiment.patches.frames == preset.training["patches"]["frames"] > 0
    assert "--from" in cli("train", "--data", generated, "--out", "run").err


def test_validation_photos_that_trained_are_refused_and_give_no_score(cli, generated):
    arguments = ("--data", generated, "--out", "run", "--no-test", "--set", "train_on_val=true", *ONE_STEP)
    assert cli("train", "light", *arguments).status == 0
    assert retseg.load("run").card.scores == {}
    assert "was trained on" in cli("evaluate", "run", "--data", generated, "--split", "val").err


def test_channels_first_is_overruled_by_the_commands_and_named_in_python(cli, generated):
    try:
        keras.config.set_image_data_format("channels_first")
        for attempt in (lambda: retseg.build("msfa", weights="random"), Upsample):
            with pytest.raises(retseg.RetsegError, match=r'set_image_data_format\("channels_last"\)'):
                attempt()
        assert cli("train", "light", "--data", generated, "--out", "run", "--no-test", *ONE_STEP).status == 0
        keras.config.set_image_data_format("channels_first")
        assert cli("export", "run", "--out", "run.tflite").status == 0
    finally:
        keras.config.set_image_data_format("channels_last")


ON_TWO_DEVICES = """
import sys, tensorflow as tf
(cpu,) = tf.config.list_physical_devices("CPU")
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
from retseg.cli import main
main(sys.argv[1:])
"""


@pytest.mark.full
def test_two_devices_share_each_batch_and_learn(cli, generated, run):
    python(ON_TWO_DEVICES, "train", "light", "--data", generated, "--out", "run", *QUICK_RUN)
    assert "as 2 devices" in retseg.load("run").card.training["device"]
    assert pooled(Path("run/scores/eyes-test")) == pytest.approx(pooled(run / "scores/eyes-test"), abs=0.05)


def test_a_fine_tuned_disc_model_still_takes_its_second_look(cli, eye):
    data = write_discs(Path("discs"), range(3), cup=False)
    assert cli("train", "--from", "disc", "--data", data, "--out", "run", "--steps", "1").status == 0
    assert dice(retseg.load("run")(eye).masks["disc"], retseg.load("disc")(eye).masks["disc"]) > 0.85
