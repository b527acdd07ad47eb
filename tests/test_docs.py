import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps
from scipy import ndimage
from shapes import band, ellipse
from support import ROOT, dice, run_device_example, save

import retseg
from experiments.tables import PAGES, with_tables
from retseg.inference.steps.base import Draft
from retseg.measures import arc_over_chord, centrelines, measure_fundus
from retseg.reasons import Code, Weight
from retseg.training.augment.patch import Patch


def example(page, holding=""):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    (code,) = (block for block in blocks if holding in block)
    return code


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_tables_are_current_and_links_lead_somewhere(page):
    text = page.read_text()
    assert with_tables(text) == text
    assert [link for link in re.findall(r"\]\(([^)#:]+)[)#]", text) if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_anchors_lead_to_headings(page):
    def anchors(path):
        headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
        return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]

    links = re.findall(r"\]\(([^)#:]*)#([^)]+)\)", page.read_text())
    assert [link for link in links if link[1] not in anchors(page.parent / link[0] if link[0] else page)] == []


def test_each_flag_is_explained_once():
    rows = re.findall(r"^\| (`.*?) \|", (ROOT / "docs/measuring.md").read_text(), re.MULTILINE)
    named = [name for row in rows for name in re.findall(r"`(\w+)`(\*?)", row)]
    for code in (code for code in Code if code.is_flag):
        assert named.count((code, "*" if code.weight is Weight.SUSPICION else "")) == 1, code


@pytest.mark.full
def test_the_example_in_plain_keras():
    exec(example("training.md", "losses.Dice"), names := {})
    history = names["model"].history.history
    assert history["loss"][1] < history["loss"][0]
    assert len(history) == 3


def test_the_training_script(data, fundus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data.rename("my-data")
    names = {}
    exec(
        example("training.md", "retseg.patches").replace("epoch=200", "epoch=3").replace("epochs=10", "epochs=2"), names
    )
    history = names["model"].history.history
    assert history["loss"][1] < history["loss"][0]
    assert len(history["val_dice"]) == 2
    assert retseg.load("mine.tflite")(fundus.photo).mask.shape == (512, 512)


@pytest.mark.full
def test_the_script_with_an_own_model(cli, data):
    data.rename("my-data")
    exec(example("training.md", "retseg.train").replace("steps=400", "steps=20"), names := {})
    assert "dice" in names["scores"]["my-data-test"]
    assert names["model"].count_params() == 1233
    assert cli("export", "runs/mine", "--size", "64x96", "--out", "mine.tflite").status == 0


def test_the_examples_of_a_step_a_measure_and_an_augmentation(monkeypatch):
    names = {}
    for code in re.findall(r"```python\n(.*?)```", (ROOT / "docs/development.md").read_text(), re.DOTALL):
        exec(code, names)
    ring = Draft(None, {}, {"disc": ellipse(30, 30, 40) & ~ellipse(9, 9, 40)})
    assert np.array_equal(names["FillHoles"]()(ring, None, None).masks["disc"], ellipse(30, 30, 40))
    monkeypatch.setattr("retseg.measures.catalogue.MEASURES", {"Vessels": [names["WIDEST"]]})
    assert measure_fundus({"vessels": band(7, 30, 200)}).values["widest_vessel_px"] == pytest.approx(7, abs=1)
    patch = Patch(np.eye(3, dtype=np.float32)[None], np.zeros((1, 3, 1)), {})
    names["Fade"]()(patch, np.random.default_rng(0))
    assert 0.5 < np.ptp(patch.photo) < 1


def test_the_segmenting_example(fundus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(Path("eye.jpg"), fundus.photo, quality=95)
    names = {}
    exec(example("measuring.md", "retseg.load"), names)
    assert dice(names["mask"], fundus.mask) > 0.8


def test_the_measuring_example(fundus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # At the example's 6.5 µm, no eye is as small as 512 px.
    save(Path("eye.jpg"), Image.fromarray(fundus.photo).resize((1024, 1024)), quality=95)
    names = {}
    exec(example("measuring.md", "retseg.measure"), names)
    assert names["eye"].values["calibre_um"] == pytest.approx(2 * 6.5 * centrelines(fundus.mask).mean_width, rel=0.1)
    assert names["eye"].values["tortuosity"] == pytest.approx(arc_over_chord(names["lines"]), rel=0.02)


def test_the_device_example_agrees_with_segment_on_a_raw_frame(cli):
    photo = np.asarray(ImageOps.pad(Image.open(ROOT / "assets/retina.jpg"), (640, 480)))
    noise = np.random.default_rng(0).integers(8, 12, photo.shape, np.uint8)
    frame = save(Path("frame.png"), np.maximum(photo, noise))
    assert cli("export", "vessels", "--int8", "--size", "816x1088", "--out", "vessels.tflite").status == 0
    mask, result = run_device_example("vessels.tflite", frame), retseg.load("vessels")(frame)
    assert dice(mask, result.mask) > 0.95
    # Not all that lies outside the round field: a true vessel runs through the camera's notch.
    surround = ~ndimage.binary_dilation(photo[..., 0] > 30, iterations=2)
    assert (mask & surround).sum() < 0.001 * mask.sum()
