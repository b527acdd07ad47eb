"""Enlarge a patch about twofold, as a narrow field is at the working scale."""

import numpy as np

from retseg.training.augment.base import Move, Pose


class Magnify(Move):
    inherited = True

    def __call__(self, pose: Pose, rng: np.random.Generator) -> None:
        pose.zoom = rng.uniform(1.25, 2.2)
