import os
import shutil
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from PIL import Image
from support import files, read_mask, read_rows, save, statuses

import retseg
from retseg.batch.record import read_record


def test_outputs_mirror_the_inputs_and_equal_pythons(cli, photo):
    source = save(Path("in/clinic a/é.1.JPG"), photo, comment="Jane Doe")
    Path("in/notes.txt").write_text("not a photo")
    assert cli("segment", "in", "--out", "out", "--probabilities").status == 0
    assert files("out") == [
        "overlays/clinic a/é.1.jpg",
        "probabilities/vessels/clinic a/é.1.png",
        "progress.sqlite",
        "results.csv",
        "retseg.json",
        "vessels/clinic a/é.1.png",
    ]
    assert read_rows(Path("out/results.csv")) == [
        {"image": "clinic a/é.1.JPG", "status": "ok", "reason": "", "flags": ""}
    ]
    result = retseg.load()(source)
    assert np.array_equal(Image.open("out/vessels/clinic a/é.1.png"), result.mask * 255)
    saved = np.asarray(Image.open("out/probabilities/vessels/clinic a/é.1.png")) / 65535
    np.testing.assert_allclose(saved, result.probabilities["vessels"], atol=1e-5)
    assert not any(b"Jane" in (Path("out") / name).read_bytes() for name in files("out"))


def test_one_bad_file_fails_alone(cli, photo):
    good = save(Path("in/good.png"), photo)
    Path("in/cut.png").write_bytes(good.read_bytes()[:3000])
    Path("in/empty.jpg").touch()
    Path("in/gone.jpg").symlink_to("nowhere")
    save(Path("in/black.png"), np.zeros((50, 50), np.uint8))
    save(Path("in/ramp.png"), Image.linear_gradient("L"))
    assert cli("segment", "in", "--out", "out").status == 1
    failed = dict.fromkeys(("cut.png", "empty.jpg", "gone.jpg", "black.png"), "failed")
    assert statuses("out") == failed | {"good.png": "ok", "ramp.png": "flagged"}
    assert all(bool(row["reason"]) == (row["status"] != "ok") for row in read_rows(Path("out/results.csv")))
    assert files("out/vessels") == ["good.png", "ramp.png"]


def test_an_archive_among_the_photos_fails_by_name_and_a_drives_bin_is_passed_over(cli, photo):
    for folder in ("in", "in/#recycle", "in/@Recycle", "in/#snapshot"):
        save(Path(folder, "a.png"), photo)
    shutil.make_archive("in/more", "zip", "in/#recycle")
    shutil.make_archive("in/more", "gztar", "in/#recycle")
    assert "more.zip: is an archive" in cli("segment", "in", "--out", "out").err
    assert statuses("out") == {"a.png": "ok", "more.zip": "failed", "more.tar.gz": "failed"}


@pytest.mark.parametrize(
    "command", ["segment a.png", "measure a.png", "train light", "evaluate vessels", "compare a b", "export vessels"]
)
def test_an_address_is_not_taken_for_a_folder(cli, command):
    outcome = cli(*command.split(), "--out", "s3://bucket/study")
    assert (outcome.status, "not to an address" in outcome.err, list(Path().iterdir())) == (2, True, [])


def test_masks_for_models_that_find_none_are_refused(cli, photo):
    save(Path("a.png"), photo)
    save(Path("theirs/a.png"), photo)
    outcome = cli("measure", "a.png", "--out", "out", "--model", "overview", "--masks", "theirs")
    assert (outcome.status, "find none" in outcome.err) == (2, True)


def test_a_close_crop_is_flagged(cli, fundus):
    save(Path("in/crop.png"), fundus.photo[130:380, 130:380])
    cli("segment", "in", "--out", "out")
    assert "close crop" in read_rows(Path("out/results.csv"))[0]["reason"]


def test_colliding_names_keep_their_suffix_or_root_folder(cli, photo):
    for name in ("a/01.jpg", "a/01.png", "a/02.jpg", "b/02.jpg", "b/03.jpg"):
        save(Path(name), photo)
    assert cli("segment", "a", "b", "b/03.jpg", "--out", "out").status == 0
    assert files("out/vessels") == ["01.jpg.png", "01.png.png", "03.png", "a/02.png", "b/02.png"]
    assert len(statuses("out")) == 5


def test_names_stay_text(cli, photo):
    save(Path("in/=1+1.png"), photo)
    save(Path("in") / os.fsdecode(b"caf\xe9.png"), photo)
    assert cli("segment", "in", "--out", "out").status == 0
    assert list(statuses("out")) == ["'=1+1.png", "caf\\udce9.png"]


@pytest.mark.parametrize("out", ["in", "in/results"])
def test_its_own_output_is_not_input(cli, photo, out):
    save(Path("in/a.png"), photo)
    for _ in range(2):
        assert cli("segment", "in", "--out", out).status == 0
    assert list(statuses(out)) == ["a.png"]


def test_inputs_are_never_overwritten(cli, photo):
    before = save(Path("study/vessels/a.png"), photo).read_bytes()
    assert cli("segment", "study/vessels", "--out", "study", "--overwrite").status == 2
    assert Path("study/vessels/a.png").read_bytes() == before


def test_a_corrected_mask_and_an_edited_table_survive(cli, photo):
    save(Path("in/a.png"), photo)
    cli("segment", "in", "--out", "out")
    mask = save(Path("out/vessels/a.png"), np.ones(photo.size, bool))
    Path("out/results.csv").write_text("my notes")
    assert cli("segment", "in", "--out", "out").status == 0
    assert read_mask(mask).all()
    assert statuses("out") == {"a.png": "flagged"}
    assert Path("out/results-edited-1.csv").read_text() == "my notes"
    cli("segment", "in", "--out", "out", "--overwrite")
    assert not read_mask(mask).all()


def test_a_namesake_does_not_part_a_photo_from_its_row(cli, photo):
    save(Path("in/1.png"), photo)
    cli("segment", "in", "--out", "out")
    save(Path("in/1.jpg"), photo)
    save(Path("in/IMG0001"), photo, format="JPEG")
    cli("segment", "in", "--out", "out")
    assert [row["image"] for row in read_rows(Path("out/results.csv"))] == ["1.png", "1.jpg", "IMG0001"]


def test_a_second_batch_adds_rows_but_replaces_no_other_photo(cli, photo):
    save(Path("monday/1.png"), photo)
    save(Path("tuesday/2.png"), photo)
    save(Path("friday/1.png"), photo.rotate(90))
    cli("segment", "monday", "--out", "out")
    before = Path("out/vessels/1.png").read_bytes()
    cli("segment", "tuesday", "--out", "out")
    assert statuses("out") == {"1.png": "ok", "2.png": "ok"}
    assert cli("segment", "friday", "--out", "out").status == 2
    assert statuses("out") == {"1.png": "ok", "2.png": "ok"}
    assert Path("out/vessels/1.png").read_bytes() == before
    assert "would mix" in cli("segment", "monday", "--out", "out", "--model", "vessels,disc").err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["empty", "--out", "out"], "holds no photos"),
        (["nowhere", "--out", "out"], "does not exist"),
        (["a.png", "--out", "a.png"], "is a file"),
        (["a.png", "--out", "theirs"], "did not write"),
        (["a.png", "--out", "out", "--model", "a.png"], "not a TFLite file"),
    ],
)
def test_wrong_usage_is_said_at_the_start(cli, photo, arguments, cause):
    Path("empty").mkdir()
    save(Path("a.png"), photo)
    save(Path("theirs/overlays/a.jpg"), photo)
    outcome = cli("segment", *arguments)
    assert (outcome.status, cause in outcome.err, Path("out").exists()) == (2, True, False)


def test_a_report_that_is_edited_while_a_run_is_unfinished_is_kept(cli, photo):
    save(Path("in/a.png"), photo)
    command = "measure", "in", "--out", "out", "--model", "disc"
    cli(*command)
    with mock.patch("retseg.batch.results.write_table", side_effect=KeyboardInterrupt):
        cli(*command, "--pixel-size-um", "30")
    assert not read_record(Path("out")).finished
    Path("out/report.html").write_text("my notes")
    cli(*command)
    assert [(one.name, one.read_text()) for one in Path("out").glob("*-edited-*")] == [
        ("report-edited-1.html", "my notes")
    ]
