"""What TIFF files need beyond Pillow."""

import re
from contextlib import suppress
from typing import IO, Any

import numpy as np
from PIL import ExifTags, Image, ImageSequence

from retseg.images.decoded import Decoded
from retseg.images.jpeg import check_stream
from retseg.images.jpeg_stream import Stream
from retseg.images.limits import check_bytes, check_frames, check_size
from retseg.images.orientation import turned

_JPEG = 7  # a compression
_RGB = 2  # a photometric interpretation
_SENSOR_DATA = (32803, 34892)  # likewise: a colour filter array, and linear raw


def open_tiff(file: IO[bytes]) -> Any:
    import tifffile

    file.seek(0)
    return tifffile.TiffFile(file, name="photo.tif")


def holds_sensor_data(file: IO[bytes]) -> bool:
    """Most raw files are TIFF files that begin with a thumbnail."""
    with suppress(Exception), open_tiff(file) as tiff:  # What is wrong with a damaged one is the decoder's to say.
        first = tiff.pages.first
        return first.is_dng or any(page.photometric in _SENSOR_DATA for page in (first, *(first.pages or ())[:8]))
    return False


def count_pages(image: Image.Image) -> int:
    """Not counting previews behind the photo."""
    # ImageJ may store a whole stack behind the first page.
    stack = re.search(r"^images=(\d+)", str(image.getexif().get(ExifTags.Base.ImageDescription)), re.MULTILINE)
    count = 1
    for number, page in enumerate(ImageSequence.Iterator(image)):
        preview = page.getexif().get(ExifTags.Base.NewSubfileType, 0) & 1
        if (count := count + bool(number and not preview) + bool(preview and not number)) > 1 or number > 64:
            return 2
    image.seek(0)
    return int(stack[1]) if stack else count


def check_jpeg_inside(file: IO[bytes]) -> None:
    with open_tiff(file) as tiff:
        page = tiff.pages.first
        if page.compression == _JPEG:
            check_bytes(sum(page.databytecounts))
            for part, _ in tiff.filehandle.read_segments(page.dataoffsets, page.databytecounts):
                if part:
                    check_stream(Stream((page.jpegtables or b"\xff\xd8\xff\xd9")[:-2] + part[2:]))


def decode_rare_tiff(file: IO[bytes]) -> Decoded:
    """One that Pillow does not read in full: deep or floating-point colour, or an unusual compression."""
    with open_tiff(file) as tiff:
        page = tiff.pages.first
        check_size(page.imagewidth, page.imagelength)
        check_size(page.tilewidth, page.tilelength)
        check_frames(sum(not other.is_reduced for other in tiff.pages[:64]) * page.imagedepth)
        if page.samplesperpixel > (4 if page.photometric == _RGB else 1):
            check_frames(page.samplesperpixel)
        check_jpeg_inside(file)
        pixels = page.asarray()
        pixels = np.moveaxis(pixels, 0, -1) if page.axes.startswith("S") else pixels
        return Decoded(turned(pixels, page.tags.valueof("Orientation", 1)), page.iccprofile)
