"""Spare the memory that LiteRT's CPU kernels take for pointers. The results stay the same.

For as long as a file is open, a convolution keeps a pointer for each tap at each pixel, and a resizing keeps four.
That is most of a whole frame's memory. The images of a batch share their pointers, so here an image passes as a batch
of its bands.
"""

import copy

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from retseg.export.editing import Editor, Operator
from retseg.export.flatbuffer import Graph, operator_name

_MANY_POINTERS = 2**15
_MOST_BANDS, _LEAST_ROWS = 16, 6
_MOST_JOINED = 4  # by XNNPACK. What it hands back to LiteRT needs memory of its own.
_NONE = (0, 0)


def spare_memory(graph: Graph) -> None:
    editor = Editor(graph)
    paddings = {one.outputs[0]: one for one in editor.earlier if operator_name(graph, one) == "PAD"}
    for operator in editor.earlier:
        name = operator_name(graph, operator)
        if name == "CONV_2D" and (bands := _bands(editor, operator)) > 1:
            _convolve(editor, operator, bands, paddings.get(operator.inputs[0]))
        elif name == "DEPTHWISE_CONV_2D" and _is_tall_blur(editor, operator):
            _blur_columns(editor, operator)
        elif name == "RESIZE_BILINEAR" and _is_large_resizing(editor, operator):
            _resize(editor, operator)
        elif name == "RESHAPE":
            editor.reshape_into(operator.inputs[0], operator.outputs[0])
        elif name == "CONCATENATION":
            _join(editor, operator)
        else:
            editor.keep(operator)
    editor.finish()


def _bands(editor: Editor, convolution: Operator) -> int:
    batch, height, width, _ = editor.shape(convolution.outputs[0])
    _, tall, wide, _ = editor.shape(convolution.inputs[1])
    options = convolution.builtinOptions
    is_plain = batch == options.dilationHFactor == options.dilationWFactor == 1 and tall > options.strideH
    if not is_plain or height * width * tall * wide < _MANY_POINTERS:
        return 1
    most = min(_MOST_BANDS, height // max(_LEAST_ROWS, tall))
    return max((count for count in range(1, most + 1) if height % count == 0), default=1)


def _convolve(editor: Editor, convolution: Operator, bands: int, padding: Operator | None) -> None:
    (image, *weights), (output,), options = convolution.inputs, convolution.outputs, convolution.builtinOptions
    (_, rows, columns, filters), kernel = editor.shape(output), editor.shape(weights[0])[1:3]
    margins = np.zeros((4, 2), int)
    if options.padding == schema.Padding.SAME:
        reach = (np.array([rows, columns]) - 1) * (options.strideH, options.strideW) + kernel
        lacking = np.maximum(reach - editor.shape(image)[1:3], 0)
        margins[1:3] = np.stack([lacking // 2, lacking - lacking // 2], axis=1)
    elif padding:
        image, margins = padding.inputs[0], editor.integers(padding.inputs[1])
    (_, height, width, channels), above = editor.shape(image), margins[1, 0]
    below = kernel[0] - options.strideH - above
    if height != rows * options.strideH or below < 0 or margins[[0, 3]].any():
        return editor.keep(convolution)

    tall = height // bands
    parts = [batch := editor.reshaped(image, (bands, tall, width, channels))]
    if above:  # The last rows of the band before, and zeros for the first band.
        borrowed = editor.sliced(batch, (0, tall - above, 0, 0), (bands - 1, above, width, channels))
        parts.insert(0, editor.padded(borrowed, [(1, 0), _NONE, _NONE, _NONE]))
    if below:
        borrowed = editor.sliced(batch, (1, 0, 0, 0), (bands - 1, below, width, channels))
        parts.append(editor.padded(borrowed, [(0, 1), _NONE, _NONE, _NONE]))
    batch = editor.padded(editor.stacked(parts, 1), [_NONE, _NONE, margins[2], _NONE])
    unpadded = copy.deepcopy(convolution)
    unpadded.builtinOptions.padding = schema.Padding.VALID
    batch = editor.repeat(unpadded, [batch, *weights], editor.like(output, (bands, rows // bands, columns, filters)))
    editor.reshape_into(batch, output)


def _is_tall_blur(editor: Editor, blur: Operator) -> bool:
    """Its neighbours' rows would be most of a band."""
    (batch, height, width, _), (_, tall, wide, _) = editor.shape(blur.outputs[0]), editor.shape(blur.inputs[1])
    is_plain = batch == wide == blur.builtinOptions.strideW == 1
    return is_plain and tall > _LEAST_ROWS and height * width * tall >= _MANY_POINTERS


def _blur_columns(editor: Editor, blur: Operator) -> None:
    """With each column as an image."""
    (image, *weights), (output,) = blur.inputs, blur.outputs
    order = editor.constant([2, 1, 0, 3])

    def columns_like(tensor: int) -> int:
        _, height, width, channels = editor.shape(tensor)
        return editor.like(tensor, (width, height, 1, channels))

    columns = editor.apply("TRANSPOSE", [image, order], columns_like(image))
    editor.apply("TRANSPOSE", [editor.repeat(blur, [columns, *weights], columns_like(output)), order], output)


def _is_large_resizing(editor: Editor, resizing: Operator) -> bool:
    """Integers would be rounded twice."""
    batch, height, width, _ = editor.shape(output := resizing.outputs[0])
    return batch == 1 and editor.is_float(output) and 4 * height * width >= _MANY_POINTERS


def _resize(editor: Editor, resizing: Operator) -> None:
    """Across with each row as an image, and then down with each row as one pixel's channels."""
    image, (output,) = resizing.inputs[0], resizing.outputs
    (_, rows, columns, channels), (_, height, width, _) = editor.shape(image), editor.shape(output)

    def resized(tensor: int, shape: tuple[int, ...]) -> int:
        return editor.repeat(resizing, [tensor, editor.constant(shape[1:3])], editor.like(output, shape))

    image = resized(editor.reshaped(image, (rows, 1, columns, channels)), (rows, 1, width, channels))
    if height != rows:
        image = resized(editor.reshaped(image, (1, rows, 1, width * channels)), (1, height, 1, width * channels))
    editor.reshape_into(image, output)


def _join(editor: Editor, joining: Operator) -> None:
    parts = list(joining.inputs)
    while len(parts) > _MOST_JOINED and editor.is_float(parts[0]):
        parts[:_MOST_JOINED] = [editor.stacked(parts[:_MOST_JOINED], joining.builtinOptions.axis)]
    editor.repeat(joining, parts, joining.outputs[0])
