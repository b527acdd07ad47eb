"""Files that retseg 0.2.0 (commit 8a54bb2) wrote, from the generated photos of version 1's fixture.

finished/      retseg train experiment.toml --data eyes --out finished: `dual-attention` with eca = false
unfinished/    UNFINISHED below, with a GPU's settings, stopped in its third epoch
vessels.npy    every fourth probability of `finished` in eyes/images/0.jpg

Their pictures and the finished run's Keras model are left out.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, assignments, read_rows

import retseg
from retseg.training.building import network

UNFINISHED = assignments(
    "steps=61",
    "epochs=3",
    "options.widths=[4]",
    "patches.size=32",
    "scaling.field_px=[64,128]",
    "augment.degrade.chance=0.2",
)


@pytest.fixture(autouse=True)
def unpacked(cli):
    shutil.unpack_archive(ROOT / "tests/fixtures/trainer-version-1.tar.xz", "older", filter="data")
    shutil.unpack_archive(ROOT / "tests/fixtures/trainer-version-2.tar.xz", filter="data")
    Path("older/eyes").rename("eyes")


def test_a_model_gives_what_it_gave_and_its_card_builds_the_same_network():
    model = retseg.load("finished")
    np.testing.assert_allclose(
        model("eyes/images/0.jpg").probabilities["vessels"][::4, ::4], np.load("vessels.npy"), atol=1e-5
    )
    assert (model.card.options["eca"], model.card.options["pool_px"]) == ("in-blocks", [32, 32])
    assert network("dual-attention", 1, model.card.options).count_params() == model.card.training["weights"]


def test_the_train_command_knows_its_finished_run(cli):
    assert "already finished" in cli("train", "finished/experiment.toml", "--out", "finished", "--no-test").err
    assert "other settings (options)" in cli("train", "experiment.toml", "--data", "eyes", "--out", "finished").err


def test_a_run_from_a_gpu_resumes_on_a_cpu(cli):
    outcome = cli("train", "light", "--data", "eyes", "--out", "unfinished", "--no-test", *UNFINISHED)
    assert (outcome.status, "Resuming after step 41" in outcome.err) == (0, True)
    log = read_rows(Path("unfinished/log.csv"))
    assert [row["step"] for row in log] == ["20", "41", "61"]
    assert float(log[2]["loss"]) < float(log[0]["loss"])
