"""One photo in every form that users' archives hold."""

import gzip
import os
import re
import struct
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import pydicom
import pytest
import tifffile
from encoding import encoded
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pydicom import uid
from support import dice, files, python, read_mask, rows_of, save, statuses, write_dicom

import retseg
from retseg.images.orientation import turned
from retseg.images.reading import read_photo
from retseg.images.scale import stated_scale
from retseg.images.search import find_images


def deep(pixels, bits):
    return np.rint(pixels / 255 * (2**bits - 1)).astype(np.uint16)


def exif(orientation):
    tags = Image.Exif()
    tags[274], tags[315] = orientation, "Jane Doe"
    return tags


def rle(path, pixels):
    content = pydicom.dcmread(write_dicom(path, pixels))
    content.compress(uid.RLELossless)
    content.save_as(path)


LOSSLESS = {
    "a.webp": lambda path, pixels: save(path, pixels, lossless=True),
    "alpha.png": lambda path, pixels: save(path, Image.fromarray(pixels).convert("RGBA")),
    "lzw.TIFF": lambda path, pixels: save(path, pixels, compression="tiff_lzw"),
    "tiled.tif": lambda path, pixels: tifffile.imwrite(path, deep(pixels, 12), tile=(64, 64), compression="zstd"),
    "float.tif": lambda path, pixels: tifffile.imwrite(path, pixels / np.float32(255), photometric="rgb"),
    "deep.png": lambda path, pixels: path.write_bytes(imagecodecs.png_encode(deep(pixels, 16))),
    "deep.jp2": lambda path, pixels: path.write_bytes(imagecodecs.jpeg2k_encode(deep(pixels, 12), level=0)),
    "turned.tif": lambda path, pixels: save(path, np.rot90(pixels), exif=exif(6)),
    "zipped.ppm": lambda path, pixels: path.write_bytes(gzip.compress(encoded(pixels, "PPM"))),
    "IM000001": write_dicom,
    "1.2.840.7": lambda path, pixels: write_dicom(path, deep(pixels, 12), bits=12),
    "rle.DCM": rle,
    "deflated.dcm": lambda path, pixels: write_dicom(path, pixels, syntax=uid.DeflatedExplicitVRLittleEndian),
    "ls.dcm": lambda path, pixels: write_dicom(
        path, pixels, syntax=uid.JPEGLSLossless, stream=imagecodecs.jpegls_encode(pixels)
    ),
    "lossless.dcm": lambda path, pixels: write_dicom(
        path, pixels, syntax=uid.JPEGLosslessSV1, stream=imagecodecs.jpeg8_encode(pixels, lossless=True, predictor=1)
    ),
    "j2k.dcm": lambda path, pixels: write_dicom(
        path, pixels, syntax=uid.JPEG2000Lossless, stream=encoded(pixels, "JPEG2000", no_jp2=True)
    ),
}
LOSSY = {
    "progressive.jpg": lambda path, pixels: save(path, pixels, quality=95, progressive=True),
    "cmyk.jpg": lambda path, pixels: save(path, Image.fromarray(pixels).convert("CMYK"), quality=95),
    "turned.jpg": lambda path, pixels: save(path, np.rot90(pixels, -1), quality=95, exif=exif(8)),
    "lossy.webp": lambda path, pixels: save(path, pixels, quality=95),
    "ybr.dcm": lambda path, pixels: write_dicom(path, np.asarray(Image.fromarray(pixels).convert("YCbCr")), "YBR_FULL"),
    "jpeg.dcm": lambda path, pixels: write_dicom(
        path, pixels, "YBR_FULL", syntax=uid.JPEGBaseline8Bit, stream=encoded(pixels, "JPEG", quality=95)
    ),
}


@pytest.mark.parametrize("name", LOSSLESS)
def test_lossless_forms_give_the_very_pixels(photo, tmp_path, name):
    pixels = np.ascontiguousarray(np.asarray(photo)[40:360])
    LOSSLESS[name](tmp_path / name, pixels)
    assert np.array_equal(read_photo(tmp_path / name), pixels)


def test_lossy_forms_give_nearly_the_mask_and_no_identity(cli, eye):
    pixels = np.asarray(eye.resize((1060, 1060)))[100:960]
    save(Path("in/plain.png"), pixels)
    for name, write in (LOSSY | {"IM000001": write_dicom}).items():
        write(Path("in", name), pixels)
    for litter in (".DS_Store", "._plain.png", "Thumbs.db", "DICOMDIR"):
        Path("in", litter).write_bytes(bytes(128) + (b"DICM" if litter == "DICOMDIR" else b""))
    assert cli("measure", "in", "--out", "out", "--model", "vessels").status == 0
    assert set(statuses("out")) == {*LOSSY, "plain.png", "IM000001"}
    plain = read_mask("out/vessels/plain.png")
    assert min(dice(read_mask(mask), plain) for mask in Path("out/vessels").iterdir()) > 0.95
    assert not any(b"Jane" in Path("out", name).read_bytes() for name in files("out"))


def test_monochrome1_is_shown_inverted(photo, tmp_path):
    grey = np.asarray(photo)[..., 1]
    path = write_dicom(tmp_path / "a.dcm", 4095 - deep(grey, 12), "MONOCHROME1", 12)
    assert np.array_equal(np.asarray(read_photo(path))[..., 0], grey)


def test_what_holds_no_single_photo_fails_by_name(cli, photo):
    pixels = np.asarray(photo)
    save(Path("in/good.png"), pixels)
    write_dicom(Path("in/report.dcm"), None)
    write_dicom(Path("in/frames.dcm"), np.stack([pixels] * 2))
    tifffile.imwrite("in/hyperstack.tif", np.stack([pixels[..., 0]] * 3), imagej=True, truncate=True)
    tifffile.imwrite("in/channels.tif", np.dstack([deep(pixels, 16)] * 2), planarconfig="contig", photometric=1)
    save(Path("in/moving.gif"), photo, save_all=True, append_images=[photo.rotate(90)])
    save(Path("in/stereo.jpg"), photo, format="MPO", save_all=True, append_images=[photo.rotate(2)])
    os.mkfifo("in/pipe.png")
    assert cli("segment", "in", "--out", "out").status == 1
    reasons = {name: row["reason"] for name, row in rows_of("out").items()}
    assert (reasons.pop("good.png"), reasons.pop("pipe.png")) == ("", "is not an ordinary file")
    assert "no image" in reasons.pop("report.dcm")
    assert ["several frames" in reason for reason in reasons.values()] == [True] * 5


def raw_tiff(path, pixels, **options):
    """A thumbnail that does not say it is one, with the sensor's data below it."""
    with tifffile.TiffWriter(path) as file:
        file.write(pixels, subifds=1, **options)
        file.write(deep(pixels[..., 1], 12), photometric="cfa")


def test_raw_and_vendors_files_are_listed_and_fail_with_their_cause(photo, tmp_path):
    pixels, dng_version = np.asarray(photo), (50706, "B", 4, (1, 4, 0, 0))
    raw_tiff(tmp_path / "renamed-raw.tif", pixels)
    raw_tiff(tmp_path / "raw.NEF", pixels, subfiletype=1)
    tifffile.imwrite(tmp_path / "raw.arw", pixels)
    tifffile.imwrite(tmp_path / "raw-dng", pixels, extratags=[dng_version])
    starts = {"raw-fuji": b"FUJIFILMCCD-RAW ", "raw.orf": b"IIRO\x08\0", "raw.rw2": b"IIU\0", "raw.cr3": b""}
    starts |= {"scanner.vol": b"", "scanner-2": b"HSF-OCT-103", "HEIC.jpg": b"\0\0\0\x18ftypheic", "notes.txt": b"a"}
    for name, start in starts.items():
        (tmp_path / name).write_bytes(start + bytes(99))
    found = find_images(tmp_path)
    assert set(found) == {path.name for path in tmp_path.iterdir()} - {"notes.txt"}
    for name, path in found.items():
        with pytest.raises(retseg.RetsegError, match=re.search("raw|scanner|HEIC", name)[0]):
            read_photo(path)


def test_a_folder_that_cannot_be_listed_fails_alone(cli, photo, monkeypatch):
    for name in ("in/a.png", "in/locked/b.png"):
        save(Path(name), photo)
    listing = Path.iterdir

    def guarded(folder):
        if folder.name == "locked":
            raise PermissionError
        return listing(folder)

    monkeypatch.setattr(Path, "iterdir", guarded)
    assert cli("segment", "in", "--out", "out").status == 1
    assert statuses("out") == {"a.png": "ok", "locked": "failed"}


UNDER_A_CAP = """
import resource, sys
from retseg.images.reading import read_photo
import retseg.images.dicom, tifffile
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**28,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
for path in sys.argv[1:]:
    try:
        read_photo(path)
    except ValueError as error:
        print(error)
"""


@pytest.mark.skipif(not Path("/proc/self/statm").exists(), reason="needs Linux")
def test_files_past_the_limits_are_refused_from_their_headers(tmp_path):
    pixels = np.zeros((8, 8, 3), np.uint8)
    png = bytearray(encoded(pixels, "PNG"))
    png[16:24] = struct.pack(">II", 13000, 13000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    jpeg = bytearray(encoded(pixels, "JPEG"))
    start = jpeg.index(b"\xff\xc0") + 5
    jpeg[start : start + 4] = struct.pack(">HH", 60000, 60000)
    for name, content in {
        "a.png": png,
        "a.jpg": jpeg,
        "a.ppm.gz": gzip.compress(b"P6 99999 9 255 " + bytes(99)),
    }.items():
        (tmp_path / name).write_bytes(content)
    write_dicom(tmp_path / "a.dcm", pixels, Rows=30000, Columns=30000)
    tifffile.imwrite(tmp_path / "a.tif", shape=(13000, 13000, 3), dtype="f", photometric="rgb")
    with (tmp_path / "b.png").open("wb") as file:
        file.truncate(3 * 10**9)
    said = python(UNDER_A_CAP, *tmp_path.iterdir()).splitlines()
    assert ["larger than the limit" in line for line in said] == [True] * 6


@given(st.sampled_from(["PNG", "JPEG", "TIFF", "BMP", "WEBP", "GIF"]), st.data())
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, photo, kind, data):
    content = bytearray(encoded(np.asarray(photo.reduce(10)), kind))
    for place, value in data.draw(st.lists(st.tuples(st.integers(0, 300), st.integers(0, 255)), max_size=4)):
        content[place % len(content)] = value
    path = tmp_path_factory.mktemp("damaged") / "a.png"
    path.write_bytes(content[: data.draw(st.integers(0, 2 * len(content)))])
    try:
        assert read_photo(path).mode == "RGB"
    except retseg.RetsegError as error:
        assert str(error)


def test_the_pixel_size_comes_from_metadata_but_never_from_dpi(tmp_path):
    pixels = np.zeros((8, 8), np.uint8)
    write_dicom(tmp_path / "dicom", pixels, "MONOCHROME2", PixelSpacing=[0.004, 0.012])
    sizes = {"PhysicalSizeX": 12, "PhysicalSizeY": 4000, "PhysicalSizeYUnit": "nm"}
    tifffile.imwrite(tmp_path / "ome", pixels, ome=True, metadata=sizes)
    tifffile.imwrite(tmp_path / "imagej", pixels, imagej=True, resolution=(1 / 12, 1 / 4), metadata={"unit": "micron"})
    for source in ("dicom", "ome", "imagej"):
        assert stated_scale(tmp_path / source)[:2] == (pytest.approx((12, 4)), source)
    tifffile.imwrite(tmp_path / "inch.tif", pixels, imagej=True, resolution=(72, 72), metadata={"unit": "inch"})
    for path in (
        tmp_path / "inch.tif",
        *(save(tmp_path / name, pixels, dpi=(300, 300)) for name in ("a.tif", "a.jpg")),
    ):
        assert stated_scale(path).um is None


@pytest.mark.parametrize("in_other_files", [False, True])
def test_of_several_ome_images_the_size_is_that_of_the_one_read(tmp_path, in_other_files):
    def image(size, here, unit="mm"):
        file = f'<UUID FileName="old-name.tif">urn:uuid:{"a" if here else "b"}</UUID>' if in_other_files else ""
        data = f'<TiffData IFD="{int(not here and not in_other_files)}">{file}</TiffData>'
        sides = " ".join(f'PhysicalSize{axis}="{size}" PhysicalSize{axis}Unit="{unit}"' for axis in "XY")
        return f"<Image><Pixels {sides}>{data}</Pixels></Image>"

    images = image(0.1, False) + image(6e-6, True, "m") + image(0.2, False)
    ome = f'<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="urn:uuid:a">{images}</OME>'
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((8, 8), np.uint8), description=ome, metadata=None)
    assert stated_scale(tmp_path / "a.tif").um == pytest.approx((6, 6))


@pytest.mark.parametrize(("orientation", "rows"), [(3, 160), (6, 160), (6, 192)])
@pytest.mark.parametrize("as_stored", [False, True])
def test_labels_are_turned_with_their_photos(data, orientation, rows, as_stored):
    stored, label = (np.asarray(Image.open(data / part / "00.png"))[:rows] for part in ("images", "masks"))
    save(data / "images/00.png", stored, exif=exif(orientation))
    save(data / "masks/00.png", label if as_stored else turned(label, orientation))
    dataset = retseg.read_dataset(data)
    sample = next(sample for sample in dataset.samples if sample.name == "00.png")
    planes, _ = dataset.scheme.read(sample.labels, read_photo(sample.photo).size, sample.label_turn)
    assert np.array_equal(planes[0], turned(label, orientation))
