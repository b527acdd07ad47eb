"""DICOM files as archives hold them."""

import imagecodecs
import numpy as np
import pydicom
import pytest
from encoding import encoded, error_of, segment
from PIL import Image
from pydicom import uid
from support import write_dicom

from retseg import RetsegError
from retseg.analysis.pixel_size import PixelSize, believed_size
from retseg.images.jpeg_stream import Stream
from retseg.images.labels import read_label
from retseg.images.photo import Photo
from retseg.images.reading import read_photo
from retseg.images.search import find_images

PROGRESSIVE = uid.UID("1.2.840.10008.1.2.4.55")
BLANK = np.zeros((8, 8, 3), np.uint8)


@pytest.fixture(scope="module")
def rgb(photo):
    return np.asarray(photo.reduce(2))[20:180]


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize(("said", "known"), [("YES", True), ("NO", None)])
def test_burnt_in_text_is_made_known(tmp_path, bits, said, known):
    path = write_dicom(tmp_path / "a", np.ones((8, 8, 3), f"u{bits // 8}"), bits=bits, BurnedInAnnotation=said)
    assert read_photo(path).info.get("burned_in") is known


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian])
@pytest.mark.parametrize("lost", ["preamble", "prefix too", "file meta too"])
def test_without_a_preamble_whatever_the_suffix(rgb, tmp_path, syntax, lost):
    content = write_dicom(path := tmp_path / "a.001", rgb, syntax=syntax, PixelSpacing=[0.05, 0.05]).read_bytes()
    start = {"preamble": 128, "prefix too": 132}.get(lost, 144 + int.from_bytes(content[140:144], "little"))
    path.write_bytes(content[start:])
    assert list(find_images(tmp_path)) == ["a.001"]
    assert np.array_equal(read_photo(path), rgb)
    assert believed_size(path, None, None) == ((50, 50), "dicom")


def planar_jpeg_ls(pixels):
    """One scan for each colour."""
    planes = [bytes(imagecodecs.jpegls_encode(np.ascontiguousarray(pixels[..., colour]))) for colour in range(3)]
    frame = b"\x08" + len(pixels).to_bytes(2) + pixels.shape[1].to_bytes(2) + b"\3\1\x11\0\2\x11\0\3\x11\0"
    scans = [
        segment(0xDA, bytes([1, number, 0, 0, 0, 0])) + plane[plane.index(b"\xff\xda") + 10 : -2]
        for number, plane in enumerate(planes, 1)
    ]
    return b"\xff\xd8" + segment(0xF7, frame) + b"".join(scans) + b"\xff\xd9"


def j2k(pixels, **options):
    return imagecodecs.jpeg2k_encode(pixels, level=0, **{"codecformat": "j2k"} | options)


def ybr(pixels):
    return np.asarray(Image.fromarray(pixels).convert("YCbCr"))


def wide(pixels):
    return pixels.astype(np.uint16)


COMPRESSED = {
    "progressive": (PROGRESSIVE, "YBR_FULL", lambda rgb: encoded(rgb, "JPEG", progressive=True, quality=98), 2),
    "htj2k": (uid.HTJ2KLossless, "RGB", lambda rgb: imagecodecs.htj2k_encode(rgb, reversible=True), 0),
    "planar jpeg-ls": (uid.JPEGLSLossless, "RGB", planar_jpeg_ls, 0),
    "jpeg-ls in ybr": (uid.JPEGLSLossless, "YBR_FULL", lambda rgb: imagecodecs.jpegls_encode(ybr(rgb)), 2),
    "jpeg-ls of 16 bits": (uid.JPEGLSLossless, "RGB", lambda rgb: imagecodecs.jpegls_encode(wide(rgb)), 0),
    "jp2": (uid.JPEG2000Lossless, "RGB", lambda rgb: j2k(rgb, codecformat="jp2"), 0),
    "j2k in ybr": (uid.JPEG2000Lossless, "YBR_FULL", lambda rgb: j2k(ybr(rgb), mct=False), 2),
    "j2k called ybr": (uid.JPEG2000Lossless, "YBR_FULL", lambda rgb: j2k(rgb, mct=True), 0),
}


@pytest.mark.parametrize("allocated", [8, 16])
@pytest.mark.parametrize("form", COMPRESSED)
def test_compressed_forms_of_eight_bits(rgb, tmp_path, form, allocated):
    syntax, kind, encode, tolerance = COMPRESSED[form]
    path = write_dicom(tmp_path / "a", rgb, kind, syntax=syntax, stream=bytes(encode(rgb)), BitsAllocated=allocated)
    assert error_of(path, rgb) <= tolerance


def test_deep_colour(rgb, tmp_path):
    deep, twelve = wide(rgb) * 257, imagecodecs.jpeg8_encode(wide(rgb) * 16, 99, bitspersample=12, subsampling="444")
    assert error_of(write_dicom(tmp_path / "a", deep, bits=16, syntax=uid.JPEG2000, stream=j2k(deep)), rgb) == 0
    path = write_dicom(tmp_path / "b", deep >> 4, "YBR_FULL", 12, syntax=uid.JPEGExtended12Bit, stream=twelve)
    assert error_of(path, rgb) < 1
    assert error_of(write_dicom(tmp_path / "c", wide(rgb), PixelData=(wide(rgb) | 0x4000).tobytes()), rgb) == 0


MARKERS = {
    "none": b"",
    "JFIF": segment(0xE0, b"JFIF\0\1\1\0\0\1\0\1\0\0"),
    "Adobe RGB": segment(0xEE, b"Adobe\0\x64\0\0\0\0\0"),
    "Adobe YCC": segment(0xEE, b"Adobe\0\x64\0\0\0\0\1"),
}


@pytest.mark.parametrize("markers", MARKERS)
@pytest.mark.parametrize("truth", ["RGB", "YBR_FULL"])
@pytest.mark.parametrize("rim", [True, False])
def test_colours_are_right_whatever_markers_the_jpeg_carries(rgb, tmp_path, markers, truth, rim):
    rgb = rgb if rim else rgb[30:130, 50:150] // 2 + 80
    as_they_are = Image.fromarray(rgb if truth == "RGB" else ybr(rgb))
    plain = encoded(Image.merge("YCbCr", as_they_are.split()), "JPEG", quality=98, subsampling=0)
    stream = plain[:2] + MARKERS[markers] + plain[20:]
    # One of the two witnesses, the header and the markers, is right.
    for said in ("RGB", "YBR_FULL") if Stream(stream).says_ycc() == (truth != "RGB") else (truth,):
        assert error_of(write_dicom(tmp_path / "a", rgb, said, syntax=uid.JPEGBaseline8Bit, stream=stream), rgb) < 2


@pytest.mark.parametrize("encode", [j2k, imagecodecs.jpegls_encode, imagecodecs.jpeg8_encode])
def test_a_stream_larger_than_the_header_says_is_not_decoded(rgb, tmp_path, encode):
    with pytest.raises(RetsegError, match="not of the size"):
        read_photo(write_dicom(tmp_path / "a", BLANK, syntax=uid.JPEG2000, stream=bytes(encode(rgb))))


def voi_table():
    table = pydicom.Dataset()
    table.add_new("LUTDescriptor", "US", [1021, 1000, 16])
    table.add_new("LUTData", "OW", np.linspace(0, 65535, 1021).astype("<u2").tobytes())
    return {"VOILUTSequence": [table]}


@pytest.mark.parametrize(
    ("offset", "kind", "fields"),
    [
        (1000, "MONOCHROME2", {"WindowCenter": [1510.5, 9], "WindowWidth": [1021, 9]}),
        (1000, "MONOCHROME1", {"WindowCenter": 1510.5, "WindowWidth": 1021}),
        (-500, "MONOCHROME2", {"WindowCenter": 10.5, "WindowWidth": 1021}),
        (
            1000,
            "MONOCHROME2",
            {"WindowCenter": 20.5, "WindowWidth": 2041, "RescaleSlope": 2, "RescaleIntercept": -3000},
        ),
        (1000, "MONOCHROME2", voi_table()),
    ],
    ids=["two windows", "inverted", "signed", "rescaled", "table"],
)
def test_grey_is_shown_through_its_window(rgb, tmp_path, offset, kind, fields):
    grey = rgb[..., 1]
    stored = (grey.astype(int) * 4 + offset).astype("i2" if offset < 0 else "u2")
    path = write_dicom(tmp_path / "a", stored, kind, 16, **fields)
    assert error_of(path, ~grey if kind == "MONOCHROME1" else grey) == 0


def test_a_window_is_not_for_labels_and_a_senseless_one_is_ignored(tmp_path):
    values = np.arange(4, dtype=np.uint8).reshape(2, 2)
    path = write_dicom(tmp_path / "a", values, "MONOCHROME2", WindowCenter=1, WindowWidth=2)
    assert read_label(path).codes == [0, 1, 2, 3]
    assert error_of(write_dicom(path, values, "MONOCHROME2", WindowCenter=1, WindowWidth=-2), values) == 0


@pytest.mark.parametrize("other", ["ImagerPixelSpacing", "NominalScannedPixelSpacing"])
def test_a_spacing_that_repeats_the_sensors_is_no_size(tmp_path, other):
    def size(spacing, **fields):
        path = write_dicom(tmp_path / "a", BLANK, PixelSpacing=[0.005] * 2, **{other: [spacing] * 2}, **fields)
        return believed_size(path, None, None)

    assert size("0.00500") is None
    assert size(0.004) == size(0.005, PixelSpacingCalibrationType="FIDUCIAL") == ((5, 5), "dicom")


@pytest.mark.parametrize("fields", [{"PixelAspectRatio": [2, 1]}, {"ImagerPixelSpacing": [0.008, 0.004]}])
def test_tall_pixels_are_made_square(photo, tmp_path, fields):
    path = write_dicom(tmp_path / "a", np.asarray(photo.reduce((1, 2))), **fields)
    assert Photo.read(path).field.size == (400, 400)
    assert error_of(path, photo) < 1.5
    assert believed_size(path, None, None) is None
    for given in ((30, 30), (30, 60)):
        assert believed_size(path, PixelSize(given, "option"), None).um == (30, 30)


def test_a_spacing_with_unequal_sides_keeps_the_pixels_and_their_shape(tmp_path):
    path = write_dicom(tmp_path / "a", BLANK, PixelSpacing=[0.004, 0.012], PixelAspectRatio=[1, 3])
    assert read_photo(path).size == (8, 8)
    assert believed_size(path, None, None).um == (12, 4)
    assert believed_size(path, PixelSize((6, 6), "option"), None).um == (6, 2)


def test_a_spacing_that_contradicts_the_aspect_ratio_is_not_used(tmp_path):
    path = write_dicom(tmp_path / "a", BLANK, PixelSpacing=[0.004, 0.004], PixelAspectRatio=[1, 3])
    assert read_photo(path).size == (24, 8)
    with pytest.raises(RetsegError, match="contradicts"):
        believed_size(path, None, None)
