"""One look at a whole frame: the first seven blocks of MobileNetV2, under a small U-Net that sees all of it."""

import keras
from keras import layers

from retseg.layers import ConvNorm, Upsample
from retseg.layers.base import Tensor
from retseg.models.common import ENLARGED, HEAD, any_size, head_bias, standardise
from retseg.models.msfa import mobilenet_encoder

# Features at 1/8 and 1/16 size, then two kinds of texture, whose means say how clear a photo is.
_TAPS = ("block_5_add", "block_6_project_BN", "block_3_expand_relu", "block_6_expand_relu")


def overview(classes: int, *, weights: str = "imagenet", width: int = 40, alpha: float = 1.0) -> keras.Model:
    """Each plane is the sum of a map at 1/8 size, which suits points, and a number, which suits labels and scores."""
    encoder = mobilenet_encoder(weights, alpha, _TAPS)
    top = _top(classes, width, [shape[-1] for shape in encoder.output_shape])

    def network(photo: Tensor) -> Tensor:
        fine, coarse, *textures = encoder(standardise(photo))
        maps, numbers = top([fine, coarse, *(layers.GlobalAveragePooling2D(keepdims=True)(x) for x in textures)])
        return Upsample(8, bilinear=True, name=ENLARGED)(maps + numbers)

    return any_size("overview", 64, network)


def _top(classes: int, width: int, channels: list[int]) -> keras.Model:
    fine, coarse, *textures = given = [keras.Input((None, None, count)) for count in channels]
    near = ConvNorm(width)(ConvNorm(width, 1)(coarse))
    far = ConvNorm(width)(ConvNorm(width, stride=2)(near))
    whole = ConvNorm(width, stride=2)(far)
    far = ConvNorm(width)(Upsample()(whole) + far)
    near = ConvNorm(width * 3 // 5)(Upsample()(far) + near)
    local = ConvNorm(width * 3 // 5)(Upsample(bilinear=True)(near) + ConvNorm(width * 3 // 5, 1)(fine))

    means = [layers.GlobalAveragePooling2D(keepdims=True)(x) for x in (near, far, whole)]
    summary = layers.BatchNormalization(momentum=0.95, epsilon=1e-4, name="summary_norm")(
        layers.Concatenate()([*textures, *means])
    )
    summary = layers.Conv2D(width + width // 5, 1, activation="relu", name="summary")(layers.Dropout(0.1)(summary))
    maps = layers.Conv2D(classes, 1, bias_initializer=head_bias(), name=f"{HEAD}_maps")(local)
    return keras.Model(given, [maps, layers.Conv2D(classes, 1, name=f"{HEAD}_numbers")(summary)], name="top")
