"""A results folder whose masks were edited or accepted, as data for training."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import run_command
from PIL import Image
from support import files, pooled, read_mask, read_rows, rows_of, save, write_dicom

import retseg
from retseg import RetsegError
from retseg.batch.record import open_journal
from retseg.datasets import Scheme
from retseg.datasets.corrected import ResultMasks
from retseg.datasets.generated import generate_fundus
from retseg.datasets.splits import cross_validation_fold
from retseg.images.cells import number
from retseg.training.sources import Source, read_sources


@pytest.fixture(scope="module")
def measured(run, tmp_path_factory):
    """Eight photos that the model has not seen, with their true masks."""
    folder = tmp_path_factory.mktemp("study")
    for index in range(8):
        drawn = generate_fundus(50 + index, 192)
        save(folder / f"in/{index}.png", drawn.photo)
        save(folder / f"true/{index}.png", drawn.mask)
    (folder / "people.csv").write_text("image,Person\n" + "".join(f"{n}.png,p{n % 7}\n" for n in range(8)))
    run_command("measure", folder / "in", "--model", run, "--out", folder / "out", "--manifest", folder / "people.csv")
    return folder


@pytest.fixture
def study(measured, cli, tmp_path):
    shutil.copytree(measured, tmp_path, dirs_exist_ok=True)


def edit(*indices):
    for index in indices:
        shutil.copy(f"true/{index}.png", f"out/vessels/{index}.png")


def review(**decisions):
    rows = (f"{index}.png,{word}\n" for word, indices in decisions.items() for index in indices)
    Path("out/review.csv").write_text("image,decision\n" + "".join(rows))


def splits(data):
    return {int(sample.name[0]): sample.split for sample in data.samples}


def test_edited_and_accepted_photos_are_the_labelled_ones_and_the_folder_stays_as_it_is(study, run):
    edit(1, 2, 3)
    save(Path("out/vessels/4.tif"), read_mask("true/4.png"))
    review(accept=[5], reject=[3])
    before = {name: Path("out", name).read_bytes() for name in files("out")}
    data = retseg.read_results("out", run)
    assert sorted(splits(data)) == [1, 2, 4, 5]
    assert "leaving out 3.png: a reviewer rejected the photo" in data.findings.warnings
    (saved_as,) = (sample for sample in data.samples if sample.name == "4.png")
    assert np.array_equal(data.scheme.read(saved_as.labels, (192, 192))[0][0], read_mask("true/4.png"))
    assert {name: Path("out", name).read_bytes() for name in files("out")} == before


def test_no_model_is_scored_on_masks_that_were_only_accepted(study, run):
    edit(1, 2, 3, 4)
    review(accept=[0, 5, 6, 7])
    data = retseg.read_results("out", run)
    assert {splits(data)[index] for index in (0, 5, 6, 7)} == {"train"}
    assert (len(data.val), len(data.test)) == (1, 0)
    folds = [cross_validation_fold(data.samples, fold, 2) for fold in (1, 2)]
    assert {one.name[0] for fold in folds for one in fold if one.split != "train"} == set("1234")
    assert [len(fold) for fold in folds] == [8, 8]


def test_a_person_who_validates_does_not_train_nor_validates_one_who_trained_the_parent(study, run, monkeypatch):
    edit(0, 1, 2)
    review(accept=[7])  # the other eye of 0
    photos = {one.name: one.fingerprint for one in retseg.read_results("out", run).samples}
    parent = retseg.load(run).card.but(trained_on=[photos["1.png"], photos["2.png"]])
    monkeypatch.setattr("retseg.batch.labelled.read_card", lambda _: parent)
    assert splits(retseg.read_results("out", run)) == {0: "val", 1: "train", 2: "train"}


def test_an_edit_of_another_picture_is_no_label(study, cli, run):
    edit(1, 2, 3, 4)
    cli("measure", "in", "--model", run, "--out", "out")
    assert [float(rows_of("out")[name]["uncertainty"]) > 0 for name in ("0.png", "1.png")] == [True, False]
    save(Path("in/3.png"), np.asarray(Image.open("in/3.png")) // 8 * 7)
    Path("in/4.png").unlink()
    data = retseg.read_results("out", run)
    assert sorted(splits(data)) == [1, 2]
    assert "3.png, 4.png: the photo has moved or changed" in data.findings.warnings[0]


def test_masks_that_lie_otherwise_than_their_dicom_photo_are_no_labels(study, cli, run):
    write_dicom(Path("in/8.dcm"), np.asarray(Image.open("in/0.png")), PatientOrientation=["R", "F"])
    cli("measure", "in", "--model", run, "--out", "out")
    edit(1, 2)
    shutil.copy("true/0.png", "out/vessels/8.png")
    assert sorted(splits(retseg.read_results("out", run))) == [1, 2, 8]
    with open_journal(Path("out")) as journal:
        journal.update("8", picture="")
    assert sorted(splits(retseg.read_results("out", run))) == [1, 2]


def test_what_cannot_be_trained_on_is_refused_with_its_reason(study, cli, run):
    edit(1)
    review(accept=[2, 3])
    for start, words in (
        (["--from", run], "needs two photos with an edited mask of vessels"),
        (["--from", "disc"], "finds disc, cup, but out holds vessels"),
        (["light"], "name the model to improve with --from"),
    ):
        outcome = cli("train", *start, "--data", "out", "--out", "tuned")
        assert (outcome.status, words in outcome.err) == (2, True), outcome.err
    with pytest.raises(RetsegError, match=r"retseg\.read_results\('out'"):
        read_sources([Source(path="out")], (), "vessels")
    Path("out/progress.sqlite").write_text("damaged" * 100)
    with pytest.raises(RetsegError, match="missing or damaged"):
        retseg.read_results("out", run)


def test_a_run_on_results_is_held_against_its_parent(study, cli, run):
    edit(1, 2, 3, 4, 5, 6)
    review(accept=[0])
    ruinous = ("--steps", 2, "--set", "optimiser.learning_rate=3")
    outcome = cli("train", "--from", run, "--data", "out", "--out", "tuned", *ruinous)
    assert "Edited photos: 6. Accepted photos, which only train: 1." in outcome.err
    for split in ("val", "test"):
        ours, theirs = (Path(folder, f"scores/out-{split}") for folder in ("tuned", "tuned/parent"))
        assert f"1 {split} photos of out: Dice {pooled(ours):.4f} against {pooled(theirs):.4f}" in outcome.out
        assert read_rows(ours / "photos.csv")[0]["image"] == read_rows(theirs / "photos.csv")[0]["image"]
        assert pooled(theirs) > 0.7
    assert outcome.out.count("The parent is better") == 2
    assert "faults that were left in them do not count" in outcome.out
    assert cli("compare", "tuned/parent", "tuned").status == 0


def test_an_edited_layer_wins_over_its_neighbour(tmp_path):
    rows = np.indices((30, 30))[0]
    paths = {"a": save(tmp_path / "a.png", rows < 10), "b": save(tmp_path / "b.png", (rows >= 7) & (rows < 20))}
    scheme = Scheme(classes={"a": 1, "b": 2})
    for edited, depths in ((["a"], [10, 10, 10]), (["b"], [10, 7, 13])):
        assert scheme.read(ResultMasks(paths, edited), (30, 30))[0][:, :, 0].sum(axis=1).tolist() == depths


def test_a_dotted_models_spots_do_not_grow_with_each_round(tmp_path):
    dots = np.zeros((40, 40), bool)
    dots[[10, 30], [10, 25]] = True
    scheme = Scheme(classes=["cells"], cells="dots", cell_px=12)
    (spots,), _ = scheme.read(save(tmp_path / "dots.png", dots), (40, 40))
    (again,), _ = scheme.read(ResultMasks({"cells": save(tmp_path / "spots.png", spots)}), (40, 40))
    assert np.array_equal(again, spots)
    assert number(spots)[1] == 2 < spots.sum()
