"""From a file to pixels, as a viewer shows them."""

import gzip
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps, ImageSequence, UnidentifiedImageError

from retseg._support.errors import RetsegError
from retseg.images.limits import check_bytes, check_frames, check_size, too_large

_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "GIF", "PPM", "WEBP", "JPEG2000")


class Decoded(NamedTuple):
    pixels: Image.Image | np.ndarray  # an array if it has more than 8 bits
    reduction: int = 1
    full_size: tuple[int, int] | None = None  # width and height, if reduced
    burned_in: bool = False


def decode(path: Traversable) -> Image.Image | np.ndarray:
    """The image in a file or zip member: a Pillow image, or an array if it has more than 8 bits."""
    return decode_reduced(path, None).pixels


def decode_reduced(path: Traversable, needed_px: int | None) -> Decoded:
    """A JPEG decodes faster at 1/2, 1/4 or 1/8 of its size. Its longer side stays at least `needed_px`."""
    with opened(path) as file:
        if is_dicom(file):
            from retseg.images.dicom import decode_dicom

            pixels, burned_in = decode_dicom(file)
            return Decoded(pixels, burned_in=burned_in)
        try:
            image = Image.open(file, formats=_FORMATS)
        except UnidentifiedImageError:
            if is_tiff(file):
                return Decoded(_rare_tiff(file))
            raise RetsegError(
                "not an image that retseg reads (JPEG, PNG, TIFF, BMP, GIF, PPM, WebP, JPEG 2000 or DICOM)"
            ) from None
        return _decode(file, image, needed_px)


@contextmanager
def opened(path: Traversable) -> Iterator[IO[bytes]]:
    """The file, unzipped if it is gzipped. Whatever goes wrong inside becomes a `RetsegError`."""
    try:
        if isinstance(path, Path):
            check_file(path)
        with path.open("rb") as stored:
            zipped = _begins(stored, b"\x1f\x8b")
            file: Any = gzip.GzipFile(fileobj=stored) if zipped else stored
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


def is_dicom(file: IO[bytes]) -> bool:
    return _begins(file, b"DICM", at=128)


def is_tiff(file: IO[bytes]) -> bool:
    return _begins(file, b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def orientation_of(path: Traversable) -> int:
    """The EXIF tag by which `decode` turns the image; 1 for none."""
    with opened(path) as file:
        try:
            return int(Image.open(file, formats=_FORMATS).getexif().get(ExifTags.Base.Orientation, 1))
        except UnidentifiedImageError:
            return 1


def turned(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """(H, W, ...) as stored, to how a viewer shows them."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    return pixels[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]


def upright(image: Image.Image) -> Image.Image | np.ndarray:
    """An open Pillow image in the form that `decode` gives."""
    shown = ImageOps.exif_transpose(image) if image.getexif().get(ExifTags.Base.Orientation, 1) != 1 else image
    return np.asarray(shown) if shown.mode.startswith(("I", "F")) else shown


def _begins(file: IO[bytes], *marks: bytes, at: int = 0) -> bool:
    file.seek(0)
    start = file.read(at + 4)[at:]
    file.seek(0)
    return start.startswith(marks)


def _decode(file: IO[bytes], image: ImageFile.ImageFile, needed_px: int | None) -> Decoded:
    check_size(*image.size)
    check_frames(_frames(image))
    if image.mode in ("RGB", "RGBA") and _is_deep(image):
        return Decoded(_deep_colour(file, image))
    if needed_px and image.format in ("JPEG", "MPO") and max(image.size) >= 2 * needed_px:
        return _draft(image, needed_px)
    white_is_zero = image.format == "TIFF" and image.getexif().get(ExifTags.Base.PhotometricInterpretation) == 0
    image.load()
    pixels = upright(image)
    # Pillow inverts those of 8 bits itself.
    return Decoded(~np.asarray(pixels) if white_is_zero and image.mode.startswith("I;16") else pixels)


def _draft(image: Image.Image, needed_px: int) -> Decoded:
    (width, height), orientation = image.size, image.getexif().get(ExifTags.Base.Orientation, 1)
    # Turning would bring a partly filled last row to the top, and shift all others.
    factors = [factor for factor in (1, 2, 4, 8) if orientation == 1 or width % factor == height % factor == 0]
    reduction = max(factor for factor in factors if max(width, height) >= factor * needed_px)
    image.draft(None, (max(1, width // reduction), max(1, height // reduction)))
    image.load()
    reduction = round(max(width, height) / max(image.size))  # Pillow reduces a very thin image less.
    return Decoded(upright(image), reduction, (height, width) if orientation in (5, 6, 7, 8) else (width, height))


def _frames(image: Image.Image) -> int:
    """Not counting previews, which follow the photo in a camera's MPO and in some TIFF files."""
    if image.format == "MPO":
        sizes = [frame.size for frame in ImageSequence.Iterator(image)]
        image.seek(0)
        return sizes.count(image.size)
    if image.format != "TIFF":
        return 1 + getattr(image, "is_animated", False)
    # ImageJ may store a whole stack behind the first page.
    stack = re.search(r"^images=(\d+)", str(image.getexif().get(ExifTags.Base.ImageDescription)), re.MULTILINE)
    count = 1
    for number, page in enumerate(ImageSequence.Iterator(image)):
        preview = page.getexif().get(ExifTags.Base.NewSubfileType, 0) & 1
        if (count := count + bool(number and not preview) + bool(preview and not number)) > 1 or number > 64:
            return 2
    image.seek(0)
    return int(stack[1]) if stack else count


def _is_deep(image: Any) -> bool:
    if image.format == "TIFF":
        return 16 in image.tag_v2.get(ExifTags.Base.BitsPerSample, ())
    if image.format == "PPM":
        return image.tile[0].codec_name == "ppm" and image.tile[0].args[-1] > 255
    if image.format == "JPEG2000":  # Pillow does not say. The depth less 1 follows the size marker.
        image.fp.seek(0)
        start = image.fp.read(2**16)
        return (marker := start.find(b"\xff\x4f\xff\x51")) >= 0 and start[marker + 42] > 7
    return image.format == "PNG" and ";16" in str(image.tile[0].args)


def _deep_colour(file: IO[bytes], header: ImageFile.ImageFile) -> np.ndarray:
    """Pillow keeps only the high byte of 16-bit colour, which leaves a 12-bit photo 16 levels."""
    import imagecodecs

    if header.format == "TIFF":
        return _rare_tiff(file)
    if header.format == "PPM":
        file.seek(header.tile[0].offset)
        return np.frombuffer(file.read(6 * header.width * header.height), ">u2").reshape(*header.size[::-1], 3)
    orientation = header.getexif().get(ExifTags.Base.Orientation, 1)
    file.seek(0)
    return turned(
        (imagecodecs.png_decode if header.format == "PNG" else imagecodecs.jpeg2k_decode)(file.read()), orientation
    )


def _rare_tiff(file: IO[bytes]) -> np.ndarray:
    """One that Pillow does not read in full: deep or floating-point colour, or an unusual compression."""
    import tifffile

    file.seek(0)
    with tifffile.TiffFile(file, name="photo.tif") as tiff:
        page = tiff.pages.first
        check_size(page.imagewidth, page.imagelength)
        check_size(page.tilewidth, page.tilelength)
        check_frames(sum(not other.is_reduced for other in tiff.pages[:64]) * page.imagedepth)
        if page.samplesperpixel > (4 if page.photometric == tifffile.PHOTOMETRIC.RGB else 1):
            check_frames(page.samplesperpixel)
        pixels = page.asarray()
        pixels = np.moveaxis(pixels, 0, -1) if page.axes.startswith("S") else pixels
        return turned(pixels, page.tags.valueof("Orientation", 1))
