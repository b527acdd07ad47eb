"""A TFLite graph with only one of its signatures. LiteRT prepares all, and a whole frame's takes hundreds of MB."""

import struct

from ai_edge_litert import schema_py_generated as schema
from flatbuffers.table import Table

# Where a flatbuffer's table of fields lists these.
_SUBGRAPHS, _SIGNATURES = 8, 18
_SUBGRAPH_INDEX = 12


def with_only(graph: bytes, signature: str) -> bytes:
    """A few numbers are overwritten, since unpacking and packing a graph would take seconds."""
    model = schema.Model.GetRootAs(graph)
    names = [model.SignatureDefs(index).SignatureKey().decode() for index in range(model.SignatureDefsLength())]
    index, content = names.index(signature), bytearray(graph)
    root = Table(content, struct.unpack_from("<I", content)[0])
    _keep(root, _SUBGRAPHS, model.SignatureDefs(index).SubgraphIndex())
    kept = _keep(root, _SIGNATURES, index)
    if place := kept.Offset(_SUBGRAPH_INDEX):
        struct.pack_into("<I", content, kept.Pos + place, 0)
    return bytes(content)


def _keep(root: Table, field: int, index: int) -> Table:
    """Cut a list of tables down to one of them."""
    first = root.Vector(root.Offset(field))
    kept = root.Indirect(first + 4 * index)
    struct.pack_into("<II", root.Bytes, first - 4, 1, kept - first)
    return Table(root.Bytes, kept)
