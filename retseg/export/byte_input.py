"""Let a TFLite graph take bytes. Those that stand for 0–1 are a quantised tensor, which every delegate takes."""

from ai_edge_litert import schema_py_generated as schema

from retseg.export.editing import Editor
from retseg.export.flatbuffer import Graph, operator_name
from retseg.inference.tflite import PHOTO

_PICKING = ("SLICE", "GATHER")


def add_byte_input(graph: Graph) -> None:
    """Strips and mirror images are taken from the bytes, which need a quarter of the floats' memory."""
    editor = Editor(graph)
    (inner,) = editor.subgraph.inputs
    scale = schema.QuantizationParametersT(scale=[1 / 255], zeroPoint=[0])
    photo = editor.added(schema.TensorT(editor.shape(inner), schema.TensorType.UINT8, 0, PHOTO.encode(), scale))
    editor.subgraph.inputs = [photo]
    as_bytes, converted = {inner: photo}, set[int]()

    def convert(tensors: list[int]) -> None:
        for tensor in sorted(as_bytes.keys() & set(tensors) - converted):
            editor.apply("DEQUANTIZE" if editor.is_float(tensor) else "QUANTIZE", [as_bytes[tensor]], tensor)
            converted.add(tensor)

    for operator in editor.earlier:
        (given, *settings), output = operator.inputs, operator.outputs[0]
        if given in as_bytes and editor.is_float(given) and operator_name(graph, operator) in _PICKING:
            as_bytes[output] = editor.like(photo, editor.shape(output))
            editor.repeat(operator, [as_bytes[given], *settings], as_bytes[output])
        else:
            convert(operator.inputs)
            editor.keep(operator)
    convert(editor.subgraph.outputs)
