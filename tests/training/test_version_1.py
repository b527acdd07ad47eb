"""Files that retseg 0.1.0 (commit 16ca70e) wrote, from the six generated photos in `eyes/`.

finished/      retseg train experiment.toml --data eyes --out finished
scores/        retseg evaluate finished --data eyes --out scores
unfinished/    UNFINISHED below, stopped in its second epoch
trees.tflite   an export of a run on arteries and veins with follow_vessels = true
masks/         in eyes/images/0.jpg, the mask of `finished` and every fourth probability of `trees.tflite`

Their pictures are left out.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, pooled, read_mask, read_rows

import retseg
from retseg._support.settings import read_toml
from retseg.inference.steps import CloseUp, FollowVessels
from retseg.training.experiment import read_experiment

CLOSE_UP = 'card.steps=[{kind="close-up",side_px=32}]'  # then scaling.close_up_px=32
UNFINISHED = f"train experiment.toml --from finished --data eyes --set {CLOSE_UP} --steps 40 --out unfinished"


@pytest.fixture(autouse=True)
def unpacked(cli):
    shutil.unpack_archive(ROOT / "tests/fixtures/trainer-version-1.tar.xz", filter="data")
    own_file = Path("experiment.toml")  # Old names are read from a file that says its version, as a run's does.
    own_file.write_text("format_version = 1\n" + own_file.read_text())


def test_old_names_are_only_for_files_of_their_version(cli):
    outcome = cli("train", "light", "--data", "eyes", "--out", "new", "--set", "patches.degrade=0.3")
    assert (outcome.status, "patches.degrade: no such setting" in outcome.err) == (2, True)


def test_a_model_gives_the_masks_that_it_gave(cli):
    assert cli("segment", "eyes/images/0.jpg", "--model", "finished", "--out", "out").status == 0
    assert np.array_equal(read_mask("out/vessels/0.png"), read_mask("masks/vessels.png"))


def test_a_model_that_follows_vessels_votes_as_it_did_on_the_vessels_of_todays_preset(cli):
    model, photo = retseg.load("trees.tflite"), "eyes/images/0.jpg"
    votes = np.stack(list(model.bare()(photo).probabilities.values()))
    np.testing.assert_allclose(votes[:, ::4, ::4], np.load("masks/trees.npy"), atol=1e-5)
    assert model.card.steps == (FollowVessels(),)
    assert cli("segment", photo, "--model", "trees.tflite", "--out", "out").status == 0
    arteries, veins = (read_mask(f"out/{name}/0.png") for name in ("arteries", "veins"))
    assert np.array_equal(arteries | veins, retseg.load("vessels")(photo).mask)
    assert min(arteries.sum(), veins.sum()) > 0


def test_a_run_scores_as_it_did_and_compares_with_its_old_scores(cli):
    assert cli("evaluate", "finished", "--data", "eyes", "--out", "again").status == 0
    assert pooled(Path("again")) == pooled(Path("scores")) > 0
    assert cli("compare", "scores", "finished", "again", "--out", "compared").status == 0
    assert [float(row["value"]) for row in read_rows(Path("compared/comparison.csv"))] == [pooled(Path("scores"))] * 3


def test_the_train_command_knows_its_finished_run(cli):
    for file in ("experiment.toml", "finished/experiment.toml"):
        outcome = cli("train", file, "--data", "eyes", "--classes", "finished/classes.toml", "--out", "finished")
        assert (outcome.status, "already finished" in outcome.err) == (0, True)
    other = cli(
        "train", "experiment.toml", "--data", "eyes", "--out", "finished", "--set", "augment.degrade.chance=0.3"
    )
    assert "other settings (augment)" in other.err


def test_an_experiment_keeps_its_augmentations_and_a_card_passes_them_on():
    augment = read_experiment("experiment.toml").augment
    assert (augment.flip.chance, augment.warp.chance, augment.warp.scale, augment.colour.strength) == (0, 0.5, 1.1, 0.5)
    tuned = read_experiment(None, {"start_from": "finished"})
    assert (tuned.augment.degrade.chance, tuned.patches.frames, tuned.patches.batch) == (0.2, 0.1, 2)


def test_an_unfinished_fine_tuning_resumes_and_becomes_todays_version(cli):
    outcome = cli(*UNFINISHED.split())
    assert (outcome.status, "Resuming after step 20" in outcome.err) == (0, True)
    assert [row["step"] for row in read_rows(Path("unfinished/log.csv"))] == ["20", "40"]
    assert retseg.load("unfinished").card.steps == (CloseUp(side_px=32),)
    saved = read_toml(Path("unfinished/experiment.toml"))
    assert (saved["format_version"], saved["start_from"], saved["data"]) == (3, "../finished", [{"path": "../eyes"}])
    assert "already finished" in cli("train", "unfinished/experiment.toml", "--out", "unfinished").err


def test_a_runs_keras_weights_export(cli):
    assert cli("export", "finished", "--out", "new.tflite").status == 0
    old, new = (retseg.load(model)("eyes/images/0.jpg") for model in ("finished", "new.tflite"))
    np.testing.assert_allclose(new.probabilities["vessels"], old.probabilities["vessels"], atol=1e-4)
