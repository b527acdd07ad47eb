import numpy as np
import pytest
from PIL import Image
from support import dice, save

from retseg import RetsegError
from retseg.datasets import Scheme
from retseg.images.labels import read_label


def with_palette(indices, palette, **info):
    image = Image.fromarray(indices.astype(np.uint8))
    image.putpalette(palette)
    image.info.update(info)
    return image


def coloured(mask, on, off):
    return np.where(mask[..., None], on, off).astype(np.uint8)


ENCODINGS = {
    "0 and 1": lambda mask: mask.astype(np.uint8),
    "0 and 255": lambda mask: mask.astype(np.uint8) * 255,
    "1-bit": lambda mask: mask,
    "16-bit": lambda mask: mask.astype(np.uint16) * 65535,
    "red palette": lambda mask: with_palette(mask, [0, 0, 0, 255, 0, 0]),
    "reversed palette": lambda mask: with_palette(~mask, [255, 255, 255, 0, 0, 0]),
    "transparent palette": lambda mask: with_palette(mask, [255, 255, 255, 0, 0, 0], transparency=0),
    "RGB": lambda mask: coloured(mask, [0, 0, 255], 0),
    "opaque RGBA": lambda mask: coloured(mask, [255, 0, 0, 255], [0, 0, 0, 255]),
    "black on transparent": lambda mask: coloured(mask, [0, 0, 0, 255], [255, 255, 255, 0]),
}


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_one_label_reads_alike_in_every_encoding(fundus, tmp_path, encoding):
    path = save(tmp_path / "a.png", ENCODINGS[encoding](fundus.mask))
    assert np.array_equal(read_label(path).foreground(), fundus.mask)


def test_jpeg_ringing_is_not_foreground(fundus, tmp_path):
    path = save(tmp_path / "a.jpg", fundus.mask.astype(np.uint8) * 255)
    assert dice(read_label(path).foreground(), fundus.mask) > 0.999


def test_indices_colours_and_folders_give_the_same_planes(tmp_path):
    indices = np.arange(12).reshape(3, 4) % 3
    expected = [indices == index for index in range(3)]
    colours = np.array([[0, 0, 0], [255, 0, 0], [0, 0, 255]], np.uint8)
    cases = [
        ({"rim": 1, "cup": 2}, save(tmp_path / "i.png", indices.astype(np.uint8))),
        ({"rim": "#FF0000", "cup": "#0000ff"}, save(tmp_path / "c.png", colours[indices])),
        (
            ["rim", "cup"],
            {name: save(tmp_path / f"{name}.png", indices == n) for n, name in enumerate(["rim", "cup"], 1)},
        ),
    ]
    for classes, files in cases:
        planes, _ = Scheme(classes=classes, task="exclusive").read(files, (4, 3))
        assert np.array_equal(planes, expected)


def test_a_shared_value_makes_classes_overlap_and_ignored_pixels_have_none(tmp_path):
    scheme = Scheme(classes={"arteries": [1, 3], "veins": [2, 3]}, ignore=9)
    planes, ignored = scheme.read(save(tmp_path / "a.png", np.array([[0, 1, 2, 3, 9]], np.uint8)), (5, 1))
    assert scheme.task == "overlapping"
    assert planes[:, 0].tolist() == [[0, 1, 0, 1, 0], [0, 0, 1, 1, 0]]
    assert ignored[0].tolist() == [0, 0, 0, 0, 1]


def test_an_undeclared_value_is_named(tmp_path):
    with pytest.raises(RetsegError, match="undeclared values 7"):
        Scheme(classes={"a": 1, "b": 2}).read(save(tmp_path / "a.png", np.array([[0, 1, 7]], np.uint8)), (3, 1))


@pytest.mark.parametrize("name", ["../up", "=SUM(A1)", "overlays", ""])
def test_a_class_name_must_be_usable_as_a_folder(name):
    with pytest.raises(RetsegError, match="cannot name a class"):
        Scheme.parse({"classes": [name]}, "classes.toml")


def test_an_empty_transparent_layer_is_empty(tmp_path):
    path = save(tmp_path / "a.png", Image.new("RGBA", (9, 9), (255, 255, 255, 0)))
    assert not read_label(path).foreground().any()


def test_colours_count_whatever_the_palettes_order(tmp_path):
    path = save(tmp_path / "a.png", with_palette(np.array([[2, 1, 0]]), [0, 255, 0, 255, 0, 0, 0, 0, 0]))
    planes, _ = Scheme(classes={"rim": "#ff0000", "cup": "#00ff00"}).read(path, (3, 1))
    assert np.array_equal(planes[:, 0], np.eye(3))


def test_an_ignored_value_does_not_outshine_dots(tmp_path):
    label = np.zeros((20, 20), np.uint8)
    label[5::4, 5::4], label[:2] = 1, 255
    planes, _ = Scheme(classes=["cells"], ignore=255).read(save(tmp_path / "a.png", label), (20, 20))
    assert np.array_equal(planes[0], label == 1)
