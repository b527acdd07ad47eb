from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from support import dice, pooled, read_rows, write_sections

import retseg
from retseg.datasets.conditions import CONDITIONS, degraded
from retseg.evaluation.robustness import evaluate_degraded
from retseg.images.field import find_field
from retseg.images.frame import Scaling
from retseg.inference.card import Card, Window, masks_of
from retseg.inference.segmenter import Segmenter


def harmed(fundus, seed=0):
    photo = Image.fromarray(fundus.photo)
    return {name: (np.asarray(image), lit) for name, image, lit in degraded(photo, find_field(photo), seed)}


def test_each_condition_changes_the_photo_and_the_seed_decides_how(fundus):
    first, again, other = (harmed(fundus, seed) for seed in (0, 0, 1))
    assert [name for name in CONDITIONS if np.array_equal(first[name][0], fundus.photo)] == ["clean"]
    assert all(np.array_equal(first[name][0], again[name][0]) for name in CONDITIONS)
    assert not np.array_equal(first["lesions"][0], other["lesions"][0])


@pytest.mark.parametrize("condition", ["narrow", "partly-lit", "text", "lesions", "glare", "red-free"])
def test_the_preset_marks_no_rim_lettering_or_lesion(fundus, condition):
    photo, lit = harmed(fundus)[condition]
    mask, truth = retseg.load("vessels")(photo).mask, fundus.mask & (True if lit is None else lit)
    assert dice(mask, truth) > 0.75
    assert (mask & ~ndimage.binary_dilation(fundus.mask, iterations=3)).sum() < 0.02 * mask.sum()


def test_evaluate_tabulates_and_shows_each_condition(cli, run, generated):
    assert cli("evaluate", run, "--data", generated, "--out", "out").status == 0
    outcome = cli("evaluate", run, "--data", generated, "--out", "out", "--degraded")
    rows = {row["condition"]: row for row in read_rows(Path("out/conditions.csv"))}
    assert list(rows) == list(CONDITIONS)
    assert all(name in outcome.out and Path(f"out/conditions/{name}.jpg").exists() for name in rows)
    assert float(rows["clean"]["dice"]) == pytest.approx(pooled(Path("out")), abs=1e-4)
    assert float(rows["noisy"]["change"]) < 0
    assert "need a model" in cli("evaluate", generated / "masks", "--data", generated, "--degraded").err


def test_what_a_condition_hides_is_not_missed(tmp_path):
    def by_brightness(batch):
        return np.eye(3, dtype=np.float32)[np.digitize(batch[..., 0], [80, 160])]

    data = retseg.read_dataset(write_sections(tmp_path / "data", size=96))
    card = Card(
        outputs=masks_of(data.scheme.names),
        task="exclusive",
        scaling=Scaling(fundus=False),
        window=Window(size=(96, 96)),
    )
    rows = evaluate_degraded(Segmenter(by_brightness, card), data, data.val, tmp_path / "out", 0)
    scores = {row["condition"]: row["dice"] for row in rows}
    assert scores["narrow"] > 0.95 > 0.1 > scores["dark"]


def test_as_device_resizes_the_whole_frame_once():
    seen = []

    def predict(batch):
        seen.append(batch.shape)
        return batch[..., :1] / 255

    device = Segmenter(
        predict, Card(outputs=masks_of(("a",)), window=Window(size=(16, 24)), flips_up_to_px=99)
    ).as_device()
    photo = np.zeros((64, 48, 3), np.uint8)
    photo[:32, :24] = 255
    assert dice(device(photo).mask, photo[..., 0] > 0) > 0.99
    assert seen == [(1, 16, 24, 3)]
