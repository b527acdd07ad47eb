"""The central retinal artery and vein equivalents, CRAE and CRVE (Knudtson et al. 2003)."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from retseg.anatomy import ARTERIES, VEINS
from retseg.measures.centrelines import Centrelines, norms
from retseg.measures.disc import Disc
from retseg.measures.regions import ZONE_B, Ring

COEFFICIENTS = {ARTERIES: 0.88, VEINS: 0.95}
FEWEST_VESSELS = 3
MOST_VESSELS = 6
# In disc radii.
_SHORTEST_PIECE, _WIDEST_GAP, _SHORTEST_SPAN = 0.12, 0.4, 0.25
_WIDEST_DAUGHTER = 1.3  # times the width of the piece that it comes from
_STRAIGHT_ON = 0.8  # a cosine


@dataclass(eq=False)
class Trunk:
    points: np.ndarray  # outwards
    widths: np.ndarray

    @cached_property
    def width(self) -> float:
        return float(np.mean(self.widths))

    def leads_into(self, other: "Trunk", widest_gap: float) -> bool:
        """Whether the other starts straight ahead of its end, and goes on that way at about its width."""
        heading = -_heading(self.points[::-1], self.width)
        gap = other.points[0] - self.points[-1]
        return bool(
            abs(gap @ heading) < widest_gap
            and abs(gap @ (heading[::-1] * (1, -1))) < self.width / 2
            and heading @ _heading(other.points, other.width) > _STRAIGHT_ON
            and max(self.width, other.width) <= _WIDEST_DAUGHTER * min(self.width, other.width)
        )


def _heading(points: np.ndarray, width: float) -> np.ndarray:
    """A unit vector from the first point, along two widths."""
    distances = norms(points - points[0])
    ahead = np.abs(distances - 2 * width).argmin()
    return (points[ahead] - points[0]) / max(distances[ahead], 1e-9)


def artery_to_vein(arteries: Sequence[float], veins: Sequence[float]) -> float:
    """The ratio of the equivalents, from equal numbers of widths. Each kind is given with its widest first."""
    return central_equivalent(arteries[: len(veins)], ARTERIES) / central_equivalent(veins[: len(arteries)], VEINS)


def central_equivalent(widths: Sequence[float], kind: str) -> float:
    """Of the six widest "arteries" or "veins": the widest joins the narrowest, round after round.

    >>> round(central_equivalent([100] * 6, "arteries"), 2)
    174.84
    """
    left = sorted(widths)[-MOST_VESSELS:]
    while len(left) > 1:
        pairs = [COEFFICIENTS[kind] * float(np.hypot(left[n], left[-1 - n])) for n in range(len(left) // 2)]
        left = sorted(pairs + [left[len(left) // 2]] * (len(left) % 2))
    return left[0] if left else np.nan


def trunks_in_zone_b(lines: Mapping[str, Centrelines], disc: Disc) -> dict[str, list[Trunk]]:
    """Of the arteries and of the veins. A vessel that changes its kind on the way counts as that of its longer part."""
    trunks = {name: _trunks(lines[name], disc) for name in (ARTERIES, VEINS)}
    gap = _WIDEST_GAP * disc.radius
    doubles = {
        min(artery, vein, key=lambda trunk: len(trunk.widths))
        for artery, vein in product(trunks[ARTERIES], trunks[VEINS])
        if artery.leads_into(vein, gap) or vein.leads_into(artery, gap)
    }
    return {name: [trunk for trunk in some if trunk not in doubles] for name, some in trunks.items()}


def _trunks(lines: Centrelines, disc: Disc) -> list[Trunk]:
    """The widest first.

    Each counts once: what starts where another piece ends is its continuation or its daughter.
    """
    inner, outer = np.multiply(ZONE_B.radii, disc.radius)
    zone, pieces = lines.within(Ring(disc.centre, inner, outer)), []
    for part in zone.slices():
        points, measured = zone.points[part], np.isfinite(zone.widths[part])
        if zone.steps[part][measured].sum() >= _SHORTEST_PIECE * disc.radius:
            first, last = disc.distance(points[[0, -1]])
            pieces.append(Trunk(points if first < last else points[::-1], zone.widths[part][measured]))
    pieces.sort(key=lambda piece: float(disc.distance(piece.points[0])))
    children: dict[Trunk, list[Trunk]] = {piece: [] for piece in pieces}
    roots = []
    for index, piece in enumerate(pieces):
        mothers = [earlier for earlier in pieces[:index] if piece.width <= _WIDEST_DAUGHTER * earlier.width]
        gaps = [math.dist(mother.points[-1], piece.points[0]) for mother in mothers]
        if gaps and min(gaps) < _WIDEST_GAP * disc.radius:
            children[mothers[int(np.argmin(gaps))]].append(piece)
        else:
            roots.append(piece)

    trunks = []
    for root in roots:
        trunk, last, unbranched = Trunk(root.points, root.widths), root, True
        while children[last]:
            last = max(children[last], key=lambda child: child.width)
            # After a side twig it is the same vessel; after a true fork only the trunk is measured.
            if unbranched := unbranched and last.width > 0.85 * trunk.width:
                trunk = Trunk(np.vstack([trunk.points, last.points]), np.concatenate([trunk.widths, last.widths]))
        if disc.distance(last.points[-1]) - disc.distance(root.points[0]) >= _SHORTEST_SPAN:
            trunks.append(trunk)
    return sorted(trunks, key=lambda trunk: -trunk.width)
