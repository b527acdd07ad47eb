"""A TFLite file for a camera: it takes a whole frame, and gives what `retseg segment` would."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import keras

from retseg._support.errors import RetsegError, prefixed
from retseg._support.picking import spread
from retseg.export.agreement import stand_ins
from retseg.export.camera import Camera
from retseg.export.conversion import convert, prepared
from retseg.export.delegates import GpuVerdict
from retseg.export.fidelity import Fidelity, steadiness
from retseg.export.flatbuffer import Graph, joined, unpacked
from retseg.export.memory import spare_memory
from retseg.export.metadata import standard_metadata
from retseg.export.serving import keras_predict
from retseg.export.strips import Strips
from retseg.export.tflite import Exported, window_graph
from retseg.export.whole_frame import WholeFrame, crops_as_it_runs
from retseg.images.reading import PhotoSource
from retseg.inference.card import INTEGER, Card
from retseg.inference.findings import Findings
from retseg.inference.loading import segmenter_of, with_steps
from retseg.inference.outputs import Mask
from retseg.inference.segmenter import Segmenter
from retseg.inference.tflite import FRAME, WINDOW, write_tflite
from retseg.training.saved import open_keras

_CHECKED_PHOTOS, _CALIBRATION_PHOTOS = 4, 8

Models = Sequence[tuple[keras.Model, Card]]


class FileForCamera:
    """The model at its card's precision, and how near it comes to the `desktop` in the `photos`."""

    def __init__(
        self,
        model: keras.Model,
        card: Card,
        camera: Camera,
        photos: Sequence[PhotoSource] = (),
        desktop: Segmenter | None = None,
    ) -> None:
        if card.precision == "full-integer" and crops_as_it_runs(card):
            raise RetsegError(
                "this model works out in float where to look; use --int8, or --bare for its network alone"
            )
        self.card = card
        self._desktop = desktop or with_steps(keras_predict(model, card.task), card)
        window, self._exported = window_graph(model, card, photos)
        self._checked: Sequence[PhotoSource] = spread(photos, _CHECKED_PHOTOS)
        if not photos:
            photos = [camera.stand_in(photo) for photo in stand_ins()]
            self._checked = photos[-1:]
        frame = frame_graph(with_suppliers(model, card), camera, photos)
        self._graph = joined({FRAME: frame, WINDOW: unpacked(window)}, _metadata(card))
        device = segmenter_of(self._graph, card).as_device()
        self.fidelity = Fidelity.of(self._by_both(device, photo) for photo in self._checked)

    def require_near(self) -> None:
        self.fidelity.require_near(lambda: steadiness(self._desktop, self._checked))

    def write(self, path: Path) -> Exported:
        write_tflite(path, self._graph, self.card)
        return replace(self._exported, gpu=GpuVerdict.of(self._graph))

    def _by_both(self, device: Segmenter, photo: PhotoSource) -> tuple[Findings, Findings]:
        with prefixed(f"{photo}:" if isinstance(photo, str | Path) else "the sample photo:"):
            return device(photo), self._desktop(photo)


def with_suppliers(model: keras.Model, card: Card) -> Models:
    """The model, and then the presets that its steps need."""
    return [(model, card), *(open_keras(one) for one in card.needs.values())]


def frame_graph(models: Models, camera: Camera, photos: Sequence[PhotoSource]) -> Graph:
    precision = models[0][1].precision
    models = [(prepared(model, precision), card) for model, card in models]
    calibration = [camera.frame(photo) for photo in spread(photos, _CALIBRATION_PHOTOS) if precision in INTEGER]
    if precision == "full-integer":  # An accelerator plans its own memory, and takes no batch.
        return convert(WholeFrame.of(models, camera), camera.size, precision, calibration)
    strips = Strips.of(models[0][0].count_params(), precision)
    graph = convert(WholeFrame.of(models, camera, strips), camera.size, precision, calibration)
    spare_memory(graph)
    return graph


def _metadata(card: Card) -> bytes:
    return standard_metadata(card, [one.name for one in card.outputs if not isinstance(one, Mask)])
