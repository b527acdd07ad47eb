"""How unsure a network is of a mask."""

import numpy as np

from retseg.images.field import Field

_FAINTEST = 0.05  # Fainter probabilities never change a mask, but over a whole image they would outweigh it.
_LEAST_SHARE = 0.001  # of the image, so that one doubtful speck in a healthy eye does not count as all being in doubt


def uncertainty_of(plane: np.ndarray, field: Field) -> float:
    """From 0 to 1: one less the Dice to expect between two masks that are drawn by these (h, w) probabilities."""
    sampled = field.clear_surround(plane[::2, ::2].copy())
    chances = sampled[sampled > _FAINTEST].clip(max=1)
    return float((chances * (1 - chances)).sum() / max(chances.sum(), _LEAST_SHARE * sampled.size))
