import keras
import numpy as np
import pytest

from retseg._support.errors import RetsegError
from retseg.training.retina_loss import RetinaLoss

CLASSES = ("vessels", "arteries", "veins", "microaneurysms")


def eye(kind=1):
    targets = np.zeros((1, 16, 16, 4), np.float32)
    targets[:, 4:6, :, [0, kind]] = 1
    return targets


def loss(targets, marked, name="retina"):
    return float(RetinaLoss(classes=CLASSES, name=name, task="overlapping")(targets, 16 * marked - 8))


def test_the_wrong_kind_costs_more_than_no_kind():
    no_kind = eye() * [1, 0, 0, 0]
    assert loss(eye(), eye()) < loss(eye(), no_kind) < loss(eye(), eye(kind=2))


def test_an_unknown_class_costs_nothing():
    targets, spotted = eye(), eye()
    spotted[:, 10:12, 10:12, 3] = 1
    assert loss(targets, spotted) > loss(targets, eye())
    targets[..., 3] = -1
    assert loss(targets, spotted) == pytest.approx(loss(targets, eye()))


def test_the_wary_loss_minds_a_false_lesion_more():
    spotted = eye()
    spotted[:, 10:12, 10:12, 3] = 1
    plain, wary = (loss(eye(), spotted, name) - loss(eye(), eye(), name) for name in ("retina", "wary-retina"))
    assert wary > 2 * plain


def test_it_is_saved_with_its_classes_and_refuses_exclusive_ones():
    saved = keras.saving.serialize_keras_object(RetinaLoss(classes=CLASSES, name="wary-retina", task="overlapping"))
    again = keras.saving.deserialize_keras_object(saved)
    assert (again.name, again.classes) == ("wary-retina", list(CLASSES))
    with pytest.raises(RetsegError, match="overlap"):
        RetinaLoss(classes=CLASSES, task="exclusive")
