"""Cut a flipped, rotated and scaled patch out of a photo and its label together."""

from dataclasses import dataclass

import cv2
import numpy as np


@dataclass
class Pose:
    size: tuple[int, int]  # height, width
    upright: bool = False  # never upside down or on its side
    slant: np.ndarray | None = None  # (2, 2), from the patch's rows and columns to the photo's
    zoom: float = 1
    mirrored: bool = False
    upside_down: bool = False
    transposed: bool = False

    def cut(self, pixels: np.ndarray, centre: np.ndarray, padding: str = "constant") -> tuple[np.ndarray, np.ndarray]:
        """From (H, W, RGB and label planes) bytes to the patch's RGB and its planes. `padding` is `np.pad`'s mode."""
        size = np.array(self.size)
        if self.slant is None and self.zoom == 1:
            planes = list(cv2.split(_crop(pixels, centre, size, padding)))
        else:
            to_source = (np.eye(2) if self.slant is None else self.slant) / self.zoom
            reach = np.ceil(np.abs(to_source) @ size).astype(int) + 4
            planes = _warp(_crop(pixels, centre, reach, padding), to_source, size)
        planes = [plane[:: -1 if self.upside_down else 1, :: -1 if self.mirrored else 1] for plane in planes]
        planes = [plane.T if self.transposed else plane for plane in planes]
        return cv2.merge(planes[:3]), np.atleast_3d(cv2.merge(planes[3:]))


def _crop(pixels: np.ndarray, centre: np.ndarray, size: np.ndarray, padding: str) -> np.ndarray:
    first = centre - size // 2
    (top, left), (bottom, right) = np.maximum(first, 0), np.minimum(first + size, pixels.shape[:2])
    inside = pixels[top:bottom, left:right]
    widths = ((top - first[0], first[0] + size[0] - bottom), (left - first[1], first[1] + size[1] - right), (0, 0))
    return inside if inside.shape[:2] == tuple(size) else np.pad(inside, widths, padding)  # type: ignore[call-overload]


def _warp(pixels: np.ndarray, to_source: np.ndarray, size: np.ndarray) -> list[np.ndarray]:
    planes, offset = cv2.split(pixels), (np.array(pixels.shape[:2]) - 1) / 2 - to_source @ (size - 1) / 2
    matrix = np.column_stack([to_source[::-1, ::-1], offset[::-1]])  # OpenCV has x first.

    def warped(pixels: np.ndarray, method: int) -> np.ndarray:
        return cv2.warpAffine(pixels, matrix, (int(size[1]), int(size[0])), flags=method | cv2.WARP_INVERSE_MAP)

    labels = [warped(plane, cv2.INTER_LINEAR) if plane.any() else np.zeros(size, np.uint8) for plane in planes[3:]]
    return [*cv2.split(warped(cv2.merge(planes[:3]), cv2.INTER_CUBIC)), *labels]
