"""Where an artery and a vein cross or run together, the photo shows one dark band, whose width is neither's."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from retseg.anatomy import ARTERIES, VEINS
from retseg.measures.centrelines import Centrelines, norms

# The distance between two centrelines, over the mean of their widths. Vessels that just touch have 1.
_OVERLAPPING, _COINCIDING = 0.8, 0.25
_APPROACH = 3  # widths before its end, where a vessel that vanishes in another is still apart from it


def told_apart(lines: Mapping[str, Centrelines]) -> dict[str, Centrelines]:
    """By class. Where an artery and a vein meet, each has the width that it has alone; or NaN, if it never runs alone.

    A vessel that is in both masks keeps its width in the one where it runs alone for longer.
    """
    if not all(name in lines and len(lines[name].line) for name in (ARTERIES, VEINS)):
        return dict(lines)
    arteries = _Contacts(lines[ARTERIES], lines[VEINS])
    veins = _Contacts(lines[VEINS], lines[ARTERIES])
    return {**lines, ARTERIES: arteries.mended(veins), VEINS: veins.mended(arteries)}


class _Contacts:
    """How each point of some lines lies to the lines of the other kind."""

    def __init__(self, lines: Centrelines, others: Centrelines) -> None:
        self.lines = lines
        widths = _filled(lines)
        other_widths = _filled(others)
        farthest = _OVERLAPPING * (widths.max() + other_widths.max()) / 2
        distances, nearest = KDTree(others.points).query(lines.points, distance_upper_bound=farthest)
        self.nearest = nearest % len(others.points)  # Any will do for a point that is near none.
        reach = (widths + other_widths[self.nearest]) / 2
        self.coinciding = distances < _COINCIDING * reach
        self.shared = (distances < _OVERLAPPING * reach) | _holding_another(lines, widths, others, other_widths)
        self.alone = np.isfinite(lines.widths) & ~self.shared
        self.length_alone = np.bincount(lines.line, lines.steps * self.alone)[lines.line]

    def mended(self, other: "_Contacts") -> Centrelines:
        lines = self.lines
        theirs = self.coinciding & (self.length_alone <= other.length_alone[self.nearest])
        known = np.isfinite(lines.widths) & (self.length_alone >= lines.shortest) & ~theirs
        own_width = np.where(known, _line_means(lines, self.alone), np.nan)
        return replace(lines, widths=np.where(self.shared, own_width, lines.widths))


def _holding_another(
    lines: Centrelines, widths: np.ndarray, others: Centrelines, other_widths: np.ndarray
) -> np.ndarray:
    """The points from where one of the `others` ends in a line, as far as that is wider by over half of it.

    A true fork adds less: by Murray's law, at most 0.26 of the thinner daughter.
    """
    paths = [(others.points[part][::way], other_widths[part].mean()) for part in others.slices() for way in (1, -1)]
    ends = np.array([path[0] for path, _ in paths])
    approaches = np.array([path[np.argmax(norms(path - path[0]) > _APPROACH * width)] for path, width in paths])
    gaps, (beside, _, ahead) = KDTree(lines.points).query([approaches, ends, 2 * ends - approaches])
    least = widths[beside] + np.array([width for _, width in paths]) / 2
    swallowed = (lines.line[beside] == lines.line[ahead]) & (gaps[1] < widths[ahead]) & (widths[ahead] > least)
    holding = np.zeros(len(widths), bool)
    for point, width in zip(ahead[swallowed], least[swallowed], strict=True):
        wide = (lines.line == lines.line[point]) & (widths > width)
        runs = np.cumsum(~wide)
        holding |= wide & (runs == runs[point])
    return holding


def _filled(lines: Centrelines) -> np.ndarray:
    """The widths, with the line's mean where one is not known, or else 0."""
    known = np.isfinite(lines.widths)
    return np.where(known, lines.widths, _line_means(lines, known))


def _line_means(lines: Centrelines, counted: np.ndarray) -> np.ndarray:
    """(N,) the mean width of each point's line, over the points that are `counted`."""
    sums = np.bincount(lines.line, np.where(counted, lines.widths, 0))
    return (sums / np.maximum(1, np.bincount(lines.line, counted)))[lines.line]
