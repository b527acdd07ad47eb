"""A camera's file, run as on a device, against `segment`."""

import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import skimage.data
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from PIL import Image, ImageOps
from shapes import band
from support import ROOT, dice, read_mask, run_device_example, save

import retseg
from retseg.export import steps
from retseg.export.camera import Camera
from retseg.export.fidelity import Fidelity
from retseg.export.resampling import apart, planes_first, planes_last, resized, together
from retseg.export.whole_frame import WholeFrame
from retseg.images.frame import resize
from retseg.inference.card import Card, masks_of
from retseg.inference.loading import read_card
from retseg.inference.steps import DropFaintParts
from retseg.training.saved import open_keras


@pytest.fixture
def frame(eye, tmp_path):
    return save(tmp_path / "frame.png", ImageOps.pad(eye, (800, 600)))


def test_the_disc_is_found_in_a_whole_frame_and_none_where_there_is_none(eye):
    model, card = open_keras("disc")
    graph, photo = WholeFrame.of([(model, card)], Camera((300, 400), 346)), ImageOps.pad(eye, (400, 300))

    def masks(image):
        return graph(tf.constant(np.asarray(image, np.float32)[None] / 255))["probabilities"].numpy()[0] > 0.5

    assert dice(masks(photo)[..., 0], retseg.load("disc")(photo).masks["disc"]) > 0.94
    assert not masks(eye.crop((500, 400, 1200, 925)).resize((400, 300))).any()


def test_the_input_is_the_cameras_own_size_but_for_pixels_of_no_use(eye):
    small = ImageOps.pad(eye, (640, 480))
    assert Camera.of(read_card("vessels"), [small]).size == (480, 640)
    assert Camera.of(read_card("vessels"), [small], (240, 320)).field_px == pytest.approx(237, abs=4)
    assert Camera.of(read_card("disc"), [eye]).field_px == pytest.approx(768, abs=1)


@pytest.mark.parametrize("side", [90, 230, 560])
def test_resizing_is_nearer_to_the_desktops_than_interpolation_is(photo, side):
    pixels = np.asarray(photo, np.float32) / 255
    ours, linear = resized(tf.constant(pixels[None]), (side, side))[0], cv2.resize(pixels, (side, side))
    expected = resize(pixels, (side, side))
    assert np.abs(ours - expected).mean() < 0.7 * np.abs(linear - expected).mean()


def test_a_doubtful_stretch_follows_its_vessel():
    artery = band(5, 10, 260)
    doubtful = artery & (np.abs(np.arange(300) - 70) < 7)
    kinds = np.dstack([np.where(doubtful, 0.35, 0.9 * artery), 0.42 * doubtful]).astype("float32")[None]
    shared = steps.follow_vessels(*apart(planes_first(kinds)), tf.constant(artery[None, ..., None], tf.float32))
    arteries, veins = together(shared).numpy()[0] > 0.5
    assert np.array_equal(arteries, artery)
    assert not veins.any()


def test_votes_spread_as_far_in_a_frame_that_is_finer_than_the_working_scale():
    artery = band(5, 10, 260).repeat(3, 0).repeat(3, 1)
    doubtful = artery & (np.abs(np.arange(900) - 210) < 30)
    kinds = np.dstack([np.where(doubtful, 0.35, 0.9 * artery), 0.42 * doubtful, artery]).astype("float32")[None]
    assert together(steps.follow_vessels(*apart(planes_first(kinds)), zoom=1)).numpy()[0, 1].max() > 0.5
    assert together(steps.follow_vessels(*apart(planes_first(kinds)), zoom=1 / 3)).numpy()[0, 1].max() < 0.5


def test_a_tie_still_gives_a_vessel_a_kind():
    shared = together(steps.follow_vessels(*apart(planes_first(np.full((1, 16, 16, 3), 0.6, "float32")))))
    assert (shared.numpy()[0] > 0.5).any(axis=0).all()


def test_a_class_that_is_nowhere_sure_is_dropped():
    planes = np.float32([[[[0.6, 0.6, 0.6], [0.95, 0.9, 0.9]]]])
    step = DropFaintParts(least_peak=0.92, per="class", classes=("a", "b"))
    kept = planes_last(steps.drop_faint_classes(step, planes_first(planes), "abc"))
    np.testing.assert_allclose(kept, planes * [1, 0, 1])


def test_kinds_follow_the_same_networks_vessels():
    card = Card(
        architecture="light",
        outputs=masks_of(["exudates", "veins", "vessels", "arteries"]),
        task="overlapping",
        scaling={"field_px": (64, 512)},
        steps=[{"kind": "follow-vessels"}],
    )
    vessel = band(5, 10, 260)
    planes = np.dstack([~vessel, 0.1 * vessel, vessel, 0.4 + 0 * vessel]).astype("float32")[None]
    graph = WholeFrame(lambda _: tf.constant(planes), card, Camera(vessel.shape, 300), {}, 0)
    found = graph(tf.fill((1, *vessel.shape, 3), 0.5))["probabilities"].numpy()[0] > 0.5
    assert np.array_equal(found, np.dstack([~vessel, 0 * vessel, vessel, vessel]))


def test_a_file_that_is_far_from_segment_is_not_written(cli, run, generated):
    outcome = cli("export", run, "--size", "16x16", "--calibrate", generated / "images/00.png", "--out", "m.tflite")
    assert (outcome.status, "far from retseg segment" in outcome.err, Path("m.tflite").exists()) == (2, True, False)


def test_nor_is_one_that_loses_a_whole_class_or_point():
    place = np.ones(2)

    def found(cup=5, fovea=place):
        masks = {"disc": np.arange(1000) < 20, "cup": np.arange(1000) < cup}
        return SimpleNamespace(masks=masks, values={"fovea": fovea}, field=SimpleNamespace(size=(40, 25), diameter=25))

    Fidelity.of([(found(cup=3), found()), (found(fovea=None), found())]).require_near(lambda: 1)
    for device in (found(cup=0), found(fovea=None)):
        with pytest.raises(retseg.RetsegError, match="far from retseg segment"):
            Fidelity.of([(device, found())]).require_near(lambda: 1)


@pytest.mark.full
def test_the_default_disc_file(cli, frame):
    outcome = cli("export", "disc", "--out", "disc.tflite")
    assert (outcome.status, "has all of its operators" in outcome.out) == (0, True)
    desktop, device = retseg.load("disc")(frame), retseg.load("disc.tflite").as_device()
    assert dice(device(frame).masks["disc"], desktop.masks["disc"]) > 0.94
    assert dice(run_device_example("disc.tflite", frame, "cup"), desktop.masks["cup"]) > 0.88
    assert not device.predict(np.zeros((1, *device.card.window.size, 3), np.uint8)).any()


@pytest.mark.full
def test_the_artery_vein_file_carries_its_vessels(cli, frame):
    outcome = cli("export", "artery-vein", "--calibrate", frame, "--out", "kinds.tflite")
    assert (outcome.status, "has all of its operators" in outcome.out) == (0, True)
    for name, mask in retseg.load("artery-vein")(frame).masks.items():
        assert dice(run_device_example("kinds.tflite", frame, name), mask) > 0.9


@pytest.mark.full
def test_live_capture_says_what_to_do_and_picks_the_sharp_whole_frame(cli, frame, run):
    assert cli("export", "overview", "--out", "overview.tflite").status == 0
    assert Path("overview.tflite").stat().st_size <= 500_000
    sharp, cat = cv2.imread(frame), cv2.resize(skimage.data.chelsea()[..., ::-1], (800, 600))
    video = cv2.VideoWriter("video.avi", cv2.VideoWriter.fourcc(*"MJPG"), 10, (800, 600))
    shaded = sharp * (np.arange(800) < 480)[:, None].astype(np.uint8)
    low = cv2.warpAffine(sharp, np.float32([[1, 0, 0], [0, 1, 200]]), (800, 600))
    whole = cv2.GaussianBlur(sharp, (0, 0), 0.8)
    for pixels in (0 * sharp, cat, cv2.GaussianBlur(sharp, (0, 0), 5), shaded, whole, low, sharp // 8):
        video.write(pixels)
    video.release()
    example = [
        sys.executable,
        ROOT / "docs/live_capture.py",
        "overview.tflite",
        run / "model.tflite",
        "video.avi",
        "out",
    ]
    lines = subprocess.check_output(example, text=True).splitlines()
    told = [*["no retina in view"] * 2, "hold still and focus", "move left", "ready", "move down", "too dark"]
    assert lines == [*(f"{number}: {words}" for number, words in enumerate(told)), "The best frame is 4"]
    seen = Interpreter("overview.tflite").get_signature_runner("frame")(
        photo=cv2.resize(sharp, (352, 288))[None, ..., ::-1]
    )
    for name in ("disc", "fovea"):
        assert seen[name][0, :2] * (800, 600) == pytest.approx(retseg.load("overview")(frame).values[name], abs=10)
    assert read_mask("out/vessels.png").shape == Image.open("out/frame.png").size[::-1]
