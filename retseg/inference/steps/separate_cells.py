"""Cut touching cells apart, so that each is one connected part."""

from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field

from retseg.images.cells import CellLabels, separate, spread
from retseg.inference.findings import Findings
from retseg.inference.steps.base import Draft, Step

if TYPE_CHECKING:
    from retseg.inference.segmenter import Segmenter


class SeparateCells(Step):
    kind: Literal["separate-cells"] = "separate-cells"
    labels: CellLabels
    diameter_px: float = Field(ge=2, le=1000)

    def __call__(self, draft: Draft, model: "Segmenter", earlier: Findings) -> Draft:
        def separated(name: str) -> np.ndarray:
            chances, mask = draft.probabilities[name], draft.masks[name]
            if self.labels == "dots":
                return separate(mask, self.diameter_px, chances)
            # The threshold is the one that counts best. The cells' size must not depend on it.
            return spread(separate(mask, self.diameter_px), mask | (chances > 0.5), chances, self.diameter_px)

        return draft.with_masks(separated)
