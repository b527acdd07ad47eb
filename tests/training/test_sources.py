"""What an experiment's data entries can hold: weights, soft masks, a teacher, and points, labels and scores."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from patches import finished
from PIL import Image
from support import read_rows, save, write_discs, write_sections

import retseg
from retseg.datasets import combine
from retseg.images.frame import Scaling
from retseg.inference.outputs import Label, Point, Score
from retseg.training.cutting import PatchCutter
from retseg.training.experiment import read_experiment
from retseg.training.sources import Source

OUTPUTS = [
    Label(name="eye", choices=("left", "right"), swaps=("left", "right")),
    Point(name="spot"),
    Score(name="glow"),
]
STILL = {"warp": {"chance": 0}, "flip": {"chance": 0}, "colour": {"chance": 0}}


def batch(*sources, outputs=(), scaling=None, augment=STILL, **patches):
    data = combine([Source(**source).dataset(outputs) for source in sources])
    card = retseg.card_for(data, outputs=outputs, scaling=scaling or Scaling(field_px=(64, 512)))
    experiment = read_experiment("light", {"patches": patches, "augment": augment})
    return card, *finished(PatchCutter(data, experiment, card))


def write_spots(folder, count=12):
    """Blotchy pictures without masks. The red spot lies on the side that `eye` names, and `glow` is their blue."""
    lines = ["image,eye,spot_x_px,spot_y_px,glow"]
    for seed in range(count):
        rng, side = np.random.default_rng(seed), seed % 2
        x, y, glow = rng.integers(10, 20) + 34 * side, rng.integers(14, 34), rng.integers(11) / 10
        pixels = np.zeros((48, 64, 3), np.uint8)
        pixels[..., 1] = Image.fromarray(rng.integers(100, size=(6, 8), dtype=np.uint8)).resize((64, 48))
        pixels[y - 3 : y + 3, x - 3 : x + 3, 0], pixels[..., 2] = 255, 255 * glow
        save(folder / "images" / f"{seed}.png", pixels)
        lines.append(f"{seed}.png,{('Left', 'right')[side]},{x},{y},{glow}")
    (folder / "labels.csv").write_text("\n".join(lines))
    return folder


def test_the_classes_are_the_union_and_weights_share_the_patches(generated, tmp_path):
    discs = {"path": str(write_discs(tmp_path / "discs", range(20, 23))), "weight": 3}
    card, _, targets = batch(discs, {"path": str(generated)}, size=16, batch=200, focus=0)
    assert (card.classes, card.task) == (("vessels", "disc", "cup"), "overlapping")
    known = (targets >= 0).all(axis=(1, 2))
    assert {tuple(row) for row in known} == {(True, False, False), (False, True, True)}
    assert known[:, 1].mean() == pytest.approx(0.75, abs=0.08)


def test_exclusive_classes_have_no_union(tmp_path):
    one = Source(path=str(write_sections(tmp_path / "one"))).dataset()
    other = Source(
        path=str(write_sections(tmp_path / "two")), classes={"a": 1, "b": 2}, ignore=255, fundus=False
    ).dataset()
    with pytest.raises(retseg.RetsegError, match='task = "overlapping"'):
        combine([one, other])


def test_a_soft_mask_gives_its_grey_levels(data):
    for path in data.glob("masks/*"):
        save(path, np.pad(np.full((150, 150), 77, np.uint8), 21))
    _, _, targets = batch({"path": str(data), "soft": True, "classes": ["haze"]}, size=32, batch=8)
    assert targets.max() == pytest.approx(0.3, abs=0.01)


def test_a_teacher_labels_plain_photos_and_passes_on_its_terms(generated, fundus, tmp_path):
    photo, teacher = save(tmp_path / "plain/a.png", fundus.photo), retseg.load("vessels")
    taught = {"path": str(photo.parent), "teacher": "vessels", "weight": 1e6}
    card, _, targets = batch(taught, {"path": str(generated)}, size=512, batch=1)
    expected = teacher(photo).probabilities["vessels"]
    assert targets.sum() == pytest.approx(expected.sum(), rel=0.02)
    assert ((targets > 0.1) & (targets < 0.9)).sum() > 1000
    assert card.terms == teacher.card.terms
    assert set(card.trained_on) > set(teacher.card.trained_on)
    with pytest.raises(retseg.RetsegError, match="to validate on"):
        batch(taught)
    with pytest.raises(retseg.RetsegError, match="choose from vessels"):
        batch(taught | {"classes": ["disc"]})


def test_points_move_with_the_warps_and_sides_swap_in_a_mirror(tmp_path):
    source, whole = {"path": str(write_spots(tmp_path))}, Scaling(fundus=False, resize=(48, 48))
    card, photos, targets = batch(
        source, outputs=OUTPUTS, scaling=whole, augment={"colour": {"chance": 0}}, size=48, batch=40
    )
    assert card.planes == ("spot", "eye=left", "eye=right", "glow")
    for photo, planes in zip(photos, targets, strict=True):
        red, peak = (np.argwhere(plane > plane.max() / 2).mean(axis=0) for plane in (photo[..., 0], planes[..., 0]))
        assert peak == pytest.approx(red, abs=1)
        assert planes[0, 0, 1:] == pytest.approx([float(red[1] < 24), float(red[1] > 24), photo[24, 24, 2]], abs=0.01)


def test_an_empty_cell_is_unknown_and_none_is_absent(tmp_path):
    table = write_spots(tmp_path, 4) / "labels.csv"
    table.write_text("image,eye,spot_x_px,spot_y_px,glow\n" + "".join(f"{n},,none,,0.5\n" for n in range(4)))
    _, _, targets = batch({"path": str(tmp_path)}, outputs=OUTPUTS, scaling=Scaling(fundus=False), size=32)
    assert (targets == [0, -1, -1, 0.5]).all()
    table.write_text("image,eye,spot_x_px,spot_y_px,glow\n0,up,,,\n1,,3,,\n2,,,,7")
    with pytest.raises(retseg.RetsegError, match=r"(?s)left or right.*x and y.*from 0 to 1"):
        Source(path=str(tmp_path)).dataset(OUTPUTS)


def test_an_unpacked_archive_keeps_its_table(tmp_path):
    (write_spots(tmp_path / "archive/train", 4) / "labels.csv").rename(tmp_path / "archive/labels.csv")
    assert [one.values["eye"] for one in Source(path=str(tmp_path)).dataset(OUTPUTS).samples] == ["left", "right"] * 2


OVERVIEW = """
model = "light"
options = { widths = [8, 8, 8, 8], residual_from = 3, contrast_px = 0 }
steps = 250
epochs = 2
optimiser.learning_rate = 0.02
scaling = { fundus = false, resize = [32, 32] }
augment.colour.chance = 0
card.outputs = [
    { kind = "label", name = "eye", choices = ["left", "right"], swaps = ["left", "right"] },
    { kind = "point", name = "spot" },
    { kind = "score", name = "glow" },
]

[[data]]
path = "spots"
"""


def test_a_set_without_masks_trains_and_its_run_repeats_from_anywhere(cli, monkeypatch):
    write_spots(Path("project/spots"), 30)
    Path("project/overview.toml").write_text(OVERVIEW)
    assert cli("train", "project/overview.toml", "--out", "project/run").status == 0
    model, row = retseg.load("project/run"), read_rows(Path("project/spots/labels.csv"))[3]
    figures, found = model.card.scores["spots/val"], model("project/spots/images/3.png").values
    assert set(figures) == {"label_eye", "point_spot", "score_glow", "mean"}
    assert min(figures.values()) > 0.7
    assert found["eye"] == "right"
    assert found["spot"] == pytest.approx([float(row["spot_x_px"]), float(row["spot_y_px"])], abs=2)
    assert found["glow"] == pytest.approx(float(row["glow"]), abs=0.15)
    assert read_experiment(None, {"start_from": "project/run"}).card.outputs == model.card.outputs

    monkeypatch.chdir(shutil.move("project", "moved"))
    assert "already finished" in cli("train", "run/experiment.toml", "--out", "run").err
    Path("spots/labels.csv").write_text(Path("spots/labels.csv").read_text().replace("right", "left", 1))
    assert "other labels" in cli("train", "run/experiment.toml", "--out", "run").err


def test_data_on_the_command_line_replaces_the_files(tmp_path):
    (tmp_path / "kinds.toml").write_text('classes = ["disc"]')
    (file := tmp_path / "e.toml").write_text(
        'model = "light"\n[[data]]\npath = "a"\nweight = 2\nclasses = "kinds.toml"'
    )
    experiment = read_experiment(str(file))
    assert experiment.data == (Source(path=str(tmp_path / "a"), weight=2, classes=["disc"]),)
    moved, other = read_experiment(str(file), data=[Path("elsewhere/a"), Path("b")]).data
    assert (moved, other) == (Source(path="elsewhere/a", weight=2, classes=["disc"]), Source(path="b"))
    (tmp_path / "kinds.toml").unlink()
    assert read_experiment(str(file), data=[Path("b")]).data == (other,)
    file.write_text('model = "light"\ndata = "a"')
    with pytest.raises(retseg.RetsegError, match="entry of its own"):
        read_experiment(str(file))
