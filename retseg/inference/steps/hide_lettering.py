"""Hide what a network takes for lettering, from later networks and from the pictures."""

from dataclasses import replace
from typing import TYPE_CHECKING, Literal

import cv2
import numpy as np
from pydantic import Field

from retseg.inference.findings import Findings
from retseg.inference.steps.base import Draft, Step

if TYPE_CHECKING:
    from retseg.inference.card import Card
    from retseg.inference.segmenter import Segmenter

LETTERING = "lettering"
_FAINTEST = 0.2  # probability that still belongs to a line
_MARGIN = 0.025  # of the view's longer side


class HideLettering(Step):
    """The class `lettering` then gets no mask, which would trace a name."""

    kind: Literal["hide-lettering"] = "hide-lettering"
    least_peak: float = Field(0.9, gt=0, lt=1)  # the probability that a line must reach somewhere

    @property
    def uses_up(self) -> tuple[str, ...]:
        return (LETTERING,)

    def misfit(self, card: "Card") -> str:
        if misfit := super().misfit(card):
            return misfit
        return "" if LETTERING in card.classes else f"needs the class {LETTERING}"

    def __call__(self, draft: Draft, model: "Segmenter", earlier: Findings) -> Draft:
        plane, boxes = draft.planes[LETTERING], []
        _, parts, statistics, _ = cv2.connectedComponentsWithStats((plane > _FAINTEST).astype(np.uint8))
        for left, top, width, height, _ in statistics[np.unique(parts[plane > max(self.least_peak, _FAINTEST)])]:
            margin = _MARGIN * max(plane.shape)
            corners = np.array([[left - margin, top - margin], [left + width + margin, top + height + margin]])
            boxes.append(tuple(np.rint(draft.frame.to_photo(corners - 0.5)).clip(0).astype(int).ravel().tolist()))
        return replace(draft, hidden=tuple(boxes))
