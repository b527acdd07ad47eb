import numpy as np
import pytest
from support import TINY, write_sections

import retseg
from retseg.inference.steps import CloseUp, DropFaintParts
from retseg.training.experiment import read_experiment
from retseg.training.saved import copy_weights


@pytest.mark.parametrize("name", ["light", "msfa", pytest.param("hrnet-ocr", marks=pytest.mark.full)])
def test_a_class_keeps_its_part_of_the_head(name):
    old, new = (retseg.build(name, 3, task="overlapping", **TINY[name]) for _ in range(2))
    photo = np.random.default_rng(0).random((2, 32, 32, 3), "float32")
    assert copy_weights(old, new, (("a", "b", "c"), ("c", "a", "b"))) == 0
    np.testing.assert_allclose(new(photo), np.asarray(old(photo))[..., [2, 0, 1]], atol=1e-4)


def test_the_parents_steps_thresholds_and_terms_are_kept(data):
    (data / "classes.toml").write_text('classes = ["haemorrhages"]')
    parent = retseg.load("lesions").card.but(thresholds={"haemorrhages": 0.3, "hard_exudates": 0.6})
    steps = read_experiment(None, {"start_from": "lesions"}).card.steps
    card = retseg.card_for(retseg.read_dataset(data), parent=parent, steps=steps)
    assert steps == parent.steps
    assert card.steps == (DropFaintParts(least_peak=0.93, per="class", classes=("haemorrhages", "hard_exudates")),)
    assert card.thresholds == {"haemorrhages": 0.3}
    assert card.terms == parent.terms
    assert "research only" in card.terms


def test_a_step_that_cannot_follow_the_new_classes_is_left_out_and_named(tmp_path, capsys):
    card = retseg.card_for(retseg.read_dataset(write_sections(tmp_path)), parent=retseg.load("lesions").card)
    assert card.steps == ()
    assert "Leaving out the step drop-faint-parts" in capsys.readouterr().err


def test_settings_change_what_is_inherited():
    assert read_experiment(None, {"start_from": "artery-vein", "card": {"steps": []}}).card.steps == ()
    changes = {"start_from": "disc", "card": {"steps": [{"kind": "close-up", "side_px": 96}]}}
    changes["augment"] = {"degrade": {"chance": 0.9}, "warp": {"scale": 2}}
    experiment, earlier = read_experiment(None, changes), retseg.load("disc").card.training["augment"]
    assert experiment.card.steps == (CloseUp(side_px=96),)
    assert (experiment.augment.degrade.chance, experiment.augment.warp.scale) == (0.9, 2)
    assert experiment.augment.haloes.chance == earlier["haloes"]["chance"] > 0
    magnified = retseg.load("vessels").card.training["augment"]["magnify"]["chance"]
    assert read_experiment(None, {"start_from": "vessels"}).augment.magnify.chance == magnified > 0


def test_norms_that_were_frozen_stay_so():
    assert read_experiment(None, {"start_from": "retina"}).frozen_norms
    assert not read_experiment(None, {"start_from": "vessels"}).frozen_norms


def test_a_parent_from_before_an_option_is_tuned_without_it(monkeypatch):
    parent = retseg.load("vessels").card.but(architecture="msfa", options={"attention": False})
    monkeypatch.setattr("retseg.training.experiment.read_card", lambda name: parent)
    assert read_experiment("msfa", {"start_from": "older"}).options == {"attention": False}


@pytest.mark.full
def test_the_overview_learns_with_its_lettering_and_keeps_its_outputs(cli, data):
    (data / "classes.toml").write_text('classes = ["lettering"]')
    rows = [f"{path.name},1,1,1,fundus,left,blurred,9,9,30,30" for path in sorted(data.glob("images/*"))]
    header = "image,quality,clarity,visibility,kind,eye,fault,disc_x_px,disc_y_px,fovea_x_px,fovea_y_px"
    (data / "labels.csv").write_text("\n".join([header, *rows]))
    assert cli("train", "--from", "overview", "--data", data, "--out", "run", "--steps", 2, "--no-test").status == 0
    assert retseg.load("run").card.outputs == retseg.load("overview").card.outputs
