"""JPEG files as phones and cameras write them, and as disks damage them."""

import gzip
import io
import struct

import imagecodecs
import numpy as np
import pytest
import tifffile
from encoding import encoded, segment
from PIL import Image
from pydicom import uid
from support import write_dicom

from retseg import RetsegError
from retseg.images.labels import read_label
from retseg.images.reading import read_photo, read_reduced

FORMS = {
    "baseline": {},
    "optimised": {"optimize": True},
    "progressive": {"progressive": True},
    "restarts": {"restart_marker_rows": 1},
}
END, SCAN = b"\xff\xd9", b"\xff\xda"


@pytest.fixture
def file(tmp_path):
    def written(content):
        (tmp_path / "a.jpg").write_bytes(content)
        return tmp_path / "a.jpg"

    return written


@pytest.fixture(params=FORMS)
def whole(request, photo):
    return encoded(photo, "JPEG", quality=95, **FORMS[request.param])


def by_pillow(content):
    return np.asarray(Image.open(io.BytesIO(content)).convert("RGB"))


def zeroed(content, at, count=512):
    return content[:at] + bytes(count) + content[at + count :]


def with_stray_bytes(content):
    """Before each table and scan, before one restart, and before the end."""
    for marker in (b"\xff\xc4", SCAN):
        content = content.replace(marker, b"\0\0" + marker)
    return content.replace(b"\xff\xd1", b"stray bytes\xff\xd1", 1).replace(END, b"stray bytes" + END)


HARMLESS = {
    "nothing": lambda whole: whole,
    "no end marker": lambda whole: whole[:-2],
    "stray bytes": with_stray_bytes,
    "padding": lambda whole: whole[:-2] + bytes(3000) + END,
    "padding and no end marker": lambda whole: whole[:-2] + bytes(3000),
    "a trailer": lambda whole: whole + b"a film \xff\xd8\xff\xda follows",
    "an unknown JFIF version": lambda whole: whole.replace(b"JFIF\0\1", b"JFIF\0\7"),
    "no range for the scan": lambda whole: whole.replace(b"\x03\x11\0\x3f\0", b"\x03\x11\0\0\0"),
    "broken EXIF": lambda whole: whole[:2] + segment(0xE1, b"Exif\0\0MM\0") + whole[2:],
    "a broken index": lambda whole: whole[:2] + segment(0xE2, b"MPF\0II*\0\xff") + whole[2:],
}
HARMFUL = {
    "cut": lambda whole: whole[: len(whole) * 8 // 10],
    "cut and closed": lambda whole: whole[: len(whole) * 8 // 10] + END,
    "cut before the last scan": lambda whole: whole[: whole.rindex(SCAN)] + END,
    "a zeroed end": lambda whole: whole[:-3000] + bytes(3000),
    "a lost sector": lambda whole: whole[:9000] + whole[13096:],
    "stray bytes, then cut": lambda whole: with_stray_bytes(whole)[: len(whole) // 2] + END,
    "stray bytes, then zeros": lambda whole: zeroed(with_stray_bytes(whole), len(whole) * 9 // 10),
}


@pytest.mark.parametrize("oddity", HARMLESS)
def test_what_leaves_the_data_whole_changes_no_pixel(whole, file, oddity):
    path = file(HARMLESS[oddity](whole))
    assert np.array_equal(read_photo(path), by_pillow(whole))
    assert read_reduced(path, 100)[0].size == (100, 100)


@pytest.mark.parametrize("damage", HARMFUL)
def test_damage_is_refused_at_any_size_and_without_a_sound(whole, file, damage, capfd):
    content = HARMFUL[damage](whole)
    for stored, needed_px in ((content, None), (content, 50), (gzip.compress(content, 1), None)):
        with pytest.raises(RetsegError, match="damaged"):
            read_reduced(file(stored), needed_px)
    assert capfd.readouterr().err == ""


def test_a_zeroed_sector_is_found_wherever_it_lies(whole, file):
    for at in range(1024, len(whole) - 512, 512):
        with pytest.raises(RetsegError, match="damaged"):
            read_reduced(file(zeroed(whole, at)), 50)


@pytest.mark.parametrize("form", ["optimised", "progressive"])
def test_a_wide_black_surround_is_no_zeroed_sector(photo, file, form):
    content = encoded(np.pad(np.asarray(photo), ((400, 400), (0, 0), (0, 0))), "JPEG", **FORMS[form])
    assert bytes(400) in content
    assert np.array_equal(read_photo(file(content)), by_pillow(content))


@pytest.mark.parametrize(
    ("bits", "options"), [(8, {}), (12, {"level": 95}), (8, {"lossless": True}), (16, {"lossless": True})]
)
def test_damage_inside_dicom_is_refused(photo, tmp_path, bits, options):
    grey = np.asarray(photo)[..., 1]
    grey = grey.astype(np.uint16) << bits - 8 if bits > 8 else np.ascontiguousarray(grey)
    stream = bytes(imagecodecs.jpeg8_encode(grey, bitspersample=bits, **options))

    def read(stream):
        return read_photo(write_dicom(tmp_path / "a", grey, "MONOCHROME2", bits, syntax=syntax, stream=stream))

    syntax = uid.JPEGLosslessSV1 if "lossless" in options else uid.JPEGExtended12Bit
    assert np.abs(np.asarray(read(stream), int)[..., 0] - np.asarray(photo)[..., 1]).mean() < 1.5
    for content in (stream[: len(stream) // 2] + END, zeroed(stream, len(stream) // 2, 4096)):
        with pytest.raises(RetsegError, match="damaged"):
            read(content)


@pytest.mark.parametrize("writer", ["pillow", "tiles"])
def test_damage_inside_tiff_is_refused(photo, file, writer):
    tifffile.imwrite(tiled := io.BytesIO(), np.asarray(photo), compression="jpeg", tile=(208, 208))
    content = tiled.getvalue() if writer == "tiles" else encoded(photo, "TIFF", compression="jpeg", quality=95)
    assert np.array_equal(read_photo(file(content)), by_pillow(content))
    with pytest.raises(RetsegError, match="damaged"):
        read_photo(file(zeroed(content, len(content) * 6 // 10)))


def test_colour_sampled_in_an_unusual_way(file):
    content = encoded(Image.new("RGB", (64, 64), (200, 90, 30)), "JPEG", keep_rgb=True)
    content = content.replace(b"\0\x40\x03R\x11\0G\x11\0B\x11", b"\0\x60\x03R\x22\0G\x21\0B\x12")
    assert by_pillow(content).shape == (64, 96, 3)
    assert np.array_equal(read_photo(file(content)), by_pillow(content))


@pytest.mark.parametrize("mode", ["L", "CMYK"])
@pytest.mark.parametrize("stray", [b"", b"a few stray bytes"])
def test_grey_and_cmyk(photo, file, mode, stray):
    content = encoded(photo.convert(mode), "JPEG")
    assert np.array_equal(read_photo(file(content[:-2] + stray + END)), by_pillow(content))


def test_a_lossless_jpeg_cannot_be_decoded_reduced(photo, file):
    picture, reduction, _ = read_reduced(file(imagecodecs.jpeg8_encode(np.asarray(photo), lossless=True)), 50)
    assert reduction == 1
    assert np.array_equal(picture, photo)


@pytest.mark.parametrize(
    "fields",
    [
        [(274, 3, 1, b"\6"), (296, 2, 2, b"2")],
        [(274, 3, 1, b"\6"), (282, 2, 2, b"7"), (296, 3, 1, b"\2")],
        [(274, 3, 1, b"\6"), (34665, 2, 3, b"no")],
        [(274, 2, 2, b"6")],
        [(274, 1, 1, b"\6")],
    ],
    ids=["unit as text", "resolution as text", "pointer as text", "turn as text", "turn as a byte"],
)
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_exif_fields_of_the_wrong_type(photo, file, fields, kind):
    entries = b"".join(struct.pack("<HHI4s", *field) for field in fields)
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, len(fields)) + entries + bytes(4)
    stored = photo.reduce((8, 4))
    picture = read_photo(file(encoded(stored, kind, exif=exif)))
    assert np.array_equal(picture, np.rot90(by_pillow(encoded(stored, kind)), -1))
    assert np.array_equal(read_photo(picture), picture)


def two_pictures(first, second, kind):
    entries = struct.pack(">I12xI12x", 0x030000, kind)
    index = b"MPF\0MM\0*" + struct.pack(">IHHHIII", 8, 1, 0xB002, 7, len(entries), 26, 0) + entries
    return first[:2] + segment(0xE2, index) + first[2:] + second


def test_auxiliary_pictures_are_passed_over_and_a_second_view_is_refused(photo, file):
    main, small = encoded(photo, "JPEG"), encoded(photo.reduce(2), "JPEG")
    grey, marked = encoded(photo.convert("L"), "JPEG"), encoded(photo, "JPEG", xmp=b'<a hdrgm:Version="1.0"/>')
    for second, kind in ((grey, 0), (small, 0), (marked, 0), (main, 0x010002), (main, 0x050000), (b"", 0x020002)):
        assert np.array_equal(read_photo(file(two_pictures(main, second, kind))), by_pillow(main))
    for second, kind in ((main, 0x020002), (small, 0x020002), (main, 0)):
        with pytest.raises(RetsegError, match="several frames"):
            read_photo(file(two_pictures(main, second, kind)))


def test_a_label_in_a_jpeg_is_known_to_be_lossy(fundus, file):
    assert read_label(file(encoded(fundus.mask, "JPEG"))).lossy
