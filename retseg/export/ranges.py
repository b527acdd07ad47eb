"""Mend the ranges that calibration found, where integers could not work with them."""

import numpy as np

from retseg.export.flatbuffer import Graph, operator_name

# The places of the input and the kernel among each operator's tensors.
_CONVOLUTIONS = {"CONV_2D": (0, 1), "DEPTHWISE_CONV_2D": (0, 1), "FULLY_CONNECTED": (0, 1), "TRANSPOSE_CONV": (2, 1)}
_FINEST = 64  # steps of the output in one step of the sum. XNNPACK refuses 256, and more than one add nothing.


def widen_dead_ranges(graph: Graph) -> None:
    """A layer whose units are all dead in the photos has a range of nothing, and so has what is made of it."""
    (subgraph,) = graph.subgraphs

    def span(index: int) -> float:
        seen = subgraph.tensors[index].quantization if index >= 0 else None
        return 0 if seen is None or seen.min is None else float(max(seen.max[0], 0) - min(seen.min[0], 0))

    for operator in subgraph.operators:
        seen = subgraph.tensors[output := operator.outputs[0]].quantization
        if seen is None or seen.min is None:
            continue
        # Such a layer may wake in another photo, and its input's range is the best guess of its own.
        least = 0 if span(output) else max(map(span, operator.inputs))
        if places := _CONVOLUTIONS.get(operator_name(graph, operator)):
            given, kernel = (operator.inputs[place] for place in places)
            if (weights := graph.buffers[subgraph.tensors[kernel].buffer].data) is not None:
                least = max(least, span(given) * np.abs(np.frombuffer(weights, np.float32)).max() / 127 / _FINEST)
        if span(output) < least:
            seen.max = np.array([min(seen.min[0], 0) + least], np.float32)
