"""Mend the ranges that calibration found, where integers could not work with them."""

from collections import defaultdict
from collections.abc import Hashable

import numpy as np

from retseg.export.flatbuffer import Graph, operator_name
from retseg.export.serving import SCOPE

# The places of the input and the kernel among each operator's tensors.
_CONVOLUTIONS = {"CONV_2D": (0, 1), "DEPTHWISE_CONV_2D": (0, 1), "FULLY_CONNECTED": (0, 1), "TRANSPOSE_CONV": (2, 1)}
_FINEST = 64  # steps of the output in one step of the sum. XNNPACK refuses 256, and more than one add nothing.


def share_ranges(graph: Graph) -> None:
    """All passes of a network get the ranges that any of them saw. A disc or a lesion may lie in any strip or tile."""
    (subgraph,) = graph.subgraphs
    roles: dict[int, Hashable] = {}  # equal for the tensors that one layer gives in different passes
    ranges = defaultdict(list)
    for operator in subgraph.operators:
        name, output = operator_name(graph, operator), operator.outputs[0]
        if (
            name == "CONV_2D"
            and (kernel := graph.buffers[subgraph.tensors[operator.inputs[1]].buffer].data) is not None
        ):
            roles[output] = bytes(kernel)
        elif SCOPE.encode() in subgraph.tensors[output].name and not roles.keys().isdisjoint(operator.inputs):
            roles[output] = hash((name, *(roles.get(index) for index in operator.inputs)))
        if output in roles and (seen := subgraph.tensors[output].quantization) and seen.min is not None:
            ranges[roles[output]].append(seen)
    for alike in ranges.values():
        least, most = np.min([seen.min for seen in alike], axis=0), np.max([seen.max for seen in alike], axis=0)
        for seen in alike:
            seen.min, seen.max = least, most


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
