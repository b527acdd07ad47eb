"""Rotate and scale a patch. One that is not warped stays as sharp as the photo."""

import numpy as np
from pydantic import Field

from retseg.training.augment.base import Move, Pose, Share

_UPRIGHT_DEGREES = 10


class Warp(Move):
    chance: Share = 0.6
    rotation: float = Field(180, ge=0, le=180)  # degrees either way
    scale: float = Field(1.25, ge=1, le=4)  # factor either way
    shear: float = Field(0, ge=0, le=3)  # rows per column either way, as a tilted retina lies in an OCT scan

    def __call__(self, pose: Pose, rng: np.random.Generator) -> None:
        limit = min(self.rotation, _UPRIGHT_DEGREES) if pose.upright else self.rotation
        angle, pose.zoom = np.radians(rng.uniform(-limit, limit)), self.scale ** rng.uniform(-1, 1)
        pose.slant = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        if self.shear:
            pose.slant @= np.array([[self.scale ** rng.uniform(-1, 1), self.shear * rng.triangular(-1, 0, 1)], [0, 1]])
