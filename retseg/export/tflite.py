"""TFLite with built-in operators only: (1, H, W, 3) bytes in, (1, H, W, classes) probabilities out."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema
from tensorflow.lite.python.convert import mlir_quantize

from retseg._support.quiet import native_logs_muted
from retseg.export.agreement import Agreement, compare, median_milliseconds, sample_tiles
from retseg.export.serving import in_float32, keras_predict, serving
from retseg.images.reading import PhotoSource
from retseg.inference.card import Card
from retseg.inference.tflite import LiteRunner, write_tflite


@dataclass(frozen=True)
class Exported:
    agreement: Agreement
    milliseconds: dict[str, float]  # one window on this machine, by precision


def export_tflite(
    model: keras.Model,
    card: Card,
    path: str | Path,
    *,
    int8: bool = False,
    float16: bool = False,
    photos: Sequence[PhotoSource] = (),
) -> Exported:
    """Write the model at the card's window size. `photos` calibrate int8, and the result is checked on them.

    `float16` halves the stored weights, and still computes in float32.
    """
    model = in_float32(model)
    card = card.but(precision="int8" if int8 else "float16" if float16 else "float32")
    tiles = sample_tiles(photos, card, 2**18)
    with native_logs_muted(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Statistics for quantized inputs")  # The input is plain bytes.
        graphs = {"float32": _convert(model, card)}
        if int8:
            graphs["int8"] = _convert(model, card, sample_tiles(photos, card, 2**22))
        elif float16:
            graphs["float16"] = _convert(model, card, float16=True)
    runners = {name: LiteRunner(graph, card) for name, graph in graphs.items()}
    expected = keras_predict(model, card.task)(tiles)
    agreements = {name: compare(expected, runner(tiles), card) for name, runner in runners.items()}
    agreements["float32"].require_float()
    write_tflite(Path(path), graphs[card.precision], card)
    return Exported(agreements[card.precision], median_milliseconds(dict(runners), tiles[0]))


def _convert(model: keras.Model, card: Card, calibration: np.ndarray | None = None, *, float16: bool = False) -> bytes:
    signature = tf.TensorSpec((1, *card.window.size, 3), tf.uint8, name="photo")
    function = tf.function(serving(model, card.task), autograph=False).get_concrete_function(signature)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([function])
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS]
    if float16:
        converter.optimizations, converter.target_spec.supported_types = [tf.lite.Optimize.DEFAULT], [tf.float16]
    if calibration is None:
        return converter.convert()
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([tile[None]] for tile in calibration)
    converter._experimental_calibrate_only = True
    calibrated = converter.convert()
    return mlir_quantize(calibrated, denylisted_nodes=_kept_in_float(calibrated))


def _kept_in_float(graph: bytes) -> list[str]:
    """The nodes up to the first learned convolution, and the probabilities at the end.

    A faint vessel is one grey level deep, and int8 convolves three channels slowly. 256 probabilities would be few.
    """
    model = schema.ModelT.InitFromPackedBuf(graph, 0)
    (subgraph,) = model.subgraphs
    codes = [model.operatorCodes[operator.opcodeIndex].builtinCode for operator in subgraph.operators]
    first = codes.index(schema.BuiltinOperator.CONV_2D) if schema.BuiltinOperator.CONV_2D in codes else 0
    operators = [*subgraph.operators[: first + 1], subgraph.operators[-1]]
    return [subgraph.tensors[index].name.decode() for operator in operators for index in operator.outputs]
