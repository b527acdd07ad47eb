"""The network alone as a TFLite file: (1, H, W, 3) bytes in, (1, H, W, planes) probabilities out."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np

from retseg._support.errors import RetsegError
from retseg.export.agreement import Agreement, compare, median_milliseconds, sample_tiles
from retseg.export.conversion import convert, prepared
from retseg.export.delegates import GpuVerdict
from retseg.export.flatbuffer import joined
from retseg.export.metadata import standard_metadata
from retseg.export.serving import in_float32, keras_predict, require_logits, serving
from retseg.images.reading import PhotoSource
from retseg.inference.card import INTEGER, Card, Precision
from retseg.inference.tflite import PROBABILITIES, WINDOW, LiteRunner, write_tflite


@dataclass(frozen=True)
class Exported:
    agreement: Agreement  # with Keras
    milliseconds: dict[str, float]  # one window on this machine, by precision
    gpu: GpuVerdict


def export_bare(model: keras.Model, card: Card, path: Path, photos: Sequence[PhotoSource] = ()) -> Exported:
    """At the card's window size and precision. `photos` calibrate integers, and the result is checked on them."""
    graph, exported = window_graph(model, card, photos)
    write_tflite(path, graph, card)
    return exported


def window_graph(model: keras.Model, card: Card, photos: Sequence[PhotoSource]) -> tuple[bytes, Exported]:
    """At the card's precision. One that is not what Keras computes is refused."""
    model, tiles = in_float32(model), sample_tiles(photos, card, 2**18)
    expected = keras_predict(model, card.task)(tiles)
    if expected.shape[1:] != (needed := (*card.window.size, len(card.planes))):
        raise RetsegError(f"the model gives {expected.shape[1:]} for a window, but its card says {needed}")
    require_logits(expected, card.task)
    graphs = {one: _convert(model, card, one, photos) for one in dict.fromkeys(("float32", card.precision))}
    runners = {name: LiteRunner(graph) for name, graph in graphs.items()}
    agreements = {name: compare(expected, runner(tiles), card) for name, runner in runners.items()}
    agreements["float32"].require_float()
    agreements[card.precision].require_near()
    graph = graphs[card.precision]
    return graph, Exported(agreements[card.precision], median_milliseconds(runners, tiles[0]), GpuVerdict.of(graph))


def _convert(model: keras.Model, card: Card, precision: Precision, photos: Sequence[PhotoSource]) -> bytes:
    network, calibration = serving(prepared(model, precision), card.task), np.zeros(0)
    if precision in INTEGER:
        calibration = sample_tiles(photos, card, 2**20 * min(4, len(photos) or 2))
    graph = convert(lambda photo: {PROBABILITIES: network(photo)}, card.window.size, precision, list(calibration))
    return joined({WINDOW: graph}, standard_metadata(card))
