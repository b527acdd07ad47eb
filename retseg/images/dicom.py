"""DICOM files: their pixels as a viewer shows them, and their pixel size. Nothing else leaves this module."""

import zlib
from typing import IO, Any

import imagecodecs
import numpy as np
import pydicom
from PIL import Image
from pydicom import encaps, filereader, pixels, uid

from retseg._support.errors import RetsegError
from retseg.images.limits import MAX_PIXELS, check_frames, check_size, too_large

# pydicom needs plug-ins for these.
_DECODERS = dict.fromkeys((uid.JPEGLossless, uid.JPEGLosslessSV1, uid.JPEGExtended12Bit), imagecodecs.jpeg8_decode)
_DECODERS |= dict.fromkeys(uid.JPEGLSTransferSyntaxes, imagecodecs.jpegls_decode)


def decode_dicom(file: IO[bytes]) -> tuple[Image.Image | np.ndarray, bool]:
    """The pixels, and whether the file says that text is burnt into them."""
    header = _header(file)
    if not header.get("Rows") or not header.get("Columns"):
        raise RetsegError("is a DICOM file with no image in it")
    check_size(header.Columns, header.Rows)
    check_frames(int(header.get("NumberOfFrames") or 1))
    file.seek(0)
    content = pydicom.dcmread(file)
    if not content.get("PixelData"):
        raise RetsegError("is a DICOM file with no pixel data")
    values, kind = _stored_values(content), content.PhotometricInterpretation
    check_frames(values.size // (header.Rows * header.Columns * header.SamplesPerPixel))
    if kind == "PALETTE COLOR":
        values = pixels.apply_color_lut(values, content)
    elif values.dtype.kind == "i":
        values = (values.astype(np.int64) - min(0, values.min())).astype(f"u{values.itemsize}")
    if kind == "MONOCHROME1":
        values = max(2**content.BitsStored - 1, values.max()) - values
    return Image.fromarray(values) if values.dtype == np.uint8 else values, content.get("BurnedInAnnotation") == "YES"


def dicom_pixel_um(file: IO[bytes]) -> tuple[float, float] | None:
    """Not `ImagerPixelSpacing`, which is the sensor's."""
    header = _header(file)
    groups = (*header.get("SharedFunctionalGroupsSequence", ()), *header.get("PerFrameFunctionalGroupsSequence", ()))
    for place in (header, *(one for group in groups for one in group.get("PixelMeasuresSequence", ()))):
        if spacing := place.get("PixelSpacing"):
            height, width = np.broadcast_to(np.array(spacing, float), 2)
            return 1000 * width, 1000 * height
    return None


def _header(file: IO[bytes]) -> Any:
    file.seek(132)  # past the preamble
    meta = filereader.read_dataset(file, False, True, stop_when=lambda tag, *_: tag.group != 2)  # type: ignore[arg-type]
    if meta.get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian:  # pydicom would inflate it all at once.
        inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
        while chunk := file.read(2**16):
            if (size := size + len(inflater.decompress(chunk))) > 6 * MAX_PIXELS:
                raise too_large()
    file.seek(0)
    return pydicom.dcmread(file, stop_before_pixels=True)


def _stored_values(content: Any) -> np.ndarray:
    """Colour comes as RGB."""
    if (decoder := _DECODERS.get(content.file_meta.TransferSyntaxUID)) is None:
        return content.pixel_array
    shape = (content.Rows, content.Columns, 3)[: 2 + (content.SamplesPerPixel > 1)]
    # Decoding into an array of the header's size keeps a stream from being larger than it says.
    values = np.zeros(shape, np.uint8 if content.BitsStored <= 8 else np.uint16)
    raw = (
        {"colorspace": "RGB", "outcolorspace": "RGB"} if decoder is imagecodecs.jpeg8_decode and len(shape) > 2 else {}
    )
    decoder(encaps.get_frame(content.PixelData, 0, number_of_frames=1), out=values, **raw)
    if content.PhotometricInterpretation.startswith("YBR_FULL"):
        return pixels.convert_color_space(values, "YBR_FULL", "RGB")
    return values.view(f"i{values.itemsize}") if content.PixelRepresentation else values
