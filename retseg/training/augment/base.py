"""What every augmentation is: settings with a chance, and a change to a patch's pose or to its look."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from retseg._support.settings import Settings
from retseg.datasets import artefacts
from retseg.training.augment.pose import Pose

Share = Annotated[float, Field(ge=0, le=1)]


@dataclass
class Patch:
    photo: np.ndarray  # (h, w, 3) float32 in 0–1
    masks: np.ndarray  # (h, w, classes) shares, without an exclusive task's background
    values: dict[str, Any]  # the photo's labels and scores by name, as far as they are known
    donor: Callable[[], "Patch"] | None = None  # cuts a patch around a rare class
    lit: np.ndarray | None = None  # (h, w, 1): how far a pixel lies in the field of view, if there is one
    raw: bool = False  # `segment` blackens the surround, but a device file gets it as it is.

    def anywhere(self, rng: np.random.Generator) -> np.ndarray:
        return rng.random(2) * self.photo.shape[:2]

    def narrow_to(self, lit: np.ndarray, rng: np.random.Generator) -> None:
        self.lit = lit if self.lit is None else self.lit * lit
        if lit.min() < 1:
            self.photo = self.photo * lit + (_surround(self.photo.shape, rng) * (1 - lit) if self.raw else 0)


class Augmentation(Settings):
    inherited: ClassVar[bool] = False  # by a fine-tuned model, so that it does not forget other cameras
    chance: Share = 0


class Move(Augmentation):
    """Changes how a patch is cut from its photo, so that masks and points move with it."""

    def __call__(self, pose: Pose, rng: np.random.Generator) -> None:
        raise NotImplementedError


class Look(Augmentation):
    """Changes a patch once it is cut, as if another camera had taken it, of another eye."""

    def __call__(self, patch: Patch, rng: np.random.Generator) -> None:
        raise NotImplementedError


def _surround(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """What a sensor records outside the field, which is seldom quite black."""
    level = np.full(shape, 0.15 * rng.random() ** 2 * rng.uniform(0.7, 1, 3), np.float32)
    if rng.random() < 0.4:  # A blank margin or a dark stripe, such as a scanner leaves
        start, lines = rng.integers(-10, max(shape)), level.swapaxes(0, rng.integers(2))
        lines[max(0, start) : max(0, start + rng.integers(3, 30))] *= rng.uniform(0, 0.7)
    return artefacts.add_noise(level, rng.uniform(0, 0.008), rng).clip(0)
