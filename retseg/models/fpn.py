"""The dilated residual feature pyramid network with squeeze-and-excitation."""

import math
from collections.abc import Callable, Sequence

import keras
from keras import layers

from retseg.layers import GroupNormalization, Upsample
from retseg.layers.base import Tensor
from retseg.models.common import any_size, classify, standardise
from retseg.models.resnet import DEPTHS, resnet_encoder


def fpn(
    classes: int,
    *,
    weights: str = "imagenet",
    dilation: bool = True,
    attention: bool = True,
    bilinear_head: bool = False,
    width: int = 64,
    depths: Sequence[int] = DEPTHS,
) -> keras.Model:
    """`dilation` and `attention` are the paper's ablations. ImageNet weights fit a `width` of 64.

    The paper's head gives masks of 4×4 blocks; `bilinear_head` gives smooth ones.
    """
    encoder = resnet_encoder(
        weights, width, depths, dilation=lambda _, block: 1 + block % 3 if dilation else 1, attention=attention
    )

    def transposed(x: Tensor) -> Tensor:
        return layers.Conv2DTranspose(x.shape[3], 4, strides=2, padding="same", kernel_initializer="he_normal")(x)

    def network(photo: Tensor) -> Tensor:
        merged = pyramid(encoder(standardise(photo))[1:], 2 * width, transposed)
        return Upsample(4, bilinear=bilinear_head)(classify(merged, classes))

    return any_size("fpn", 32, network)


def pyramid(features: Sequence[Tensor], width: int, double: Callable[[Tensor], Tensor]) -> Tensor:
    """One map at 1/4 size from features at 1/4 to 1/32 size. `double` upsamples by two."""

    def block(x: Tensor) -> Tensor:
        x = layers.Conv2D(width, 3, padding="same", use_bias=False, kernel_initializer="he_normal")(x)
        return layers.ReLU()(GroupNormalization(math.gcd(width, 32), epsilon=1e-5)(x))

    top_down, maps = None, []
    for level, feature in reversed(list(enumerate(features))):
        lateral = layers.Conv2D(2 * width, 1)(feature)
        x = top_down = lateral if top_down is None else lateral + double(top_down)
        for _ in range(level):
            x = double(block(x))
        maps.append(x if level else block(x))
    return layers.Add()(maps)
