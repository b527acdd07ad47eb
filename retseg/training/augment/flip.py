"""Draw one of a patch's mirror images and quarter turns."""

import numpy as np

from retseg.training.augment.base import Move, Pose, Share


class Flip(Move):
    chance: Share = 1

    def __call__(self, pose: Pose, rng: np.random.Generator) -> None:
        pose.mirrored, down, diagonal = rng.random(3) < 0.5
        if not pose.upright:
            pose.upside_down, pose.transposed = down, diagonal and pose.size[0] == pose.size[1]
