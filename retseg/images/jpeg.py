"""JPEG files and streams. Decoders paint over damaged data with no more than a warning; here it is an error."""

import io
import re
import struct
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import simplejpeg
from PIL import Image

from retseg.images.decoded import REDUCTIONS, Decoded
from retseg.images.jpeg_stream import APP1, APP2, Stream, damaged
from retseg.images.limits import HUGE_PIXELS, check_frames, check_size
from retseg.images.orientation import orientation_in, turned, turned_image

_MODES = {1: "L", 3: "RGB", 4: "CMYK"}
_MOST_STRAY_BYTES = 32  # Cameras leave a few behind their data. Damage that ends a scan early leaves many.
_MP_ENTRIES, _UNDEFINED, _MULTI_FRAME, _PRIMARY = 0xB002, 0, 2, 3  # of CIPA DC-007, the multi-picture format
_AUXILIARY = re.compile(rb"gain-?map|hdrgm|iso:ts:21496|auxiliary|depth", re.IGNORECASE)


def decode_jpeg(content: bytes, needed_px: int | None) -> Decoded:
    """It decodes faster at 1/2, 1/4 or 1/8 of its size. Its longer side stays at least `needed_px`."""
    stream = Stream(content)
    check_frames(1 + sum(_further_photos(content, stream)))
    (width, height), orientation = stream.size, jpeg_orientation(stream)
    # Turning would bring a partly filled last row to the top, and shift all others.
    factors = [factor for factor in REDUCTIONS if orientation == 1 or width % factor == height % factor == 0]
    fitting = (factor for factor in factors if needed_px and max(width, height) >= factor * needed_px)
    reduction = 1 if stream.lossless else max(fitting, default=1)
    pixels = decode_stream(stream, stream.says_ycc(), reduction)
    mode = _MODES[pixels.shape[2]]
    if needed_px and reduction == 1 and width * height > HUGE_PIXELS and mode != "CMYK":
        return Decoded(turned(pixels, orientation), jpeg_profile(stream))  # An array is turned without a copy.
    image = Image.frombytes(mode, pixels.shape[1::-1], pixels, "raw", "CMYK;I" if mode == "CMYK" else mode)
    image = turned_image(image, orientation)
    image.format = "JPEG"
    return Decoded(image, jpeg_profile(stream), reduction, (height, width) if orientation >= 5 else (width, height))


def jpeg_orientation(stream: Stream) -> int:
    holder = Image.Image()
    for key, name in (("exif", b"Exif\0\0"), ("xmp", b"http://ns.adobe.com/xap/1.0/\0")):
        holder.info[key] = b"".join(stream.notes(APP1, name))
    return orientation_in(holder)


def jpeg_profile(stream: Stream) -> bytes:
    """Each part begins with its number and their count."""
    return b"".join(part[2:] for part in sorted(stream.notes(APP2, b"ICC_PROFILE\0")))


def decode_stream(stream: Stream, ycc: bool, reduction: int = 1) -> np.ndarray:
    """(H, W, C) bytes. `ycc` says whether colour is stored as brightness and two differences."""
    if stream.bits != 8 and stream.channels:
        raise ValueError(f"JPEG of {stream.bits} bits is read only inside DICOM")
    return _decode(stream, ycc, reduction)


def check_stream(stream: Stream) -> None:
    """For one that another decoder reads. How the data is packed does not depend on its depth."""
    _decode(stream, False, 1 if stream.lossless else REDUCTIONS[-1])


def _decode(stream: Stream, ycc: bool, reduction: int) -> np.ndarray:
    check_size(*stream.size)
    stream.check()
    space = {1: "GRAY", 4: "CMYK"}.get(len(stream.channels), "RGB")
    width, height = (-(-side // reduction) for side in stream.size)
    for padded in (True, False):
        content = stream.tidy(ycc, padded=padded)
        try:
            return simplejpeg.decode_jpeg(content, space, min_width=width, min_height=height, strict=True)
        except ValueError as error:
            warning = str(error)
    stray = re.search(r"(\d+) extraneous bytes", warning)
    if not (int(stray[1]) <= _MOST_STRAY_BYTES if stray else "subsampling" in warning):
        raise damaged()
    # Pillow reads past stray bytes, and takes any sampling of the colours.
    image = Image.open(io.BytesIO(content), formats=["JPEG"])
    image.draft(None, (max(1, image.width // reduction), max(1, image.height // reduction)))
    pixels = np.atleast_3d(~np.asarray(image) if space == "CMYK" else np.asarray(image))  # CMYK is stored inverted.
    # libjpeg fills in a missing end with mid grey, and has no second warning to say so.
    if "marker 0xd9" not in warning and (pixels[-1, -1] == 128).all():
        raise damaged()
    return pixels


def _further_photos(content: bytes, first: Stream) -> Iterator[bool]:
    """For each picture behind the first, whether it is another view and no preview, gain map or depth map."""
    stream = first
    for kind in _picture_kinds(first)[1:]:
        if (start := content.find(b"\xff\xd8\xff", stream.end)) < 0:
            return
        stream = Stream(content, start)
        alike = (stream.size, len(stream.channels)) == (first.size, len(first.channels))
        auxiliary = _AUXILIARY.search(b"".join(stream.notes(APP1, b"http") + stream.notes(APP2, b"urn")))
        yield kind == _MULTI_FRAME or (kind in (_UNDEFINED, _PRIMARY) and alike and not auxiliary)


def _picture_kinds(stream: Stream) -> list[int]:
    with suppress(Exception):  # Most files have no index, and a viewer passes over a broken one.
        (index := Image.Exif()).load(stream.notes(APP2, b"MPF\0")[0])
        return [flags >> 16 & 255 for (flags,) in struct.iter_unpack(f"{index.endian}I12x", index[_MP_ENTRIES])]
    return []
