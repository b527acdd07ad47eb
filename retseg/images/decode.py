"""From a file to its pixels, the right way up."""

import gzip
import io
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import IO, Any

import numpy as np
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from retseg._support.errors import RetsegError
from retseg.images import kinds, tiff
from retseg.images.decoded import Decoded
from retseg.images.jpeg import decode_jpeg, jpeg_orientation
from retseg.images.jpeg_stream import Stream
from retseg.images.limits import check_bytes, check_frames, check_size, read_within_limit, too_large
from retseg.images.orientation import orientation_in, turned, turned_image
from retseg.images.profiles import profile_in

_PILLOW_FORMATS = ("PNG", "TIFF", "BMP", "GIF", "PPM", "WEBP", "JPEG2000")


def decode(path: Traversable) -> Image.Image | np.ndarray:
    """The values in a file or zip member, as labels need them: an array if DICOM or over 8 bits."""
    return decode_photo(path, None, windowed=False).pixels


def decode_photo(path: Traversable, needed_px: int | None, *, windowed: bool = True) -> Decoded:
    """A JPEG is reduced, as far as its longer side stays `needed_px`. `windowed` applies a DICOM file's window."""
    with opened(path) as file:
        start = kinds.start_of(file)
        if kinds.is_dicom(start):
            from retseg.images.dicom import decode_dicom

            return decode_dicom(file, windowed=windowed)
        if kinds.is_jpeg(start):
            return decode_jpeg(read_within_limit(file), needed_px)._replace(reducible=True)
        if kinds.is_tiff(start) and (kinds.is_raw(start, path.name) or tiff.holds_sensor_data(file)):
            raise RetsegError(kinds.RAW.cause)
        try:
            image = Image.open(file, formats=_PILLOW_FORMATS)
        except UnidentifiedImageError:
            if kinds.is_tiff(start):
                return tiff.decode_rare_tiff(file)
            raise kinds.why_unread(start, path.name) from None
        return _decode(file, image)


class _Unzipped(gzip.GzipFile):
    def fileno(self) -> int:
        """Pillow would take the zipped file's length for the image's."""
        raise io.UnsupportedOperation

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        while whence == io.SEEK_END and self.read(2**24):
            check_bytes(self.tell())
        return super().seek(offset, whence)


@contextmanager
def opened(path: Traversable) -> Iterator[IO[bytes]]:
    """The file, unzipped if it is gzipped. Whatever goes wrong inside becomes a `RetsegError`."""
    try:
        if isinstance(path, Path):
            check_file(path)
        with path.open("rb") as stored:
            file: Any = _Unzipped(fileobj=stored) if kinds.start_of(stored, 2) == b"\x1f\x8b" else stored
            yield file
    except (RetsegError, MemoryError):
        raise
    except Image.DecompressionBombError:
        raise too_large() from None
    except Exception as error:  # Decoders raise all kinds on damaged files.
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0] or "it is damaged"
        raise RetsegError(f"cannot be read: {cause[:160]}") from error


def check_file(path: Path) -> None:
    if stat.S_ISDIR((status := path.stat()).st_mode):
        raise RetsegError("is a folder that cannot be read")
    if not stat.S_ISREG(status.st_mode):  # Reading a pipe would wait for ever.
        raise RetsegError("is not an ordinary file")
    check_bytes(status.st_size)


def orientation_of(path: Traversable) -> int:
    """The EXIF orientation by which `decode` turns the image; 1 for none."""
    with opened(path) as file:
        start = kinds.start_of(file)
        if kinds.is_dicom(start):
            from retseg.images.dicom_header import orientation, read_header

            return orientation(read_header(file))
        if kinds.is_jpeg(start):
            return jpeg_orientation(Stream(read_within_limit(file)))
        try:
            return orientation_in(Image.open(file, formats=_PILLOW_FORMATS))
        except UnidentifiedImageError:
            return 1


def dicom_view(path: Traversable) -> tuple[int, tuple[int, int] | None]:
    """The orientation by which a DICOM photo is turned, and then its size. Any other file gives 1, and no size."""
    with opened(path) as file:
        if not kinds.is_dicom(kinds.start_of(file)):
            return 1, None
        from retseg.images.dicom_header import orientation, read_header, shown_size

        header = read_header(file)
        return (1, None) if orientation(header) == 1 else (orientation(header), shown_size(header))


def upright(image: Image.Image) -> Image.Image | np.ndarray:
    """An open Pillow image in the form that `decode` gives."""
    image.load()  # This already turns a TIFF file, and drops its tag.
    shown = turned_image(image, orientation_in(image))
    return np.asarray(shown) if shown.mode.startswith(("I", "F")) else shown


def _decode(file: IO[bytes], image: ImageFile.ImageFile) -> Decoded:
    check_size(*image.size)
    check_frames(tiff.count_pages(image) if image.format == "TIFF" else 1 + getattr(image, "is_animated", False))
    profile = profile_in(file, image)
    if image.mode in ("RGB", "RGBA") and _is_deep(image):
        return tiff.decode_rare_tiff(file) if image.format == "TIFF" else Decoded(_deep_colour(file, image), profile)
    if image.info.get("compression") == "jpeg":
        tiff.check_jpeg_inside(file)
    white_is_zero = image.format == "TIFF" and image.getexif().get(ExifTags.Base.PhotometricInterpretation) == 0
    pixels = upright(image)
    # Pillow inverts those of 8 bits itself.
    return Decoded(~np.asarray(pixels) if white_is_zero and image.mode.startswith("I;16") else pixels, profile)


def _is_deep(image: Any) -> bool:
    if image.format == "TIFF":
        return 16 in image.tag_v2.get(ExifTags.Base.BitsPerSample, ())
    if image.format == "PPM":
        return image.tile[0].codec_name == "ppm" and image.tile[0].args[-1] > 255
    if image.format == "JPEG2000":  # Pillow does not say. The depth less 1 follows the size marker.
        return kinds.codestream_in(kinds.start_of(image.fp, 2**22))[42:43] > b"\x07"
    return image.format == "PNG" and ";16" in str(image.tile[0].args)


def _deep_colour(file: IO[bytes], header: ImageFile.ImageFile) -> np.ndarray:
    """Pillow keeps only the high byte of 16-bit colour, which leaves a 12-bit photo 16 levels."""
    import imagecodecs

    if header.format == "PPM":
        file.seek(header.tile[0].offset)
        return np.frombuffer(file.read(6 * header.width * header.height), ">u2").reshape(*header.size[::-1], 3)
    content = read_within_limit(file)
    if header.format == "PNG":
        # Pillow decodes the whole image to look for a tag behind it.
        return turned(imagecodecs.png_decode(content), orientation_in(header) if _may_be_turned(content) else 1)
    # Given the whole file, OpenJPEG would apply its profile, to a label too.
    return imagecodecs.jpeg2k_decode(kinds.codestream_in(content) if profile_in(file, header) else content)


def _may_be_turned(png: bytes) -> bool:
    return any(name in png for name in (b"eXIf", b"Raw profile type exif", b"XML:com.adobe.xmp"))
