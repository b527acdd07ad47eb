import re
from pathlib import Path

import pytest
from support import ROOT, dice, save

import retseg
from experiments.tables import PAGES, with_tables


def example(page):
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    return code


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_tables_are_current_and_links_lead_somewhere(page):
    text = page.read_text()
    assert with_tables(text) == text
    assert [link for link in re.findall(r"\]\(([^)#:]+)[)#]", text) if not (page.parent / link).exists()] == []


def test_the_training_script(data, fundus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data.rename("my-data")
    names = {}
    exec(example("training.md").replace("epoch=200", "epoch=3").replace("epochs=10", "epochs=2"), names)
    history = names["model"].history.history
    assert history["loss"][1] < history["loss"][0]
    assert len(history["val_dice"]) == 2
    assert retseg.load("mine.tflite")(fundus.photo).mask.shape == (512, 512)


def test_the_segmenting_and_device_examples(cli, fundus):
    save(Path("eye.jpg"), fundus.photo, quality=95)
    cli("export", "vessels", "--size", "512x512", "--out", "vessels.tflite")
    for page in ("segmenting.md", "exporting.md"):
        names = {}
        exec(example(page), names)
        assert dice(names["mask"], fundus.mask) > 0.8
