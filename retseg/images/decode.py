"""From a file to pixels, as a viewer shows them."""

import gzip
from importlib.resources.abc import Traversable
from typing import IO, Any

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from retseg.errors import RetsegError

MAX_PIXELS = 150_000_000
_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "GIF", "PPM", "WEBP", "JPEG2000")


def decode(path: Traversable) -> Image.Image | np.ndarray:
    """The image in a file or zip member: a Pillow image, or an array if it has more than 8 bits."""
    try:
        with path.open("rb") as stored:
            file: Any = gzip.GzipFile(fileobj=stored) if path.name.lower().endswith(".gz") else stored
            return _decode(file)
    except RetsegError:
        raise
    except Image.DecompressionBombError:
        raise _too_large() from None
    except UnidentifiedImageError:
        raise RetsegError("not an image that retseg reads (JPEG, PNG, TIFF, BMP, GIF, PPM, WebP, JPEG 2000)") from None
    except Exception as error:  # Decoders raise all kinds on damaged files.
        raise RetsegError(f"cannot be read: {getattr(error, 'strerror', None) or error}") from error


def upright(image: Image.Image) -> Image.Image | np.ndarray:
    """An open Pillow image in the form that `decode` gives."""
    turned = ImageOps.exif_transpose(image) if image.getexif().get(ExifTags.Base.Orientation, 1) != 1 else image
    return np.asarray(turned) if turned.mode.startswith(("I", "F")) else turned


def _too_large() -> RetsegError:
    return RetsegError(f"larger than the limit of {MAX_PIXELS // 10**6} megapixels")


def _decode(file: IO[bytes]) -> Image.Image | np.ndarray:
    image = Image.open(file, formats=_FORMATS)
    if image.width * image.height > MAX_PIXELS:
        raise _too_large()
    # A camera's MPO is one photo followed by its previews.
    if image.format != "MPO" and getattr(image, "n_frames", 1) > 1:
        raise RetsegError("holds several frames; save each as its own file")
    if image.format in ("PNG", "TIFF") and image.mode in ("RGB", "RGBA") and ";16" in str(image.tile[0].args):
        return _deep_colour(file, image)
    image.load()
    return upright(image)


def _deep_colour(file: IO[bytes], header: Image.Image) -> np.ndarray:
    """Pillow keeps only the high byte of 16-bit colour, which leaves a 12-bit photo 16 levels."""
    import imagecodecs
    import tifffile

    orientation = header.getexif().get(ExifTags.Base.Orientation, 1)
    file.seek(0)
    pixels = imagecodecs.png_decode(file.read()) if header.format == "PNG" else tifffile.imread(file)
    if pixels.shape[-1] > 4:
        pixels = np.moveaxis(pixels, 0, -1)
    if orientation >= 5:
        pixels = pixels.swapaxes(0, 1)
    return pixels[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]
