"""Three tortuosities. Each is a mean over the lines between junctions, weighted by their length; NaN with none."""

import numpy as np

from retseg.measures.centrelines import Centrelines, norms

_LOOP = 10  # A bend with more arc than this to its chord is a loop.
_RETURNING = 0.65  # So is one whose chord is under this share of the farthest that it gets from its start.
_HAIRPIN = 2
_STRAIGHT = 4.0  # A lower curvature, per diameter, has no sign.
_SHARPEST = 100.0  # A higher one is a kink in the tracing: its radius is less than a main vessel's width.


def arc_over_chord(lines: Centrelines) -> float:
    """1 for a straight line, π/2 for a half circle."""
    arcs, chords = _arcs_and_chords(lines, lines.line)
    ratios = arcs / np.maximum(chords, 1e-12)
    # Two vessels that touch make a hairpin, and one such would outweigh a hundred true segments.
    ratios = np.where(arcs < 20 * lines.shortest, np.minimum(ratios, _HAIRPIN), ratios)
    first = np.flatnonzero(np.diff(lines.line, prepend=-1))
    farthest = np.maximum.reduceat(norms(lines.points - lines.points.take(first[lines.line], axis=0)), first)
    return _mean(ratios, arcs * (chords > _RETURNING * farthest), lines)


def curvature_tortuosity(lines: Centrelines, diameter: float) -> float:
    """∫κ² ds over the length, with lengths in units of `diameter`: (diameter / R)² for a circle."""
    curvatures, steps = _curvatures(lines)
    squares = np.minimum(np.abs(curvatures) * diameter, _SHARPEST) ** 2
    lengths = np.bincount(lines.line, steps)
    return _mean(np.bincount(lines.line, squares * steps) / np.maximum(lengths, 1e-12), lengths, lines)


def tortuosity_density(lines: Centrelines, diameter: float) -> float:
    """(n − 1) / n · Σ(arc / chord − 1) / L over a line's n bends, with L in units of `diameter`: 0 for one bend."""
    curvatures, _ = _curvatures(lines)
    bent = np.flatnonzero(np.abs(curvatures) * diameter > _STRAIGHT)
    turns = (np.diff(np.sign(curvatures[bent])) != 0) & (np.diff(lines.line[bent]) == 0)
    starts = np.diff(lines.line, prepend=-1) != 0
    starts[(bent[:-1][turns] + bent[1:][turns] + 1) // 2] = True
    arcs, chords = _arcs_and_chords(lines, starts.cumsum() - 1)
    excess = np.where((arcs > 0) & (arcs < _LOOP * chords), arcs / np.maximum(chords, 1e-12) - 1, 0).clip(0)
    bends, lengths = np.bincount(lines.line[starts]), np.bincount(lines.line, lines.steps)
    densities = (bends - 1) / bends * np.bincount(lines.line[starts], excess) / np.maximum(lengths, 1e-12)
    return _mean(densities * diameter, lengths, lines)


def _arcs_and_chords(lines: Centrelines, piece: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    first = np.diff(piece, prepend=-1) != 0
    chords = norms(lines.points.compress(np.roll(first, -1), axis=0) - lines.points.compress(first, axis=0))
    return np.bincount(piece, lines.steps * ~first), chords


def _curvatures(lines: Centrelines) -> tuple[np.ndarray, np.ndarray]:
    """Each point's signed curvature, and the length that it stands for. Both are 0 at a line's ends."""
    before, after = lines.points - np.roll(lines.points, 1, 0), np.roll(lines.points, -1, 0) - lines.points
    turn = np.arctan2(before[:, 0] * after[:, 1] - before[:, 1] * after[:, 0], np.einsum("ij,ij->i", before, after))
    behind, ahead = lines.steps, np.roll(lines.steps, -1)
    steps = (behind + ahead) / 2 * (behind > 0) * (ahead > 0)
    return np.where(steps > 0, turn / np.maximum(steps, 1e-12), 0), steps


def _mean(values: np.ndarray, lengths: np.ndarray, lines: Centrelines) -> float:
    counted = (lengths >= lines.shortest) & (lengths > 0)
    return float(np.average(values[counted], weights=lengths[counted])) if counted.any() else np.nan
