"""Push the inside of the first class, a disc, towards its edge or its middle, so that the cup grows or shrinks.

Most cups are of middling size, and a network that sees few others draws them all so.
"""

import cv2
import numpy as np
from pydantic import Field

from retseg.training.augment.base import Look
from retseg.training.augment.patch import Patch


class Cupping(Look):
    inherited = True
    strength: float = Field(0.15, ge=0, le=0.3)  # the most that a cup-to-disc ratio of a half changes, about

    def __call__(self, patch: Patch, rng: np.random.Generator) -> None:
        inside = patch.masks[..., :1].sum(axis=2) > 0.5
        if not inside.any():
            return
        pixels = np.dstack([*np.indices(inside.shape, np.float32)[::-1]])
        offsets = pixels - pixels[inside].mean(axis=0)
        from_middle, to_edge = np.hypot(*offsets.T).T, cv2.distanceTransform(inside.view(np.uint8), cv2.DIST_L2, 5)
        way_out = from_middle / (from_middle + to_edge + 1e-6)
        pull = rng.uniform(-self.strength, self.strength) * np.pi * np.sinc(way_out) * inside
        sources = (pixels + offsets * pull[..., None]).astype(np.float32)
        patch.photo, patch.masks = (
            cv2.remap(planes, sources, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE).reshape(planes.shape)
            for planes in (patch.photo, patch.masks)
        )
