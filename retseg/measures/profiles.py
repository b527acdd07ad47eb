"""Vessels' widths from the photo itself. A mask only says where to look, since its width depends on who drew it.

A width is taken at half the depth of the green profile across the vessel. Blur adds to that, so the photo's blur is
read from the edges of its widest vessels, and taken off again.
"""

from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np
from scipy.special import ndtr

from retseg.measures.centrelines import Centrelines, Spacing, normals_of

_STRETCH = 1 / 80  # of the field's diameter: profiles are averaged over this length
_MARGIN = 1 / 115  # likewise: how far a profile reaches beyond the mask
SOFTEST = 1 / 300  # likewise: under more blur than this, a vessel's edges reach beyond its profile
_STEPS = 20  # to either side
_FAINTEST = 1.5  # grey levels
_LEVELS = (0.25, 0.5, 0.75)


@dataclass(frozen=True)
class Green:
    levels: np.ndarray  # (h, w) bytes: the photo's green channel
    reduction: int = 1  # against the masks


@dataclass(frozen=True)
class Profiles:
    """One for each stretch of vessel. Lengths are in the unit of the pixel spacing, and NaN where none shows."""

    lines: Centrelines
    stretch: np.ndarray  # of each point of the lines, or −1
    half_widths: np.ndarray  # the full width at half depth
    edges: np.ndarray  # how long an edge takes from a quarter of the depth to three quarters

    def blur(self) -> float:
        """The σ of a Gaussian that would make sharp edges this soft."""
        if not (known := np.isfinite(self.half_widths)).any():
            return np.nan
        widest = self.half_widths >= np.percentile(self.half_widths[known], 70)
        _, half_widths, edges = _blurred_bands()
        steepness = self.half_widths[widest] / self.edges[widest]
        return float(np.median(self.half_widths[widest] / np.interp(steepness, half_widths / edges, half_widths)))

    def widths(self, blur: float) -> Centrelines:
        true, blurred, _ = _blurred_bands()
        found = self.half_widths / blur
        widths = blur * (found - np.interp(found, blurred, blurred - true))
        return replace(self.lines, widths=np.append(widths, np.nan)[self.stretch])


def profiles_across(lines: Centrelines, green: Green, spacing: Spacing, diameter: float) -> Profiles:
    stretch, clear = np.full(len(lines.line), -1), np.flatnonzero(np.isfinite(lines.widths))
    if not len(clear):
        return Profiles(lines, stretch, np.zeros(0), np.zeros(0))
    line, along = lines.line[clear], lines.steps[clear].cumsum()
    first, sizes = np.unique(line, return_index=True, return_counts=True)[1:]
    start, length = (np.repeat(some, sizes) for some in (along[first], along[first + sizes - 1] - along[first] + 1e-9))
    part = np.floor((along - start) / length * np.maximum(1, np.rint(length / (_STRETCH * diameter))) * 0.999999)
    begins = (np.diff(line, prepend=-1) != 0) | (np.diff(part, prepend=-1) != 0)
    stretch[clear] = number = begins.cumsum() - 1
    counts = np.bincount(number)
    drawn = np.bincount(number, lines.widths[clear]) / counts
    reach = 0.6 * drawn + _MARGIN * diameter

    pixel = np.multiply(spacing, green.reduction)
    centres = (lines.points[clear] / pixel - 0.5).astype("f")
    spans = (normals_of(lines.points, lines.line)[clear] * reach[number, None] / pixel).astype("f")
    rays = _sampled(green.levels, centres, spans)
    mean = np.add.reduceat(rays, np.flatnonzero(begins), dtype=np.float32) / counts[:, None]
    quarter, half, most = _crossings(mean, 0.5 * drawn / reach) * reach / _STEPS
    return Profiles(lines, stretch, half, np.maximum((most - quarter) / 2, 1e-6))


def _sampled(levels: np.ndarray, centres: np.ndarray, spans: np.ndarray) -> np.ndarray:
    offsets, rays = np.linspace(-1, 1, 2 * _STEPS + 1, dtype=np.float32), []
    for some in np.array_split(np.arange(len(centres)), 1 + len(centres) // 16000):
        x, y = (centres[some, axis, None] + spans[some, axis, None] * offsets for axis in (0, 1))
        rays.append(cv2.remap(levels, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))
    return np.concatenate(rays)


def _crossings(profiles: np.ndarray, core: np.ndarray) -> np.ndarray:
    """(levels, N): each profile's width in steps. `core` is the share of it in which the vessel's floor lies.

    Each side is followed outwards from its own lowest place, which passes over a light reflex in the middle. It rises
    to its own highest place, which a neighbouring vessel or a slope of the lighting does not move.
    """
    sides = np.stack([profiles[:, _STEPS::-1], profiles[:, _STEPS:]])
    steps = np.arange(_STEPS + 1)
    inner = np.where(steps <= core[:, None] * _STEPS, sides, np.inf)
    outer = np.where(steps >= inner.argmin(axis=2)[..., None], sides, -np.inf)
    floor, shoulder = inner.min(axis=(0, 2)), outer.max(axis=2)
    widths = []
    for share in _LEVELS:
        level = (floor + share * (shoulder - floor))[..., None]
        after = (outer > level).argmax(axis=2)[..., None]
        low, high = (np.take_along_axis(sides, np.maximum(0, index), 2) for index in (after - 1, after))
        widths.append((after - ((high - level) / np.maximum(high - low, 1e-6)).clip(0, 2)).sum(axis=(0, 2)))
    depths = shoulder - floor
    return np.where(
        (depths.min(axis=0) > np.maximum(_FAINTEST, 0.4 * depths.max(axis=0))) & (widths[1] > 0), widths, np.nan
    )


@cache
def _blurred_bands() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sharp bands under a blur of σ = 1: their widths, their widths at half depth, and the lengths of their edges."""
    widths, x = np.linspace(1.5, 40, 155), np.linspace(24, 0, 1200)
    depths = ndtr(widths[:, None] / 2 - x) - ndtr(-widths[:, None] / 2 - x)
    outer, half, inner = np.array([np.interp(np.multiply(_LEVELS, one[-1]), one, x) for one in depths]).T
    return widths, 2 * half, outer - inner
