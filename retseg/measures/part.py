"""What most measures of a fundus photo are functions of."""

from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np

from retseg.anatomy import ARTERIES, DISC, VEINS, structure
from retseg.measures.arcades import arcade_width
from retseg.measures.centrelines import Centrelines
from retseg.measures.declared import Unmeasurable, refuse
from retseg.measures.disc import Disc
from retseg.measures.equivalents import FEWEST_VESSELS, MOST_VESSELS, artery_to_vein, central_equivalent
from retseg.measures.fundus import Fundus
from retseg.measures.landmarks import Landmarks
from retseg.measures.regions import FIELD, QUADRANTS, Ring, Zone

# For CRAE and CRVE. With less of zone B in view, the nasal vessels are missing, and both read about a fifth too low.
LEAST_VISIBLE = 0.75
_RIM_RAYS = 30  # to a sector


@dataclass
class Part:
    """One class in one zone."""

    landmarks: Landmarks
    name: str
    zone: Zone

    @property
    def fundus(self) -> Fundus:
        return self.landmarks.fundus

    def visible_share(self) -> float:
        return self.fundus.grid.visible_share(self.landmarks.ring(self.zone))

    @cached_property
    def ring(self) -> Ring | None:
        """Where the zone lies, if enough of it is visible. The field has none."""
        self._need_zone(self.zone.least_visible)
        return None if self.zone == FIELD else self.landmarks.ring(self.zone)

    @cached_property
    def lines(self) -> Centrelines:
        return self._within(self.fundus.lines[self.name])

    @cached_property
    def main(self) -> Centrelines:
        return self._within(self.fundus.main[self.name])

    def density(self) -> float:
        self._need_vessels()
        grid = self.fundus.grid
        return grid.sum(self.fundus.covers[self.name], self.ring) / max(1e-9, grid.sum(grid.visible, self.ring))

    def calibre(self) -> float:
        lines = self._within(self.fundus.sized[self.name])
        refuse(self.fundus.too_soft)
        return lines.mean_width

    def branching_angle(self) -> float:
        return float(np.median(self.lines.forks[:, 2])) if len(self.lines.forks) else np.nan

    def widths(self, name: str, fewest: int = 0) -> list[float]:
        """Of the widest arteries or veins, the widest first."""
        self._need_zone(LEAST_VISIBLE)
        refuse(self.fundus.too_soft)
        widths = [one.width for one in self.fundus.zone_b if one.kind == structure(name).singular and not one.left_out]
        if len(widths) < fewest:
            raise Unmeasurable(f"{self.zone.name} shows fewer than {fewest} {name}")
        return widths[:MOST_VESSELS]

    def equivalent(self) -> float:
        return central_equivalent(self.widths(self.name, FEWEST_VESSELS), self.name)

    def artery_to_vein(self) -> float:
        return artery_to_vein(self.widths(ARTERIES, FEWEST_VESSELS), self.widths(VEINS, FEWEST_VESSELS))

    def arcade_width(self, name: str) -> float:
        quarters = self.landmarks.arcades()
        if min(map(self.fundus.grid.visible_share, quarters)) < QUADRANTS[0].least_visible:
            raise Unmeasurable("an arcade lies mostly outside the field")
        refuse(self.fundus.too_soft)
        width = arcade_width(self.fundus.sized[name], quarters)
        if np.isnan(width):
            raise Unmeasurable(f"the arcades show too few {name}")
        return width

    @property
    def outline(self) -> Disc:
        """Of the disc, or of as much of the cup as lies in it."""
        outline = self.fundus.disc if self.name == DISC else self.fundus.cup
        refuse("" if outline.area > 0 else f"no {self.name} was found")
        return outline

    def rim_width(self) -> float:
        disc, headings = self.fundus.disc, self.landmarks.ring(self.zone).headings(_RIM_RAYS)
        return float(np.mean(disc.reach(disc.centre, headings) - self.outline.reach(disc.centre, headings)).clip(0))

    @cached_property
    def mask(self) -> np.ndarray:
        return self.fundus.mask(self.name)

    def count(self) -> int:
        ring, centres = self.ring, self.fundus.spots(self.name).centres
        return int(ring(centres).sum()) if ring else len(centres)

    def area(self) -> float:
        ring, spots = self.ring, self.fundus.spots(self.name)
        inside = ring(spots.points).mean() if ring and len(spots.points) else 1
        return float(spots.pixels * inside * prod(self.fundus.spacing))

    def share(self) -> float:
        visible = self.ring.area * self.visible_share() if self.ring else self.fundus.visible_area
        return min(1, self.area() / max(1e-9, visible))

    def _within(self, lines: Centrelines) -> Centrelines:
        self._need_vessels()
        return lines.within(self.ring) if self.ring else lines

    def _need_zone(self, least: float) -> None:
        if self.zone != FIELD and self.visible_share() < least:
            refuse(f"under {least:.0%} of {self.zone.name if self.zone.letter else 'the region'} is visible")

    def _need_vessels(self) -> None:
        self._need_zone(self.zone.least_visible)
        if self.name in self.fundus.unmarked:
            raise Unmeasurable(f"no {self.name} are marked")
