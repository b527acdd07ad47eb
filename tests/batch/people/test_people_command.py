"""People's visits through the commands, on a real photo."""

import shutil
from pathlib import Path

import pytest
from conftest import run_command
from PIL import Image
from support import files, read_rows, rows_of, save, statuses

from retseg.batch.record import copy_of_journal

MEASURE = ("measure", "in", "--out", "out", "--model", "vessels,overview")


@pytest.fixture(scope="module")
def measured(eye, tmp_path_factory):
    """John's second photo is upside down in a mirror, and so of no eye of his."""
    photo = eye.resize((600, 600), Image.Resampling.LANCZOS)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("study"))
        save(Path("in/jane/1.png"), photo)
        save(Path("in/jane/2.png"), photo.rotate(6, Image.Resampling.BICUBIC).resize((700, 700)))
        save(Path("in/john/1.png"), photo.resize((590, 590)))
        save(Path("in/john/2.png"), photo.transpose(Image.Transpose.FLIP_TOP_BOTTOM))
        rows = [f"{name}/{visit}.png;{name};2{visit}.03.2024;OS" for name in ("jane", "john") for visit in (1, 2)]
        Path("people.csv").write_text("\n".join(["Image;Person;Visit;Eye", *rows]))
        run_command(*MEASURE, "--manifest", "people.csv")
    return folder


@pytest.fixture
def study(cli, measured):
    shutil.copytree(measured, ".", dirs_exist_ok=True)


def alignments():
    with copy_of_journal(Path("out").resolve()) as journal:
        return len(journal.alignments())


def test_one_eye_aligns_and_a_mix_up_is_flagged_until_the_manifest_goes(cli, study):
    assert "2 ok, 2 flagged, 0 failed (4 were done before)" in cli(*MEASURE).err
    assert [(row["person"], row["aligned"]) for row in read_rows(Path("out/changes.csv"))] == [
        ("jane", "1"),
        ("john", "0"),
    ]
    assert [row["flags"] for row in rows_of("out").values()] == ["", "", "mix_up", "mix_up"]
    cli(*MEASURE, "--manifest", "none")
    assert (set(statuses("out").values()), alignments()) == ({"ok"}, 0)
    assert {"eyes.csv", "changes.csv"}.isdisjoint(files("out"))


@pytest.mark.parametrize("own_model", [False, True])
def test_a_forgotten_person_leaves_no_trace(cli, study, own_model):
    if own_model:
        record = Path("out/retseg.json")
        record.write_text(record.read_text().replace('"name": "vessels"', '"name": "mine"'))
    said = cli("forget", "out", "jane").err
    assert [name for name in files("out") if b"jane" in Path("out", name).read_bytes() + name.encode()] == []
    assert (alignments(), len(list(Path("out").rglob("*.npy")))) == (1, 2)
    assert ("eyes.csv has been removed" in said) == own_model
    assert own_model or [row["person"] for row in read_rows(Path("out/eyes.csv"))] == ["john"] * 2
