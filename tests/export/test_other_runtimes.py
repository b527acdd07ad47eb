"""A camera's files on Arm, on the oldest runtimes, in MediaPipe and from C."""

import subprocess
import sys
from importlib.metadata import version
from typing import get_args

import numpy as np
import pytest
from PIL import Image
from runtimes import compiled_with_litert, python_on_arm, python_with, wheels
from support import ROOT, TINY, dice, read_mask, run_device_example

import retseg
from retseg.export import camera_file
from retseg.export.agreement import stand_ins
from retseg.export.camera import Camera
from retseg.export.flatbuffer import OLDEST_RUNTIME, joined
from retseg.export.strips import Strips
from retseg.export.whole_frame import crops_as_it_runs
from retseg.inference.card import Precision
from retseg.inference.tflite import FRAME, write_tflite
from retseg.presets import PRESETS
from retseg.training.saved import open_keras

pytestmark = pytest.mark.full

RUN_ALL = """
import importlib, pathlib, sys
import numpy as np
for path in pathlib.Path(sys.argv[2]).glob("*.tflite"):
    interpreter = importlib.import_module(sys.argv[1] + ".interpreter").Interpreter(str(path), num_threads=1)
    interpreter.allocate_tensors()
    given, taken = interpreter.get_input_details()[0], interpreter.get_output_details()[0]
    interpreter.set_tensor(given["index"], np.load(path.with_suffix(".npy"))[None])
    interpreter.invoke()
    scale, zero = taken["quantization"]
    np.save(f"{sys.argv[3]}/{path.stem}", (interpreter.get_tensor(taken["index"])[0] * 1.0 - zero) * (scale or 1))
"""
IN_MEDIAPIPE = """
import sys
sys.path.append(sys.argv[1])
import mediapipe as mp, numpy as np
from PIL import Image
with mp.tasks.vision.ImageSegmenter.create_from_model_path(sys.argv[2]) as segmenter:
    (plane,) = segmenter.segment(mp.Image.create_from_file(sys.argv[3])).confidence_masks
    Image.fromarray(np.squeeze(plane.numpy_view()) > 0.5).save("mediapipe.png")
"""


@pytest.fixture(scope="module")
def files(tmp_path_factory, generated):
    """Each preset and an `msfa`, with a frame for each. Emulation is slow, so most frames are a part of the field."""
    folder, msfa = tmp_path_factory.mktemp("files"), tmp_path_factory.mktemp("runs") / "msfa"
    small = {"patches": {"size": 64, "batch": 4}, "scaling": {"field_px": [64, 512]}, "test": False, "frozen": 0}
    retseg.train(
        "msfa", generated, out=msfa, steps=200, options=TINY["msfa"], optimiser={"learning_rate": 0.02}, **small
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Strips, "of", lambda *_: Strips(0))
        for name in (*PRESETS, msfa):
            model, card = open_keras(name)
            if name == msfa:
                camera, frame = Camera.of(card), np.asarray(Image.open(generated / "images/00.png"))
            else:
                camera = Camera((300, 400), 346) if crops_as_it_runs(card) else Camera((352, 192), 1280)
                frame = camera.stand_in(stand_ins()[not crops_as_it_runs(card)])
            every = name in ("vessels", "retina", msfa)
            for precision in get_args(Precision) if every else [card.precision]:
                models = camera_file.with_suppliers(model, card.but(precision=precision))
                path = folder / f"{getattr(name, 'name', name)}-{precision}.tflite"
                write_tflite(path, joined({FRAME: camera_file.frame_graph(models, camera, [frame])}, b""), card)
                np.save(path.with_suffix(".npy"), frame)
    return folder


def planes_by(python, package, files, out):
    subprocess.run([*python, "-c", RUN_ALL, package, files, out], check=True)
    return {path.stem: np.load(path) for path in out.glob("*.npy")}


@pytest.fixture(scope="module")
def expected(files, tmp_path_factory):
    return planes_by([sys.executable], "ai_edge_litert", files, tmp_path_factory.mktemp("x86"))


def assert_alike(found, expected):
    """Kernels round integers in different ways."""
    scores = {name: float(dice(found[name] > 0.5, planes > 0.5)) for name, planes in expected.items()}
    print(scores)
    assert {name: score for name, score in scores.items() if not score > (0.999 if "float" in name else 0.98)} == {}


@pytest.mark.parametrize("cpu", ["cortex-a76", "cortex-a53"])
def test_arm_gives_the_masks_of_x86(cpu, files, expected, tmp_path):
    python = python_on_arm(cpu, f"ai-edge-litert=={version('ai-edge-litert')}", tmp_path / "root")
    assert_alike(planes_by(python, "ai_edge_litert", files, tmp_path), expected)


@pytest.mark.parametrize(
    ("package", "requirements"),
    [
        ("tflite_runtime", ["tflite-runtime=={}.{}.{}".format(*OLDEST_RUNTIME), "numpy<2"]),
        ("ai_edge_litert", ["ai-edge-litert==1.4.0"]),
    ],
)
def test_so_do_older_runtimes(package, requirements, files, expected, tmp_path):
    assert_alike(planes_by(python_with(*requirements), package, files, tmp_path), expected)


def test_mediapipe_takes_the_default_file(cli, eye):
    mediapipe = wheels("mediapipe==1.5.0", "mediapipe==1.5.0", "--no-deps")  # The rest is here already.
    assert cli("export", "vessels", "--out", "vessels.tflite").status == 0
    eye.resize((1264, 1056)).save("frame.png")
    subprocess.run([sys.executable, "-c", IN_MEDIAPIPE, mediapipe, "vessels.tflite", "frame.png"], check=True)
    assert dice(read_mask("mediapipe.png"), run_device_example("vessels.tflite", "frame.png")) > 0.999


@pytest.mark.parametrize(
    ("file", "plane", "name", "least"),
    [
        ("vessels-float32", "0", "vessels", 0.999),
        ("vessels-full-integer", "0", "vessels", 0.98),
        ("disc-int8", "1", "cup", 0.98),
    ],
)
def test_the_c_example_gives_the_python_examples_mask(file, plane, name, least, files, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model, frame = files / f"{file}.tflite", np.load(files / f"{file}.npy")
    command = [*compiled_with_litert(ROOT / "docs/litert_example.c", tmp_path / "example"), model, plane]
    (tmp_path / "mask.pgm").write_bytes(subprocess.check_output(command, input=frame.tobytes()))
    Image.fromarray(frame).save("frame.png")
    assert dice(read_mask("mask.pgm"), run_device_example(model, "frame.png", name)) > least
    assert b"the frame must be" in subprocess.run(command, input=b"short", capture_output=True).stderr
