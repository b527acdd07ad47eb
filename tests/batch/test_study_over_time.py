"""A results folder while its photos are edited, renamed, replaced and withdrawn."""

import errno
import fcntl
import json
import os
import shutil
import sys
import tarfile
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from support import ROOT, files, read_mask, rows_of, save, statuses

from retseg._support.hashes import digest
from retseg.analysis.pixel_size import PixelSize
from retseg.batch import whereabouts
from retseg.batch.executors import Workers
from retseg.batch.folder import PhotoFiles
from retseg.batch.record import open_journal, read_record
from retseg.images.write import write_mask
from retseg.measures import catalogue

DRAWN = np.hypot(*(np.indices((400, 400)) - np.reshape([180, 70], (2, 1, 1)))) < 20


@pytest.fixture
def measure(cli):
    def run(photos="study", *more):
        return cli("measure", photos, "--out", "out", "--model", "disc", *more)

    return run


@pytest.fixture
def study(measure, photo):
    save(Path("study/clinic/jane.png"), photo)
    save(Path("study/clinic/john.png"), photo.rotate(180))


def edited():
    """The photos whose row is that of the drawn disc."""
    return [name for name, row in rows_of("out").items() if row["disc_area_px2"] == str(DRAWN.sum())]


def holding(word):
    return [name for name in files("out") if word in name or word.encode() in Path("out", name).read_bytes()]


def test_an_edit_saved_with_another_suffix_is_used_and_two_are_named(measure, study):
    measure()
    save(Path("out/disc/clinic/jane.tif"), DRAWN)
    save(Path("out/disc/clinic/john copy.png"), DRAWN)
    Path("out/disc/clinic/jane.psd").write_text("an editor's own file")
    assert "john copy.png" in measure().err
    assert edited() == ["clinic/jane.png"]
    save(Path("out/disc/clinic/jane.png"), DRAWN.T)
    assert measure().status == 1
    assert "disc/clinic/jane.png and disc/clinic/jane.tif" in rows_of("out")["clinic/jane.png"]["reason"]


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_an_edit_follows_its_photo_into_a_wider_study(measure, study, suffix):
    measure("study/clinic")
    save(Path(f"out/disc/jane{suffix}"), DRAWN)
    for photos in ("study", "study/clinic"):
        assert measure(photos).status == 0
        assert (edited(), list(statuses("out"))) == (["clinic/jane.png"], ["clinic/jane.png", "clinic/john.png"])
    assert files("out/disc") == sorted({"clinic/jane.png", f"clinic/jane{suffix}", "clinic/john.png"})


def test_renamed_photos_keep_their_edits_and_a_swap_goes_by_way_of_a_new_name(measure, study):
    measure()
    save(Path("out/disc/clinic/jane.png"), DRAWN)
    Path("study/clinic/jane.png").rename("study/1.png")
    Path("study/clinic/john.png").rename("study/2.png")
    measure()
    assert (edited(), list(statuses("out")), holding("clinic")) == (["1.png"], ["1.png", "2.png"], [])
    for old, new in ("13", "21", "32"):
        Path(f"study/{old}.png").rename(f"study/{new}.png")
        measure()
    assert (edited(), set(statuses("out").values())) == (["2.png"], {"ok"})


def test_a_removed_photo_leaves_the_table_and_with_overwrite_the_folder(measure, study, photo):
    save(Path("study/withdrawn/1.png"), photo.rotate(90))
    measure("study", "--probabilities")
    shutil.rmtree("study/withdrawn")
    assert "withdrawn/1.png" in measure().err
    assert {"results.csv", "report.html"}.isdisjoint(holding("withdrawn"))
    assert (len(files("out/report")), len(files("out/overlays"))) == (4, 3)
    measure("study", "--overwrite")
    assert holding("withdrawn") == list(Path("out").rglob("withdrawn")) == []


def test_overwrite_deletes_no_edit(measure, study):
    measure()
    for name in ("jane", "john"):
        save(Path(f"out/disc/clinic/{name}.png"), DRAWN)
    Path("study/clinic/jane.png").unlink()
    assert "disc/clinic/jane.png" in measure("study", "--overwrite").err
    assert (edited(), list(statuses("out"))) == ([], ["clinic/john.png"])
    for kept in ("out/disc/clinic/jane.png", "out/replaced-edits/disc/clinic/john.png"):
        assert np.array_equal(read_mask(kept), DRAWN)


@pytest.mark.parametrize("drive", ["its own folder", "a mount point", "a link"])
def test_a_missing_drive_removes_nothing(measure, study, photo, monkeypatch, drive):
    far = Path("study/far" if drive == "a mount point" else "far").resolve()
    save(far / "1.png", photo.rotate(90))
    monkeypatch.setattr(whereabouts.os.path, "ismount", lambda path: drive == "a mount point" and Path(path) == far)
    if drive == "a link":
        Path("study/far").symlink_to(far)
    measure("study", *(["far"] if drive == "its own folder" else []))
    before = files("out"), rows_of("out")
    (far / "1.png").unlink() if drive == "a mount point" else shutil.rmtree(far)
    assert "cannot be found today" in measure("study", "--overwrite").err
    assert (files("out"), rows_of("out")) == before


def test_a_withdrawn_name_goes_once_its_edit_has_and_so_does_what_a_stopped_run_left(measure, study, photo):
    measure()
    save(Path("study/in-flight.png"), photo.rotate(5))
    with mock.patch("retseg.batch.job.write_picture", side_effect=KeyboardInterrupt):
        measure()
    assert Path("out/disc/in-flight.png").exists()
    Path("study/in-flight.png").unlink()
    save(Path("out/disc/clinic/jane.png"), DRAWN)
    Path("study/clinic/jane.png").unlink()
    measure("study", "--overwrite")
    Path("out/disc/clinic/jane.png").unlink()
    measure()
    assert holding("jane") == holding("in-flight") == []


def test_results_that_were_moved_still_know_their_photos(measure, study, cli):
    cli("measure", "study", "--out", "far/away/out", "--model", "disc")
    Path("far/away/out").rename("out")
    Path("study/clinic/jane.png").unlink()
    measure("study", "--overwrite")
    assert (list(statuses("out")), holding("jane")) == (["clinic/john.png"], [])


def test_a_copy_of_the_study_takes_over_its_rows_and_edits(measure, study):
    measure("study/clinic")
    save(Path("out/disc/jane.png"), DRAWN)
    measure(shutil.copytree("study", "server/study"))
    assert (edited(), len(statuses("out"))) == (["clinic/jane.png"], 2)


def test_a_mask_that_is_copied_from_another_class_is_an_edit(measure, study):
    measure()
    shutil.copy("out/cup/clinic/jane.png", "out/disc/clinic/jane.png")
    measure()
    assert rows_of("out")["clinic/jane.png"]["own_masks"] == "disc"


def test_fewer_models_do_not_replace_a_study(measure, study, cli):
    measure("study/clinic/jane.png", "--model", "vessels")
    before = Path("out/results.csv").read_bytes()
    outcome = measure()
    assert (outcome.status, "results of vessels" in outcome.err) == (2, True)
    assert Path("out/results.csv").read_bytes() == before


def test_another_photo_at_the_same_path_is_named_and_not_measured_on_the_old_edit(measure, study, photo):
    measure()
    save(Path("out/disc/clinic/jane.png"), DRAWN)
    save(Path("study/clinic/jane.png"), photo.rotate(90))
    assert "rows are replaced: clinic/jane.png" in measure().err
    row = rows_of("out")["clinic/jane.png"]
    assert (row["status"], row["disc_area_px2"], "photo has changed" in row["reason"]) == ("flagged", "", True)
    assert np.array_equal(read_mask("out/disc/clinic/jane.png"), DRAWN)


def test_files_that_a_viewer_holds_open_stop_nothing_else(measure, study, monkeypatch):
    move = Path.replace

    def as_on_windows(path, target):
        if target.name in ("jane.png", "results.csv", "columns.csv"):
            raise PermissionError(errno.EACCES, "Access is denied")
        return move(path, target)

    with monkeypatch.context() as windows:
        windows.setattr(Path, "replace", as_on_windows)
        said = measure().err
    assert "jane.png is open in another program" in said and "all photos are done" in said
    assert "2 ok, 0 flagged, 0 failed (1 were done before)" in measure().err


def test_a_file_system_without_locks(measure, study, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", refuse)
    assert (measure().status, len(statuses("out"))) == (0, 2)


def test_windows_gets_no_more_processes_than_it_can_wait_on(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert Workers.choose(1000, 128, None).count == 60


def test_retina_and_the_three_presets_that_it_stands_for_take_over_each_others_study(cli, photo):
    save(Path("a.png"), photo)
    assert cli("measure", "a.png", "--out", "study", "--model", "vessels,artery-vein,lesions").status == 0
    assert cli("measure", "a.png", "--out", "study").status == 0
    assert [one["name"] for one in read_record(Path("study")).models] == ["retina", "disc", "overview"]
    assert cli("measure", "a.png", "--out", "study", "--model", "vessels,artery-vein,disc,lesions,overview").status == 0
    assert cli("measure", "a.png", "--out", "study", "--model", "vessels,disc,lesions,overview").status == 2


def test_a_half_finished_folder_of_version_1_is_finished_with_its_edit(cli):
    shutil.copytree(ROOT / "tests/fixtures/study-v1", ".", dirs_exist_ok=True)
    edit = Path("results/disc/1.png").read_bytes()
    assert cli("measure", "photos", "--out", "results", "--model", "disc").status == 0
    rows = rows_of("results")
    assert [row["own_masks"] for row in rows.values()] == ["disc", "none", "none"]
    assert int(rows["1.jpg"]["disc_area_px2"]) == read_mask("results/disc/1.png").sum()
    assert Path("results/disc/1.png").read_bytes() == edit
    assert json.loads(Path("results/retseg.json").read_text())["format_version"] == 3
    assert not list(Path("results").glob("results-edited*"))
    assert [b"showLayers" in path.read_bytes() for path in Path("results/report").rglob("*.*")] == [False] * 6


@pytest.fixture
def version_2(cli):
    """With a manifest, a pixel size, an edit of 1.jpg, and a rejection of 2.jpg, which has become renamed.jpg."""
    with tarfile.open(ROOT / "tests/fixtures/study-v2.tar.xz") as archive:
        archive.extractall(filter="data")


def test_a_folder_of_version_2_keeps_its_edit_review_manifest_and_pixel_size(cli, version_2):
    columns = ("review", "own_masks", "pixel_width_um", "Person", "Note")
    before = {name: [row[column] for column in columns] for name, row in rows_of("results").items()}
    assert before["1.jpg"] == ["", "disc", "50", "007", "'=x"] and before["renamed.jpg"][0] == "rejected"
    before["9.jpg"] = before.pop("1.jpg")
    edit = Path("results/disc/1.png").read_bytes()
    stamp_as_version_2()
    Path("photos/1.jpg").rename("photos/9.jpg")
    for _ in range(2):
        assert cli("measure", "photos", "--out", "results", "--model", "disc").status == 0
        after = {name: [row[column] for column in columns] for name, row in rows_of("results").items()}
        # An acceptance is of one model's masks, so it lapses when the presets change.
        assert after["3.jpg"][0] in ("accepted", "outdated")
        assert after | {"3.jpg": ["accepted", *after["3.jpg"][1:]]} == before
    assert Path("results/disc/9.png").read_bytes() == edit
    # Version 2 vouches for no file of a photo that has been renamed since.
    assert [name for name in files("results") if "edit" in name and Path(name).stem != "9"] == []


def test_a_retired_column_outlasts_forgetting_and_is_kept_aside_once_it_goes(cli, version_2, monkeypatch):
    for module in ("table", "retired_columns"):
        monkeypatch.setattr(f"retseg.batch.{module}.RETIRED", ["cup_to_disc_area"])
    kept = [one for one in catalogue.MEASURES["Disc and cup"] if one.name != "cup_to_disc_area"]
    monkeypatch.setitem(catalogue.MEASURES, "Disc and cup", kept)
    assert (before := rows_of("results")["1.jpg"]["cup_to_disc_area"])
    assert cli("forget", "results", "3.jpg").status == 0
    assert rows_of("results")["1.jpg"]["cup_to_disc_area"] == before
    table = Path("results/results.csv").read_bytes()
    runs = [cli("measure", "photos", "--out", "results", "--model", "disc") for _ in range(2)]
    assert ["cup_to_disc_area" in run.err for run in runs] == [True, False]
    assert [path.read_bytes() for path in Path("results").glob("results-*")] == [table]
    header = list(rows_of("results")["1.jpg"])
    assert "cup_to_disc_area" not in header
    assert header.index("Person") < header.index("cup_to_disc_vertical") < header.index("zone_b_visible")


def stamp_as_version_2():
    """The archive has other paths and times than the run that made it."""

    def status(paths, *more):
        fields = ("st_size", "st_mtime_ns", *more)
        return digest(*([getattr(one.stat(), name) for name in fields] if one.exists() else None for one in paths))

    with open_journal(out := Path("results").resolve()) as journal:
        for name, entry in list(journal):
            ours, photo = PhotoFiles(out, name, []), [Path("photos", entry.image).resolve()]
            made = [ours.mask("disc"), ours.mask("cup"), ours.overlay, ours.layers, ours.picture]
            seen = digest(photo, status(photo, "st_ctime_ns")), status([*made, ours.table("a"), ours.table("b")])
            size = PixelSize((50.0, 50.0), "option")
            journal.update(name, stamp=digest(entry.recipe, entry.image, size, [], *seen, False))


@pytest.mark.parametrize("changed", ["disc/3.png", "overlays/3.jpg", "columns.csv"])
def test_a_folder_of_version_2_loses_no_file_that_a_user_changed(cli, version_2, changed):
    Path("results/overlays/1.jpg").write_text("as version 2 drew it")
    os.utime("results/overlays/1.jpg", (1e9, 1e9))
    stamp_as_version_2()
    write_mask(Path("mine.png"), np.eye(len(read_mask("results/disc/3.png")), dtype=bool), "disc")
    shutil.copy("mine.png", Path("results", changed))
    assert cli("measure", "photos", "--out", "results", "--model", "disc").status == 0
    held = [Path("results", name).read_bytes() for name in files("results")]
    assert (held.count(Path("mine.png").read_bytes()), held.count(b"as version 2 drew it")) == (1, 0)


def test_a_changed_overlay_of_version_2_outlasts_the_photo_that_takes_its_name(cli, version_2):
    Path("results/overlays/3.jpg").write_text("my notes")
    Path("photos/3.jpg").unlink()
    cli("measure", "photos", "--out", "results", "--model", "disc")
    Path("photos/1.jpg").rename("photos/3.jpg")
    assert cli("measure", "photos", "--out", "results", "--model", "disc").status == 0
    assert Path("results/replaced-edits/of-earlier-photos/overlays/3.jpg").read_text() == "my notes"


def test_a_folder_of_version_2_is_left_as_it_was_by_a_refusal_and_can_forget(cli, version_2):
    shutil.copy("photos/1.jpg", "photos/3.jpg")
    assert "3.jpg has the picture of 1.jpg" in cli("measure", "photos", "--out", "results", "--model", "disc").err
    assert b'"file":' not in Path("results/progress.sqlite").read_bytes()
    assert "review.csv is yours, and names 2.jpg" in cli("forget", "results", "renamed.jpg").err
    assert {name: row["Person"] for name, row in rows_of("results").items()} == {"1.jpg": "007", "3.jpg": "009"}
    assert [name for name in files("results") if b"renamed.jpg" in Path("results", name).read_bytes()] == []
