"""Drop each marked part that is nowhere sure."""

from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from pydantic import Field

from retseg.images.cells import marked_rows, number
from retseg.images.frame import may_pass
from retseg.inference.findings import Findings
from retseg.inference.steps.base import Draft, StepForClasses

if TYPE_CHECKING:
    from retseg.inference.card import Card
    from retseg.inference.segmenter import Segmenter


class DropFaintParts(StepForClasses):
    kind: Literal["drop-faint-parts"] = "drop-faint-parts"
    least_peak: float = Field(gt=0, lt=1)  # the probability that a part must reach somewhere
    per: Literal["part", "class"] = "part"  # With "class", one sure part vouches for the others of its class.

    def only(self, classes: tuple[str, ...]) -> Self | None:
        if left := tuple(filter(self.applies_to, classes)):
            return self.but(classes=() if left == classes else left)
        return None

    def misfit(self, card: "Card") -> str:
        """A fine-tuned model may have only some of the classes that its parent's step names."""
        if self.classes and set(self.classes).isdisjoint(card.classes):
            return f"needs the class {' or '.join(self.classes)}"
        return super().misfit(card)

    def __call__(self, draft: Draft, model: "Segmenter", earlier: Findings) -> Draft:
        def sure_parts(name: str) -> np.ndarray:
            mask = draft.masks[name]
            if not self.applies_to(name) or not mask.any():
                return mask
            kept = np.zeros(mask.shape, bool)
            if not may_pass(draft.planes[name], self.least_peak):
                return kept
            chances = draft.chances(name)
            if self.per == "class":
                return mask if chances.max() > self.least_peak else kept
            rows = marked_rows(mask)
            parts = number(mask[rows])[0][mask[rows]]
            kept[mask] = np.isin(parts, parts[chances[mask] > self.least_peak])
            return kept

        return draft.with_masks(sure_parts)
