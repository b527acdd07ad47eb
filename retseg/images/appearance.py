"""A few numbers that tell kinds of image apart, and the ranges of them that a set of images spans."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import cv2
import numpy as np

from retseg._support.settings import Settings

_TILE_PX = 64
_MOST_TILES = 8  # along a side, so that a huge image costs no more than a small one
_FAINTEST = 0.5  # of 255 levels. It keeps the ratios of a blank image finite.


class Appearance(NamedTuple):
    """Of the parts of an image that show something. How it is turned, its size and blank margins do not count."""

    red: float  # This and the next are shares of the three channels' sum.
    blue: float
    brightness: float  # This and the next two are logarithms to base 2.
    contrast: float
    fineness: float
    direction: float  # from 0, if edges run every way, to 1, if they are parallel


def appearance_of(pixels: np.ndarray) -> Appearance:
    """From (h, w, 3) bytes."""
    colours, fine, coarse, direction = map(np.array, zip(*map(_of_tile, _tiles(pixels)), strict=True))
    weights = coarse / coarse.sum()
    colour = weights @ colours + _FAINTEST
    return Appearance(
        red=colour[0] / colour.sum(),
        blue=colour[2] / colour.sum(),
        brightness=np.log2(colour.max()),
        contrast=np.log2(weights @ coarse / colour.max()),
        fineness=np.log2(weights @ fine / (weights @ coarse)),
        direction=weights @ direction,
    )


def _tiles(pixels: np.ndarray) -> list[np.ndarray]:
    tops, lefts = (
        np.linspace(0, max(0, side - _TILE_PX), min(_MOST_TILES, -(-side // _TILE_PX))).astype(int)
        for side in pixels.shape[:2]
    )
    return [pixels[top : top + _TILE_PX, left : left + _TILE_PX].astype(np.float32) for top in tops for left in lefts]


def _of_tile(tile: np.ndarray) -> tuple[tuple[float, ...], float, float, float]:
    """Its colour, the strengths of its fine and its coarse detail, and how parallel its edges are."""
    levels = np.maximum.reduce(cv2.split(tile))
    soft = cv2.GaussianBlur(levels, (0, 0), 1.5)
    fine = float(np.abs(levels - soft).mean())
    coarse = float(np.abs(soft - cv2.blur(soft, (15, 15))).mean())
    slopes = cv2.Sobel(soft, -1, 1, 0) + 1j * cv2.Sobel(soft, -1, 0, 1)
    direction = float(abs((slopes**2).mean()) / ((abs(slopes) ** 2).mean() + _FAINTEST))
    return cv2.mean(tile)[:3], max(fine, 1e-3), max(coarse, 1e-3), direction


# How far an image may stray from a set's range in each. Chosen on the training and validation images of OCT_LAYERS,
# MoNuSeg and RGC, so that four images of a kind admit its others and no other kind: see experiments/sections/unlike.py.
_LEEWAY = Appearance(red=0.08, blue=0.06, brightness=2, contrast=2.5, fineness=0.9, direction=0.25)
_WORDS = ("colour", "colour", "brightness", "contrast", "texture", "texture")


class AppearanceRange(Settings):
    """Twelve numbers for a whole set, from which no picture can be made."""

    lowest: Appearance
    highest: Appearance

    @classmethod
    def of(cls, appearances: Sequence[Appearance]) -> Self:
        rounded = np.round(appearances, 3)
        return cls(lowest=rounded.min(axis=0).tolist(), highest=rounded.max(axis=0).tolist())

    def excess(self, appearance: Appearance) -> np.ndarray:
        """How far each number lies outside, in units of its leeway."""
        return np.abs(np.clip(appearance, self.lowest, self.highest) - appearance) / _LEEWAY


def difference_from(ranges: Sequence[AppearanceRange], appearance: Appearance) -> str:
    """What most sets an image apart from the nearest of these, in a word; or nothing, if it is like one of them."""
    nearest = min((one.excess(appearance) for one in ranges), key=lambda excess: excess @ excess)
    return _WORDS[nearest.argmax()] if nearest @ nearest > 1 else ""
