"""What a DICOM file says about its pixels. Nothing about the patient leaves this module or `dicom`."""

import io
import math
import zlib
from contextlib import suppress
from typing import IO, Any

import numpy as np
import pydicom
from pydicom import filereader, uid

from retseg.images.kinds import start_of
from retseg.images.limits import MAX_PIXELS, read_within_limit, too_large
from retseg.images.orientation import is_sideways

_SQUARE = 0.005  # Ratios closer to 1 than this are rounding.
# Where rows and columns run: to the patient's left or right, head or feet (PS3.3, C.7.6.1.1.1). In EXIF's order.
_ORIENTATIONS = {"LF": 1, "RF": 2, "RH": 3, "LH": 4, "FL": 5, "FR": 6, "HR": 7, "HL": 8}
_SIDES = {"L": "left", "R": "right"}


def read_header(file: IO[bytes]) -> Any:
    file = _with_preamble_or_none(file)
    file.seek(132 if start_of(file)[128:132] == b"DICM" else 0)
    meta = filereader.read_dataset(file, False, True, stop_when=lambda tag, *_: tag.group != 2)  # type: ignore[arg-type]
    if meta.get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian:  # pydicom would inflate it all at once.
        inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
        while chunk := file.read(2**16):
            if (size := size + len(inflater.decompress(chunk))) > 6 * MAX_PIXELS:
                raise too_large()
    file.seek(0)
    return pydicom.dcmread(file, stop_before_pixels=True, force=True)


def read_content(file: IO[bytes]) -> Any:
    content = pydicom.dcmread(_with_preamble_or_none(file), force=True)
    if not content.file_meta.get("TransferSyntaxUID"):
        little_endian = content.original_encoding[1]
        content.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian if little_endian else uid.ExplicitVRBigEndian
    return content


def _with_preamble_or_none(file: IO[bytes]) -> IO[bytes]:
    """pydicom reads both, but not a file that lost its preamble and kept the four letters behind it."""
    start = start_of(file)
    return io.BytesIO(bytes(128) + read_within_limit(file)) if start[:4] == b"DICM" != start[128:132] else file


def orientation(header: Any) -> int:
    """The EXIF orientation that shows a photo as if facing the patient. A section has none, since it runs in depth."""
    ways = header.get("PatientOrientation") or ()
    return _ORIENTATIONS.get("".join(_code(way)[:1] for way in ways), 1)


def shown_size(header: Any) -> tuple[int, int]:
    """Width and height, with square pixels and after the turn."""
    across, down = 1.0, 1.0
    with suppress(ValueError):  # A spacing that cannot be read is reported with the pixel size.
        across, down = stretch(header)
    size = round(header.Columns * across), round(header.Rows * down)
    return size[::-1] if is_sideways(orientation(header)) else size


def side(header: Any) -> str | None:
    """Which eye the file says that it shows."""
    return _SIDES.get(_code(header.get("ImageLaterality") or header.get("Laterality")))


def burned_in(header: Any) -> bool:
    return _code(header.get("BurnedInAnnotation")) == "YES"


def _code(value: object) -> str:
    return str(value).strip().upper()


def pixel_um(header: Any) -> tuple[float, float] | None:
    """Width and height at the retina. A spacing that repeats the sensor's or the film's is not (PS3.3, 10.7.1.1)."""
    groups = (*header.get("SharedFunctionalGroupsSequence", ()), *header.get("PerFrameFunctionalGroupsSequence", ()))
    places = (header, *(one for group in groups for one in group.get("PixelMeasuresSequence", ())))
    if not (spacing := next(filter(None, (_pair(place, "PixelSpacing") for place in places)), None)):
        return None
    repeated = any(np.allclose(spacing, other, rtol=1e-3, atol=0) for other in _uncalibrated(header))
    return (
        None if repeated and not header.get("PixelSpacingCalibrationType") else (1000 * spacing[0], 1000 * spacing[1])
    )


def stretch(header: Any) -> tuple[float, float]:
    """By which a viewer widens and heightens the image. Unequal sides in µm need none, since the measures use them."""
    size = pixel_um(header)
    if size and not _is_square(size):
        return 1, 1
    shape = _pair(header, "PixelAspectRatio") or next(iter([] if size else _uncalibrated(header)), (1, 1))
    return (1, 1) if _is_square(shape) else (shape[0] / min(shape), shape[1] / min(shape))


def _is_square(sides: tuple[float, float]) -> bool:
    return math.isclose(*sides, rel_tol=_SQUARE)


def _uncalibrated(header: Any) -> list[tuple[float, float]]:
    return [pair for name in ("ImagerPixelSpacing", "NominalScannedPixelSpacing") if (pair := _pair(header, name))]


def _pair(place: Any, name: str) -> tuple[float, float] | None:
    """Width and height. DICOM puts the height first."""
    height, width = np.broadcast_to(np.array(place.get(name) or 0, float), 2).tolist()
    return (width, height) if 0 < width < math.inf and 0 < height < math.inf else None
