"""MobileNetV2 U-Net with multi-scale feature aggregation, channel attention and residual skips."""

from collections.abc import Sequence
from typing import Literal

import keras
from keras import layers
from pydantic import NonNegativeFloat

from retseg.layers import ChannelAttention, MultiScaleAggregation
from retseg.layers.base import Tensor
from retseg.layers.convolution import NORM_MOMENTUM
from retseg.layers.pooling import Extent, extent_at
from retseg.models.common import HEAD, any_size, head_bias, standardise
from retseg.models.imagenet import MOBILENET_V2, Pair, load_imagenet, mobilenet_names
from retseg.models.slim_msfa import slim_msfa

_TAPS = (
    "block_1_expand_relu",
    "block_3_expand_relu",
    "block_6_expand_relu",
    "block_13_expand_relu",
    "block_16_project",
)


def msfa(
    classes: int,
    *,
    weights: str = "imagenet",
    aggregation: bool = True,
    attention: bool = True,
    normalised: bool = False,
    widths: Sequence[int] = (128, 64, 32, 16),
    alpha: float = 1.0,
    pool_px: Extent = None,
    design: Literal["paper", "slim"] = "paper",
    contrast_px: NonNegativeFloat = 0,
) -> keras.Model:
    """Without `attention`, a skip is concatenated and not added; without `aggregation` too, this is a plain U-Net.

    `normalised` adds batch norm to the aggregation, which the paper lacks. Attention pools over windows of `pool_px`.
    The "slim" `design` is for devices. It has no attention, and three or four `widths`.
    Its `contrast_px` goes to `LocalContrast`; at 0 it sees plain brightness.
    """
    if design == "slim":
        if attention or alpha != 1:
            raise ValueError("the slim design needs attention=False, and has no alpha")
        return slim_msfa(classes, weights, widths, contrast_px, aggregation=aggregation, normalised=normalised)
    if contrast_px:
        raise ValueError("contrast_px is for the slim design")
    if attention and not aggregation:
        raise ValueError("attention needs aggregation, which gives the skips the width of the residual sum")
    encoder = mobilenet_encoder(weights, alpha)

    def network(photo: Tensor) -> Tensor:
        *skips, x = encoder(standardise(photo))
        if aggregation:
            x = MultiScaleAggregation(2 * widths[0], normalised=normalised)(x)
        for width, skip, stride in zip(widths, reversed(skips), (16, 8, 4, 2), strict=True):
            x = layers.Conv2DTranspose(width, 3, strides=2, padding="same", use_bias=False)(x)
            x = layers.ReLU()(layers.BatchNormalization(momentum=NORM_MOMENTUM)(x))
            if aggregation:
                skip = MultiScaleAggregation(width, normalised=normalised)(skip)
            if attention:
                x = ChannelAttention(8, extent=extent_at(pool_px, stride, 32))(x) + skip
            else:
                x = layers.Concatenate()([x, skip])
        return layers.Conv2DTranspose(classes, 3, 2, padding="same", bias_initializer=head_bias(), name=HEAD)(x)

    return any_size("msfa", 32, network)


def mobilenet_encoder(weights: str, alpha: float = 1.0, taps: Sequence[str] = _TAPS) -> keras.Model:
    """MobileNetV2's features, by default at 1/2 to 1/32 size; frozen, unless its weights are random."""
    trunk = keras.applications.MobileNetV2((None, None, 3), alpha, include_top=False, weights=None)
    for layer in trunk.layers:
        if isinstance(layer, layers.BatchNormalization):
            layer.momentum, layer.epsilon = NORM_MOMENTUM, 1e-5
    if weights != "random":
        # Keras pads a stride on the other side than timm does, which turned kernels make up for.
        load_imagenet(weights, MOBILENET_V2, timm_pairs(trunk), turn=True)
    encoder = keras.Model(trunk.input, [trunk.get_layer(name).output for name in taps], name="encoder")
    encoder.trainable = weights == "random"
    return encoder


def timm_pairs(trunk: keras.Model) -> list[Pair]:
    """Keras's and timm's MobileNetV2 hold the same convolutions in the same order."""
    weighted = [layer for layer in trunk.layers if layer.weights]
    ours = zip(weighted[::2], weighted[1::2], strict=True)
    return [(*pair, *theirs) for pair, theirs in zip(ours, mobilenet_names(), strict=True)]
