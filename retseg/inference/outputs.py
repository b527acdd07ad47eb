"""What a network can give. Its one tensor has a plane of probabilities for each of its outputs' `planes`."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

import cv2
import numpy as np
from pydantic import Field, model_validator

from retseg._support.settings import Settings
from retseg.anatomy import ClassName
from retseg.images.frame import Frame

Value = np.ndarray | str | float | None  # a point's x and y in the photo, a label, a score; None if it cannot be told


class _Output(Settings):
    name: ClassName

    @property
    def planes(self) -> tuple[str, ...]:
        return (self.name,)


class Mask(_Output):
    kind: Literal["mask"] = "mask"


class Point(_Output):
    """The middle of a plane's highest peak."""

    kind: Literal["point"] = "point"
    least: float = Field(0.5, gt=0, lt=1)  # With no peak this high, there is no point.

    def read(self, planes: Mapping[str, np.ndarray], frame: Frame) -> Value:
        plane = planes[self.name]
        if plane.max() < self.least:
            return None
        _, parts, _, centres = cv2.connectedComponentsWithStats((plane > plane.max() / 2).astype(np.uint8))
        return frame.to_photo(centres[parts.flat[plane.argmax()]])


class Label(_Output):
    """The choice whose plane is highest on average."""

    kind: Literal["label"] = "label"
    choices: tuple[str, ...] = Field(min_length=2)
    least: float = Field(0.5, gt=0, lt=1)  # With no choice this probable, there is no label.
    swaps: tuple[str, str] | None = None  # two choices that a mirror exchanges, such as left and right

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(set(self.choices)) < len(self.choices) or not set(self.swaps or ()) <= set(self.choices):
            raise ValueError("the choices must differ, and `swaps` must name two of them")
        return self

    @property
    def planes(self) -> tuple[str, ...]:
        return tuple(f"{self.name}={choice}" for choice in self.choices)

    def read(self, planes: Mapping[str, np.ndarray], frame: Frame) -> Value:
        chances = np.array([planes[name].mean() for name in self.planes])
        return self.choices[chances.argmax()] if chances.max() >= self.least * chances.sum() else None


class Score(_Output):
    """A plane's mean, in 0–1."""

    kind: Literal["score"] = "score"

    def read(self, planes: Mapping[str, np.ndarray], frame: Frame) -> Value:
        return float(planes[self.name].mean())


Output = Annotated[Mask | Point | Label | Score, Field(discriminator="kind")]
