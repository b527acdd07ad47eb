"""What Android Studio, delegates and accelerators expect of a file."""

import zipfile
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from flatbuffers.table import Table
from support import dice, run_device_example

import retseg
from retseg.export.conversion import convert
from retseg.export.delegates import GpuVerdict
from retseg.export.flatbuffer import joined, operator_name, stated_runtime, unpacked
from retseg.inference.signatures import with_only
from retseg.inference.tflite import read_tflite


def first_in(table, field):
    """Of a vector of tables."""
    return Table(table.Bytes, table.Indirect(table.Vector(table.Offset(4 + 2 * field))))


def text(table, field):
    return table.String(table.Pos + table.Offset(4 + 2 * field)).decode()


def test_tensors_signatures_and_metadata_have_names(run):
    interpreter = Interpreter(str(run / "model.tflite"))
    tensors = {"inputs": ["photo"], "outputs": ["probabilities"]}
    assert interpreter.get_signature_list() == {"frame": tensors}
    assert [one["name"] for one in interpreter.get_output_details()] == ["probabilities"]
    graph = unpacked((run / "model.tflite").read_bytes())
    assert (len(graph.subgraphs), stated_runtime(graph)) == (1, "2.14.0")
    (content,) = (bytes(graph.buffers[one.buffer].data) for one in graph.metadata if one.name == b"TFLITE_METADATA")
    subgraph = first_in(Table(content, int.from_bytes(content[:4], "little")), 3)
    assert (content[4:8], text(first_in(subgraph, 2), 0)) == (b"M001", "photo")
    with zipfile.ZipFile(run / "model.tflite") as archive:
        assert archive.read(text(first_in(first_in(subgraph, 3), 6), 0)) == b"vessels\n"
        assert {member.compress_type for member in archive.infolist()} == {zipfile.ZIP_STORED}


def test_a_full_integer_file_holds_no_float_and_no_division(cli, run, generated):
    photo = generated / "images/00.png"
    assert cli("export", run, "--full-integer", "--calibrate", photo, "--out", "m.tflite").status == 0
    for signature in ("frame", "window"):
        graph = unpacked(with_only(read_tflite(Path("m.tflite"))[0], signature))
        assert schema.TensorType.FLOAT32 not in {tensor.type for tensor in graph.subgraphs[0].tensors}
        assert "DIV" not in {operator_name(graph, one) for one in graph.subgraphs[0].operators}
    photo = generated / "images/01.png"
    expected = retseg.load(run)(photo).mask
    assert dice(retseg.load("m.tflite")(photo).mask, expected) > 0.9
    assert dice(run_device_example("m.tflite", photo), expected) > 0.85


@pytest.mark.parametrize(
    ("function", "operators"),
    [
        (tf.sigmoid, []),
        (tf.sort, ["TOPK_V2"]),
        (lambda photo: photo[:, 0], ["STRIDED_SLICE"]),
        (lambda photo: tf.reduce_max(tf.reshape(photo, (1, 8, 2, 4, 3)), (1, 3)), ["REDUCE_MAX", "RESHAPE"]),
    ],
)
def test_operators_that_a_gpu_lacks_are_named(function, operators):
    graph = convert(lambda photo: {"probabilities": function(photo)}, (8, 8), "float32")
    assert GpuVerdict.of(joined({"window": graph}, b"")) == GpuVerdict(operators, [])


@pytest.mark.parametrize(
    ("function", "lack"),
    [
        (lambda photo: tf.reduce_max(photo, 3, keepdims=True), "REDUCE_MAX"),
        (lambda photo: tf.cast(photo > 0.5, tf.float32), "CAST, GREATER"),
        (lambda photo: tf.reshape(photo, (2, 4, 8, 3)), "batches of several sizes"),
    ],
)
def test_what_only_opengl_lacks_is_named_for_it(function, lack):
    graph = convert(lambda photo: {"probabilities": function(photo)}, (8, 8), "float32")
    assert str(GpuVerdict.of(joined({"window": graph}, b""))) == (
        "On OpenCL and Metal, the GPU delegate has all of its operators. "
        f"On OpenGL it would not start, as that has no {lack}."
    )


def test_a_bare_network_starts_on_opengl(cli, run):
    assert "all of its operators, on OpenCL, Metal and OpenGL" in cli("export", run, "--bare", "--out", "m.tflite").out


def test_a_model_that_divides_cannot_be_full_integer():
    with pytest.raises(retseg.RetsegError, match="no integer form of DIV; try --int8"):
        convert(
            lambda x: {"probabilities": x / (x * x + 1)}, (8, 8), "full-integer", np.full((1, 8, 8, 3), 99, "uint8")
        )


def test_an_operator_that_tflite_lacks_is_named():
    with pytest.raises(retseg.RetsegError, match=r"no built-in operator for .*Erf"):
        convert(lambda photo: {"probabilities": tf.math.erfc(photo)}, (8, 8), "float32")
