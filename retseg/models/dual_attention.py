"""The dual-attention feature fusion network. F1 to F6 are the paper's names for its feature maps."""

from typing import Literal

import keras

from retseg.layers import ECA, ConvNorm, ECAResidualBlock, ShuffleAttention, Upsample
from retseg.layers.base import Tensor
from retseg.layers.pooling import Extent, extent_at
from retseg.models.common import any_size, classify, standardise


def dual_attention(
    classes: int,
    *,
    shuffle_attention: bool = True,
    eca: bool | Literal["in-blocks"] = True,
    residual: bool = True,
    pool_px: Extent = None,
) -> keras.Model:
    """Each option, turned off, leaves out that kind of module. "in-blocks" keeps ECA in the residual blocks only.

    Attention pools over windows of `pool_px`.
    """

    def shuffled(x: Tensor) -> Tensor:
        return ShuffleAttention(extent=extent_at(pool_px, 1, 4))(x) if shuffle_attention else x

    def block1(x: Tensor, stride: int) -> Tensor:
        return ECAResidualBlock(eca=bool(eca), extent=extent_at(pool_px, stride, 4))(x) if residual else x

    def network(photo: Tensor) -> Tensor:
        f1 = ConvNorm(16)(shuffled(ConvNorm(32)(standardise(photo))))
        f4 = ConvNorm(64, stride=2)(shuffled(f1))
        f2 = ConvNorm(64, 1, stride=2)(block1(ConvNorm(32, 1, stride=2)(shuffled(f1)), 2))
        f5 = Upsample(bilinear=True)(ECA(extent=extent_at(pool_px, 4, 4))(f2) if eca is True else f2)
        f3 = Upsample(bilinear=True)(ConvNorm(64, 1)(block1(f2, 4)))
        f6 = keras.layers.Concatenate()([f4 + f5, f3])
        return Upsample(bilinear=True)(classify(ConvNorm(32, 1)(f6), classes))

    return any_size("dual_attention", 4, network)
