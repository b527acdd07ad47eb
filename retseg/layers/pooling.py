"""Statistics over a training patch's worth of pixels, however large the image is.

A layer that averages over its whole input learns what the average of a patch looks like. A photo's is another.
"""

from collections.abc import Callable, Sequence
from typing import Any

from keras import ops

from retseg.layers.base import Tensor
from retseg.layers.resize import resize_like

Extent = Sequence[int] | None  # a window's height and width in the layer's own pixels; None is the whole input


def extent_at(pool_px: Extent, stride: int, multiple: int) -> Extent:
    """Of features at 1/`stride` size, in a network that pads its input to a `multiple`."""
    return pool_px and tuple((side + -side % multiple) // stride for side in pool_px)


def window_means(x: Tensor, extent: Extent) -> Tensor:
    """(B, rows, columns, C), for windows that overlap by half. An input no larger than one gives (B, 1, 1, C)."""
    return _over_windows(x, extent, ops.mean, ops.average_pool)


def window_maxima(x: Tensor, extent: Extent) -> Tensor:
    return _over_windows(x, extent, ops.max, ops.max_pool)


def spread(windows: Tensor, like: Tensor) -> Tensor:
    """From a value for each window to one that can be set against each pixel."""
    return windows if tuple(windows.shape[1:3]) == (1, 1) else resize_like(windows, like)


def _over_windows(x: Tensor, extent: Extent, whole: Callable[..., Tensor], pool: Callable[..., Tensor]) -> Tensor:
    if extent is None or all(_is_at_most(side, most) for side, most in zip(x.shape[1:3], extent, strict=True)):
        return whole(x, axis=(1, 2), keepdims=True)
    half = tuple((side + 1) // 2 for side in extent)
    quarters = pool(x, half, half, "same")
    rows, columns = (_one_fewer(count) for count in ops.shape(quarters)[1:3])
    return pool(quarters, 2, 1, "same")[:, :rows, :columns]  # The last row and column hang over the edge.


def _is_at_most(side: Any, most: int) -> bool:
    return isinstance(side, int) and side <= most


def _one_fewer(count: Any) -> Any:
    if ops.is_tensor(count):
        return ops.maximum(count - 1, 1)
    return max(count - 1, 1) if isinstance(count, int) else count  # a symbol, while JAX only works out shapes
