import os
from pathlib import Path

import numpy as np
import pytest
from patches import finished
from support import ROOT, TINY

import retseg
from experiments import tables
from retseg.models.architectures import ARCHITECTURES
from retseg.training.building import default_options, loss_for, network
from retseg.training.cutting import PatchCutter
from retseg.training.experiment import read_experiment
from retseg.training.optimisers import optimiser_for

FILES = sorted(
    path for path in ROOT.glob("experiments/**/*.toml") if "classes" not in path.parts and path.stem != "recipe"
)


@pytest.fixture(scope="module")
def dataset(generated):
    return retseg.read_dataset(generated)


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_every_architecture_has_a_recipe(name):
    assert read_experiment(name).model == name


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_step_of_each_experiment_at_a_reduced_size(path, dataset):
    assert f"retseg train {path.relative_to(ROOT).as_posix()}" in path.read_text()
    changes = {"start_from": None, "patches": {"size": 32, "batch": 2, "mistakes": 0}}
    experiment = read_experiment(str(path), changes)
    assert experiment.data
    assert all(Path(os.path.normpath(source.path)).parent == ROOT / "data" for source in experiment.data)
    experiment = experiment.but(options=experiment.options | TINY[experiment.model])
    model = network(experiment.model, 1, experiment.options)
    model.compile(optimiser_for(experiment, 0), loss_for(experiment.loss, "binary"), run_eagerly=True)
    before = model.trainable_weights[-1].numpy()
    card = retseg.card_for(dataset, scaling=experiment.scaling.but(field_px=(64, 256)))
    assert np.isfinite(model.train_on_batch(*finished(PatchCutter(dataset, experiment, card))))
    assert not np.array_equal(before, model.trainable_weights[-1])


def test_a_table_is_written_anew_beside_the_others_in_its_file(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "ROOT", tmp_path)
    (tmp_path / "experiments").mkdir()
    for name, dice in (("short", 0.5), ("ablation", 0.6), ("short", 0.7)):
        tables.write_scores(f"scores:{name}", [{"dice": dice}])
    assert tables.read_scores("scores:short") == [{"table": "short", "dice": "0.7"}]
    assert tables.read_scores("scores:ablation") == [{"table": "ablation", "dice": "0.6"}]


def test_a_default_window_holds_a_patch_that_is_pooled_over():
    larger = {"patches": {"size": [512, 128]}}
    assert read_experiment("msfa", larger).window.size == (512, 480)
    assert read_experiment("msfa", larger | {"window": {"size": [64, 64]}}).window.size == (64, 64)


def test_the_window_is_the_patch_unless_its_size_is_given():
    assert read_experiment("fpn", {"window": {"overlap": 0.5}}).window.size == (128, 128)


@pytest.mark.parametrize("name", ["msfa", "dual-attention", "fpn"])
def test_a_papers_recipe_builds_the_network_as_published(name):
    published = default_options(name)
    assert published | read_experiment(str(ROOT / f"experiments/papers/{name}/paper.toml")).options == published


@pytest.mark.parametrize("name", ["msfa", "fpn", "plain-fpn", "unet", "pspnet", "deeplabv3"])
def test_a_default_run_thaws_its_encoder(name):
    experiment = read_experiment(name)
    assert experiment.thaw_step < experiment.steps


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(("name", "option"), [("msfa", "normalised"), ("fpn", "bilinear_head")])
def test_a_recipes_options_reach_a_users_file_but_not_a_stored_run(tmp_path, name, option, version):
    (file := tmp_path / "experiment.toml").write_text(f'model = "{name}"')
    assert read_experiment(str(file)).options == {option: True}
    file.write_text(f'format_version = {version}\nmodel = "{name}"\n[options]')
    assert read_experiment(str(file)).options == {}
