import shutil

import numpy as np
import pytest
from PIL import Image
from shapes import band
from support import TINY, read_rows, save

import retseg
from experiments.data.sources import splits_of
from experiments.presets import __main__ as making
from experiments.presets import rules, ship, teachers
from experiments.presets.completed import Completed
from experiments.presets.overview.glimpses import Eyes
from experiments.presets.recipe import Recipe
from retseg.datasets.generated import generate_fundus
from retseg.presets import preset_folder
from retseg.training.experiment import read_experiment

EARLIER_STEPS = {"lesions@7d395b4": 29_200}


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """Its teachers are today's presets, so that no history is needed."""
    monkeypatch.setattr(teachers, "teacher_path", lambda name, work: name)
    monkeypatch.setattr("experiments.presets.recipe.teacher_path", lambda name, work: work / name)
    for seed, split in enumerate(("train", "train", "val", "val", "test")):
        drawn = generate_fundus(seed, 256)
        save(tmp_path / f"data/eyes/{split}/images/{seed}.png", drawn.photo)
        save(tmp_path / f"data/eyes/{split}/masks/{seed}.png", drawn.mask)
    (tmp_path / "work").mkdir()
    recipe = Recipe(
        teachers={"vessels": "vessels", "kinds": "artery-vein", "overview": "overview"},
        experiment={"scaling": {"field_px": [200, 300]}},
        stages=({},),
    )
    return recipe.workshop(tmp_path / "data", tmp_path / "work")


def test_every_shipped_network_has_a_recipe():
    assert set(making.RECIPES) == {file.parent.name for file in preset_folder("vessels").parent.glob("*/model.tflite")}


@pytest.mark.parametrize("name", making.RECIPES)
def test_a_recipe_describes_the_shipped_model(name, tmp_path, monkeypatch):
    monkeypatch.setattr("experiments.presets.recipe.teacher_path", lambda name, work: work / name)
    recipe, card = Recipe.from_toml(making.RECIPES[name]), retseg.load(name).card
    if released := recipe.experiment.get("start_from"):  # Today's stands in, so that no history is needed.
        shutil.copytree(preset_folder(name), tmp_path / released)
    first = read_experiment(str(recipe.write_stage(1, recipe.workshop(tmp_path, tmp_path))))
    assert (first.model, first.scaling) == (card.architecture, card.scaling)
    assert sum(stage["steps"] for stage in recipe.stages) + EARLIER_STEPS.get(released, 0) == card.training["steps"]
    assert (recipe.ship.steps or first.card.steps) == card.steps
    assert all(len(one.weights) == len(recipe.stages) for one in recipe.derived)


def test_completed_labels_know_only_what_something_speaks_for(shop):
    derived = Completed(name="eyes", classes={"vessels": 255}, vessels="labels", credit="Drawn", weights=(1,))
    derived.write(shop, slice(None))
    derived.finish(shop)
    data = retseg.read_dataset(derived.folder(shop))
    assert data.scheme.names == ("vessels", "arteries", "veins")
    assert (len(data.train), len(data.val), len(data.test)) == (2, 1, 0)
    vessels, arteries, veins = (
        np.asarray(Image.open(one), int) for one in map(data.train[0].labels.get, data.scheme.names)
    )
    assert vessels.any() and (np.maximum(arteries, veins) <= vessels).all()
    assert derived.but(lesions="absent").scheme(shop)["classes"][-1] == "soft_exudates"


def test_a_harmed_copy_gets_the_share_of_the_tree_that_is_left(shop, eye):
    for split in ("train", "val"):
        save(shop.data / "real" / split / "images/a.png", eye.resize((512, 512)))
    derived = Eyes(name="real", copies=24, credit="CC0", weights=(1,))
    derived.write(shop, slice(None))
    derived.finish(shop)
    rows = [row for row in read_rows(derived.folder(shop) / "labels.csv") if row["kind"] == "fundus"]
    shares = [float(row["visibility"]) for row in rows]
    assert max(shares) == 1 and min(shares) < 0.5
    assert {row["eye"] for row in rows} == {"left"}
    assert len(derived.originals(shop)) == 1


def test_a_coarse_label_adds_only_the_vessels_that_the_teacher_misses():
    found, missed = band(3, 0, 200).astype(np.float32), np.roll(band(9, 0, 200), 60, 0)
    joined = rules.joined((band(7, 0, 200) | missed).astype(np.float32), found)
    assert np.array_equal((joined > 0.5) & band(21, 0, 200), found > 0)
    assert (joined[missed] > 0.5).mean() > 0.7


def test_a_person_is_in_one_split():
    splits = splits_of([f"{number:02}" for number in range(12)] * 2)
    assert [name for name, split in splits.items() if split != "train"] == ["00", "01", "10", "11"]


@pytest.mark.full
def test_two_stages_become_a_preset_with_its_threshold_at_a_half(shop, tmp_path, monkeypatch, fundus):
    (file := tmp_path / "recipe.toml").write_text(f"""
        stages = [{{ steps = 120, epochs = 1 }}, {{ steps = 20, epochs = 1, frozen_norms = true }}]
        ship.thresholds.vessels = 0.2
        [experiment]
        model = "light"
        options.widths = {TINY["light"]["widths"]}
        optimiser.learning_rate = 0.02
        patches.size = 48
        scaling.field_px = [64, 512]
        data = [{{ path = "eyes" }}]
    """)
    monkeypatch.setitem(making.RECIPES, "tiny", file)
    monkeypatch.setattr(ship, "preset_folder", lambda name: tmp_path / name)
    monkeypatch.setattr(making, "score", lambda *arguments: None)
    making.make("tiny", shop.data, shop.work)
    shipped, run = retseg.load(tmp_path / "tiny"), retseg.load(shop.work / "tiny/stage-2")
    assert (shipped.card.precision, shipped.card.training["steps"]) == ("int8", 140)
    expected = run(fundus.photo).probabilities["vessels"] > 0.2
    assert shipped(fundus.photo).mask.sum() == pytest.approx(expected.sum(), rel=0.1)
