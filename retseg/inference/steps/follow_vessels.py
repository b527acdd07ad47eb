"""Share the vessel mask out between arteries and veins, so that a vessel keeps one label along its length."""

from typing import TYPE_CHECKING, Literal

import cv2
import numpy as np

from retseg.anatomy import ARTERIES, VEINS, VESSELS
from retseg.images.frame import resize
from retseg.inference.findings import Findings, Planes
from retseg.inference.steps.base import Draft, Step

if TYPE_CHECKING:
    from retseg.inference.card import Card
    from retseg.inference.segmenter import Segmenter


class FollowVessels(Step):
    """Arteries and veins together are exactly the mask of `vessels`. A crossing belongs to both."""

    kind: Literal["follow-vessels"] = "follow-vessels"
    needs = {VESSELS: "vessels"}

    def misfit(self, card: "Card") -> str:
        if card.task != "overlapping" or set(card.classes) != {ARTERIES, VEINS}:
            return "needs the overlapping classes arteries and veins"
        return ""

    def __call__(self, draft: Draft, model: "Segmenter", earlier: Findings) -> Draft:
        from retseg.inference.steps.vessel_votes import share_out  # slow to import

        frame, vessels = draft.frame, earlier.masks[VESSELS]
        shares = share_out(frame.coverage(vessels) > 100, draft.planes[ARTERIES], draft.planes[VEINS])
        masks = {name: np.zeros_like(vessels) for name in shares}
        for name, share in shares.items():
            levels = resize(cv2.convertScaleAbs(share, alpha=255), frame.field.box_size)  # a quarter of floats' memory
            np.greater(levels, 127, out=masks[name][frame.field.window])
            masks[name] &= vessels
        masks[VEINS] |= vessels > masks[ARTERIES]
        chances = Planes.made_by(lambda name: frame.restore(shares[name]) * earlier.probabilities[VESSELS], masks)
        return Draft(frame, shares, chances, Planes(masks))
