"""What the training step does to a patch, each by its layer in `retseg.layers`."""

from pydantic import Field

from retseg.training.augment.base import Effect, Share


class Colour(Effect):
    """Gamma, white balance, saturation and exposure, and now and then a faint grain."""

    chance: Share = 1
    strength: float = Field(1, ge=0, le=3)


class Blur(Effect):
    inherited = True


class Noise(Effect):
    inherited = True


class Grey(Effect):
    inherited = True
