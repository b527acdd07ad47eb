"""From a TensorFlow function to a TFLite graph of built-in operators, at one of the precisions."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence

import keras
import numpy as np
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema
from tensorflow.lite.python.convert import ConverterError, mlir_quantize

from retseg._support.errors import RetsegError
from retseg._support.quiet import native_logs_muted
from retseg.export.byte_input import add_byte_input
from retseg.export.flatbuffer import Graph, operator_name, packed, unpacked
from retseg.export.ranges import share_ranges, widen_dead_ranges
from retseg.export.serving import SCOPE, Tensor, in_float32
from retseg.inference.card import INTEGER, Precision
from retseg.layers.base import IN_FLOAT
from retseg.layers.contrast import IntegerContrast, LocalContrast

Function = Callable[[Tensor], Mapping[str, Tensor]]  # from (1, H, W, 3) RGB in 0–1 to outputs by name

_DIVISION = "DIV"  # The quantiser makes an integer one, with which older runtimes load a file and then fail.


def prepared(model: keras.Model, precision: Precision) -> keras.Model:
    """The model, or a copy with what stands in for the parts that this precision cannot hold."""

    def for_integers(layer: keras.Layer) -> keras.Layer:
        return IntegerContrast.from_config(layer.get_config()) if isinstance(layer, LocalContrast) else layer

    model = in_float32(model)
    if precision == "full-integer" and any(isinstance(layer, LocalContrast) for layer in model.layers):
        return keras.models.clone_model(model, clone_function=for_integers)
    return model


def convert(
    function: Function, size: tuple[int, int], precision: Precision, calibration: Sequence[np.ndarray] = ()
) -> Graph:
    """The graph takes bytes, as are the images of the `calibration`, which an integer precision needs."""
    names: list[str] = []

    def in_order(photo: Tensor) -> list[Tensor]:
        names[:] = outputs = function(photo)
        return list(outputs.values())

    traced = tf.function(in_order, autograph=False).get_concrete_function(tf.TensorSpec((1, *size, 3)))
    converter = tf.lite.TFLiteConverter.from_concrete_functions([traced])
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS]
    if precision != "float32":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if precision == "float16":
        converter.target_spec.supported_types = [tf.float16]
    if precision == "full-integer":  # Brightness has integers too, which would clip a photo brighter than any here.
        calibration = [*calibration, _overexposed(max(calibration, key=np.mean))]
    if precision in INTEGER:
        converter.representative_dataset = lambda: ([image[None] / np.float32(255)] for image in calibration)
        converter._experimental_calibrate_only = True
    with native_logs_muted(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Statistics for quantized inputs")
        try:
            graph = unpacked(converter.convert())
        except ConverterError as error:
            lacking = ", ".join(sorted({one.operator.name for one in error.errors})) or "a part of the model"
            raise RetsegError(f"TFLite has no built-in operator for {lacking}") from None
        if precision in INTEGER:
            share_ranges(graph)
            widen_dead_ranges(graph)
            graph = _quantised(graph) if precision == "int8" else _wholly_quantised(graph)
    add_byte_input(graph)
    for index, name in zip(graph.subgraphs[0].outputs, names, strict=True):
        graph.subgraphs[0].tensors[index].name = name.encode()
    return graph


def _overexposed(image: np.ndarray) -> np.ndarray:
    return (image * (255 / max(1, np.percentile(image.max(axis=2), 70)))).clip(0, 255).astype(np.uint8)


def _quantised(graph: Graph) -> Graph:
    (subgraph,) = graph.subgraphs
    integer = set(_after_first_convolutions(graph))
    rounded = integer.union(*(one.inputs for one in subgraph.operators if one.outputs[0] in integer))
    for index, tensor in enumerate(subgraph.tensors):  # The quantiser does not know a fused operator by its name.
        tensor.name = str(index).encode()
        if index not in rounded:  # With a range, a float would be rounded on its way into any slice.
            tensor.quantization = None
    in_float = [str(index) for one in subgraph.operators for index in one.outputs if index not in integer]
    return unpacked(mlir_quantize(packed(graph), denylisted_nodes=in_float))


def _after_first_convolutions(graph: Graph) -> Iterator[int]:
    """The tensors of each network from its first convolution's result to its logits, less what it keeps in float.

    Before that, a faint vessel is one grey level deep. After it, 256 probabilities would be few.
    """
    (subgraph,), learnt = graph.subgraphs, set[int]()
    shuffled = {one.inputs[0] for one in subgraph.operators if operator_name(graph, one) == "DEPTH_TO_SPACE"}
    for operator in subgraph.operators:
        # The converter moves the last sigmoid before a pixel shuffle, and gives it the shuffle's name.
        moved = operator_name(graph, operator) == "LOGISTIC" and operator.outputs[0] in shuffled
        if SCOPE.encode() in (name := subgraph.tensors[operator.outputs[0]].name) and not moved:
            follows = not learnt.isdisjoint(operator.inputs)
            if follows and IN_FLOAT.encode() not in name and operator_name(graph, operator) != _DIVISION:
                yield from operator.outputs
            if follows or operator_name(graph, operator) == "CONV_2D":
                learnt.update(operator.outputs)


def _wholly_quantised(graph: Graph) -> Graph:
    graph = unpacked(mlir_quantize(packed(graph), fully_quantize=True))
    (subgraph,) = graph.subgraphs
    floats = {index for index, tensor in enumerate(subgraph.tensors) if tensor.type == schema.TensorType.FLOAT32}
    names = {operator_name(graph, one) for one in subgraph.operators if floats.intersection(one.outputs)}
    if names := names | {operator_name(graph, one) for one in subgraph.operators} & {_DIVISION}:
        raise RetsegError(f"TFLite has no integer form of {', '.join(sorted(names - {'DEQUANTIZE'}))}; try --int8")
    return graph
