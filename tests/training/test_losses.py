import keras
import numpy as np
import pytest
from scipy.special import expit, softmax

import retseg
from retseg.losses import ClDice, Dice, Focal
from retseg.training.building import loss_for
from retseg.training.losses import AdaptedLoss
from retseg.training.optimisers import ConvMuon, Schedule, orthogonalise

RNG = np.random.default_rng(0)
LOGITS = RNG.normal(0, 2, (2, 5, 6, 3)).astype("float32")
PLANES = (RNG.random(LOGITS.shape) < 0.3).astype("float32")
INDICES = RNG.integers(0, 3, (2, 5, 6))


def test_focal_loss_is_kerass_with_alpha_in_force():
    theirs = keras.losses.BinaryFocalCrossentropy(apply_class_balancing=True, alpha=0.25, gamma=2, from_logits=True)
    assert float(loss_for("focal", "overlapping")(PLANES, LOGITS)) == pytest.approx(
        float(theirs(PLANES, LOGITS)), rel=1e-4
    )


def test_cross_entropy_plus_dice():
    p = expit(LOGITS)
    entropy = -np.mean(PLANES * np.log(p) + (1 - PLANES) * np.log(1 - p))
    dice = np.mean((2 * (p * PLANES).sum((0, 1, 2)) + 1) / ((p + PLANES).sum((0, 1, 2)) + 1))
    assert float(loss_for("cross-entropy+dice", "overlapping")(PLANES, LOGITS)) == pytest.approx(
        entropy + 1 - dice, rel=1e-4
    )


@pytest.mark.parametrize("targets", [INDICES, INDICES[..., None], np.eye(3)[INDICES]])
def test_exclusive_classes_take_indices_or_planes(targets):
    theirs = keras.losses.SparseCategoricalCrossentropy(from_logits=True)(INDICES, LOGITS)
    assert float(loss_for("cross-entropy", "exclusive")(targets, LOGITS)) == pytest.approx(float(theirs), rel=1e-5)


@pytest.mark.parametrize(("task", "targets"), [("overlapping", PLANES), ("exclusive", INDICES)])
def test_ignored_pixels_count_for_nothing(task, targets):
    loss, masked = loss_for("focal+dice", task), targets.copy()
    masked[:, 3:] = -1
    assert float(loss(masked, LOGITS)) == pytest.approx(float(loss(targets[:, :3], LOGITS[:, :3])), rel=1e-5)
    assert float(loss(np.full_like(targets, -1), LOGITS)) == 0


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("cross-entropy+dice", [1.7610172, 2.7307858, 2.8877985]),
        ("cross-entropy+0.1dice", [1.1549901, 2.105165, 2.2298918]),
        ("cross-entropy", [1.0876538, 2.0356514, 2.156791]),
        ("focal", [0.4698097, 0.6720731, 1.51864]),
        ("focal+dice", [1.1431731, 1.3672075, 2.2496476]),
    ],
)
def test_a_named_loss_has_the_values_that_stored_runs_were_trained_by(name, values):
    planes, indices = PLANES.copy(), INDICES.copy()
    planes[0, :2, :, 1] = indices[0, :2] = -1
    cases = [("overlapping", 0, planes), ("exclusive", 0, indices), ("overlapping", 1, planes)]
    found = [float(loss_for(name, task, uniform)(targets, LOGITS)) for task, uniform, targets in cases]
    assert found == pytest.approx(values, abs=1e-6)


def test_the_loss_of_a_stored_model_loads():
    def stored(kind, **config):
        names = {"module": "retseg.training.losses", "class_name": kind, "registered_name": f"retseg>{kind}"}
        return names | {"config": {"name": "loss", "reduction": "sum_over_batch_size"} | config}

    named = stored("SegmentationLoss", exclusive=True, gamma=2, alpha=0.25, dice=1, uniform=0)
    adapted = stored("AdaptedLoss", loss=named, exclusive=True, activated=True)
    expected = pytest.approx(float(loss_for("focal+dice", "exclusive")(INDICES, LOGITS)), 1e-5)
    assert float(keras.losses.deserialize(named)(INDICES, LOGITS)) == expected
    assert float(keras.losses.deserialize(adapted)(INDICES, softmax(LOGITS, -1))) == expected


def test_a_run_tells_a_public_loss_its_task_and_that_it_gets_logits():
    small = expit(LOGITS)
    adapted = AdaptedLoss(Dice() + Focal(), exclusive=False, activated=False)
    assert float(adapted(PLANES, small)) == pytest.approx(float(loss_for("focal+dice", "overlapping")(PLANES, small)))
    with pytest.raises(retseg.RetsegError, match="leave task out"):
        AdaptedLoss(Dice(task="exclusive"), exclusive=False, activated=False)


@pytest.mark.full
def test_a_run_learns_by_a_sum_of_public_losses(generated, tmp_path):
    scores = retseg.train(
        "light",
        generated,
        out=tmp_path,
        loss=Dice() + 0.5 * Focal() + 0.2 * ClDice(iterations=2),
        steps=150,
        epochs=1,
        options={"widths": [8, 8]},
        optimiser={"learning_rate": 0.02},
        patches={"size": 48},
        scaling={"field_px": [64, 512]},
    )
    assert scores["eyes-test"]["dice"] > 0.6


@pytest.mark.parametrize("shape", [(72, 8), (8, 72)])
def test_orthogonalising_evens_out_the_singular_values(shape):
    u, _, v = np.linalg.svd(RNG.normal(size=shape), full_matrices=False)
    result = np.asarray(orthogonalise(keras.ops.array(u * np.geomspace(1, 0.02, 8) @ v, "float32")))
    np.testing.assert_allclose(u.T @ result @ v.T, np.eye(8), atol=0.35)


@pytest.mark.parametrize("rank", [1, 2, 4])
@pytest.mark.parametrize("width", [8, 16, 64])
def test_orthogonalising_holds_where_products_have_ten_bits_as_on_a_gpu(monkeypatch, width, rank):
    def rounded(matrix):
        return ((np.ascontiguousarray(matrix, "float32").view("uint32") + 0x1000) & 0xFFFFE000).view("float32")

    monkeypatch.setattr(keras.ops, "matmul", lambda left, right: keras.ops.array(rounded(left) @ rounded(right)))
    rng = np.random.default_rng(rank)
    gradient = rng.normal(size=(9 * width, rank)) @ rng.normal(size=(rank, width))
    assert 0.6 < np.linalg.norm(orthogonalise(keras.ops.array(gradient, "float32")), 2) < 1.3


def test_a_muon_step_is_about_as_long_as_a_fifth_of_the_rate():
    kernel = keras.Variable(np.zeros((3, 3, 8, 8), "float32"))
    gradient = RNG.normal(0, 100, kernel.shape).astype("float32")
    ConvMuon(0.1).apply([keras.ops.array(gradient)], [kernel])
    assert kernel.numpy().std() == pytest.approx(0.02, rel=0.3)
    assert (kernel.numpy() * gradient).sum() < 0


def test_schedules():
    assert [float(Schedule(1, 100)(step)) for step in (0, 50, 90)] == pytest.approx([0.25, 0.5, 0.1])
    assert float(Schedule(1, 100, start=10, decay=0.9, decay_steps=8)(7)) == pytest.approx(0.81)
