"""The dilated FPN paper's baselines, each on ResNet-50."""

from collections.abc import Sequence

import keras
from keras import layers

from retseg.layers import ConvNorm, GridPool, ResizeLike, Upsample
from retseg.layers.base import Tensor
from retseg.models.common import any_size, classify, standardise
from retseg.models.fpn import pyramid
from retseg.models.resnet import DEPTHS, resnet_encoder


def plain_fpn(
    classes: int,
    *,
    weights: str = "imagenet",
    bilinear_head: bool = False,
    width: int = 64,
    depths: Sequence[int] = DEPTHS,
) -> keras.Model:
    """`fpn` with no dilation, no attention and nearest-neighbour upsampling."""
    encoder = resnet_encoder(weights, width, depths)

    def network(photo: Tensor) -> Tensor:
        merged = pyramid(encoder(standardise(photo))[1:], 2 * width, lambda x: Upsample()(x))
        return Upsample(4, bilinear=bilinear_head)(classify(merged, classes))

    return any_size("plain_fpn", 32, network)


def unet(classes: int, *, weights: str = "imagenet", width: int = 64, depths: Sequence[int] = DEPTHS) -> keras.Model:
    encoder = resnet_encoder(weights, width, depths)

    def network(photo: Tensor) -> Tensor:
        *skips, x = encoder(standardise(photo))
        for level in range(5):
            x, filters = Upsample()(x), max(2, 4 * width >> level)
            x = ConvNorm(filters)(ConvNorm(filters)(layers.Concatenate()([x, skips.pop()]) if skips else x))
        return classify(x, classes)

    return any_size("unet", 32, network)


def pspnet(classes: int, *, weights: str = "imagenet", width: int = 64, depths: Sequence[int] = DEPTHS) -> keras.Model:
    encoder = _eighth_size_encoder(weights, width, depths)

    def network(photo: Tensor) -> Tensor:
        x = encoder(standardise(photo))[-1]
        x = layers.Concatenate()([x, *(_context(x, bins, 8 * width) for bins in (1, 2, 3, 6))])
        return Upsample(8, bilinear=True)(classify(ConvNorm(8 * width)(x), classes))

    return any_size("pspnet", 8, network)


def deeplabv3(
    classes: int, *, weights: str = "imagenet", width: int = 64, depths: Sequence[int] = DEPTHS
) -> keras.Model:
    encoder = _eighth_size_encoder(weights, width, depths)

    def network(photo: Tensor) -> Tensor:
        x, filters = encoder(standardise(photo))[-1], 4 * width
        atrous = [ConvNorm(filters, dilation=rate)(x) for rate in (12, 24, 36)]
        x = layers.Concatenate()([ConvNorm(filters, 1)(x), *atrous, _context(x, 1, filters)])
        return Upsample(8, bilinear=True)(classify(ConvNorm(filters, 1)(x), classes))

    return any_size("deeplabv3", 8, network)


def _eighth_size_encoder(weights: str, width: int, depths: Sequence[int]) -> keras.Model:
    def dilation(stage: int, block: int) -> int:
        # A stage's first block stands where the stride was, and still sees the finer grid.
        return 2 ** max(0, stage - 1 - (block == 0))

    return resnet_encoder(weights, width, depths, strides=(1, 2, 1, 1), dilation=dilation)


def _context(x: Tensor, bins: int, filters: int) -> Tensor:
    # No batch norm: one value per photo gives it nothing to estimate from in a small batch.
    return ResizeLike()(layers.Conv2D(filters, 1, activation="relu")(GridPool(bins)(x)), x)
