"""Which values are black and white in a photo of more than 8 bits. Cameras seldom say."""

import numpy as np

from retseg._support.errors import RetsegError

_SAMPLED_PX = 256
_LEAST_BLACK = 0.025  # of the brightest value. Sensors add 3% to 13%; less is the glow that any photo's surround has.


def black_and_white(pixels: np.ndarray) -> tuple[float, float]:
    """Of (H, W, C) numbers."""
    low, high = pixels.min().item(), pixels.max().item()
    if pixels.dtype.kind == "f":
        if not -0.1 <= low <= high <= 1.1:  # Interpolation overshoots a little.
            raise RetsegError(f"floating-point pixels must lie in 0–1, found {low:g} to {high:g}")
        return 0, 1
    if low < 0:
        raise RetsegError(f"pixels must not be negative, found {low}")
    if high == 65535:  # Burnt-in text and hot pixels stand there.
        high = max(int(row.max(initial=0, where=row != 65535)) for row in pixels)
    if high <= 255:
        return 0, 255
    black = _black_level(pixels, high)
    # Cameras put 10, 12 or 14 bits in 16, and a black level can push the brightest values a little past them.
    bits = (high - (black or min(low, high // 8))).bit_length()
    white = 2 ** max(8, bits + bits % 2) - 1
    return black, max(white, high)


def _black_level(pixels: np.ndarray, high: int) -> int:
    """The level of a flat, neutral surround that is darker than all else; 0 without one."""
    step = max(1, min(pixels.shape[:2]) // _SAMPLED_PX)
    sample = pixels[::step, ::step].reshape(-1, pixels.shape[2])
    unlit = sample[sample.max(axis=1) <= np.percentile(sample, 0.5) + 0.02 * high]
    level = int(np.median(unlit)) if len(unlit) > 0.05 * len(sample) else 0
    return level if _LEAST_BLACK * high < level < high / 3 else 0
