"""`retseg.losses` and `retseg.metrics`."""

import json

import keras
import numpy as np
import pytest
import tensorflow as tf
from scipy.special import expit, softmax
from support import python

from retseg import RetsegError, losses, metrics
from retseg.losses import ClDice, CrossEntropy, Dice, Focal, IoU

RNG = np.random.default_rng(0)
LOGITS = RNG.normal(0, 2, (2, 8, 6, 3)).astype("float32")
PLANES = (RNG.random(LOGITS.shape) < 0.3).astype("float32")
INDICES = RNG.integers(0, 3, LOGITS.shape[:3])
LOSSES = [Dice, IoU, ClDice, Focal, CrossEntropy]
METRICS = [metrics.Dice, metrics.IoU, metrics.ClDice]


def value(kind, targets, outputs, weights=None, **options):
    return float(kind(**options)(targets, outputs, sample_weight=weights))


def vessel(rows=slice(6, 9), gap=slice(0)):
    mask = np.zeros((1, 16, 32, 1), "float32")
    mask[:, rows] = 1
    mask[:, :, gap] = 0
    return mask


@pytest.mark.parametrize(
    ("task", "truth", "chances"),
    [("overlapping", PLANES, expit(LOGITS)), ("exclusive", np.eye(3)[INDICES], softmax(LOGITS, -1))],
)
def test_dice_and_iou_pool_the_batch_and_average_the_foreground(task, truth, chances):
    first = int(task == "exclusive")
    hits = (truth * chances).sum((0, 1, 2))[first:]
    total = (truth + chances).sum((0, 1, 2))[first:]
    assert value(Dice, truth, LOGITS, task=task) == pytest.approx(1 - np.mean((2 * hits + 1) / (total + 1)), 1e-5)
    assert value(IoU, truth, LOGITS, task=task) == pytest.approx(1 - np.mean((hits + 1) / (total - hits + 1)), 1e-5)


@pytest.mark.parametrize("kind", LOSSES + METRICS)
def test_logits_and_probabilities_need_no_argument(kind):
    truth, logits = PLANES[..., 0], LOGITS[..., :1]
    binary = value(kind, truth[..., None], logits, from_logits=True)
    assert [value(kind, truth, logits), value(kind, truth, expit(logits))] == pytest.approx([binary] * 2, 1e-4)
    exclusive = value(kind, np.eye(3)[INDICES], LOGITS, task="exclusive", from_logits=True)
    found = [value(kind, INDICES, LOGITS), value(kind, INDICES, softmax(LOGITS, -1))]
    assert found == pytest.approx([exclusive] * 2, 1e-4)


@pytest.mark.parametrize("kind", [CrossEntropy, Dice, metrics.Dice])
def test_from_logits_overrules_the_range(kind):
    truth, small = PLANES[..., :1], expit(LOGITS[..., :1])
    assert value(kind, truth, small, from_logits=True) == pytest.approx(value(kind, truth, expit(small)), 1e-4)


@pytest.mark.parametrize("kind", [CrossEntropy, Dice])
def test_a_last_layer_that_starts_at_zero_learns(kind):
    outputs = tf.Variable(np.zeros((1, 16, 32, 1), "float32"))
    with tf.GradientTape() as tape:
        loss = kind()(vessel(), outputs)
    assert tape.gradient(loss, outputs).numpy()[vessel() > 0].max() < -1e-3


@pytest.mark.parametrize("kind", LOSSES + METRICS)
def test_ignored_pixels_and_images_of_no_weight_count_for_nothing(kind):
    masked = INDICES.copy()
    masked[1] = -1
    alone = value(kind, INDICES[:1], LOGITS[:1])
    assert value(kind, masked, LOGITS) == pytest.approx(alone, 1e-5)
    weighted = alone / 2 if kind in (Focal, CrossEntropy) else alone  # As in Keras, weights leave the divisor alone.
    assert value(kind, INDICES, LOGITS, np.array([1, 0])) == pytest.approx(weighted, 1e-5)
    masked[0, 4:] = -1
    assert value(kind, masked, LOGITS) == value(kind, masked, np.where(masked[..., None] < 0, -LOGITS, LOGITS))


def test_cldice_minds_a_gap_and_not_a_width():
    thin, broken = vessel(slice(7, 8)), vessel(gap=slice(8, 16))
    assert value(metrics.ClDice, vessel(), thin) == 1
    assert value(metrics.Dice, vessel(), thin) == 0.5
    assert value(metrics.ClDice, vessel(), broken) == pytest.approx(2 * 0.75 / 1.75)
    assert value(ClDice, vessel(), thin) < 0.01 < 0.1 < value(ClDice, vessel(), broken)
    assert value(ClDice, vessel(), np.ones_like(thin)) > 0.6


@pytest.mark.parametrize(("kind", "pooled"), [(metrics.Dice, 2 * 3 / 7), (metrics.IoU, 3 / 4)])
def test_a_metric_pools_the_epoch(kind, pooled):
    metric, empty = kind(), vessel(slice(0))
    for truth, found in ((vessel(), vessel()), (vessel(slice(1)), empty), (empty, empty)):
        metric.update_state(truth, found)
    assert float(metric.result()) == pytest.approx(pooled)
    metric.reset_state()
    assert float(metric(vessel(), empty)) == 0


@pytest.mark.parametrize("kind", METRICS)
def test_nothing_to_find_is_no_score(kind):
    empty = vessel(slice(0))
    assert np.isnan(value(kind, empty, empty))
    truth, found = (np.concatenate([one, empty], -1) for one in (vessel(), vessel(gap=slice(8))))
    assert value(kind, truth, found, task="overlapping") == value(kind, truth[..., :1], found[..., :1]) < 1


def test_sums_and_multiples_share_their_task_and_survive_saving():
    loss = sum([Dice(task="overlapping"), np.float32(0.5) * (Focal(gamma=1) + ClDice(iterations=2) * 2)])
    parts = [value(Dice, PLANES, LOGITS, task="overlapping")]
    parts += [value(Focal, PLANES, LOGITS, task="overlapping", gamma=1) / 2]
    parts += [value(ClDice, PLANES, LOGITS, task="overlapping", iterations=2)]
    again = keras.losses.deserialize(json.loads(json.dumps(keras.losses.serialize(loss))))
    assert [float(loss(PLANES, LOGITS)), float(again(PLANES, LOGITS))] == pytest.approx([sum(parts)] * 2, 1e-5)


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: Dice()(PLANES, LOGITS), 'task="exclusive"'),
        (lambda: metrics.IoU()(PLANES, LOGITS), 'task="overlapping"'),
        (lambda: Dice(task="binary")(PLANES, LOGITS), "cannot have 3 classes"),
        (lambda: Dice()(PLANES, LOGITS[..., :1]), "a plane for each class"),
        (lambda: losses.Dice(task="multiclass"), "choose from binary"),
        (lambda: Dice(task="exclusive") + Focal(task="overlapping"), "cannot have both"),
        (lambda: Focal(alpha=2), "alpha"),
        (lambda: metrics.Dice(threshold=0), "threshold"),
    ],
)
def test_what_is_unclear_or_wrong_is_explained(attempt, cause):
    with pytest.raises(RetsegError, match=cause):
        attempt()


def test_sums_over_a_large_image_do_not_overflow_float16():
    ones = np.ones((1, 300, 300, 1), "float16")
    assert value(Dice, ones, ones, dtype="float16") == 0
    assert value(metrics.Dice, ones, ones) == 1


FIT_AND_RELOAD = """
import os, sys
os.environ["KERAS_BACKEND"] = sys.argv[1]
if sys.argv[1] == "jax":
    sys.modules["tensorflow"] = None
import numpy as np, retseg
assert "keras" not in sys.modules
losses, metrics = retseg.losses, retseg.metrics
import keras
keras.config.set_dtype_policy("mixed_float16")
keras.utils.set_random_seed(0)
photos = np.random.default_rng(0).random((8, 16, 16, 3), "float32")
model = retseg.build("light", 3, widths=[8], contrast_px=0, colour=True, input_shape=(16, 16, 3), activation="softmax")
loss = losses.Dice() + losses.IoU() + losses.Focal() + losses.CrossEntropy() + 0.5 * losses.ClDice(iterations=2)
scores = [metrics.Dice(), metrics.IoU(), metrics.ClDice(iterations=2)]
optimiser = keras.optimizers.LossScaleOptimizer(keras.optimizers.Adam(0.03), 128.0)
model.compile(optimiser, loss, metrics=scores, jit_compile=True)
history = model.fit(photos, photos.argmax(-1), batch_size=4, epochs=25, verbose=0).history
assert history["loss"][-1] < 0.8 * history["loss"][0] and history["dice"][-1] > history["dice"][0] + 0.1, history
model.save("model.keras")
before, after = (
    one.evaluate(photos, photos.argmax(-1), batch_size=4, verbose=0, return_dict=True)
    for one in (model, keras.models.load_model("model.keras"))
)
assert before == after and set(after) == {"loss", "dice", "iou", "cldice"}, (before, after)
"""


@pytest.mark.full
@pytest.mark.parametrize("backend", ["tensorflow", "jax"])
def test_they_train_and_reload_under_xla_in_float16(backend, tmp_path):
    python(FIT_AND_RELOAD, backend, cwd=tmp_path)


ON_TWO_DEVICES = """
import numpy as np, tensorflow as tf
(cpu,) = tf.config.list_physical_devices("CPU")
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
from retseg.losses import Dice, Focal
import keras, retseg
from retseg.training.building import loss_for
from retseg.training.losses import AdaptedLoss

# Both devices get the same images, so that what is pooled over a device's share is the same as over the batch.
# They are large, since each device adds its own pixel of smoothing to Dice.
photos = np.tile(np.random.default_rng(0).random((2, 128, 128, 3), "float32"), (2, 1, 1, 1))
masks = (photos[..., :1] > 0.5).astype("float32")

def step(loss, strategy):
    with strategy.scope():
        head = keras.layers.Conv2D(1, 1, kernel_initializer=keras.initializers.Constant(-1))
        model = keras.Sequential([keras.Input((128, 128, 3)), head])
        model.compile(keras.optimizers.SGD(1.0), loss, metrics=[retseg.metrics.Dice(threshold=0.2)])
    logs = model.fit(photos, masks, batch_size=4, shuffle=False, verbose=0).history
    return [*logs["loss"], *logs["dice"], *head.bias.numpy()]

def scalar(targets, logits):
    return keras.ops.mean(keras.ops.square(targets - logits))

others = (scalar, Dice(), keras.losses.Dice(), keras.losses.BinaryCrossentropy(), keras.losses.Huber(reduction="sum"))
adapted = [AdaptedLoss(one, exclusive=False, activated=False) for one in others]
two = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
for number, loss in enumerate([loss_for("cross-entropy+dice", "binary"), Dice() + 0.5 * Focal(), *adapted]):
    np.testing.assert_allclose(step(loss, two), step(loss, tf.distribute.get_strategy()), 1e-4, err_msg=str(number))
"""


@pytest.mark.full
def test_two_devices_log_the_same_and_take_the_same_step_as_one():
    python(ON_TWO_DEVICES)
