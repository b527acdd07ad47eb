import keras
import numpy as np
import pytest
from scipy.special import expit, softmax
from support import TINY

import retseg
from retseg.losses import Dice, Focal

PHOTOS = np.random.default_rng(0).random((2, 20, 24, 3), "float32")


def seeded(name, *arguments, **options):
    keras.utils.set_random_seed(0)
    return retseg.build(name, *arguments, **TINY[name], **options)


@pytest.mark.parametrize(
    ("classes", "activation", "task", "loss"),
    [
        (1, "sigmoid", "binary", "cross-entropy+dice"),
        (3, "softmax", "exclusive", "focal+dice"),
        (3, "sigmoid", "overlapping", Dice() + Focal()),
    ],
)
def test_an_activation_gives_probabilities_and_the_same_loss(classes, activation, task, loss):
    plain = seeded("light", classes, task=task, loss=loss)
    activated = seeded("light", classes, activation=activation, loss=loss)
    logits, chances = plain(PHOTOS).numpy(), activated(PHOTOS)
    np.testing.assert_allclose(chances, softmax(logits, -1) if task == "exclusive" else expit(logits), atol=1e-6)
    targets = np.eye(3)[PHOTOS.argmax(-1)][..., :classes]
    assert float(activated.loss(targets, chances)) == pytest.approx(float(plain.loss(targets, logits)), 1e-4)


@pytest.mark.parametrize(
    "name", [name if name == "light" else pytest.param(name, marks=pytest.mark.full) for name in TINY]
)
def test_an_input_shape_changes_nothing_but_the_shapes(name):
    any_size, fixed = seeded(name, 2), seeded(name, 2, input_shape=(20, 24, 3))
    assert (fixed.input_shape, fixed.output_shape) == ((None, 20, 24, 3), (None, 20, 24, 2))
    assert [type(layer) for layer in fixed.layers] == [type(layer) for layer in any_size.layers]
    np.testing.assert_allclose(fixed(PHOTOS), any_size(PHOTOS), atol=1e-5)


@pytest.mark.full
def test_a_pretrained_encoder_stays_frozen_under_an_input_shape(monkeypatch):
    monkeypatch.setattr("retseg.models.resnet.load_imagenet", lambda *_: None)
    options = TINY["fpn"] | {"weights": "imagenet"}
    encoder = retseg.build("fpn", input_shape=(32, 32, 3), activation="sigmoid", **options).get_layer("encoder")
    assert not encoder.trainable_weights
    encoder.trainable = True
    assert encoder.trainable_weights


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"activation": "relu"}, "choose from sigmoid, softmax"),
        ({"activation": "softmax"}, "needs the activation 'sigmoid'"),
        ({"classes": 3, "task": "exclusive", "activation": "sigmoid"}, "needs the activation 'softmax'"),
        ({"activation": "sigmoid", "loss": Dice(from_logits=True)}, "from_logits"),
        ({"input_shape": (64, 64)}, "height, width, 3"),
        ({"input_shape": (64, 0, 3)}, "height, width, 3"),
        ({"input_shape": 64}, "height, width, 3"),
    ],
)
def test_arguments_that_do_not_fit_are_explained(arguments, cause):
    with pytest.raises(retseg.RetsegError, match=cause):
        retseg.build("light", **arguments)
