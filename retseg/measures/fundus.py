"""What the measures of a fundus photo work on. A mask may be huge, so each is let go once it is summed up."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from retseg.anatomy import ARTERIES, DISC, TREES, VEINS, structure
from retseg.images.frame import shrink_mask
from retseg.measures.centrelines import Centrelines, Spacing, centrelines
from retseg.measures.declared import FIELD, ZONES, Masks, Zone, refuse
from retseg.measures.disc import NO_DISC, Disc, disc_shape
from retseg.measures.equivalents import MOST_VESSELS, Trunk, central_equivalent, trunks_in_zone_b
from retseg.measures.profiles import SOFTEST, Green, profiles_across

FEWEST_VESSELS, LEAST_VISIBLE = 3, 0.4  # for CRAE and CRVE; for any measure of a zone
_GRID_PX = 512  # Areas are summed on a grid of this size.


class Fundus:
    """What several measures share. `obstacles` says why a class cannot be measured."""

    def __init__(
        self,
        masks: Masks,
        field: np.ndarray,
        spacing: Spacing,
        diameter_px: float | None,
        withheld: Mapping[str, str],
        green: Green | None,
    ) -> None:
        self._masks, self.field, self.spacing, self.obstacles = masks, field, spacing, dict(withheld)
        extent = np.multiply(cv2.boundingRect(field.view(np.uint8))[2:], spacing)
        self.diameter = diameter_px * spacing[0] if diameter_px else max(1.0, float(extent.max()))
        self.field_px, self.visible, self.disc = int(np.count_nonzero(field)), _on_grid(field), NO_DISC
        trusted = [name for name in masks if not withheld.get(name)]
        if DISC in trusted:
            self._find_disc(self.mask(DISC))
        size = self.visible.shape[::-1]
        centres = (np.dstack(np.meshgrid(*map(np.arange, size))) + 0.5) * field.shape[::-1] / size * spacing
        self.grid_in = {zone: self.disc.zone(zone)(centres) for zone in (FIELD, *ZONES)}
        self.lines: dict[str, Centrelines] = {}
        self.covers: dict[str, np.ndarray] = {}  # on the grid
        for name in set(TREES) & set(trusted):
            self.lines[name], self.covers[name] = self._trace(self.mask(name))
        self.main = {name: lines.main() for name, lines in self.lines.items()}
        self.sized, self.too_soft = self.lines, ""  # the lines with the photo's widths, if there is a photo
        if green and self.lines:
            found = {
                name: profiles_across(self.lines[name], green, spacing, self.diameter)
                for name in TREES
                if name in self.lines
            }
            blur = next(filter(np.isfinite, (profiles.blur() for profiles in found.values())), np.nan)
            self.sized = {name: profiles.widths(blur) for name, profiles in found.items()}
            self.too_soft = "the photo is too coarse or soft for widths" * bool(blur > SOFTEST * self.diameter)

    def mask(self, name: str) -> np.ndarray:
        return np.logical_and(self._masks[name], self.field)

    @cached_property
    def trunks(self) -> dict[str, list[Trunk]]:
        return {name: trunks_in_zone_b(self.sized[name], self.disc) for name in (ARTERIES, VEINS)}

    def paths(self, values: Mapping[str, float]) -> dict[str, list[np.ndarray]]:
        """To draw, as x and y in pixels: the vessels of the equivalents that have `values`, and the zones."""
        paths = {}
        for name in (ARTERIES, VEINS):
            if np.isfinite(values.get(f"{(equivalent := structure(name).equivalent)}_dd", np.nan)):
                paths[equivalent.upper()] = [trunk.points / self.spacing for trunk in self.trunks[name][:MOST_VESSELS]]
        if self.disc.area > 0:
            circle = np.stack([np.cos(turn := np.linspace(0, 2 * np.pi, 90)), np.sin(turn)], axis=1) * self.disc.radius
            radii = sorted({radius for zone in ZONES for radius in zone.radii})
            paths["zones"] = [(self.disc.centre + radius * circle) / self.spacing for radius in radii]
        return paths

    def _trace(self, mask: np.ndarray) -> tuple[Centrelines, np.ndarray]:
        return centrelines(mask, spacing=self.spacing, diameter=self.diameter), _on_grid(mask)

    def _find_disc(self, mask: np.ndarray) -> None:
        self.disc, self.disc_bits = disc_shape(mask, spacing=self.spacing), np.packbits(mask, axis=1)
        inside = np.pad(_on_grid(mask) > 0.5, 2).astype(np.uint8)
        around = cv2.dilate(inside, np.ones((3, 3))) > inside
        if not self.disc.area > 0:
            self.obstacles[DISC] = "no optic disc was found"
        elif around.any() and (np.pad(self.visible, 2)[around] < 0.5).mean() > 0.3:
            self.obstacles[DISC] = "the disc is cut by the edge of the field"


@dataclass
class Part:
    """One class in one zone."""

    fundus: Fundus
    name: str
    zone: Zone

    def visible_share(self) -> float:
        fundus, (inner, outer) = self.fundus, self.zone.radii
        cell_area = fundus.field.size * (fundus.spacing[0] * fundus.spacing[1]) / fundus.visible.size
        return min(1, self._sum(fundus.visible) * cell_area / (fundus.disc.area * (outer**2 - inner**2)))

    @cached_property
    def lines(self) -> Centrelines:
        return self._within(self.fundus.lines[self.name])

    @cached_property
    def main(self) -> Centrelines:
        return self._within(self.fundus.main[self.name])

    def density(self) -> float:
        self._need_vessels()
        return self._sum(self.fundus.covers[self.name]) / max(1e-9, self._sum(self.fundus.visible))

    def calibre(self) -> float:
        lines = self._within(self.fundus.sized[self.name])
        refuse(self.fundus.too_soft)
        return lines.mean_width

    def branching_angle(self) -> float:
        return float(np.median(self.lines.forks[:, 2])) if len(self.lines.forks) else np.nan

    def widths(self, name: str, fewest: int = 0) -> list[float]:
        """Of the widest arteries or veins, the widest first."""
        self._need_zone()
        refuse(self.fundus.too_soft)
        refuse(f"{self.zone.name} shows fewer than {fewest} {name}" * (len(self.fundus.trunks[name]) < fewest))
        return [trunk.width for trunk in self.fundus.trunks[name][:MOST_VESSELS]]

    def equivalent(self) -> float:
        return central_equivalent(self.widths(self.name, FEWEST_VESSELS), self.name)

    def artery_to_vein(self) -> float:
        arteries, veins = self.widths(ARTERIES, FEWEST_VESSELS), self.widths(VEINS, FEWEST_VESSELS)
        return central_equivalent(arteries[: len(veins)], ARTERIES) / central_equivalent(veins[: len(arteries)], VEINS)

    @cached_property
    def outline(self) -> Disc:
        """Of the disc, or of as much of the cup as lies in it."""
        if self.name == DISC:
            return self.fundus.disc
        inside = self.fundus.mask(self.name)
        inside &= np.unpackbits(self.fundus.disc_bits, axis=1, count=inside.shape[1]).view(bool)
        refuse("" if inside.any() else f"no {self.name} was found")
        return disc_shape(inside, spacing=self.fundus.spacing)

    @cached_property
    def mask(self) -> np.ndarray:
        return self.fundus.mask(self.name)

    @cached_property
    def pixels(self) -> int:
        return int(np.count_nonzero(self.mask))

    def count(self) -> int:
        """By their outer borders, since numbering the pixels would take four bytes for each."""
        nesting = cv2.findContours(self.mask.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)[1]
        return int((nesting[0, :, 3] < 0).sum()) if self.pixels else 0

    def _within(self, lines: Centrelines) -> Centrelines:
        self._need_vessels()
        return lines.within(self.fundus.disc.zone(self.zone))

    def _sum(self, grid: np.ndarray) -> float:
        return float(grid[self.fundus.grid_in[self.zone]].sum())

    def _need_zone(self) -> None:
        if self.zone != FIELD:
            refuse(self.fundus.obstacles.get(DISC, ""))
            refuse(f"under {LEAST_VISIBLE:.0%} of {self.zone.name} is visible" * (self.visible_share() < LEAST_VISIBLE))

    def _need_vessels(self) -> None:
        self._need_zone()
        refuse("" if self.fundus.covers[self.name].any() else f"no {self.name} are marked")


def _on_grid(mask: np.ndarray) -> np.ndarray:
    zoom = min(1, _GRID_PX / max(mask.shape))
    width, height = (max(1, round(side * zoom)) for side in mask.shape[::-1])
    return shrink_mask(mask * np.uint8(255), (width, height)) / 255
