"""What a camera's file computes: from a whole frame, through the working scale and the steps, to its outputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import keras
import numpy as np
import tensorflow as tf

from retseg.anatomy import ARTERIES, VEINS, VESSELS
from retseg.export import steps
from retseg.export.camera import SMALL, Camera, Size
from retseg.export.places import blob_of, field_box, lit_part, mean, near_peak, peak, shows_anything
from retseg.export.resampling import Crop, apart, planes_first, planes_last, resized, size_of, together, zoomed
from retseg.export.serving import Network, Tensor, serving
from retseg.export.strips import ONE_PIECE, Strips, in_strips
from retseg.export.tiles import tiled
from retseg.inference.card import Card
from retseg.inference.outputs import Mask, Point
from retseg.inference.steps import AnyStep, CloseUp, DropFaintParts, FollowVessels
from retseg.inference.tflite import PROBABILITIES
from retseg.models.architectures import POOL_PX, Pooling, pooling_of

_POINT_REACH = 0.12  # of the view's longer side
_OVERVIEW_STEP = 4  # Its planes are smooth, and a preview has no time for all their pixels.


def left_outside(card: Card) -> list[AnyStep]:
    """The steps that the graph lacks: they must tell connected parts apart."""

    def fits(step: AnyStep) -> bool:
        return step.per == "class" if isinstance(step, DropFaintParts) else isinstance(step, CloseUp | FollowVessels)

    return [step for step in card.steps if not fits(step)]


def crops_as_it_runs(card: Card) -> bool:
    return bool(card.step(CloseUp) or card.scaling.longest_px)


@dataclass(frozen=True)
class WholeFrame:
    network: Network
    card: Card
    camera: Camera
    suppliers: Mapping[str, "WholeFrame"]  # by the class that each finds
    weights: int
    strips: Strips = ONE_PIECE

    @classmethod
    def of(cls, models: Sequence[tuple[keras.Model, Card]], camera: Camera, strips: Strips = ONE_PIECE) -> "WholeFrame":
        """For the first of the `models`. The others supply the classes that its steps need."""
        (model, card), *others = models
        suppliers = {name: cls.of([other], camera, strips) for other in others for name in other[1].classes}
        network = tf.function(serving(model, card.task), autograph=False)
        return cls(network, card, camera, suppliers, model.count_params(), strips)

    def __call__(self, frame: Tensor) -> dict[str, Tensor]:
        if self.card.scaling.longest_px:
            return self._of_field(frame, self.card.scaling.longest_px)
        scaling = self.card.scaling
        view = resized(frame, scaling.resize or zoomed(self.camera.size, self.camera.zoom(scaling)))
        once = not self.card.flips_up_to_px or self.card.step(CloseUp) is not None or self.weights > SMALL
        if pooling_of(self.card.architecture) is Pooling.WHOLE:
            network = _padded(tiled(self.network, self.card.window), self.card.window.size)
        else:
            pooled_rows, _ = self.card.options.get(POOL_PX) or (0, 0)
            network = in_strips(self.network, self.strips, pooled_rows)
        planes = network(view) if once else steps.both_ways(network)(view)
        if self.card.planes != self.card.classes:  # Other planes are read by their mean, so their surround stays.
            values = self._values(planes, Crop([0.0, 0.0], [1.0, 1.0]), (1, 1))
            return {PROBABILITIES: self._after_steps(frame, planes), **values}
        if self.card.step(CloseUp):
            return {PROBABILITIES: self._after_steps(frame, planes * lit_part(view))}
        return {PROBABILITIES: self._after_steps(frame, self._only_where_lit(frame, planes))}

    def _of_field(self, frame: Tensor, longest_px: int) -> dict[str, Tensor]:
        """The field's box fills the window. Its proportions are the camera's, however the frame was stretched."""
        small = resized(frame, zoomed(self.camera.size, min(1, 1.4 * longest_px / self.camera.field_px)))
        box, proportions = field_box(small), self.camera.field_proportions
        size = round(longest_px * min(1, 1 / proportions)), round(longest_px * min(1, proportions))
        planes = _padded(self.network, self.card.window.size)(box.cut(small, size))
        step = _OVERVIEW_STEP if self.card.architecture == "overview" else 1
        planes, coarse = tf.nn.avg_pool2d(planes, step, step, "SAME"), zoomed(size_of(small), 1 / step)
        planes *= shows_anything(small)
        # A label's or a score's plane is read by its mean, so it must not be zero around the field.
        uniform = np.array([not isinstance(one, Mask | Point) for one in self.card.outputs for _ in one.planes], "f")
        restored = box.pasted(planes * (1 - uniform), size_of(small), coarse) + mean(planes) * uniform
        restored = tf.image.resize(restored, self.camera.size)
        return {PROBABILITIES: self._after_steps(frame, restored), **self._values(planes, box, size_of(small))}

    def _only_where_lit(self, frame: Tensor, planes: Tensor) -> Tensor:
        """At the frame's size."""
        planes, lit = resized(planes, self.camera.size), lit_part(frame)
        if not self.card.steps:
            return planes * lit
        # Were `lit` transposed too, the converter would multiply first.
        return planes_last(planes_first(planes) * tf.reshape(lit, (1, 1, *self.camera.size)))

    def _after_steps(self, frame: Tensor, planes: Tensor) -> Tensor:
        """The converter drops the transposes between two steps."""
        for step in (step for step in self.card.steps if step not in left_outside(self.card)):
            if isinstance(step, CloseUp):
                planes = steps.close_up(step, frame, planes, self.network, self.camera)
                continue
            stack = planes_first(resized(planes, self.camera.size))
            if isinstance(step, FollowVessels):
                planes = planes_last(self._following_vessels(frame, stack))
            elif isinstance(step, DropFaintParts):
                planes = planes_last(steps.drop_faint_classes(step, stack, self.card.planes))
        return resized(planes, self.camera.size)

    def _following_vessels(self, frame: Tensor, stack: Tensor) -> Tensor:
        planes = dict(zip(self.card.planes, apart(stack), strict=True))
        vessels = planes[VESSELS] if VESSELS in planes else self.suppliers[VESSELS](frame)[PROBABILITIES]
        zoom = self.camera.zoom(self.card.scaling)
        planes[ARTERIES], planes[VEINS] = steps.follow_vessels(planes[ARTERIES], planes[VEINS], vessels, zoom)
        return together(list(planes.values()))

    def _values(self, planes: Tensor, box: Crop, size: Size) -> dict[str, Tensor]:
        """A point is x and y as shares of the frame, and its peak. A label has a probability for each choice."""
        values, means = {}, mean(planes)
        for one in (one for one in self.card.outputs if not isinstance(one, Mask)):
            first = self.card.planes.index(one.planes[0])
            if isinstance(one, Point):
                height = peak(plane := planes[..., first : first + 1])
                y, x = box.to_image(blob_of(near_peak(plane, _POINT_REACH), height / 2).middle)
                value = tf.concat([x / size[1], y / size[0], height], 3)
            else:
                value = means[..., first : first + len(one.planes)]
            values[one.name] = tf.reshape(value, (1, -1))
        return values


def _padded(network: Network, least: Sequence[int]) -> Network:
    """With black below and to the right of a view that is smaller, as the desktop does it."""

    def run(view: Tensor) -> Tensor:
        below, right = (max(0, side - used) for side, used in zip(least, size_of(view), strict=True))
        planes = network(tf.pad(view, [[0, 0], [0, below], [0, right], [0, 0]]))
        return tf.slice(planes, (0, 0, 0, 0), (1, *size_of(view), planes.shape[3]))

    return run
