import keras
import numpy as np
import pytest
from scipy.special import expit

from retseg.training.building import loss_for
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
