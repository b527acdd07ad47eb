"""Cut flipped, rotated and scaled patches out of photos and their labels together."""

import math
from collections.abc import Callable, Sequence
from typing import Protocol

import cv2
import numpy as np

_LARGE_PX = 256 * 256
_ALIGNMENT = 64
_SHARPENING = np.array([-0.09, 1.18, -0.09], np.float32)
_WHOLE, _LINEAR, _CUBIC = (one | cv2.WARP_INVERSE_MAP for one in (cv2.INTER_NEAREST, cv2.INTER_LINEAR, cv2.INTER_CUBIC))


class Source(Protocol):
    @property
    def photo(self) -> np.ndarray:
        """(H, W, 3) bytes."""

    @property
    def marked(self) -> dict[int, np.ndarray]:
        """The label's planes of (H, W) bytes that hold anything, by number."""


class Poses:
    """Those of a whole batch, since Python's share of the work runs on one core however many there are."""

    def __init__(self, count: int, size: tuple[int, int], upright: bool = False) -> None:
        self.size, self.upright = size, upright  # height and width; never upside down or on its side
        self.slant = np.tile(np.eye(2), (count, 1, 1))  # from a patch's rows and columns to the photo's
        self.zoom = np.ones(count)
        self.mirrored, self.upside_down, self.transposed = np.zeros((3, count), bool)

    def cut(
        self, sources: Sequence[Source], centres: np.ndarray, planes: int, border: int = cv2.BORDER_CONSTANT
    ) -> tuple[np.ndarray, np.ndarray]:
        """(B, h, w, 3) photos and (B, planes, h, w) labels in bytes, around each (row, column)."""
        photos = _aligned(np.empty, len(sources), *self.size, 3)
        labels = _aligned(np.zeros, len(sources), planes, *self.size)
        cut_one = _cut_large if self.size[0] * self.size[1] >= _LARGE_PX else _cut_small
        for one in zip(sources, *self._matrices(centres), photos, labels, strict=True):
            cut_one(*one, border)
        return photos, labels

    def _matrices(self, centres: np.ndarray) -> tuple[np.ndarray, list[bool]]:
        """(B, 2, 3) from each patch's x and y to its photo's; and which patches do not simply take whole pixels."""
        size, to_source = np.array(self.size), self.slant / self.zoom[:, None, None]
        warped = (to_source != np.eye(2)).any(axis=(1, 2))
        to_source *= 1 - 2 * np.stack([self.upside_down, self.mirrored], axis=1)[:, None]
        to_source[self.transposed] = to_source[self.transposed, :, ::-1]
        offsets = centres - size // 2 + (size - 1) / 2 - to_source @ (size - 1) / 2
        return np.dstack([to_source[:, ::-1, ::-1], offsets[:, ::-1]]), warped.tolist()


def _aligned(make: Callable[..., np.ndarray], *shape: int) -> np.ndarray:
    """Bytes that TensorFlow takes as they lie. Any others it copies, while no other thread can run Python."""
    size = math.prod(shape)
    room = make(size + _ALIGNMENT, np.uint8)
    return room[-room.ctypes.data % _ALIGNMENT :][:size].reshape(shape)


def _cut_small(
    source: Source, matrix: np.ndarray, warped: bool, photo: np.ndarray, labels: np.ndarray, border: int
) -> None:
    size = photo.shape[1::-1]
    cv2.warpAffine(source.photo, matrix, size, photo, _CUBIC if warped else _WHOLE, border)
    for number, plane in source.marked.items():
        cv2.warpAffine(plane, matrix, size, labels[number], _LINEAR if warped else _WHOLE, border)


def _cut_large(
    source: Source, matrix: np.ndarray, warped: bool, photo: np.ndarray, labels: np.ndarray, border: int
) -> None:
    """Sharpening and a bilinear warp keep as much fine detail as a bicubic warp does, in a third of the time."""
    (height, width, _), (tall, wide, _) = photo.shape, source.photo.shape
    (left, right), (top, bottom) = (
        (int(at + min(x * width, 0) + min(y * height, 0)) - 3, int(at + max(x * width, 0) + max(y * height, 0)) + 3)
        for x, y, at in matrix.tolist()
    )
    reached = np.s_[max(top, 0) : bottom, max(left, 0) : right]
    # OpenCV fills a mirrored margin in more quickly than it samples one.
    margins = [max(0, one) * (border != cv2.BORDER_CONSTANT) for one in (-top, bottom - tall, -left, right - wide)]
    matrix = matrix - [[0, 0, max(left, 0) - margins[2]], [0, 0, max(top, 0) - margins[0]]]

    def cut(pixels: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        pixels = cv2.copyMakeBorder(pixels, *margins, border) if any(margins) else pixels  # type: ignore[call-overload]
        return cv2.warpAffine(pixels, matrix, (width, height), out, _LINEAR if warped else _WHOLE)

    part = source.photo[reached]
    cut(cv2.sepFilter2D(part, -1, _SHARPENING, _SHARPENING) if warped else part, photo)
    numbers = [number for number, plane in source.marked.items() if plane[reached].max()]
    while len(numbers) > 2:  # It warps four planes in the time of two.
        some, numbers = numbers[:4], numbers[4:]
        cv2.split(cut(cv2.merge([source.marked[n][reached] for n in some])), [labels[n] for n in some])
    for number in numbers:
        cut(source.marked[number][reached], labels[number])
