"""What each back end of LiteRT's GPU delegate would make of a file, by the commonest rules in its source.

TensorFlow 2.22's own check passes every model, even one that sorts.
"""

from dataclasses import dataclass

import numpy as np

from retseg.export.flatbuffer import operator_name, unpacked

_ON_EVERY_BACK_END = {
    *("CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED", "AVERAGE_POOL_2D", "MAX_POOL_2D", "MEAN"),
    *("RELU", "RELU6", "RELU_N1_TO_1", "LEAKY_RELU", "PRELU", "ELU", "GELU", "HARD_SWISH", "LOGISTIC", "TANH"),
    *("SOFTMAX", "ABS", "NEG", "FLOOR", "SQUARE", "SQRT", "RSQRT", "EXP", "LOG", "SIN", "COS"),
    *("ADD", "SUB", "MUL", "DIV", "POW", "FLOOR_DIV", "FLOOR_MOD", "MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE"),
    *("RESHAPE", "CONCATENATION", "PACK", "SLICE", "STRIDED_SLICE", "TILE", "PAD", "PADV2", "MIRROR_PAD"),
    *("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR", "DEPTH_TO_SPACE", "SPACE_TO_DEPTH", "QUANTIZE", "DEQUANTIZE"),
}
# The delegate takes these whichever back end runs, and gl/kernels/registry.cc has no shader for them.
_NOT_IN_OPENGL = {
    *("BATCH_MATMUL", "CUMSUM", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD"),
    *("EQUAL", "NOT_EQUAL", "GREATER", "GREATER_EQUAL", "LESS", "LESS_EQUAL", "LOGICAL_AND", "SELECT_V2"),
    *("TRANSPOSE", "SPLIT", "SPLIT_V", "GATHER", "CAST"),
}
_SLICE_MASKS = ("shrinkAxisMask", "newAxisMask", "ellipsisMask")
_BATCHES = "batches of several sizes"


@dataclass(frozen=True)
class GpuVerdict:
    left_to_the_cpu: list[str]  # operators, by every back end
    stops_opengl: list[str]

    @classmethod
    def of(cls, content: bytes) -> "GpuVerdict":
        """The CPU gets what the delegate lacks, what has over four dimensions, and slices that add or drop one."""
        graph, left, stopping = unpacked(content), set(), set()
        (subgraph,) = graph.subgraphs
        shapes = [tensor.shape for tensor in subgraph.tensors]
        for operator in subgraph.operators:
            name, result = operator_name(graph, operator), shapes[operator.outputs[0]]
            reshapes = any(getattr(operator.builtinOptions, mask, 0) for mask in _SLICE_MASKS)
            is_deep = any(np.size(shapes[index]) > 4 for index in (*operator.inputs, *operator.outputs))
            if name not in _ON_EVERY_BACK_END | _NOT_IN_OPENGL or reshapes or is_deep:
                left.add(name)
                continue
            if name in _NOT_IN_OPENGL:
                stopping.add(name)
            if name != "DEQUANTIZE" and np.size(result) and result[0] > 1:  # It unpacks float16 kernels too.
                stopping.add(_BATCHES)
        return cls(sorted(left), sorted(stopping))

    def __str__(self) -> str:
        left = f"would leave {', '.join(self.left_to_the_cpu)} to the CPU"
        usual = left if self.left_to_the_cpu else "has all of its operators"
        if not self.stops_opengl:
            return f"The GPU delegate {usual}, on OpenCL, Metal and OpenGL."
        return (
            f"On OpenCL and Metal, the GPU delegate {usual}. "
            f"On OpenGL it would not start, as that has no {', '.join(self.stops_opengl)}."
        )
