"""A DICOM file's pixels, as a viewer shows them."""

import struct
from contextlib import suppress
from typing import IO, Any

import imagecodecs
import numpy as np
from pydicom import encaps, pixels

from retseg._support.errors import RetsegError
from retseg.images.decoded import REDUCTIONS, Decoded
from retseg.images.dicom_header import burned_in, orientation, read_content, read_header, shown_size, side
from retseg.images.jpeg import check_stream, decode_stream, jpeg_profile
from retseg.images.jpeg_stream import JPEG_LS, Stream
from retseg.images.kinds import codestream_in, is_jpeg
from retseg.images.limits import check_frames, check_size
from retseg.images.orientation import turned


def decode_dicom(file: IO[bytes], *, windowed: bool) -> Decoded:
    header = read_header(file)
    if not header.get("Rows") or not header.get("Columns"):
        raise RetsegError("is a DICOM file with no image in it")
    check_size(*(size := shown_size(header)))
    check_frames(int(header.get("NumberOfFrames") or 1))
    content = read_content(file)
    if not content.get("PixelData"):
        raise RetsegError("is a DICOM file with no pixel data")
    values, inner_profile = _stored_values(content)
    check_frames(values.size // (header.Rows * header.Columns * header.SamplesPerPixel))
    places = (content, *content.get("OpticalPathSequence", ()))
    return Decoded(
        turned(_shown(values, content, windowed), orientation(header)),
        next((place.ICCProfile for place in places if place.get("ICCProfile")), inner_profile),
        full_size=size,
        burned_in=burned_in(header),
        side=side(header),
        windowed=windowed and content.PhotometricInterpretation.startswith("MONOCHROME"),
    )


def _shown(values: np.ndarray, content: Any, windowed: bool) -> np.ndarray:
    kind, white = content.PhotometricInterpretation, 2**content.BitsStored - 1
    if kind == "PALETTE COLOR":
        return pixels.apply_color_lut(values, content)
    if windowed and kind.startswith("MONOCHROME") and values.itemsize <= 2 and (table := _window(content)) is not None:
        values, white = table[values], 255
    elif values.dtype.kind == "i":
        values = (values.astype(np.int64) - min(0, values.min())).astype(f"u{values.itemsize}")
    return max(white, values.max()) - values if kind == "MONOCHROME1" else values


def _window(content: Any) -> np.ndarray | None:
    """The byte that a viewer shows for each stored value, by the first window or VOI table (PS3.3, C.11.2)."""
    stored = np.arange(2**16, dtype=np.uint16).view(np.int16 if content.PixelRepresentation else np.uint16)
    with suppress(ValueError, TypeError), np.errstate(over="ignore"):  # A viewer ignores one that makes no sense.
        levels = pixels.apply_modality_lut(stored.astype(np.int32), content)
        if content.get("WindowWidth") and content.get("WindowCenter") is not None:
            shown = pixels.apply_windowing(np.r_[levels, -1e12, 1e12], content)
            return np.rint(255 * (shown[:-2] - shown[-2]) / (shown[-1] - shown[-2])).astype(np.uint8)
        for table in content.get("VOILUTSequence", ()):
            (_, first, bits), entries = table.LUTDescriptor, table.LUTData
            entries = np.frombuffer(entries, "<u2") if isinstance(entries, bytes) else np.array(entries)
            shown = np.interp(levels, first + np.arange(len(entries)), entries)
            return np.rint(255 * shown / max(2**bits - 1, entries.max())).astype(np.uint8)
    return None


def _stored_values(content: Any) -> tuple[np.ndarray, bytes | None]:
    """Colour comes as RGB, with the profile of a JPEG inside. A stream says best how it is compressed."""
    frame = encaps.get_frame(content.PixelData, 0, number_of_frames=1) if _is_compressed(content) else b""
    ybr, profile = content.PhotometricInterpretation.startswith("YBR_FULL"), None
    if is_jpeg(frame):
        stream = Stream(frame)
        _check_shape(content, *stream.size, len(stream.channels))
        values, profile = _from_jpeg(stream, frame, ybr), jpeg_profile(stream)
        ybr &= stream.lossless or stream.process == JPEG_LS
    elif codestream := codestream_in(frame):
        right, bottom, left, top, channels = struct.unpack_from(">4I16xH", codestream, 8)
        _check_shape(content, right - left, bottom - top, channels)
        values = imagecodecs.jpeg2k_decode(codestream)
        ybr &= not codestream[codestream.index(b"\xff\x52") + 8]  # The decoder undoes the stream's own transform.
    else:
        return content.pixel_array, None
    if values.ndim == 3 and values.shape != (content.Rows, content.Columns, 3):
        values = np.moveaxis(values, 0, -1)
    if (values.dtype.kind == "i") != bool(content.PixelRepresentation):
        kind = f"{'ui'[content.PixelRepresentation]}{values.itemsize}"
        spare = max(0, 8 * values.itemsize - content.BitsStored)
        values = values.view(kind) << spare >> spare
    if ybr:
        values = pixels.convert_color_space(_as_bytes(values), "YBR_FULL", "RGB")
    return values, profile


def _as_bytes(values: np.ndarray) -> np.ndarray:
    return values.astype(np.uint8) if values.max() < 256 else values


def _is_compressed(content: Any) -> bool:
    return bool(content["PixelData"].is_undefined_length or content.PixelData.startswith(b"\xfe\xff\0\xe0"))


def _check_shape(content: Any, *shape: int) -> None:
    """This also keeps a stream from being larger than the limits."""
    if shape != (content.Columns, content.Rows, content.SamplesPerPixel):
        raise RetsegError("is a DICOM file whose compressed image is damaged, or not of the size that it states")


def _from_jpeg(stream: Stream, frame: bytes, ybr: bool) -> np.ndarray:
    if stream.process == JPEG_LS:
        return imagecodecs.jpegls_decode(frame)
    ycc = ybr and not stream.lossless
    if stream.bits != 8:
        check_stream(stream)
        spaces = {"colorspace": "YCbCr" if ycc else "RGB", "outcolorspace": "RGB"} if len(stream.channels) > 1 else {}
        return imagecodecs.jpeg8_decode(stream.tidy(ycc, bits=stream.bits), **spaces)
    if ycc != stream.says_ycc():  # Archives hold files in which either of the two is wrong.
        ycc = _looks_ycc(decode_stream(stream, False, REDUCTIONS[-1]).astype(np.float32))
    values = decode_stream(stream, ycc)
    return values[..., 0] if values.shape[2] == 1 else values


def _looks_ycc(stored: np.ndarray) -> bool:
    """Read as brightness and two differences, RGB gives colours that do not exist, or more detail in a difference."""
    brightness, blue, red = np.moveaxis(stored - (0, 128, 128), -1, 0)
    rgb = np.stack([brightness + 1.402 * red, brightness - 0.344 * blue - 0.714 * red, brightness + 1.772 * blue])
    impossible = (np.abs(rgb - 127.5) > 150).any(axis=0).mean()
    return bool(impossible < 0.02 and np.abs(np.diff(blue)).sum() <= 0.75 * np.abs(np.diff(brightness)).sum())
