"""Put other operators in the place of a TFLite graph's own."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from retseg.export.flatbuffer import Graph

Operator = Any  # a schema.OperatorT


class Editor:
    """Writes the graph's operators anew: each of the `earlier` ones is kept or replaced. Tensors are indices."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        (self.subgraph,) = graph.subgraphs
        self.earlier, self.subgraph.operators = self.subgraph.operators, []
        self._reshaped_from: dict[int, int] = {}  # Of several reshapings in a row, only the last is needed.

    def shape(self, tensor: int) -> list[int]:
        return [int(side) for side in self.subgraph.tensors[tensor].shape]

    def is_float(self, tensor: int) -> bool:
        return self.subgraph.tensors[tensor].type == schema.TensorType.FLOAT32

    def integers(self, tensor: int) -> np.ndarray:
        """Of a constant."""
        data = self.graph.buffers[self.subgraph.tensors[tensor].buffer].data
        return np.frombuffer(data, np.int32).reshape(self.shape(tensor))

    def constant(self, integers: Any) -> int:
        values = np.array(integers, np.int32)
        self.graph.buffers.append(schema.BufferT(np.frombuffer(values.tobytes(), np.uint8)))
        shape = np.array(values.shape, np.int32)
        return self.added(schema.TensorT(shape, schema.TensorType.INT32, len(self.graph.buffers) - 1))

    def like(self, tensor: int, shape: Sequence[int]) -> int:
        """A new tensor of the same type and scale."""
        model = self.subgraph.tensors[tensor]
        return self.added(schema.TensorT(np.array(shape, np.int32), model.type, quantization=model.quantization))

    def added(self, tensor: Any) -> int:
        self.subgraph.tensors.append(tensor)
        return len(self.subgraph.tensors) - 1

    def keep(self, operator: Operator) -> None:
        self.subgraph.operators.append(operator)

    def repeat(self, operator: Operator, inputs: Sequence[int], output: int) -> int:
        """An operator with the same options, on other tensors."""
        self.keep(schema.OperatorT(**vars(operator) | {"inputs": list(inputs), "outputs": [output]}))
        return output

    def apply(self, name: str, inputs: Sequence[int], output: int, options: Any = None) -> int:
        code = getattr(schema.BuiltinOperator, name)
        self.graph.operatorCodes.append(schema.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code))
        kind = getattr(schema.BuiltinOptions, type(options).__name__.removesuffix("T")) if options else 0
        self.keep(schema.OperatorT(len(self.graph.operatorCodes) - 1, list(inputs), [output], kind, options))
        return output

    def reshaped(self, tensor: int, shape: Sequence[int]) -> int:
        return self.reshape_into(tensor, self.like(tensor, shape))

    def reshape_into(self, tensor: int, output: int) -> int:
        tensor = self._reshaped_from.get(tensor, tensor)
        self._reshaped_from[output] = tensor
        return self.apply("RESHAPE", [tensor, self.constant(self.shape(output))], output)

    def sliced(self, tensor: int, begin: Sequence[int], shape: Sequence[int]) -> int:
        return self.apply("SLICE", [tensor, self.constant(begin), self.constant(shape)], self.like(tensor, shape))

    def padded(self, tensor: int, margins: Sequence[Sequence[int]]) -> int:
        shape = self.shape(tensor) + np.sum(margins, axis=1)
        return self.apply("PAD", [tensor, self.constant(margins)], self.like(tensor, shape))

    def stacked(self, tensors: Sequence[int], axis: int) -> int:
        shape = self.shape(tensors[0])
        shape[axis] = sum(self.shape(one)[axis] for one in tensors)
        return self.apply("CONCATENATION", tensors, self.like(tensors[0], shape), schema.ConcatenationOptionsT(axis))

    def finish(self) -> None:
        """Drops the operators whose results nothing needs any more."""
        needed, kept = set(self.subgraph.outputs), []
        for operator in reversed(self.subgraph.operators):
            if needed.intersection(operator.outputs):
                needed.update(operator.inputs)
                kept.append(operator)
        self.subgraph.operators = kept[::-1]
