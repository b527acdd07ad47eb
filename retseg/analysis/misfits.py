"""What cannot be a mask. Measuring noise would take minutes, and give numbers that mean nothing."""

import cv2
import numpy as np

from retseg._support.errors import RetsegError
from retseg.analysis.models import Models
from retseg.anatomy import TREES

_FEW_SPECKS, _FEW_PAIRS = 500, 10
_DENSE_SPECKS = 0.02  # of all pixels; noise that marks half of them has three times as many


def check_own_mask(name: str, mask: np.ndarray, models: Models) -> None:
    marked = int(np.count_nonzero(mask))
    if models.fundus and marked > (0.5 if name in TREES else 0.8) * mask.size:
        raise RetsegError(f"its {name} mask is mostly marked; expected white on black")
    if _is_noise(mask, min(marked, mask.size - marked), may_be_dots=name in models.cells):
        raise RetsegError(f"its {name} mask looks like noise: single pixels are scattered all over it")


def _is_noise(mask: np.ndarray, rarer: int, *, may_be_dots: bool) -> bool:
    """`rarer` counts the marked pixels or the others, whichever are fewer."""
    if rarer <= _FEW_SPECKS:
        return False
    specks = _specks(mask, cv2.MORPH_RECT, 3)
    if specks < rarer / 2 and _specks(mask, cv2.MORPH_CROSS, 3) < _DENSE_SPECKS * mask.size:
        return False
    # A cell's dot is a speck too, but cells keep their distance. Noise has neighbours two pixels away, by chance.
    by_chance = specks * (1 - (1 - rarer / mask.size) ** 16)
    return not may_be_dots or specks - _specks(mask, cv2.MORPH_RECT, 5) > max(2 * _FEW_PAIRS, by_chance / 2)


def _specks(mask: np.ndarray, shape: int, side: int) -> int:
    """How many pixels differ from all others in the shape around them."""
    weights = cv2.getStructuringElement(shape, (side, side)).astype(np.float32)
    weights[side // 2, side // 2] = count = int(weights.sum())
    sums = cv2.filter2D(np.asarray(mask, bool).view(np.uint8), -1, weights)
    return int(np.count_nonzero(sums == count) + np.count_nonzero(sums == count - 1))
