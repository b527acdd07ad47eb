"""The public data sets, and the shipped preset on them."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image, ImageFilter
from scipy import ndimage
from support import ROOT, dice, pooled, run_device_example, save, statuses

import retseg
from retseg.datasets.reading import list_dataset
from retseg.images.field import find_field
from retseg.images.labels import read_label
from retseg.images.reading import read_photo

pytestmark = pytest.mark.full

SPLITS = {"DRIVE": (16, 4, 20), "STARE": (8, 2, 10), "CHASE_DB1": (6, 2, 20), "HRF": (12, 3, 30)}
SPLITS["IDRiD_A_Segmentation.zip"] = (46, 8, 27)
SPLITS |= {"RITE": SPLITS["DRIVE"], "HRF_AV_GT": SPLITS["HRF"]}
# Runs a script. Pillow 13.1 cuts an image short that it is handed as a `GzipFile`.
WITH_FILES_UNZIPPED = """import gzip, io, runpy, sys
gzip.open = lambda path, mode: io.BytesIO(gzip.decompress(path.read_bytes()))
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")"""
FLOORS = {"DRIVE": 0.81, "STARE": 0.78, "CHASE_DB1": 0.78, "HRF": 0.78}


@pytest.mark.parametrize("name", SPLITS)
def test_public_sets_have_their_splits(shared, name):
    data = list_dataset(shared / "data" / name)
    assert (len(data.train), len(data.val), len(data.test)) == SPLITS[name]
    assert all(sample.labels for sample in data.samples)


@pytest.mark.parametrize(
    ("name", "task", "fundus"),
    [
        ("OCT_LAYERS", "exclusive", False),
        ("MoNuSeg", "binary", False),
        ("RGC", "binary", False),
        ("ORDS-small", "binary", True),
    ],
)
def test_own_folders_pass_the_check(shared, name, task, fundus):
    scheme = retseg.read_dataset(shared / "data" / name).scheme
    assert (scheme.task, scheme.fundus) == (task, fundus)


@pytest.mark.parametrize("name", FLOORS)
def test_found_fields_match_the_given_ones(shared, name):
    for sample in list_dataset(shared / "data" / name).train:
        assert dice(find_field(read_photo(sample.photo)).mask(), read_label(sample.field).foreground()) > 0.98


@pytest.mark.parametrize("name", FLOORS)
def test_the_preset_reaches_its_card_by_two_scorers(cli, shared, name):
    data = shared / "data" / name
    assert cli("segment", *(sample.photo for sample in list_dataset(data).test), "--out", "out").status == 0
    scorer = [
        sys.executable,
        "-c",
        WITH_FILES_UNZIPPED,
        shared / "tools/score.py",
        name.split("_")[0].lower(),
        "out/vessels",
    ]
    theirs = {
        metric: float(value) for metric, value in re.findall(r"(\w+)=(\S+)", subprocess.check_output(scorer, text=True))
    }
    assert cli("evaluate", "out", "--data", data, "--out", "scored").status == 0
    on_card = retseg.load("vessels").card.scores[f"{name}/test"]
    assert theirs["dice"] >= FLOORS[name]
    for metric in ("dice", "sensitivity", "cldice"):
        assert pooled(Path("scored"), metric) == pytest.approx(theirs[metric], abs=2e-4)
        assert on_card[metric] == pytest.approx(theirs[metric], abs=5e-4)


def test_the_second_observer_scores_as_published(cli, shared):
    cli("evaluate", shared / "data/DRIVE/test/2nd_manual", "--data", shared / "data/DRIVE", "--out", "scored")
    assert pooled(Path("scored")) == pytest.approx(0.789, abs=1e-3)


def test_the_device_example_agrees_with_segment_on_a_large_photo(cli, shared):
    photo = shared / "data/HRF/images/05_h.jpg"
    assert cli("export", "vessels", "--int8", "--size", "1008x1504", "--out", "vessels.tflite").status == 0
    assert dice(run_device_example("vessels.tflite", photo), retseg.load("vessels")(photo).mask) > 0.95


def test_the_device_file_marks_nothing_in_a_cameras_own_surround(cli, shared):
    assert cli("export", "vessels", "--out", "vessels.tflite").status == 0
    device = retseg.load("vessels.tflite").as_device()
    for sample in (one for name in FLOORS for one in list_dataset(shared / "data" / name).val):
        mask, surround = device(sample.photo).mask, ~read_label(sample.field).foreground()
        assert (mask & ndimage.binary_erosion(surround, iterations=12, border_value=1)).sum() < 0.002 * mask.sum()


@pytest.mark.parametrize(
    ("preset", "folder", "name", "classes"),
    [
        ("retina", "RITE", "RITE", None),
        ("disc", "ORDS-small", "ORDS-small", None),
        ("disc", "Drishti-GS1-crops", "Drishti-GS1-crops", "drishti.toml"),
        ("retina", "IDRiD_A_Segmentation.zip", "IDRiD", None),
    ],
)
def test_the_other_presets_reach_their_cards(cli, shared, preset, folder, name, classes):
    more = ["--classes", ROOT / "experiments/data/classes" / classes] if classes else []
    assert cli("evaluate", preset, "--data", shared / "data" / folder, "--out", "scored", *more).status == 0
    on_card = retseg.load(preset).card.scores[f"{name}/test"]
    for metric in ("dice", "aupr"):
        assert pooled(Path("scored"), metric) == pytest.approx(on_card[metric], abs=2e-3)


def test_other_kinds_of_image_are_flagged_unless_their_mask_is_right(cli, shared):
    cli("measure", shared / "data/other-kinds", "--out", "measured")
    assert set(statuses("measured").values()) == {"flagged"}
    cli("segment", shared / "data/other-kinds", "--out", "out")
    assert [name for name, status in statuses("out").items() if status == "ok"] == ["autofluorescence.jpg"]


def test_ordinary_photos_pass_and_ruined_copies_do_not(cli, shared):
    for name in FLOORS:
        for sample in list_dataset(shared / "data" / name).val:
            photo = read_photo(sample.photo)
            photo = photo.reduce(1 + photo.width // 2000)
            save(Path("good", f"{sample.name}.bmp"), photo)
            save(Path("bad", f"{sample.name}-dark.bmp"), photo.point(lambda level: level // 20))
            save(Path("bad", f"{sample.name}-blurred.bmp"), photo.filter(ImageFilter.GaussianBlur(photo.width / 70)))
    for folder, status in (("good", "ok"), ("bad", "flagged")):
        cli("segment", folder, "--out", f"{folder}-out")
        assert set(statuses(f"{folder}-out").values()) == {status}


def test_a_hundred_megapixels(cli, eye):
    save(Path("huge.jpg"), eye.resize((10_000, 10_000), Image.Resampling.BILINEAR))
    assert cli("measure", "huge.jpg", "--out", "out").status == 0
    assert statuses("out") == {"huge.jpg": "ok"}
