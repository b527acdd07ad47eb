"""What every step is: settings on a card, and a function from one draft of a model's masks to the next."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from retseg._support.settings import Settings
from retseg.images.field import Box
from retseg.images.frame import Frame
from retseg.inference.findings import Findings

if TYPE_CHECKING:
    from retseg.inference.card import Card
    from retseg.inference.segmenter import Segmenter


@dataclass(frozen=True)
class Draft:
    frame: Frame
    planes: Mapping[str, np.ndarray]  # the network's probabilities, the size of its view
    masks: Mapping[str, np.ndarray]  # booleans, the size of the frame's `picture`
    hidden: tuple[Box, ...] = ()  # more lettering
    shares: Mapping[str, str] = field(default_factory=dict)  # classes whose planes are shares of another, by name

    def chances(self, name: str) -> np.ndarray:
        """Its plane at the size of its mask."""
        return self.frame.reduced().restore(self.planes[name])

    def with_masks(self, make: Callable[[str], np.ndarray]) -> "Draft":
        return replace(self, masks={name: make(name) for name in self.masks})


class Step(Settings):
    needs: ClassVar[dict[str, str]] = {}  # other models' classes, each with the preset that stands in

    @property
    def uses_up(self) -> tuple[str, ...]:
        """The classes that serve this step alone, and get no mask."""
        return ()

    def only(self, classes: tuple[str, ...]) -> Self | None:
        """The step for a network with just these classes, if it has anything to do there."""
        return self

    def misfit(self, card: "Card") -> str:
        """Why this step cannot follow that network, if so."""
        return "cannot have exclusive classes" if card.task == "exclusive" else ""

    def __call__(self, draft: Draft, model: "Segmenter", earlier: Findings) -> Draft:
        raise NotImplementedError


class StepForClasses(Step):
    classes: tuple[str, ...] = ()  # with none, all

    def applies_to(self, name: str) -> bool:
        return name in self.classes or not self.classes
