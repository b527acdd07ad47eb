"""Keras losses for segmentation, which can be added and scaled: `Dice() + 0.5 * Focal()`."""

# ruff: noqa: F401
import keras  # First, since importing it registers modules that need the ones below to be whole.

from retseg.losses.base import Loss, Sum
from retseg.losses.entropy import CrossEntropy, Focal
from retseg.losses.overlap import ClDice, Dice, IoU
