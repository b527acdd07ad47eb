"""The ResNet-50-shaped trunk of the dilated FPN and of its baselines."""

from collections.abc import Callable, Iterator, Sequence

import keras
from keras import layers

from retseg.layers import ConvNorm, DilatedResidualBlock
from retseg.models.imagenet import RESNET_50, Pair, load_imagenet

DEPTHS = (3, 4, 6, 3)


def resnet_encoder(
    weights: str,
    width: int,
    depths: Sequence[int],
    *,
    strides: Sequence[int] = (1, 2, 2, 2),
    dilation: Callable[[int, int], int] = lambda stage, block: 1,
    attention: bool = False,
) -> keras.Model:
    """The stem's features, then each stage's; frozen, unless the weights are random."""
    photo, stem = keras.Input((None, None, 3)), ConvNorm(width, 7, stride=2)
    features = [stem(photo)]
    pairs: list[Pair] = [(stem.conv, stem.norm, "conv1", "bn1")]
    x = layers.MaxPooling2D(3, strides=2)(layers.ZeroPadding2D(1)(features[0]))
    for stage, (depth, stride) in enumerate(zip(depths, strides, strict=True)):
        for index in range(depth):
            block = DilatedResidualBlock(
                width * 2**stage, stride=1 if index else stride, dilation=dilation(stage, index), attention=attention
            )
            x, name = block(x), f"layer{stage + 1}.{index}"
            pairs += bottleneck_pairs(block, name)
        features.append(x)
    if weights != "random":
        load_imagenet(weights, RESNET_50, pairs)
    encoder = keras.Model(photo, features, name="encoder")
    encoder.trainable = weights == "random"
    return encoder


def bottleneck_pairs(block: DilatedResidualBlock, name: str) -> Iterator[Pair]:
    for number, part in enumerate(block.convs, 1):
        yield part.conv, part.norm, f"{name}.conv{number}", f"{name}.bn{number}"
    if block.shortcut:
        yield block.shortcut.conv, block.shortcut.norm, f"{name}.downsample.0", f"{name}.downsample.1"
