"""What every augmentation is: settings with a chance, and a change to a patch's pose, its look or its finish."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from retseg._support.settings import Settings
from retseg.training.augment.patch import Patch
from retseg.training.augment.pose import Poses

Share = Annotated[float, Field(ge=0, le=1)]


class Augmentation(Settings):
    inherited: ClassVar[bool] = False  # by a fine-tuned model, so that it does not forget other cameras
    chance: Share = 0


class Move(Augmentation):
    """Changes how the `chosen` patches of a batch are cut, so that masks and points move with them."""

    def __call__(self, poses: Poses, chosen: np.ndarray, rng: np.random.Generator) -> None:
        raise NotImplementedError


class Look(Augmentation):
    """Changes a patch once it is cut, as if another camera had taken it, of another eye."""

    def __call__(self, patch: Patch, rng: np.random.Generator) -> None:
        raise NotImplementedError


class Effect(Augmentation):
    """Is left to a Keras layer in the training step, which a GPU runs. `training/finishing.py` names the layer."""
