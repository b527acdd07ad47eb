"""Unpack a TFLite graph, and pack it as a device's file: small, named, and with one subgraph."""

import pickle
import struct
from collections.abc import Mapping, Sequence
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.tools import flatbuffer_utils

from retseg.inference.signatures import SPARE

Graph = Any  # a schema.ModelT

OLDEST_RUNTIME = (2, 14, 0)  # of TensorFlow Lite, on which every precision is tested
_RUNTIME_VERSION, _RUNTIME_VERSION_BYTES = b"min_runtime_version", 16


def unpacked(content: bytes) -> Graph:
    return schema.ModelT.InitFromPackedBuf(content, 0)


class _SharingBuilder(flatbuffers.Builder):
    """Writes equal vectors once. Shapes, scales and zero points would be a fifth of an int8 file."""

    def __init__(self) -> None:
        super().__init__()
        self._written: dict[tuple[str, bytes], int] = {}

    def CreateNumpyVector(self, values: np.ndarray) -> int:
        if (key := (values.dtype.str, values.tobytes())) not in self._written:
            self._written[key] = super().CreateNumpyVector(values)
        return self._written[key]


class _SharedTable:
    """Stands for all tables of the same content, and is written once. Each strip repeats its options and scales."""

    def __init__(self, table: Any) -> None:
        self._table, self._place = table, 0

    def Pack(self, builder: flatbuffers.Builder) -> int:
        self._place = self._place or self._table.Pack(builder)
        return self._place


def packed(graph: Graph, builder: flatbuffers.Builder | None = None) -> bytes:
    builder = builder or _SharingBuilder()
    builder.Finish(graph.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def operator_name(graph: Graph, operator: Any) -> str:
    return flatbuffer_utils.opcode_to_name(graph, operator.opcodeIndex)


def joined(graphs: Mapping[str, Graph], metadata: bytes) -> bytes:
    """A file of the first graph under its signature. The others share its weights, and only `with_only` finds them.

    MediaPipe refuses a second subgraph, and LiteRT would prepare it. The graphs are used up.
    """
    (signature, graph), *spares = graphs.items()
    builder, entries = _SharingBuilder(), {b"TFLITE_METADATA": metadata}
    for name, spare in spares:
        (subgraph,) = (spare := _trimmed(spare, name, {})).subgraphs
        for index in set(range(len(subgraph.tensors))) - {*subgraph.inputs, *subgraph.outputs}:
            subgraph.tensors[index].name = None  # No tool sees it.
        entries[SPARE + name.encode()] = struct.pack("<I", spare.Pack(builder))
    return packed(_trimmed(graph, signature, entries), builder)


def _trimmed(graph: Graph, signature: str, entries: Mapping[bytes, bytes]) -> Graph:
    """With a signature and these metadata `entries`, and with nothing unused or twice."""
    (subgraph,) = graph.subgraphs
    tensors: dict[Any, tuple[int, Any]] = {}
    buffers, codes = {b"": 0}, dict[tuple[int, int], tuple[int, Any]]()
    tables: dict[bytes, _SharedTable] = {}
    named = {*subgraph.inputs, *subgraph.outputs}

    def shared(table: Any) -> _SharedTable | None:
        return table and tables.setdefault(pickle.dumps(table), _SharedTable(table))

    def all_renumbered(indices: Sequence[int]) -> np.ndarray:
        return np.array([renumbered(index) for index in indices], np.int32)

    def renumbered(index: int) -> int:
        if index < 0:
            return index
        tensor = subgraph.tensors[index]
        data = b"" if (held := graph.buffers[tensor.buffer].data) is None else bytes(held)
        scales = tensor.quantization if tensor.quantization and tensor.quantization.scale is not None else None
        key = (data, tensor.type, tuple(tensor.shape), scales and tuple(scales.scale)) if data else index
        if key not in tensors:
            name = tensor.name if index in named else f"{len(tensors):x}"  # The converter's are a tenth of a file.
            changes = {"buffer": buffers.setdefault(data, len(buffers)), "name": name, "quantization": shared(scales)}
            changes["hasRank"] = tensor.hasRank and not len(tensor.shape)  # It only tells a scalar from the unknown.
            tensors[key] = len(tensors), schema.TensorT(**vars(tensor) | changes)
        return tensors[key][0]

    subgraph.inputs, subgraph.outputs = map(all_renumbered, (subgraph.inputs, subgraph.outputs))
    for operator in subgraph.operators:
        operator.inputs, operator.outputs = map(all_renumbered, (operator.inputs, operator.outputs))
        operator.builtinOptions = shared(operator.builtinOptions)
        code = graph.operatorCodes[operator.opcodeIndex]
        operator.opcodeIndex = codes.setdefault((code.builtinCode, code.version), (len(codes), code))[0]
    subgraph.name, subgraph.tensors = signature, [tensor for _, tensor in tensors.values()]
    inputs, outputs = (
        [schema.TensorMapT(subgraph.tensors[index].name, int(index)) for index in ends]
        for ends in (subgraph.inputs, subgraph.outputs)
    )
    entries = {**entries, _RUNTIME_VERSION: _runtime_version(graph)}
    contents = (*buffers, *entries.values())
    return schema.ModelT(
        version=3,
        operatorCodes=[code for _, code in codes.values()],
        subgraphs=[subgraph],
        buffers=[schema.BufferT(np.frombuffer(data, np.uint8) if data else None) for data in contents],
        metadata=[schema.MetadataT(name, index) for index, name in enumerate(entries, len(buffers))],
        signatureDefs=[schema.SignatureDefT(inputs, outputs, signature, 0)],
    )


def stated_runtime(graph: Graph) -> str:
    """The oldest TensorFlow Lite that the graph says it runs on, or nothing."""
    entries = (graph.buffers[one.buffer].data for one in graph.metadata or () if one.name == _RUNTIME_VERSION)
    return bytes(next(entries, b"")).rstrip(b"\0").decode()


def _runtime_version(graph: Graph) -> bytes:
    """The converter knows if an operator of a user's model needs a later one."""
    needed = max(OLDEST_RUNTIME, tuple(int(part) for part in stated_runtime(graph).split(".") if part))
    return ".".join(map(str, needed)).encode().ljust(_RUNTIME_VERSION_BYTES, b"\0")
