"""What the measures of the whole frame work on: its quality and side, and where disc and fovea lie."""

import math
from dataclasses import dataclass

import numpy as np

from retseg.anatomy import DISC, LANDMARKS
from retseg.measures.declared import Unmeasurable, refuse
from retseg.measures.fundus import Fundus

_CENTRAL = 0.2  # of the field's diameter, from its middle


@dataclass(frozen=True)
class Overview:
    """Points are x and y in pixels. None is what cannot be told."""

    middle: np.ndarray  # of the field
    quality: float
    eye: str | None
    disc: np.ndarray | None
    fovea: np.ndarray | None


@dataclass
class Landmarks:
    fundus: Fundus
    overview: Overview

    def eye(self) -> str:
        if self.overview.eye is None:
            raise Unmeasurable("the side cannot be told")
        return self.overview.eye

    def disc(self) -> np.ndarray:
        """The middle of its mask, where that is measured, since a user may have corrected it."""
        if self.fundus.disc.area > 0 and not self.fundus.obstacles.get(DISC):
            return self.fundus.disc.centre / self.fundus.spacing
        return self._trusted(self.overview.disc, "no optic disc was found")

    def fovea(self) -> np.ndarray:
        return self._trusted(self.overview.fovea, "no fovea was found")

    def distance(self) -> float:
        return math.hypot(*(self.disc() - self.fovea()) * self.fundus.spacing)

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

    def _trusted(self, point: np.ndarray | None, lack: str) -> np.ndarray:
        refuse(self.fundus.obstacles.get(LANDMARKS, ""))
        if point is None:
            raise Unmeasurable(lack)
        return point
