"""The ends that all networks share."""

from collections.abc import Callable

import keras
import numpy as np

from retseg.layers import CropLike, PadToMultiple
from retseg.layers.base import Tensor

HEAD = "head"  # Fine-tuning knows the layers that give the classes by this beginning of their names.
ENLARGED = "enlarged"  # a last layer that only brings coarse planes to the photo's size
_IMAGENET_MEAN, _IMAGENET_DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


def any_size(name: str, multiple: int, network: Callable[[Tensor], Tensor]) -> keras.Model:
    """A model for any height and width, from a `network` that needs them to be multiples of `multiple`."""
    photo = keras.Input((None, None, 3), name="photo")
    logits = network(PadToMultiple(multiple, dtype="float32")(photo))
    return keras.Model(photo, CropLike(dtype="float32", name="logits")(logits, photo), name=name)


def standardise(x: Tensor) -> Tensor:
    scale, offset = 1 / _IMAGENET_DEVIATION, -_IMAGENET_MEAN / _IMAGENET_DEVIATION
    return keras.layers.Rescaling(scale.tolist(), offset.tolist(), dtype="float32")(x)


def head_bias() -> keras.initializers.Initializer:
    """Most pixels are background; starting there spares the first steps."""
    return keras.initializers.Constant(-2)


def classify(x: Tensor, classes: int) -> Tensor:
    return keras.layers.Conv2D(classes, 1, bias_initializer=head_bias(), name=HEAD)(x)
