import gzip
import struct
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image
from support import save

from retseg import RetsegError
from retseg.images.field import find_field
from retseg.images.fingerprint import fingerprint, same_photo
from retseg.images.reading import read_photo


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.bmp", "a.ppm", "a.JP2"])
def test_lossless_files_read_alike(fundus, tmp_path, name):
    assert np.array_equal(read_photo(save(tmp_path / name, fundus.photo)), fundus.photo)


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
