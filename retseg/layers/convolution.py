"""Convolutions with their normalisation and activation."""

from typing import Any

from keras import layers, ops

from retseg.layers.base import Block, Shape, Tensor

# Keras's 0.99 leaves the statistics far behind in a run of a few hundred steps.
NORM_MOMENTUM = 0.9
_LANES = 16  # the filters that a CPU's convolution works out side by side, wanted or not


class ConvNorm(Block):
    """Convolution, batch norm and ReLU. A stride pads both sides alike, as the ImageNet ResNet's weights expect."""

    def __init__(
        self, filters: int, size: int = 3, *, stride: int = 1, dilation: int = 1, relu: bool = True, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.filters, self.size, self.stride, self.dilation, self.relu = filters, size, stride, dilation, relu

    def build(self, shape: Shape) -> None:
        self.conv = self.part(
            layers.Conv2D,
            self.filters,
            self.size,
            strides=self.stride,
            padding="same" if self.stride == 1 else "valid",
            dilation_rate=self.dilation,
            use_bias=False,
            kernel_initializer="he_normal",
        )
        self.norm = self.part(layers.BatchNormalization, momentum=NORM_MOMENTUM, epsilon=1e-5)
        self.conv.build(shape)
        self.norm.build(self.compute_output_shape(shape))

    def call(self, x: Tensor, training: bool | None = None) -> Tensor:
        if self.stride > 1:
            x = _with_margin(x, (self.size - 1) // 2)
        x = _normed(self.conv, self.norm, x, training)
        return ops.relu(x) if self.relu else x

    def compute_output_shape(self, shape: Shape) -> Shape:
        sides = (
            side and (side - 1 - (self.stride > 1 and self.size % 2 == 0)) // self.stride + 1 for side in shape[1:3]
        )
        return (shape[0], *sides, self.filters)


class InvertedResidual(Block):
    """MobileNetV2's block: widen by `expansion`, convolve each channel, and narrow to `filters`."""

    def __init__(self, filters: int, *, stride: int = 1, expansion: int = 6, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.filters, self.stride, self.expansion = filters, stride, expansion

    def build(self, shape: Shape) -> None:
        padding = "same" if self.stride == 1 else "valid"
        widening = (
            [self.part(layers.Conv2D, shape[3] * self.expansion, 1, use_bias=False)] if self.expansion > 1 else []
        )
        self.convs = [
            *widening,
            self.part(layers.DepthwiseConv2D, 3, self.stride, padding, use_bias=False),
            self.part(layers.Conv2D, self.filters, 1, use_bias=False),
        ]
        self.norms = [self.part(layers.BatchNormalization, momentum=NORM_MOMENTUM, epsilon=1e-5) for _ in self.convs]
        shape = (None, None, None, shape[3])
        for conv, norm in zip(self.convs, self.norms, strict=True):
            conv.build(shape)
            norm.build(shape := conv.compute_output_shape(shape))

    def call(self, given: Tensor, training: bool | None = None) -> Tensor:
        x = given
        for conv, norm in zip(self.convs[:-1], self.norms, strict=False):
            x = ops.relu6(_normed(conv, norm, _with_margin(x, conv.strides[0] - 1), training))
        x = _normed(self.convs[-1], self.norms[-1], x, training)
        return x + given if self.stride == 1 and given.shape[3] == self.filters else x

    def compute_output_shape(self, shape: Shape) -> Shape:
        return (shape[0], *(side and (side - 1) // self.stride + 1 for side in shape[1:3]), self.filters)


class MultiScaleAggregation(Block):
    """1×1, 3×3, 5×5 and 7×7 convolutions with ReLU, side by side, each giving a quarter of the `filters`.

    `normalised` puts a batch norm before the ReLU. Without it the outputs grow as they learn, and many units die.
    """

    def __init__(self, filters: int, *, normalised: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if filters % 4:
            raise ValueError(f"filters must be a multiple of 4, found {filters}")
        self.filters, self.normalised = filters, normalised

    def build(self, shape: Shape) -> None:
        self.branches = [
            self.part(layers.Conv2D, self.filters // 4, size, use_bias=not self.normalised) for size in (1, 3, 5, 7)
        ]
        self.norm = self.part(layers.BatchNormalization, momentum=NORM_MOMENTUM) if self.normalised else None
        for branch in self.branches:
            branch.build((None, None, None, shape[3]))
        if self.norm:
            self.norm.build(self.compute_output_shape(shape))

    def call(self, x: Tensor, training: bool | None = None) -> Tensor:
        x = ops.concatenate([_convolved(x, branch) for branch in self.branches], axis=3)
        return ops.relu(self.norm(x, training=training) if self.norm else x)

    def compute_output_shape(self, shape: Shape) -> Shape:
        return (*shape[:3], self.filters)


def _normed(conv: Any, norm: layers.BatchNormalization, x: Tensor, training: bool | None) -> Tensor:
    """A norm that keeps its statistics is folded into the kernel, which spares a step several passes over `x`."""
    if not training or norm.trainable:
        return norm(conv(x), training=training)
    gamma, beta, mean, variance = (
        ops.cast(one, "float32") for one in (norm.gamma, norm.beta, norm.moving_mean, norm.moving_variance)
    )
    scale, kernel = gamma * ops.rsqrt(variance + norm.epsilon), ops.cast(conv.kernel, "float32")
    offset = ops.cast(beta - mean * scale, x.dtype)
    if isinstance(conv, layers.DepthwiseConv2D):
        kernel = ops.cast(kernel * scale[:, None], x.dtype)
        return ops.add(ops.depthwise_conv(x, kernel, conv.strides, conv.padding), offset)
    kernel = ops.cast(kernel * scale, x.dtype)
    if conv.kernel_size == conv.strides == (1, 1):  # oneDNN finds a product's gradients in half a convolution's time.
        pixels = ops.add(ops.matmul(ops.reshape(x, (-1, x.shape[3])), kernel[0, 0]), offset)
        return ops.reshape(pixels, (*ops.shape(x)[:3], conv.filters))
    return ops.add(ops.conv(x, kernel, conv.strides, conv.padding, dilation_rate=conv.dilation_rate), offset)


def _convolved(x: Tensor, conv: layers.Conv2D) -> Tensor:
    """As with "same" padding, under which oneDNN takes fifty times as long over a kernel larger than its input."""
    margin = conv.kernel_size[0] // 2
    is_even = all(isinstance(side, int) and side % 2 == 0 for side in x.shape[1:3])
    if margin and is_even and 4 * conv.filters <= _LANES:
        return _four_pixels_at_once(x, conv)
    return conv(_with_margin(x, margin))


def _four_pixels_at_once(x: Tensor, conv: layers.Conv2D) -> Tensor:
    """The same sums by a stride of two and four times the filters, which leaves no lane of the processor idle."""
    kernel = ops.cast(conv.kernel, x.dtype)
    shifted = [ops.pad(kernel, [[y, 1 - y], [z, 1 - z], [0, 0], [0, 0]]) for y in (0, 1) for z in (0, 1)]
    x = ops.conv(x, ops.concatenate(shifted, axis=3), 2, "same")
    if conv.use_bias:
        x += ops.tile(ops.cast(conv.bias, x.dtype), [4])
    return ops.depth_to_space(x, 2)


def _with_margin(x: Tensor, margin: int) -> Tensor:
    return ops.pad(x, [[0, 0], [margin, margin], [margin, margin], [0, 0]]) if margin else x
