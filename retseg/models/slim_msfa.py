"""`msfa` made slim, for devices: it pools nothing, does no work at full size, and aggregates only at coarse levels."""

from collections.abc import Sequence

import keras
from keras import layers

from retseg.layers import ConvNorm, InvertedResidual, LocalContrast, MultiScaleAggregation, PixelShuffle
from retseg.layers.base import Tensor
from retseg.models.common import any_size, classify, standardise
from retseg.models.imagenet import MOBILENET_V2, Pair, load_imagenet, mobilenet_names

# The filters of MobileNetV2's blocks at 1/2, 1/4... 1/32 size. Its last three blocks hold half of its weights.
_LEVELS = ((16,), (24, 24), (32, 32, 32), (64, 64, 64, 64, 96, 96, 96), (160,))
_AGGREGATED_FROM = 2  # the level at 1/8 size. At finer ones, 7×7 convolutions would take as long as the encoder.


def slim_msfa(
    classes: int, weights: str, widths: Sequence[int], contrast_px: float, *, aggregation: bool, normalised: bool
) -> keras.Model:
    """`widths` are the decoder's channels, ending at 1/2 size. The encoder goes one level deeper than they."""
    if len(widths) not in (3, 4):
        raise ValueError(f"the slim design has three or four widths, found {len(widths)}")
    encoder = _encoder(weights, _LEVELS[: len(widths) + 1], 6 if contrast_px else 3)

    def fitted(x: Tensor, width: int, level: int) -> Tensor:
        if aggregation and level >= _AGGREGATED_FROM:
            return MultiScaleAggregation(width, normalised=normalised)(x)
        return ConvNorm(width, 1, relu=False)(x)

    def network(photo: Tensor) -> Tensor:
        contrast = LocalContrast(contrast_px, 2 * contrast_px, colour=True, name="local_contrast")
        *skips, x = encoder(contrast(photo) if contrast_px else standardise(photo))
        x = fitted(x, widths[0], len(skips))
        for width, (level, skip) in zip(widths, reversed(list(enumerate(skips))), strict=True):
            x = ConvNorm(width)(PixelShuffle()(layers.Conv2D(4 * width, 1)(x)) + fitted(skip, width, level))
        return PixelShuffle()(classify(x, 4 * classes))

    return any_size("msfa", 2 ** (len(widths) + 1), network)


def _encoder(weights: str, levels: Sequence[Sequence[int]], channels: int) -> keras.Model:
    """Each level's last features; frozen, unless its weights are random."""
    given, stem = keras.Input((None, None, channels)), ConvNorm(32, stride=2, relu=False)
    x, features, normed = layers.Activation("relu6")(stem(given)), [], [(stem.conv, stem.norm)]
    for level, filters in enumerate(levels):
        for place, count in enumerate(filters):
            block = InvertedResidual(count, stride=2 if level and not place else 1, expansion=6 if level else 1)
            x = block(x)
            normed += zip(block.convs, block.norms, strict=True)
        features.append(x)
    if weights != "random":
        pairs: list[Pair] = [(*ours, *theirs) for ours, theirs in zip(normed, mobilenet_names(), strict=False)]
        load_imagenet(weights, MOBILENET_V2, pairs)
    encoder = keras.Model(given, features, name="encoder")
    encoder.trainable = weights == "random"
    return encoder
