"""Residual blocks."""

from typing import Any

from keras import ops

from retseg.layers.attention import ECA, SqueezeExcitation
from retseg.layers.base import Block, Shape, Tensor
from retseg.layers.convolution import ConvNorm
from retseg.layers.pooling import Extent


class ResidualBlock(Block):
    """ReLU(x + two 3×3 convolutions)."""

    def build(self, shape: Shape) -> None:
        self.first, self.second = self.part(ConvNorm, shape[3]), self.part(ConvNorm, shape[3], relu=False)

    def call(self, x: Tensor, training: bool | None = None) -> Tensor:
        return ops.relu(x + self.second(self.first(x, training=training), training=training))


class ECAResidualBlock(Block):
    """ReLU(x + ECA(a 3×3 and a 1×1 convolution)): the dual-attention paper's Block1."""

    def __init__(self, *, eca: bool = True, extent: Extent = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.eca, self.extent = eca, extent

    def build(self, shape: Shape) -> None:
        self.first, self.second = self.part(ConvNorm, shape[3]), self.part(ConvNorm, shape[3], 1, relu=False)
        self.attention = self.part(ECA, extent=self.extent) if self.eca else None

    def call(self, x: Tensor, training: bool | None = None) -> Tensor:
        branch = self.second(self.first(x, training=training), training=training)
        return ops.relu(x + (self.attention(branch) if self.attention else branch))


class DilatedResidualBlock(Block):
    """ResNet's bottleneck, giving 4 × `filters` channels, with a dilated 3×3 and squeeze-and-excitation."""

    def __init__(
        self, filters: int, *, stride: int = 1, dilation: int = 1, attention: bool = True, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.filters, self.stride, self.dilation, self.attention = filters, stride, dilation, attention

    def build(self, shape: Shape) -> None:
        wide = 4 * self.filters
        self.convs = [
            self.part(ConvNorm, self.filters, 1),
            self.part(ConvNorm, self.filters, stride=self.stride, dilation=self.dilation),
            self.part(ConvNorm, wide, 1, relu=False),
        ]
        self.excitation = self.part(SqueezeExcitation, bias=3) if self.attention else None
        fits = self.stride == 1 and shape[3] == wide
        self.shortcut = None if fits else self.part(ConvNorm, wide, 1, stride=self.stride, relu=False)

    def call(self, x: Tensor, training: bool | None = None) -> Tensor:
        branch = x
        for conv in self.convs:
            branch = conv(branch, training=training)
        if self.excitation:
            branch = self.excitation(branch)
        return ops.relu(branch + (self.shortcut(x, training=training) if self.shortcut else x))
