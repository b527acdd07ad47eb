"""Pick one of a TFLite file's signatures, so that LiteRT prepares only that one.

A few numbers are overwritten, since unpacking and packing a graph would take seconds.
"""

import struct

from flatbuffers.table import Table

# A camera's file has one subgraph. Its network alone is a second model in the same flatbuffer, with the same weights.
# A metadata entry, named by this and the signature, says how far from the flatbuffer's end that model's root lies.
SPARE = b"retseg_signature_"

# Where a flatbuffer's tables list these fields. LiteRT's own schema is slow to import.
_SUBGRAPHS, _BUFFERS, _METADATA, _SIGNATURES = 8, 12, 16, 18  # of a model
_KEY, _SUBGRAPH_INDEX = 8, 12  # of a signature
_NAME, _BUFFER_INDEX = 4, 6  # of a metadata entry
_DATA = 4  # of a buffer


def spare_roots(graph: bytes) -> dict[str, int]:
    """The place of each signature's model that LiteRT does not see."""
    root, places = _root(graph), {}
    for entry in _tables(root, _METADATA):
        if (name := _text(entry, _NAME)).startswith(SPARE):
            buffer = _tables(root, _BUFFERS)[_number(entry, _BUFFER_INDEX)]
            (from_end,) = struct.unpack("<I", _text(buffer, _DATA))
            places[name.removeprefix(SPARE).decode()] = len(graph) - from_end
    return places


def with_only(graph: bytes, signature: str) -> bytes:
    if place := spare_roots(graph).get(signature):
        return struct.pack("<I", place) + graph[4:]
    root = _root(content := bytearray(graph))
    names = [_text(one, _KEY).decode() for one in _tables(root, _SIGNATURES)]
    if len(names) < 2:
        return graph
    kept = _keep(root, _SIGNATURES, names.index(signature))  # Earlier versions wrote a subgraph for each.
    _keep(root, _SUBGRAPHS, _number(kept, _SUBGRAPH_INDEX))
    if place := kept.Offset(_SUBGRAPH_INDEX):
        struct.pack_into("<I", content, kept.Pos + place, 0)
    return bytes(content)


def _root(graph: bytes | bytearray) -> Table:
    return Table(graph, struct.unpack_from("<I", graph)[0])


def _tables(table: Table, field: int) -> list[Table]:
    if not (place := table.Offset(field)):
        return []
    first = table.Vector(place)
    return [Table(table.Bytes, table.Indirect(first + 4 * index)) for index in range(table.VectorLen(place))]


def _text(table: Table, field: int) -> bytes:
    return table.String(table.Pos + place) if (place := table.Offset(field)) else b""


def _number(table: Table, field: int) -> int:
    return struct.unpack_from("<I", table.Bytes, table.Pos + place)[0] if (place := table.Offset(field)) else 0


def _keep(root: Table, field: int, index: int) -> Table:
    """Cut a list of tables down to one of them."""
    first, kept = root.Vector(root.Offset(field)), _tables(root, field)[index]
    struct.pack_into("<II", root.Bytes, first - 4, 1, kept.Pos - first)
    return kept
