"""Cut touching cells apart, so that each is one connected part."""

from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field

from retseg.images.cells import CellLabels, separate, spread
from retseg.inference.findings import Findings
from retseg.inference.steps.base import Draft, StepForClasses

if TYPE_CHECKING:
    from retseg.inference.card import Card
    from retseg.inference.segmenter import Segmenter


class SeparateCells(StepForClasses):
    kind: Literal["separate-cells"] = "separate-cells"
    labels: CellLabels
    diameter_px: float = Field(ge=2, le=1000)

    def misfit(self, card: "Card") -> str:
        if strangers := [name for name in self.classes if name not in card.classes]:
            return f"needs the class {strangers[0]}"
        return super().misfit(card)

    def __call__(self, draft: Draft, model: "Segmenter", earlier: Findings) -> Draft:
        diameter = self.diameter_px / draft.frame.reduction

        def separated(name: str) -> np.ndarray:
            mask = draft.masks[name]
            if not self.applies_to(name):
                return mask
            chances = draft.chances(name)
            if self.labels == "dots":
                return separate(mask, diameter, chances)
            # The threshold is the one that counts best. The cells' size must not depend on it.
            return spread(separate(mask, diameter), mask | (chances > 0.5), chances, diameter)

        return draft.with_masks(separated)
