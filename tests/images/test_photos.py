import gzip
import io
import struct
import tracemalloc
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image
from support import save, write_dicom

from retseg import RetsegError
from retseg.images.decode import opened
from retseg.images.field import find_field
from retseg.images.fingerprint import fingerprint, same_photo
from retseg.images.reading import read_photo, read_reduced


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.bmp", "a.ppm", "a.JP2"])
def test_lossless_files_read_alike(fundus, tmp_path, name):
    assert np.array_equal(read_photo(save(tmp_path / name, fundus.photo)), fundus.photo)


def test_the_end_of_a_gzipped_file_is_sought_only_within_the_limit(tmp_path, monkeypatch):
    (path := tmp_path / "a.ppm.gz").write_bytes(gzip.compress(bytes(5000)))
    with opened(path) as file:
        assert file.seek(0, io.SEEK_END) == 5000
    monkeypatch.setattr("retseg.images.limits.MAX_FILE_BYTES", 1000)
    with pytest.raises(RetsegError, match="larger than the limit"), opened(path) as file:
        file.seek(0, io.SEEK_END)


def test_gzip_and_a_wrong_suffix(fundus, tmp_path):
    content = save(tmp_path / "a.ppm", fundus.photo).read_bytes()
    (tmp_path / "a.ppm.gz").write_bytes(gzip.compress(content))
    (tmp_path / "a.jpg").write_bytes(content)
    assert all(np.array_equal(read_photo(tmp_path / name), fundus.photo) for name in ("a.ppm.gz", "a.jpg"))


@pytest.mark.parametrize("white", [4095, 65535])
def test_deep_colour_keeps_its_levels(fundus, tmp_path, white):
    tifffile.imwrite(tmp_path / "a.tif", np.rint(fundus.photo / 255 * white).astype(np.uint16), photometric="rgb")
    assert np.array_equal(read_photo(tmp_path / "a.tif"), fundus.photo)


def test_a_photo_is_turned_as_a_viewer_turns_it(fundus, tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    assert np.array_equal(read_photo(save(tmp_path / "a.png", np.rot90(fundus.photo), exif=exif)), fundus.photo)


def test_arrays(fundus):
    assert np.array_equal(read_photo(fundus.photo / 255), fundus.photo)
    assert np.array_equal(np.asarray(read_photo(fundus.photo[..., 1]))[..., 2], fundus.photo[..., 1])
    for wrong, cause in ((fundus.photo * 1.0, "0–1"), (fundus.photo.transpose(2, 0, 1), "shape")):
        with pytest.raises(RetsegError, match=cause):
            read_photo(wrong)


def test_a_stack_is_refused_and_not_cut_to_one_frame(fundus, tmp_path):
    save(tmp_path / "a.tif", fundus.photo, save_all=True, append_images=[Image.fromarray(fundus.photo)])
    with pytest.raises(RetsegError, match="several frames"):
        read_photo(tmp_path / "a.tif")


def test_a_huge_photo_is_refused_from_its_header(tmp_path):
    content = bytearray(save(tmp_path / "a.png", np.zeros((4, 4), np.uint8)).read_bytes())
    content[16:24] = struct.pack(">II", 40000, 40000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(RetsegError, match="150 megapixels"):
        read_photo(tmp_path / "a.png")


def test_a_fingerprint_knows_copies_from_other_photos(fundus, generated, tmp_path):
    def of(source):
        photo = read_photo(source)
        return fingerprint(photo, find_field(photo))

    copies = [save(tmp_path / "a.jpg", fundus.photo), np.rot90(fundus.photo), fundus.photo[:, ::-1]]
    copies += [Image.fromarray(fundus.photo).resize((300, 300)), np.pad(fundus.photo, ((40, 0), (9, 90), (0, 0)))]
    assert same_photo([of(fundus.photo)], list(map(of, copies))).all()
    assert not same_photo([of(fundus.photo)], list(map(of, generated.glob("images/*")))).any()


def test_twelve_bits_in_planes_in_a_ppm_or_with_a_hot_pixel(fundus, tmp_path):
    deep = np.rint(fundus.photo / 255 * 4095).astype(np.uint16)
    deep[0, 0] = 65535
    tifffile.imwrite(tmp_path / "a.tif", deep.transpose(2, 0, 1), photometric="rgb", planarconfig="separate")
    (tmp_path / "a.ppm").write_bytes(b"P6 512 512 65535\n" + deep.astype(">u2").tobytes())
    for name in ("a.tif", "a.ppm"):
        assert np.array_equal(np.asarray(read_photo(tmp_path / name))[1:], fundus.photo[1:])


def test_a_tiff_with_a_preview_and_zero_for_white(fundus, tmp_path):
    inverted = ~(fundus.photo[..., 1].astype(np.uint16) * 257)
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(inverted, photometric="miniswhite")
        file.write(inverted[::8, ::8], subfiletype=1)
    assert np.array_equal(np.asarray(read_photo(tmp_path / "a.tif"))[..., 0], fundus.photo[..., 1])


@pytest.mark.parametrize(("gain", "black"), [(15, 300), (15, 256), (56, 2048), (240, 4096)])
def test_a_black_level_is_taken_off(photo, gain, black):
    noise = np.random.default_rng(0).integers(-gain // 2, gain // 2, (400, 400, 3))
    found = np.asarray(read_photo((np.asarray(photo, int) * gain + black + noise).astype(np.uint16)), int)
    assert np.abs(found - np.asarray(photo)).max() <= 2


def test_a_deep_photo_without_a_surround_keeps_its_darkest_colour(photo):
    middle = np.asarray(photo)[100:300, 100:300]
    for pixels in (middle, middle[..., 1]):
        assert np.array_equal(read_photo(pixels.astype(np.uint16) * 257), read_photo(pixels))


@pytest.mark.parametrize("form", ["png", "palette", "deep", "dicom", "array", "turned jpeg"])
def test_a_huge_photo_is_reduced_whatever_its_form(photo, tmp_path, monkeypatch, form):
    picture = photo.crop((0, 0, 399, 397))
    source = {
        "png": lambda: save(tmp_path / "a.png", picture),
        "palette": lambda: picture.quantize(),
        "deep": lambda: np.asarray(picture).astype(np.uint16) * 257,
        "dicom": lambda: write_dicom(tmp_path / "a", np.asarray(picture)),
        "array": lambda: np.asarray(picture),
        "turned jpeg": lambda: save(tmp_path / "a.jpg", picture, exif=turning),
    }
    turning = Image.Exif()
    turning[274] = 3
    whole, reduction, _ = read_reduced(source := source[form](), 40)
    assert reduction == 1
    for module in ("reading", "jpeg"):
        monkeypatch.setattr(f"retseg.images.{module}.HUGE_PIXELS", 20_000)
    for needed_px, expected in ((40, 4), (150, 2), (None, 1)):
        reduced, reduction, size = read_reduced(source, needed_px)
        assert (reduction, size) == (expected, (399, 397))
        assert np.abs(np.asarray(reduced, int) - np.asarray(whole.reduce(expected)))[:-1, :-1].max() <= 1


def test_a_deep_photo_is_not_copied_at_its_full_size():
    pixels = np.full((4096, 128, 3), 65535, np.uint16)
    tracemalloc.start()
    read_photo(pixels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < pixels.nbytes
