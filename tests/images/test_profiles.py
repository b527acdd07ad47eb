"""Colour profiles: a photo is read as a viewer shows it, and a label as it is stored."""

import io
import struct
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from encoding import encoded, error_of
from PIL import Image, ImageCms
from pydicom import uid
from support import save, write_dicom

from retseg.images.labels import read_label
from retseg.images.reading import read_photo, read_reduced

SRGB = imagecodecs.cms_profile("srgb")
REC_2020 = {"whitepoint": [0.3127, 0.329, 1], "primaries": [0.708, 0.292, 1, 0.17, 0.797, 1, 0.131, 0.046, 1]}
WIDE, LINEAR = (imagecodecs.cms_profile("rgb", gamma=gamma, **REC_2020) for gamma in (2.0, 1.0))


@pytest.fixture(scope="module")
def small(photo):
    return np.asarray(photo.reduce(4))


def converted(pixels, profile, kind=np.uint8):
    options = {"colorspace": "rgb", "outcolorspace": "rgb", "flags": imagecodecs.CMS.FLAGS.NOOPTIMIZE}
    return imagecodecs.cms_transform(pixels, SRGB, profile, outdtype=kind, **options)


def deep_png(pixels, profile):
    content, chunk = bytes(imagecodecs.png_encode(pixels)), b"iCCPa\0\0" + zlib.compress(profile)
    return content[:33] + (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) + content[33:]


def deep_tiff(pixels, profile):
    tifffile.imwrite(file := io.BytesIO(), pixels, iccprofile=profile)
    return file.getvalue()


def jp2(pixels, profile):
    content = bytes(imagecodecs.jpeg2k_encode(pixels, level=0, codecformat="jp2"))
    header, box = content.index(b"jp2h") - 4, content.index(b"colr") - 4
    length = (int.from_bytes(content[header : header + 4]) + len(profile) - 4).to_bytes(4)
    colour = (11 + len(profile)).to_bytes(4) + b"colr\2\0\0" + profile
    return content[:header] + length + content[header + 4 : box] + colour + content[box + 15 :]


def bmp(pixels, profile):
    plain = encoded(pixels, "BMP")
    header = struct.pack("<I36s16x4s52xII4x", 124, plain[18:54], b"DEBM", len(plain) + 70, len(profile))
    return plain[:10] + struct.pack("<I", 138) + header + plain[54:] + profile


def gif(pixels, profile):
    parts = (profile[at : at + 255] for at in range(0, len(profile), 255))
    extension = b"!\xff\x0bICCRGBG1012" + b"".join(bytes([len(part)]) + part for part in parts) + b"\0"
    return encoded(pixels, "GIF")[:-1] + extension + b";"


WRITERS = {
    "jpeg": lambda pixels, profile: encoded(pixels, "JPEG", icc_profile=profile, quality=100, subsampling=0),
    "png": lambda pixels, profile: encoded(pixels, "PNG", icc_profile=profile),
    "tiff": lambda pixels, profile: encoded(pixels, "TIFF", icc_profile=profile),
    "webp": lambda pixels, profile: encoded(pixels, "WEBP", icc_profile=profile, lossless=True),
    "jp2": jp2,
    "bmp": bmp,
    "gif": gif,
}


@pytest.mark.parametrize("form", WRITERS)
def test_a_wide_gamut_copy_has_the_colours_of_the_photo(small, tmp_path, form):
    wide = converted(small, WIDE)
    (tmp_path / "a").write_bytes(WRITERS[form](wide, WIDE))
    assert error_of(tmp_path / "a", small) < 1.5 < 6 < error_of(wide, small)


@pytest.mark.parametrize("write", [deep_png, deep_tiff, jp2])
def test_a_deep_linear_copy_keeps_its_shadows(small, tmp_path, write):
    (tmp_path / "a").write_bytes(write(converted(small, LINEAR, np.uint16), LINEAR))
    assert np.abs(np.asarray(read_photo(tmp_path / "a"), int) - small).max() <= 1


def test_dicom_pillow_images_and_reduced_photos(small, tmp_path, monkeypatch):
    wide = converted(small, WIDE)
    path, inside = save(tmp_path / "a.png", wide, icc_profile=WIDE), WRITERS["jpeg"](wide, WIDE)
    for source in (
        write_dicom(tmp_path / "a", wide, ICCProfile=WIDE),
        write_dicom(tmp_path / "b", wide, "YBR_FULL", syntax=uid.JPEGBaseline8Bit, stream=inside),
        Image.open(path),
        read_photo(path),  # which must not be converted twice
    ):
        assert error_of(source, small) < 1.5
    monkeypatch.setattr("retseg.images.reading.HUGE_PIXELS", 5000)
    assert error_of(read_reduced(path, 50)[0], Image.fromarray(small).reduce(2)) < 1.5


def test_a_grey_profile(tmp_path):
    linear = imagecodecs.cms_profile("gray", gamma=1.0)
    assert error_of(save(tmp_path / "a.png", np.full((8, 8), 55, np.uint8), icc_profile=linear), [[128]]) <= 1


def one_ink_profile():
    """A CMYK profile whose table knows only black ink: L* is 100 without it and 0 with it."""
    table = b"".join(bytes([255 * (1 - corner % 2), 128, 128]) for corner in range(16))
    matrix = struct.pack(">9i", *(np.eye(3, dtype=int).ravel() << 16))
    tag = b"mft1\0\0\0\0\4\3\2\0" + matrix + bytes(range(256)) * 4 + table + bytes(range(256)) * 3
    header = (144 + len(tag)).to_bytes(4) + b"none\2\x10\0\0prtrCMYKLab " + SRGB[24:128]
    return header + struct.pack(">I4sII", 1, b"A2B0", 144, len(tag)) + tag


@pytest.mark.parametrize("name", ["a.jpg", "a.tif"])
def test_cmyk_follows_its_profile(tmp_path, name):
    path = save(tmp_path / name, Image.new("CMYK", (8, 8), (200, 0, 0, 127)), icc_profile=one_ink_profile())
    assert error_of(path, [[119]]) <= 2  # L* 50


@pytest.mark.parametrize(
    "profile",
    [SRGB, ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(), WIDE[:200], b"?", one_ink_profile()],
    ids=["sRGB", "another sRGB", "cut", "nonsense", "for other channels"],
)
def test_a_profile_that_says_nothing_changes_nothing(small, tmp_path, profile, capfd):
    assert np.array_equal(read_photo(save(tmp_path / "a.png", small, icc_profile=profile)), small)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(("write", "scale"), [(WRITERS["png"], np.uint8(1)), (jp2, np.uint16(257))])
def test_a_label_keeps_its_colours(tmp_path, write, scale):
    pixels = np.zeros((32, 32, 3), np.uint8)
    pixels[:4] = 200, 100, 50
    (tmp_path / "a").write_bytes(write(pixels * scale, WIDE))
    assert read_label(tmp_path / "a").codes == [0, "#c86432"]
