"""What the measures of a fundus photo share."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from math import prod

import cv2
import numpy as np

from retseg.anatomy import ARTERIES, CUP, DISC, TREES, VEINS, VESSELS, Correction, structure
from retseg.images.frame import shrink_mask
from retseg.measures.centrelines import Centrelines, Spacing, lines_in
from retseg.measures.counting import lesion_centres
from retseg.measures.declared import Masks
from retseg.measures.disc import NO_DISC, Disc, disc_shape, share_at_the_edge
from retseg.measures.equivalents import trunks_in_zone_b
from retseg.measures.grid import Grid, halved_to
from retseg.measures.profiles import SOFTEST, Green, profiles_across
from retseg.measures.spots import Spots, spots_of
from retseg.measures.touching import told_apart
from retseg.measures.zone_b import reviewed

_FINEST_PX = 1600  # across the field. Vessels need no more, and the networks see less.
_MOST_AT_THE_EDGE = 0.18  # of the disc's outline. By then about 2% of its diameter is lost.


class Fundus:
    """`obstacles` says why a class cannot be measured. `spacing` is the size of a pixel of the photo."""

    def __init__(
        self,
        masks: Masks,
        field: np.ndarray,
        spacing: Spacing,
        reduction: int,
        diameter_px: float | None,
        withheld: Mapping[str, str],
        green: Green | None,
        corrections: Sequence[Correction],
    ) -> None:
        self._masks, self.field, self.spacing, self.obstacles = masks, field, spacing, dict(withheld)
        self.step = step = (spacing[0] * reduction, spacing[1] * reduction)  # a pixel of the masks
        self.diameter = diameter_px * spacing[0] if diameter_px else _extent(field, step)
        self.visible_area = np.count_nonzero(field) * prod(step)
        size = halved_to(field, _FINEST_PX * min(step) / self.diameter)
        self._lit = shrink_mask(field, size)
        self._cell = (field.shape[1] * step[0] / size[0], len(field) * step[1] / size[1])
        self.grid = Grid(self._lit, self._cell, self.diameter)
        self.disc, self._spots = NO_DISC, dict[str, Spots]()
        trusted = [name for name in masks if not withheld.get(name)]
        if DISC in trusted:
            self._find_disc(masks[DISC])
        self.lines: dict[str, Centrelines] = {}
        self.covers: dict[str, np.ndarray] = {}  # on the grid
        # Kinds that are in doubt are traced too, so that a reviewer can mend them.
        paired = {ARTERIES, VEINS} <= set(masks) and DISC in trusted and not self.obstacles.get(DISC)
        traced = [*trusted, ARTERIES, VEINS] if paired else trusted
        for name in set(TREES) & set(traced):
            self.lines[name], self.covers[name] = self._trace(masks[name])
        self.unmarked = [name for name, cover in self.covers.items() if not cover.any()]
        self.main = {name: lines.main() for name, lines in self.lines.items()}
        self.sized, self.too_soft = self.lines, ""  # the lines with the photo's widths, if there is a photo
        if green and self.lines:
            self._read_widths(green)
        self.sized = told_apart(self.sized)
        trunks = trunks_in_zone_b(self.sized, self.disc) if paired else {}
        self.zone_b, self.missed = reviewed(trunks, corrections, spacing)

    def mask(self, name: str) -> np.ndarray:
        return np.logical_and(_marked(self._masks[name]), self.field)

    def doubtful_lines(self) -> dict[str, Centrelines]:
        """Of vessels that are not to be measured. A poor photo may still show whose eye it is."""
        return {VESSELS: self._trace(self._masks[VESSELS])[0]} if VESSELS in self._masks else {}

    def spots(self, name: str) -> Spots:
        if name not in self._spots:
            mask = self._masks[name]
            widest_gap = structure(name).widest_gap * self.diameter
            least_size = structure(name).least_size * self.diameter
            centres = lesion_centres(self._levels(mask), self._cell, widest_gap, least_size)
            spots = spots_of(mask, self.field, self.step, centres)
            covered = mask[self.field].sum() / 255 if mask.dtype != bool else spots.pixels
            self._spots[name] = replace(spots, pixels=round(covered * prod(self.step) / prod(self.spacing)))
        return self._spots[name]

    @cached_property
    def cup(self) -> Disc:
        """As much of it as lies in the disc."""
        rows, disc = self._disc_rows
        return disc_shape(
            np.logical_and(_marked(self._masks[CUP][rows]), disc), spacing=self.step, first_row=rows.start
        )

    def _levels(self, mask: np.ndarray) -> np.ndarray:
        """Bytes: how much of each `_cell` it covers within the field."""
        return np.minimum(shrink_mask(mask, self._lit.shape[::-1]), self._lit)

    def _trace(self, mask: np.ndarray) -> tuple[Centrelines, np.ndarray]:
        levels = self._levels(mask)
        return lines_in(levels, self._cell, self.diameter), self.grid.cover(levels)

    def _read_widths(self, green: Green) -> None:
        clearest_first = (name for name in (VESSELS, VEINS, ARTERIES) if name in self.lines)
        found = {name: profiles_across(self.lines[name], green, self.step, self.diameter) for name in clearest_first}
        blur, scale = next(((one.blur(), one.scale) for one in found.values() if len(one.drawn)), (np.nan, np.nan))
        self.sized = {name: profiles.widths(blur) for name, profiles in found.items()}
        if blur > SOFTEST * scale:
            self.too_soft = "the photo is too coarse or soft for widths"

    def _find_disc(self, mask: np.ndarray) -> None:
        marked = np.flatnonzero(mask.any(axis=1))
        rows = slice(marked[0], marked[-1] + 1) if len(marked) else slice(0, 1)
        self._disc_rows = rows, np.logical_and(_marked(mask[rows]), self.field[rows])
        self.disc = disc_shape(self._disc_rows[1], spacing=self.step, first_row=rows.start)
        if not self.disc.area > 0:
            self.obstacles[DISC] = "no optic disc was found"
        elif share_at_the_edge(self.disc, self.field, self.step) > _MOST_AT_THE_EDGE:
            self.obstacles[DISC] = "the disc is cut by the edge of the field"


def _marked(mask: np.ndarray) -> np.ndarray:
    """The pixels that it mostly covers."""
    return mask if mask.dtype == bool else mask > 127


def _extent(field: np.ndarray, spacing: Spacing) -> float:
    return max(1.0, float(np.multiply(cv2.boundingRect(field.view(np.uint8))[2:], spacing).max()))
