"""Whose edit, decision and manifest row is whose, through any order of renames, copies, swaps and removals.

The networks are replaced by a reading of the photo's one colour, so that a run takes milliseconds.
"""

import contextlib
import cProfile
import io
import itertools
import os
import shutil
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
from conftest import run_command
from hypothesis import Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test
from PIL import ExifTags, Image, PngImagePlugin
from support import files, rows_of, save, write_dicom

from retseg._support.hashes import file_digest
from retseg.analysis.eye import Eye
from retseg.batch.executors import Workers
from retseg.batch.identity import Identities
from retseg.batch.inputs import list_inputs
from retseg.batch.record import Entry, open_journal
from retseg.batch.review.decisions import fingerprint_of
from retseg.batch.whereabouts import located
from retseg.images.decode import decode_photo
from retseg.images.picture_hash import HashedPhoto, picture_digest
from retseg.images.reading import read_photo
from retseg.inference.marks import Own

SIDE = 16
ANY = st.integers(0, 9)


def mask_of(area):
    return (np.arange(SIDE**2) < area).reshape(SIDE, SIDE)


def take(path, picture, note=""):
    metadata = PngImagePlugin.PngInfo()
    metadata.add_text("note", note)
    save(Path(path), Image.new("RGB", (SIDE, SIDE), (picture, 0, 0)), pnginfo=metadata)


def read_colour(path, _models, own, doubts, **_):
    """The cup's area is the photo's colour, and so is the disc's unless that mask was edited."""
    photo = Image.open(path)
    masks = dict.fromkeys(("disc", "cup"), mask_of(photo.getpixel((0, 0))[0])) | own
    marks = {name: Own(mask, mask, None) for name, mask in masks.items()}
    found = SimpleNamespace(marks=marks, field=photo, overlay=lambda: photo)
    values = {f"{name}_area_px2": int(mask.sum()) for name, mask in masks.items()}
    return Eye(doubts, values, found)


@dataclass
class Photo:
    picture: int
    person: str = ""
    edit: int | None = None
    rejected: bool = False

    @property
    def row(self):
        if self.rejected:
            return "rejected", "", "", self.person
        return "ok", str(self.picture), str(self.edit or self.picture), self.person


class Study(RuleBasedStateMachine):
    """`photos` is what a person who did these things knows to be true."""

    def __init__(self):
        super().__init__()
        self.top = Path(tempfile.mkdtemp())
        self.project = self.top / "project"
        self.folder = "photos"
        self.numbers = itertools.count(1)
        self.photos = {}
        self.removed = set()  # pictures, any of which would be taken for a photo that has come back
        self.patches = contextlib.ExitStack()
        self.analyse = self.patches.enter_context(mock.patch("retseg.batch.job.analyse", side_effect=read_colour))
        # Another process would run the real networks.
        self.patches.enter_context(mock.patch.object(Workers, "choose", return_value=Workers(1, 1)))

    def teardown(self):
        self.patches.close()
        shutil.rmtree(self.top)

    @property
    def out(self):
        return self.project / "out"

    def path(self, name):
        return self.project / self.folder / name

    def mask(self, name):
        return self.out / "disc" / name

    def new_name(self, choice):
        return f"{['', 'a/', 'b/c/'][choice % 3]}n{next(self.numbers)}n.png"

    def pick(self, choice):
        return sorted(self.photos)[choice % len(self.photos)]

    def command(self, *arguments):
        with contextlib.redirect_stderr(said := io.StringIO()):
            return run_command(*arguments), said.getvalue()

    def measure(self, *more, below=""):
        return self.command("measure", self.path(below), "--out", self.out, "--model", "disc", *more)

    def check(self):
        columns = ("status", "cup_area_px2", "disc_area_px2", "person")
        table = {name: tuple(row[column] for column in columns) for name, row in rows_of(self.out).items()}
        assert table == {name: photo.row for name, photo in self.photos.items()}

    def write_decision(self, name, fingerprint):
        with (self.out / "review.csv").open("a") as file:
            file.write(f"{name},reject,{fingerprint}\n")

    def fingerprint(self, name):
        with open_journal(self.out) as journal:
            entry = journal.get(name.removesuffix(".png"))
        return fingerprint_of(entry.content, entry.masks)

    def two_pictures(self, first, second):
        one = self.pick(first)
        others = [name for name in sorted(self.photos) if self.photos[name].picture != self.photos[one].picture]
        return one, others[second % len(others)]

    @initialize()
    def begin(self):
        for name in ("OD.png", "a/OD.png", "a/OS.png"):
            self.photos[name] = Photo(picture := next(self.numbers), f"person {picture}")
            take(self.path(name), picture)
        rows = "".join(f"{name},{photo.person}\n" for name, photo in self.photos.items())
        (self.top / "people.csv").write_text(f"image,person\n{rows}")
        self.run("--manifest", self.top / "people.csv")
        (self.out / "review.csv").write_text("image,decision,fingerprint\n")

    def run(self, *more, below=""):
        status, said = self.measure(*more, below=below)
        assert status == 0, said
        self.check()

    @rule(where=ANY)
    def add(self, where):
        self.photos[name := self.new_name(where)] = Photo(next(self.numbers))
        take(self.path(name), self.photos[name].picture)
        self.run()

    @rule(which=ANY, where=ANY, with_masks=st.booleans())
    def rename(self, which, where, with_masks):
        old, new = self.pick(which), self.new_name(where)
        for place in (self.path, self.mask) if with_masks else (self.path,):
            place(new).parent.mkdir(parents=True, exist_ok=True)
            place(old).rename(place(new))
        self.photos[new] = self.photos.pop(old)
        self.run()

    @rule(which=ANY, where=ANY)
    def copy(self, which, where):
        old, new = self.pick(which), self.new_name(where)
        if self.photos[old].picture not in self.removed:
            self.path(new).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(self.path(old), self.path(new))
            self.photos[new] = Photo(self.photos[old].picture)
            self.run()

    @rule(which=ANY)
    def edit(self, which):
        self.photos[name := self.pick(which)].edit = 100 + next(self.numbers)
        save(self.mask(name), mask_of(self.photos[name].edit))

    @rule(which=ANY, typed=st.booleans())
    def reject(self, which, typed):
        self.photos[name := self.pick(which)].rejected = True
        self.write_decision(name, "" if typed else self.fingerprint(name))
        if typed:  # Such a row is about the photo that has its name when retseg first reads it.
            self.run()

    @rule(which=ANY)
    def change_metadata(self, which):
        take(self.path(name := self.pick(which)), self.photos[name].picture, note=str(next(self.numbers)))

    @precondition(lambda self: len(self.photos) > 2)
    @rule(which=ANY)
    def delete(self, which):
        self.path(name := self.pick(which)).unlink()
        self.removed.add(self.photos.pop(name).picture)
        self.run()

    @precondition(lambda self: len(self.photos) > 2)
    @rule(which=ANY)
    def forget(self, which):
        self.run()
        self.path(name := self.pick(which)).unlink()
        del self.photos[name]
        assert self.command("forget", self.out, name)[0] == 0
        self.check()
        assert not self.mask(name).exists()

    @rule(part=st.sampled_from(["project", "photos", "copy"]))
    def move_a_folder(self, part):
        self.run()
        new = f"folder{next(self.numbers)}"
        if part == "photos":
            self.path("").rename(self.project / new)
            self.folder = new
        elif part == "project":
            self.project = self.project.rename(self.top / new)
        else:
            self.project = shutil.copytree(self.project, self.top / new, copy_function=shutil.copy)
        self.analyse.reset_mock()
        self.run()
        assert not self.analyse.called

    @precondition(lambda self: any(name.startswith("a/") for name in self.photos))
    @rule()
    def give_a_subfolder(self):
        self.run()
        self.run(below="a")

    @precondition(lambda self: len({photo.picture for photo in self.photos.values()}) > 1)
    @rule(first=ANY, second=ANY, with_masks=st.booleans())
    def swap_and_swap_back(self, first, second, with_masks):
        one, other = self.two_pictures(first, second)

        def swap():
            for place in (self.path, self.mask) if with_masks else (self.path,):
                for old, new in ((one, "spare"), (other, one), ("spare", other)):
                    place(old).rename(place(new))

        swap()
        before = {name: (self.out / name).read_bytes() for name in files(self.out)}
        status, said = self.measure()
        assert (status, f"{one} has the picture of" in said, f"{other} has the picture of" in said) == (2, True, True)
        assert {name: (self.out / name).read_bytes() for name in files(self.out)} == before
        swap()
        self.run()

    @precondition(lambda self: len({photo.picture for photo in self.photos.values()}) > 1)
    @rule(first=ANY, second=ANY)
    def copy_a_row_and_change_its_image(self, first, second):
        one, other = self.two_pictures(first, second)
        review = (self.out / "review.csv").read_text()
        self.write_decision(other, self.fingerprint(one))
        status, said = self.measure()
        assert (status, f"the name of {other} and the fingerprint of" in said) == (2, True)
        (self.out / "review.csv").write_text(review)
        self.run()


def hold(number, examples, steps):
    # A history is short enough to read, and shrinking one takes minutes.
    chosen = settings(max_examples=examples, stateful_step_count=steps, phases=[Phase.generate])
    run_state_machine_as_test(seed(number)(Study), settings=chosen)


def test_each_photo_keeps_what_is_its_own():
    hold(24, examples=6, steps=12)


@pytest.mark.full
def test_each_photo_keeps_what_is_its_own_in_many_more_histories():
    hold(25, examples=40, steps=20)


@pytest.fixture
def study():
    machine = Study()
    machine.begin()
    yield machine
    machine.teardown()


@pytest.mark.parametrize("typed", [False, True])
@pytest.mark.parametrize("more", [[], ["--overwrite"]])
def test_rejecting_a_duplicate_and_deleting_it_leaves_the_original(study, typed, more):
    shutil.copy(study.path("a/OS.png"), study.path("OS.png"))
    study.measure()
    study.write_decision("OS.png", "" if typed else study.fingerprint("OS.png"))
    study.measure()
    study.path("OS.png").unlink()
    study.run(*more)
    study.run()


def test_a_row_for_a_forgotten_photo_does_not_pass_to_its_namesake(study):
    study.write_decision("OD.png", "")
    study.measure()
    study.command("forget", study.out, "OD.png")
    study.path("OD.png").unlink()
    del study.photos["OD.png"]
    study.run()


def test_a_row_that_stops_a_run_after_its_renames_costs_no_edit_decision_or_manifest_row(study):
    study.edit(0)
    study.reject(1, typed=True)
    review = (study.out / "review.csv").read_text()
    study.write_decision("a/OS.png", study.fingerprint("OD.png"))
    for old, new in (("OD.png", "1.png"), ("a/OD.png", "2.png")):
        study.path(old).rename(study.path(new))
        study.photos[new] = study.photos.pop(old)
    assert "the name of a/OS.png and the fingerprint of 1.png" in study.measure()[1]
    (study.out / "review.csv").write_text(review)
    study.run()


@pytest.mark.parametrize("renamed", [True, False])
def test_forget_finds_the_row_that_a_stopped_run_has_left_in_the_table(study, renamed):
    study.path("OD.png").rename(study.path("1.png") if renamed else study.top / "1.png")
    with mock.patch("retseg.batch.run.write_results", side_effect=KeyboardInterrupt):
        study.measure()
    assert study.command("forget", study.out, "1.png" if renamed else "OD.png")[0] == 0
    assert list(rows_of(study.out)) == ["a/OD.png", "a/OS.png"]


def test_a_photo_is_decoded_once_and_known_by_that_hash(cli, photo):
    save(Path("in/0.jpg"), photo)
    save(Path("in/1.png"), photo)
    write_dicom(Path("in/2.dcm"), np.asarray(photo), PatientOrientation="F\\R")
    with (
        mock.patch("retseg.images.picture_hash.decode_photo", wraps=decode_photo) as decoding,
        mock.patch("retseg.images.reading.decode_photo", decoding),
    ):
        cli("segment", "in", "--out", "out", "--model", "disc")
    assert decoding.call_count == 3
    with open_journal(Path("out")) as journal:
        assert [entry.picture for _, entry in journal] == list(map(picture_digest, sorted(Path("in").iterdir())))


def test_the_hash_does_not_depend_on_how_the_photo_was_read(eye, tmp_path):
    grey = write_dicom(tmp_path / "1", np.asarray(eye)[..., 1], "MONOCHROME2", WindowCenter=90, WindowWidth=99)
    for path in (grey, save(tmp_path / "1.jpg", eye.resize((3200, 64)))):
        read_photo(hashed := HashedPhoto(path))
        assert hashed.digest == picture_digest(path)


def test_of_two_copies_that_go_at_once_neither_is_taken_for_the_renamed_one(study):
    shutil.copy(study.path("OD.png"), study.path("copy.png"))
    study.write_decision("copy.png", "")
    study.measure()
    study.path("copy.png").unlink()
    study.path("OD.png").rename(study.path("right.png"))
    status, said = study.measure()
    assert (status, "right.png may be any of OD.png, copy.png" in said) == (2, True)
    study.command("forget", study.out, "copy.png")
    study.photos["right.png"] = study.photos.pop("OD.png")
    study.run()


def test_after_a_swap_overwrite_measures_each_under_its_name_and_keeps_the_edit(study):
    save(study.mask("a/OD.png"), mask_of(200))
    study.measure()
    right, left = study.photos["a/OD.png"], study.photos["a/OS.png"]
    right.picture, left.picture = left.picture, right.picture
    take(study.path("a/OD.png"), right.picture)
    take(study.path("a/OS.png"), left.picture)
    study.run("--overwrite")
    assert files(study.out / "replaced-edits") == ["disc/a/OD.png"]


def test_masks_that_are_swapped_alone_stop_the_run_and_a_copied_one_is_an_edit(study):
    shutil.copy(study.mask("a/OD.png"), study.mask("OD.png"))
    study.photos["OD.png"].edit = study.photos["a/OD.png"].picture
    study.run()
    for old, new in (("OD", "spare"), ("OS", "OD"), ("spare", "OS")):
        study.mask(f"a/{old}.png").rename(study.mask(f"a/{new}.png"))
    status, said = study.measure()
    assert (status, "disc/a/OD.png is of a/OS.png" in said) == (2, True)


def test_a_new_photo_in_a_subfolder_may_have_a_namesake_above(study):
    take(study.path("b/OD.png"), 50)
    study.photos["b/OD.png"] = Photo(50)
    study.run(below="b")


def test_an_edit_is_not_given_to_a_later_photo_of_that_name_nor_forgotten_with_it(study):
    save(study.mask("OD.png"), mask_of(200))
    study.path("OD.png").unlink()
    study.measure()
    study.path("a/OS.png").rename(study.path("OD.png"))
    study.photos["OD.png"] = study.photos.pop("a/OS.png")
    study.run()
    assert "of-earlier-photos/disc/OD.png is yours" in study.command("forget", study.out, "OD.png")[1]
    assert files(study.out / "replaced-edits") == ["of-earlier-photos/disc/OD.png"]


@pytest.mark.parametrize("changed", ["overlays/OD.jpg", "columns.csv", "report.html"])
def test_no_file_that_a_user_changed_is_overwritten(study, changed):
    (study.out / changed).write_text("my notes")
    study.run("--pixel-size-um", "50")
    kept = [name for name in files(study.out) if (study.out / name).read_bytes() == b"my notes"]
    assert len(kept) == 1 and kept != [changed]


def test_a_mask_from_another_run_is_an_edit_and_is_kept_if_it_came_before_its_photo(study):
    take(study.top / "other/1.png", 77)
    study.command("measure", study.top / "other", "--out", study.top / "other-out", "--model", "disc")
    for name in ("OD.png", "new.png"):
        shutil.copy(study.top / "other-out/disc/1.png", study.mask(name))
    take(study.path("new.png"), 50)
    study.photos |= {"OD.png": replace(study.photos["OD.png"], edit=77), "new.png": Photo(50)}
    assert "replaced-edits/disc/new.png" in study.measure()[1]
    study.check()
    for kept in (study.mask("OD.png"), study.out / "replaced-edits/disc/new.png"):
        assert kept.read_bytes() == (study.top / "other-out/disc/1.png").read_bytes()


def test_masks_that_a_stopped_run_wrote_are_not_taken_for_edits(study):
    study.photos["OD.png"].picture = 50
    take(study.path("OD.png"), 50)
    with mock.patch("retseg.batch.job.write_picture", side_effect=KeyboardInterrupt):
        study.measure()
    study.run()
    with open_journal(study.out) as journal:
        assert (journal.get("OD").edits, (study.out / "replaced-edits").exists()) == ({}, False)


def test_permissions_and_times_measure_nothing_again(study):
    study.analyse.reset_mock()
    for path in study.project.rglob("*.png"):
        path.chmod(0o640)
        os.utime(path, (1e9, 1e9))
    study.run()
    assert not study.analyse.called


@pytest.mark.parametrize("moved", ["photos", "out", "both"])
@pytest.mark.parametrize("noticed", [False, True])
def test_overwrite_clears_a_removed_photo_after_folders_were_moved(study, moved, noticed):
    study.path("a/OS.png").unlink()
    del study.photos["a/OS.png"]
    if noticed:
        study.run()
    photos = study.path("")
    if moved != "out":
        photos = photos.rename(study.project / "renamed")
    if moved != "photos":
        (study.top / "far/away").mkdir(parents=True)
        study.out.rename(study.top / "far/away/out")
        study.project = study.top / "far/away"
    study.folder = photos
    assert "a/OS.png. Their masks and pictures have been removed" in study.measure("--overwrite")[1]
    study.check()
    assert [name for name in files(study.out) if "OS" in name] == []


def test_a_photo_in_a_drives_bin_is_removed_and_not_renamed(study):
    study.path("#recycle").mkdir()
    study.path("OD.png").rename(study.path("#recycle/OD.png"))
    del study.photos["OD.png"]
    study.run()


def test_one_copy_from_a_missing_drive_removes_no_other_photo(study):
    study.path("").rename(study.top / "unmounted")
    study.folder = "desk"
    take(study.path("OD.png"), study.photos["OD.png"].picture)
    study.run("--overwrite")


def test_a_pictures_hash_ignores_metadata_but_not_a_turn(photo, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 3
    options = [{}, {"comment": "Jane Doe"}, {"exif": exif}]
    jpegs = [save(tmp_path / f"{number}.jpg", photo, **one) for number, one in enumerate(options)]
    dicoms = [
        write_dicom(tmp_path / f"{number}.dcm", np.asarray(photo.rotate(turn)), PatientID=str(number))
        for number, turn in enumerate((0, 0, 180))
    ]
    for paths in (jpegs, dicoms):
        plain, labelled, turned = map(picture_digest, paths)
        assert plain == labelled != turned


def test_matching_renamed_folders_of_namesakes_takes_linear_work(tmp_path):
    def calls(count):
        root, entries = tmp_path / str(count), {}
        for number in range(count):
            take(root / f"new{number}/OD.png", number)
        inputs = list_inputs([root])
        for number, one in enumerate(inputs):
            where = located(root / f"old{number}/OD.png", root, tmp_path)
            file = file_digest(one.path)
            entries[f"old{number}/OD"] = Entry(image=f"old{number}/OD.png", status="ok", file=file, **where)
        with cProfile.Profile() as profile:
            same = Identities(inputs, entries, tmp_path).same
        assert list(map(same.get, entries)) == inputs
        return sum(line.callcount for line in profile.getstats())

    assert calls(240) < 5 * calls(60)
