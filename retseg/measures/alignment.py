"""Lay one photo of an eye over another by their vessels, and compare the widths of those that match.

The discs are put on each other, and a search finds the turn and scale that fit best. Each point is then drawn to the
nearest vessel that runs its way, under an affine and at last a quadratic map, which follows the eye's curvature.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
from scipy.spatial import KDTree

from retseg.anatomy import ARTERIES, TREES, VEINS
from retseg.measures.centrelines import norms
from retseg.measures.tracing import STEP, Tracing

Verdict = Literal["aligned", "different", "unclear"]

# Lengths are in diameters of the field.
_TURNS = np.radians(np.arange(-45, 46, 3))
_SCALES = np.geomspace(0.55, 1 / 0.55, 25)  # as between fields of 30° and 55°
_SHIFTS = [0.025 * complex(x, y) for x in range(-3, 4) for y in range(-3, 4) if x * x + y * y <= 9]
_STARTS = 6
_WIDER = 350  # points, or about two diameters of vessel. Even a poor photo shows these.
_MAP_SIDE = 300  # cells
_MAP_CELL = 0.01
_SECTORS = 8
_NEAR = 0.015
_LEAN = 0.05  # Two vessels that cross at right angles count as this far apart.
_AFFINE = (0.04, 0.03, 0.025, 0.02, 0.015)  # how far a point reaches for a vessel, round by round
_QUADRATIC = (0.025, 0.02, 0.02, 0.015, 0.015, 0.01, 0.01, 0.007, 0.007, 0.005)
_STIFFNESS = np.array([1e-3, 1e-2, 1e-2, 3e-2, 3e-2, 3e-2])  # of each term, for where no vessel holds the map
_ON = 1 / 300  # A point this near to a vessel's middle lies on it.
_IN_SIGHT = 0.08  # Further from every vessel, the photo shows nothing to compare.
_FEWEST_SHOWN = 100  # points
_LEAST_ALIGNED = 0.75  # of the wider vessels
_MOST_DIFFERENT = 0.6
_FEWEST_WIDTHS = 40  # points
_MOST_WIDTHS = 200


@dataclass(frozen=True)
class Alignment:
    verdict: Verdict
    matched: float  # the share of the wider vessels, where both photos show them, that lie on each other
    width_changes: dict[str, float]  # of arteries and veins, as shares of the first photo's widths
    # (6, 2) each. They take x and y in one photo's pixels to the other's, from the terms 1, x, y, x², xy and y².
    to_first: np.ndarray
    to_later: np.ndarray


class _Vessels:
    """A tracing that can be asked for the nearest vessel that runs a given way."""

    def __init__(self, tracing: Tracing) -> None:
        self.tracing = tracing
        self._tree = KDTree(_with_directions(tracing.points, tracing.normals))
        self._places = KDTree(tracing.points)

    def nearest(self, points: np.ndarray, normals: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each point: its partner's index, how far away that is, and the part of this across the vessel."""
        distances, partners = self._tree.query(_with_directions(points, normals))
        across = np.einsum("ij,ij->i", self.tracing.points[partners] - points, self.tracing.normals[partners])
        return partners, distances, across

    def under(self, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
        """The index of the vessel's point that each lies on, or −1."""
        partners, distances, across = self.nearest(points, normals)
        return np.where((np.abs(across) < _ON) & (distances < 2 * STEP), partners, -1)

    def shows(self, points: np.ndarray) -> np.ndarray:
        hull = cv2.convexHull(self.tracing.points.astype("f"))
        inside = [cv2.pointPolygonTest(hull, point, measureDist=False) > 0 for point in points.tolist()]
        return (self._places.query(points)[0] < _IN_SIGHT) & inside


def align(first: Tracing, later: Tracing) -> Alignment:
    """Two photos are `different` only if both show enough vessels in the same place, and those do not match."""
    fixed = _Vessels(first)
    moving = _Vessels(later)
    for shifts in ([0j], _SHIFTS):  # The second search takes longer, and allows for a disc that was ill placed.
        fit = _best_fit(fixed, later, shifts)
        back = _map_between(_terms(later.points) @ fit, later.points)
        counts = [_matched(fixed, later, fit), _matched(moving, first, back)]
        # The poorer photo's vessels are all in the clearer one, but not the other way round.
        matched = max(on / max(1, shown) for on, shown in counts)
        enough = min(shown for _, shown in counts) >= _FEWEST_SHOWN
        if enough and matched >= _LEAST_ALIGNED:
            return Alignment("aligned", matched, _width_changes(fixed, later, fit), *_in_pixels(first, later, fit))
    verdict: Verdict = "different" if enough and matched < _MOST_DIFFERENT else "unclear"
    return Alignment(verdict, matched, {}, *_in_pixels(first, later, _similarity(0, 1)))


def _best_fit(fixed: _Vessels, later: Tracing, shifts: Sequence[complex]) -> np.ndarray:
    wider = _wider(later.drawn)
    points = later.points[wider]
    normals = later.normals[wider]
    starts = _starts(fixed.tracing, points[::2], normals[::2], shifts)
    fits = [_fitted(fixed, points, normals, start, _AFFINE, terms=3) for start in starts]
    # Each partner counts once, or a map that shrinks all to one vessel would win.
    best = max(fits, key=lambda fit: len(np.unique(fixed.under(*_moved(fit, points, normals)))))
    return _fitted(fixed, later.points, later.normals, best, _QUADRATIC, terms=6)


def _starts(first: Tracing, points: np.ndarray, normals: np.ndarray, shifts: Sequence[complex]) -> list[np.ndarray]:
    """The turns and scales round the disc, each with its best shift, that bring the points nearest to vessels."""
    nearness = _nearness(first)
    turned = (points @ (1, 1j)) * np.exp(1j * _TURNS)[:, None, None] * _SCALES[:, None]
    sectors = ((np.angle(normals @ (1, 1j)) + _TURNS[:, None, None]) // (math.pi / _SECTORS) % _SECTORS).astype(int)
    by_shift = np.array([nearness[sectors, *_on_the_map(turned + shift)].mean(axis=2) for shift in shifts])
    scores = by_shift.max(axis=0)
    best_shifts = np.array(shifts)[by_shift.argmax(axis=0)]
    peaks = np.argwhere(scores == cv2.dilate(scores, np.ones((3, 3), np.uint8)))
    best = sorted(peaks, key=lambda peak: -scores[*peak])[:_STARTS]
    return [_similarity(_TURNS[turn], _SCALES[scale], best_shifts[turn, scale]) for turn, scale in best]


def _nearness(tracing: Tracing) -> np.ndarray:
    """A map for each sector of directions: 1 on a vessel that runs that way, and falling to 0 away from it."""
    maps = []
    for sector in range(_SECTORS):
        along = np.abs(tracing.normals @ _heading((sector + 0.5) * math.pi / _SECTORS)) > math.cos(math.pi / _SECTORS)
        free = np.ones((_MAP_SIDE, _MAP_SIDE), np.uint8)
        free[_on_the_map(tracing.points[along] @ (1, 1j))] = 0
        away = np.minimum(cv2.distanceTransform(free, cv2.DIST_L2, 3), _MAP_SIDE) * _MAP_CELL
        maps.append(1 / (1 + (away / _NEAR) ** 2))
    return np.array(maps)


def _on_the_map(places: np.ndarray) -> tuple[np.ndarray, ...]:
    """Rows and columns, from x + iy."""
    parts = (places.imag, places.real)
    return tuple((part / _MAP_CELL + _MAP_SIDE / 2).clip(0, _MAP_SIDE - 1).astype(int) for part in parts)


def _fitted(
    fixed: _Vessels, points: np.ndarray, normals: np.ndarray, start: np.ndarray, reaches: tuple[float, ...], terms: int
) -> np.ndarray:
    """A point may slide along its vessel, so only the distance across it counts."""
    fit = start.copy()
    basis = _terms(points)[:, :terms]
    stiffness = np.repeat(_STIFFNESS[:terms], 2)
    for reach in reaches:
        partners, distances, across = fixed.nearest(*_moved(fit, points, normals))
        weights = (distances < reach + STEP) / (1 + (3 * across / reach) ** 2)
        slopes = (basis[:, :, None] * fixed.tracing.normals[partners, None]).reshape(len(points), -1)
        pull = slopes.T @ (weights * across) - stiffness * (fit - start)[:terms].ravel()
        fit[:terms] += np.linalg.solve(slopes.T * weights @ slopes + np.diag(stiffness), pull).reshape(-1, 2)
    return fit


def _matched(fixed: _Vessels, moving: Tracing, fit: np.ndarray) -> tuple[int, int]:
    """Of the wider points that the fixed photo shows: how many lie on its vessels, and how many there are."""
    points, normals = _moved(fit, moving.points, moving.normals)
    shown = np.flatnonzero(fixed.shows(points))
    shown = shown[_wider(moving.drawn[shown])]
    return int((fixed.under(points[shown], normals[shown]) >= 0).sum()), len(shown)


def _wider(widths: np.ndarray) -> np.ndarray:
    return np.argsort(-widths, kind="stable")[:_WIDER]


def _width_changes(fixed: _Vessels, later: Tracing, fit: np.ndarray) -> dict[str, float]:
    """The map's own scale across each vessel takes out any change of camera or magnification."""
    first = fixed.tracing
    points, normals = _moved(fit, later.points, later.normals)
    partners = fixed.under(points, normals)
    beside = _terms(later.points + STEP * later.normals) @ fit
    before = first.widths[partners]
    after = later.widths * np.abs(np.einsum("ij,ij->i", beside - points, normals)) / STEP
    paired = (partners >= 0) & (first.kinds[partners] == later.kinds) & np.isfinite(before + after)
    changes = {}
    for name in (ARTERIES, VEINS):
        some = paired & (later.kinds == TREES.index(name))
        if some.sum() >= _FEWEST_WIDTHS:
            changes[name] = _typical_ratio(before[some], after[some]) - 1
    return changes


def _typical_ratio(before: np.ndarray, after: np.ndarray) -> float:
    """The mean of the middle half, among the widest vessels. Their widths are the surest."""
    ratios = np.log(after / before)
    widest = np.argsort(-before * after)[:_MOST_WIDTHS]
    order = widest[np.argsort(ratios[widest])]
    weights = (before * after)[order]
    middle = np.abs(weights.cumsum() / weights.sum() - 0.5) < 0.25
    return math.exp(np.average(ratios[order][middle], weights=weights[middle]))


def _in_pixels(first: Tracing, later: Tracing, fit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    there = (_terms(later.points) @ fit) * first.diameter_px + first.disc_px
    here = later.points * later.diameter_px + later.disc_px
    return _map_between(here, there), _map_between(there, here)


def _map_between(points: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return np.linalg.lstsq(_terms(points), targets, rcond=None)[0]


def _moved(fit: np.ndarray, points: np.ndarray, normals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    moved = _terms(points) @ fit
    along = _terms(points + STEP * normals[:, ::-1] * (1, -1)) @ fit - moved
    return moved, along[:, ::-1] * (-1, 1) / np.maximum(norms(along), 1e-12)[:, None]


def _terms(points: np.ndarray) -> np.ndarray:
    x, y = points.T
    return np.column_stack([np.ones_like(x), x, y, x * x, x * y, y * y])


def _similarity(turn: float, scale: float, shift: complex = 0j) -> np.ndarray:
    fit = np.zeros((6, 2))
    fit[0] = shift.real, shift.imag
    fit[1:3] = scale * np.array([_heading(turn), _heading(turn + math.pi / 2)])
    return fit


def _heading(angle: float) -> np.ndarray:
    return np.array([math.cos(angle), math.sin(angle)])


def _with_directions(points: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """(N, 4). The angle is doubled, since a vessel may have been traced from either end."""
    x, y = normals.T
    return np.column_stack([points, _LEAN / 2 * (x * x - y * y), _LEAN * x * y])
