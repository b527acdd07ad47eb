"""Masks whose background is not black are read as declared, and are never learnt inside out."""

import re

import numpy as np
import pytest
from PIL import Image
from support import dice, pooled, read_mask, save, write_cells, write_discs, write_sections

from retseg import RetsegError, read_dataset
from retseg.datasets import Scheme


def repaint(folder, paint, suffix=".png", **options):
    for path in list(folder.glob("masks/*")):
        levels = np.asarray(Image.open(path))
        path.unlink()
        save(path.with_suffix(suffix), paint(levels), **options)


def first_planes(folder, **options):
    data = read_dataset(folder, **options)
    planes, _ = data.scheme.read(data.samples[0].labels, data.samples[0].found_field.size)
    return dict(zip(data.scheme.names, planes, strict=True))


def inverting_palette(mask):
    image = Image.fromarray(mask * np.uint8(255))
    image.putpalette([255 - level for level in range(256) for _ in range(3)])
    return image


@pytest.mark.parametrize(
    ("paint", "suffix"),
    [
        (lambda mask: ~mask, ".png"),
        (lambda mask: ~mask * np.uint8(255), ".jpg"),
        (lambda mask: ~mask * np.uint16(65535), ".png"),
        (inverting_palette, ".png"),
    ],
)
def test_black_vessels_on_white_are_refused_and_the_advice_reads_them_rightly(data, paint, suffix):
    vessels = read_mask(data / "masks/00.png")
    repaint(data, paint, suffix)
    with pytest.raises(RetsegError, match="expected white on black") as refusal:
        read_dataset(data)
    (data / "classes.toml").write_text(re.search(r"put (background = \S+) in", str(refusal.value))[1])
    assert dice(first_planes(data)["vessels"], vessels) > 0.999


@pytest.mark.parametrize(
    ("declared", "wanted", "names"),
    [
        ("background = 255\n[classes]\ndisc = [0, 128]\ncup = 0", (), ["disc", "cup"]),
        ("[classes]\nbackground = 255\ndisc = [0, 128]\ncup = 0", (), ["disc", "cup"]),
        ("[classes]\ncup = 0\ndisc = 128\nbackground = 255", ("disc", "cup"), ["disc", "cup"]),
        ("background = 255\n[classes]\ncup = 0\nrim = 128", (), ["background", "cup", "rim"]),
        ("background = [255, 128]\n[classes]\ncup = 0", (), ["cup"]),
        ("background = '#FFFFFF'\nclasses = ['disc']", (), ["disc"]),
        ("[classes]\nbackground = 255\ndisc = []", (), ["disc"]),
        ("background = '255'", ("disc",), ["disc"]),
    ],
)
def test_a_white_background_can_be_declared_for_any_task(tmp_path, declared, wanted, names):
    label = np.asarray(Image.open(write_discs(tmp_path, range(2)) / "masks/0.png"))
    repaint(tmp_path, lambda levels: np.array([255, 128, 0], np.uint8)[levels])
    (tmp_path / "classes.toml").write_text(declared)
    right = {"disc": label > 0, "cup": label == 2, "rim": label == 1, "background": label == 0}
    np.testing.assert_equal(first_planes(tmp_path, wanted=wanted), {name: right[name] for name in names})
    scheme = read_dataset(tmp_path, wanted=wanted).scheme
    assert Scheme.parse(scheme.model_dump(), "a run's copy") == scheme


@pytest.mark.parametrize(
    ("levels", "declared", "wanted", "cause"),
    [
        ([255, 128, 0], "", ("disc",), "put background = 255"),
        ([2, 1, 0], "", (), "put background = 2"),
        ([255, 128, 0], "[classes]\ncup = 0\nrim = 128\noutside = 255", (), "cup has the value 0"),
        ([255, 128, 0], "[classes]\ncup = 0\ndisc = [0, 128]", (), "undeclared values 255.*`background`"),
        ([0, 255, 255], "ignore = 255", (), "leaves nothing of the class"),
        ([0, 1, 1], "background = 255", (), "none is the background 255"),
    ],
)
def test_no_class_is_dropped_or_inverted(tmp_path, levels, declared, wanted, cause):
    repaint(write_discs(tmp_path, range(2)), lambda label: np.array(levels, np.uint8)[label])
    (tmp_path / "classes.toml").write_text(declared)
    with pytest.raises(RetsegError, match=cause):
        read_dataset(tmp_path, wanted=wanted)


def test_crowded_black_cells_are_refused(tmp_path):
    crowded = (np.indices((96, 96)) % 12 < 7).all(axis=0)
    repaint(write_cells(tmp_path, "merged"), lambda _: ~crowded)
    with pytest.raises(RetsegError, match=r"66% of it is foreground"):
        read_dataset(tmp_path)


def test_a_large_class_is_read_once_it_is_confirmed_and_its_run_sees_no_change(tmp_path):
    (write_sections(tmp_path) / "classes.toml").unlink()
    repaint(tmp_path, lambda label: label > 0)
    unconfirmed = read_dataset(tmp_path).scheme
    repaint(tmp_path, lambda _: np.indices((48, 48))[0] > 4)
    with pytest.raises(RetsegError, match="If it is right"):
        read_dataset(tmp_path)
    (tmp_path / "classes.toml").write_text('background = "#000000"')
    assert read_dataset(tmp_path).scheme == unconfirmed


def test_masks_are_scored_on_either_background(cli, data, generated):
    repaint(data, lambda mask: ~mask)
    (data / "classes.toml").write_text("background = 255")
    for out, masks in {"white": data / "masks", "black": generated / "masks"}.items():
        assert cli("evaluate", masks, "--data", data, "--out", out).status == 0
        assert pooled(data.parent / out) == 1


def test_a_disc_that_fills_a_close_crop_is_no_background(tmp_path):
    repaint(write_discs(tmp_path, range(3), cup=False), lambda _: np.uint8(np.hypot(*np.ogrid[-96:96, -90:102]) < 92))
    assert first_planes(tmp_path)["disc"].mean() == pytest.approx(0.72, abs=0.01)
