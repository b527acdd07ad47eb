"""A card's steps as graphs. Each follows its namesake in `inference/steps`, as far as built-in operators can."""

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np
import tensorflow as tf

from retseg.export.camera import Camera
from retseg.export.places import Blob, blob_of, exceeds, near_peak, peak
from retseg.export.resampling import Crop, along, blurred, half_turned, resized, size_of, zoomed
from retseg.export.serving import Network, Tensor
from retseg.inference.marks import LEAST_SHARE
from retseg.inference.steps import CloseUp, DropFaintParts
from retseg.inference.steps.close_up import CANDIDATES, CLOSE_UP_DIAMETERS, FAINTEST, SMALLEST, SURE

_WIDEST = 0.3  # a disc, as a share of the field's diameter
_CELL_PX, _ROUNDS = 4, 12  # Votes spread by one cell a round.
_FAINTEST_VOTE = 0.02
_BOTH = 0.67  # for a pixel to be of both kinds: between the desktop's levels at a crossing and elsewhere


def both_ways(network: Network) -> Network:
    """Of the four mirror images that the desktop averages, two give nearly all of the gain."""
    return lambda view: (network(view) + half_turned(network(half_turned(view)))) * 0.5


def close_up(step: CloseUp, frame: Tensor, planes: Tensor, network: Network, camera: Camera) -> Tensor:
    """From the planes of the whole frame to those of its likeliest disc, at the frame's size; or to zeros."""
    size, side_px = size_of(frame), step.side_px
    fine = resized(frame, zoomed(size, min(1, 8 * side_px / camera.field_px)))
    height, width = size_of(fine)
    field_px = camera.field_px * height / size[0]

    def around(middle: Sequence[Tensor], diameter: Tensor) -> Crop:
        side = CLOSE_UP_DIAMETERS * tf.maximum(diameter, 2 * SMALLEST * field_px)
        return Crop([place - side / 2 for place in middle], [side, side])

    def view(crop: Crop) -> Tensor:
        return tf.nn.avg_pool2d(crop.cut(fine, (2 * side_px, 2 * side_px)), 2, 2, "VALID")

    def diameter_of(blob: Blob, side: Tensor) -> Tensor:
        return tf.sqrt(blob.area * (4 / math.pi)) * side

    discs, looks = blurred(tf.nn.avg_pool2d(planes[..., :1], 2, 2, "SAME"), 1), []
    threshold = tf.maximum(0.3 * peak(discs), FAINTEST)
    for _ in range(CANDIDATES):
        near = near_peak(discs, 0.7 * _WIDEST * field_px / max(height, width))
        first, discs = blob_of(near, threshold), discs - near
        middle = [first.middle[0] * height, first.middle[1] * width]
        crop = around(middle, diameter_of(first, math.sqrt(height * width)))
        second = blob_of(network(view(crop))[..., :1], 0.5)
        diameter = diameter_of(second, crop.sides[0])
        merit = (first.confidence + second.confidence) * exceeds(first.confidence, 0)
        # What is wider than a disc is mostly glare or a pale background.
        merit *= exceeds(diameter, SMALLEST * field_px) - 0.5 * exceeds(diameter, _WIDEST * field_px)
        looks.append([merit, first.confidence, diameter, *crop.to_image(second.middle)])

    merit, confidence, diameter, *middle = reduce(_better, looks)
    crop = around(middle, diameter)
    again = blob_of(network(view(crop))[..., :1], 0.5)  # A close-up that is off centre or too tight cuts the disc off.
    crop = around(crop.to_image(again.middle), diameter_of(again, crop.sides[0]))
    close = blurred(both_ways(network)(view(crop)), 1.5)
    last = blob_of(close[..., :1], 0.5)
    sure = exceeds(confidence + last.confidence, 2 * SURE) * exceeds(merit, 0)
    sure *= exceeds(diameter_of(last, crop.sides[0]), SMALLEST * field_px)
    return resized(crop.pasted(tf.minimum(close, close[..., :1]) * sure, size_of(fine), size_of(fine)), size)


def _better(one: list[Tensor], other: list[Tensor]) -> list[Tensor]:
    """The list whose first number is greater. A delegate cannot branch."""
    swap = exceeds(other[0], one[0])
    return [kept * (1 - swap) + new * swap for kept, new in zip(one, other, strict=True)]


def follow_vessels(arteries: Tensor, veins: Tensor, vessels: Tensor, zoom: float = 1) -> list[Tensor]:
    """The two kinds' shares of the `vessels`. Votes spread through pixels, not along a skeleton.

    `zoom` leads from these planes to the working scale.
    """
    cell_px = max(1, round(_CELL_PX / zoom))
    votes = (arteries - veins) * _reciprocal(arteries + veins)

    def cells(plane: Tensor) -> Tensor:
        return tf.nn.avg_pool2d(plane, cell_px, cell_px, "SAME")

    def neighbours(plane: Tensor) -> Tensor:
        return tf.nn.avg_pool2d(plane, 3, 1, "SAME")

    weight = cells(vessels)
    per_weight = _reciprocal(neighbours(weight))
    spread = neighbours(cells(vessels * votes)) * per_weight
    for _ in range(_ROUNDS):
        spread = neighbours(weight * spread) * per_weight
    share = tf.sigmoid(4 * (votes + tf.image.resize(spread, size_of(votes))))
    both = tf.minimum(arteries, veins) * (0.5 / _BOTH)
    rest = (1 + 0.5 - LEAST_SHARE) - share  # It passes 0.5 where the desktop's does, so a tie has a kind.
    return [tf.minimum(tf.maximum(one, both), vessels) for one in (share, rest)]


def _reciprocal(plane: Tensor) -> Tensor:
    """Without a division, which older runtimes lack in integers."""
    return (root := tf.math.rsqrt(tf.maximum(plane, _FAINTEST_VOTE))) * root


def drop_faint_classes(step: DropFaintParts, stack: Tensor, names: Sequence[str]) -> Tensor:
    """A class that is nowhere sure becomes zero. A ramp stands in for a comparison, which integer graphs lack."""
    least = along(1, np.array([step.least_peak if step.applies_to(name) else 0 for name in names]))
    return stack * tf.minimum(tf.nn.relu(tf.reduce_max(stack, (2, 3), keepdims=True) - least + 0.005) * 100, 1)
