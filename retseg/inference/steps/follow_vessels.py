"""Share the vessel mask out between arteries and veins, so that a vessel keeps one label along its length."""

from dataclasses import replace
from typing import TYPE_CHECKING, Literal, Self

import numpy as np

from retseg.anatomy import ARTERIES, VEINS, VESSELS
from retseg.inference.findings import Findings
from retseg.inference.marks import share_levels
from retseg.inference.steps.base import Draft, Step

if TYPE_CHECKING:
    from retseg.inference.card import Card
    from retseg.inference.segmenter import Segmenter

_TRACED_PX = 900  # across the field, at most


class FollowVessels(Step):
    """Arteries and veins together are exactly the mask of `vessels`. A crossing belongs to both.

    The vessels are the user's, or else the same network's, or else another model's.
    """

    kind: Literal["follow-vessels"] = "follow-vessels"
    needs = {VESSELS: "vessels"}

    def only(self, classes: tuple[str, ...]) -> Self | None:
        return self if ARTERIES in classes else None

    def misfit(self, card: "Card") -> str:
        if card.task != "overlapping" or not {ARTERIES, VEINS} <= set(card.classes):
            return "needs the overlapping classes arteries and veins"
        return ""

    def __call__(self, draft: Draft, model: "Segmenter", earlier: Findings) -> Draft:
        from retseg.inference.steps.vessel_votes import share_out  # slow to import

        frame = draft.frame.reduced()
        vessels = {**draft.masks, **earlier.working}[VESSELS]
        traced = replace(frame, size=min(frame.size, frame.field.box_size_at(_TRACED_PX)))
        shares = share_out(traced.coverage(vessels) > 100, draft.planes[ARTERIES], draft.planes[VEINS])
        masks = {name: np.zeros(vessels.shape, bool) for name in shares}
        for name, share in shares.items():
            np.greater(share_levels(share, frame.field), 127, out=masks[name][frame.field.window])
            masks[name] &= vessels
        return replace(
            draft,
            planes={**draft.planes, **shares},
            masks={**draft.masks, **masks},
            shares=dict.fromkeys(shares, VESSELS),
        )
