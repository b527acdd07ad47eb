"""What the measures of the whole frame work on: its quality and side, and where disc, fovea and regions lie."""

import math
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from retseg.anatomy import DISC, EXUDATES, FRAME, LANDMARKS, SIDE
from retseg.measures.arcades import arcade_quarters
from retseg.measures.declared import Unmeasurable, refuse
from retseg.measures.fundus import Fundus
from retseg.measures.regions import SUBFIELDS, ZONES, Ring, Zone, circle

_CENTRAL = 0.2  # of the field's diameter, from its middle
DISC_TO_FOVEA_MM = 4.76  # the mean of 2,836 adults (Jonas et al. 2015)
_DISC_TO_FOVEA_RADII = 5.2  # of a usual disc
_STEEPEST = math.radians(35)  # of the line from disc to fovea, in an upright photo


@dataclass(frozen=True)
class Overview:
    """Points are x and y in pixels. None is what cannot be told."""

    middle: np.ndarray  # of the field
    quality: float
    eye: str | None
    disc: np.ndarray | None
    fovea: np.ndarray | None
    visibility: float | None = None


NO_OVERVIEW = Overview(np.full(2, np.nan), np.nan, None, None, None)


@dataclass
class Landmarks:
    fundus: Fundus
    overview: Overview
    calibrated: bool  # The pixel spacing is in µm.
    _rings: dict[Zone, Ring] = field(default_factory=dict)

    def visibility(self) -> float:
        if self.overview.visibility is None:
            raise Unmeasurable("the overview does not tell it")
        return self.overview.visibility

    def eye(self) -> str:
        refuse(self.fundus.obstacles.get(SIDE, ""))
        if self.overview.eye is None:
            raise Unmeasurable("the side cannot be told")
        return self.overview.eye

    def disc(self) -> np.ndarray:
        """The middle of its mask, where that is measured, since a user may have corrected it."""
        if self._has_outline:
            return self.fundus.disc.centre / self.fundus.spacing
        return self._trusted(self.overview.disc, "no optic disc was found")

    def fovea(self) -> np.ndarray:
        return self._trusted(self.overview.fovea, "no fovea was found")

    def distance(self) -> float:
        return math.hypot(*(self.disc() - self.fovea()) * self.fundus.spacing)

    def estimated_um(self) -> float:
        """The length of a micrometre, in an eye of the mean size."""
        return self.distance() / DISC_TO_FOVEA_MM / 1000

    def arcades(self) -> list[Ring]:
        """A photo of the macula often cuts the disc, and disease may hide the fovea. Either will do."""
        centre = self.disc() * self.fundus.spacing
        radius = self.fundus.disc.radius if self._has_outline else self.distance() / _DISC_TO_FOVEA_RADII
        if self.overview.fovea is None and self.overview.eye:
            return arcade_quarters(centre, radius, -np.array(self._in_the_photo(1, 0)))
        return arcade_quarters(centre, radius, self.fovea() * self.fundus.spacing - centre)

    def centred_on(self) -> str:
        refuse(self.fundus.obstacles.get(LANDMARKS, ""))
        away = {
            name: math.hypot(*(point - self.overview.middle) * self.fundus.spacing) / self.fundus.diameter
            for name, point in (("macula", self.overview.fovea), ("disc", self.overview.disc))
            if point is not None
        }
        if away and away[nearest := min(away, key=away.__getitem__)] < _CENTRAL:
            return nearest
        self.fovea()  # One that disease hides may well be in the middle.
        return "other"

    def nearest_exudate(self) -> float:
        return self.fundus.spots(EXUDATES).distance_to(self.fovea() * self.fundus.spacing)

    def ring(self, zone: Zone) -> Ring:
        if zone not in self._rings:
            if zone.around == "disc":
                refuse(self.fundus.obstacles.get(DISC, ""))
                centre, unit = self.fundus.disc.centre, self.fundus.disc.radius
            elif zone.around == "midpoint":
                centre = (self.disc() + self.fovea()) / 2 * self.fundus.spacing
                unit = self.distance()
            else:
                centre = self.fovea() * self.fundus.spacing
                unit = 1000 if self.calibrated else 1000 * self.estimated_um()
            inner, outer = np.multiply(zone.radii, unit)
            self._rings[zone] = Ring(centre, inner, outer, zone.towards and self._in_the_photo(*zone.towards))
        return self._rings[zone]

    def guides(self) -> dict[str, list[np.ndarray]]:
        """Lines to draw, as x and y in pixels, of as much as is known."""
        lines: dict[str, list[np.ndarray]] = {}
        if (disc := self.fundus.disc).area > 0:
            lines["disc"] = [circle(disc.centre, disc.radius)]
            lines |= {one.name: [circle(disc.centre, radius * disc.radius) for radius in one.radii] for one in ZONES}
        with suppress(Unmeasurable):
            fovea, arm = self.fovea() * self.fundus.spacing, np.outer([-1, 1], [self.fundus.diameter / 150, 0])
            lines["fovea"] = [fovea + arm, fovea + arm[:, ::-1]]
            small = self.ring(SUBFIELDS[0]).outer
            radii = sorted({small * one.radii[1] / SUBFIELDS[0].radii[1] for one in SUBFIELDS})
            cuts = [np.outer(radii[::2], (x, y)) / 2**0.5 for x in (-1, 1) for y in (-1, 1)]
            lines["grid"] = [circle(fovea, radius) for radius in radii] + [fovea + cut for cut in cuts]
        return {name: [line / self.fundus.spacing for line in some] for name, some in lines.items()}

    @property
    def _has_outline(self) -> bool:
        return self.fundus.disc.area > 0 and not self.fundus.obstacles.get(DISC)

    def _in_the_photo(self, nasal: int, down: int) -> tuple[int, int]:
        refuse(self.fundus.obstacles.get(FRAME, ""), self.fundus.obstacles.get(SIDE, ""))
        if self.overview.disc is not None and self.overview.fovea is not None:
            across, upright = np.abs(self.overview.disc - self.overview.fovea) * self.fundus.spacing
            if math.atan2(upright, across) > _STEEPEST:
                raise Unmeasurable("the photo seems to be turned")
        return nasal and nasal * (1 if self.eye() == "right" else -1), down

    def _trusted(self, point: np.ndarray | None, lack: str) -> np.ndarray:
        refuse(self.fundus.obstacles.get(LANDMARKS, ""))
        if point is None:
            raise Unmeasurable(lack)
        return point
