"""What kind of file this is, by its first bytes or its suffix."""

import re
from pathlib import PurePosixPath
from typing import IO, NamedTuple

from retseg._support.errors import RetsegError


class Refused(NamedTuple):
    """A kind of image that is not read. Its files are listed all the same, so that each is reported."""

    cause: str
    suffixes: str
    start: bytes  # a pattern


RAW = Refused(
    "is a camera's raw file; develop it, and save it as TIFF or JPEG",
    ".3fr .arw .cr2 .cr3 .crw .dcr .dng .erf .fff .iiq .k25 .kdc .mef .mos .mrw .nef .nrw .orf .pef .raf .raw .rw2 "
    ".rwl .sr2 .srf .srw .x3f",
    rb"FUJIFILMCCD-RAW|IIR[OS]\x08\0|MMOR\0\0|IIU\0|II\*\0....CR\x02|II....HEAPCCDR|\0MRM|FOVb|....ftypcrx ",
)
_REFUSED = (
    RAW,
    Refused(
        "is in an eye scanner's own format; export the photo as DICOM, TIFF or PNG",
        ".e2e .sdb .vol .fda .fds .oct .img",
        rb"HSF-OCT-|CMDb\0|FOCT(FDA|FDS|FAA)",
    ),
    Refused(
        "is in a microscope's own format; export the image as TIFF",
        ".czi .lif .nd2 .oib .oir .ims .vsi .svs .ndpi .mrxs",
        rb"ZISRAWFILE",
    ),
    Refused(
        "is HEIC, AVIF, JPEG XL or Photoshop, which retseg does not read; save it as PNG or JPEG",
        ".heic .heif .hif .avif .jxl .psd",
        rb"....ftyp(hei[cx]|mif1|avif)|....JXL |8BPS\0",
    ),
)
_READ = ".jpg .jpeg .jpe .jfif .mpo .png .tif .tiff .bmp .gif .ppm .pgm .pbm .pnm .webp .jp2 .j2k .j2c .jpf .jpx"
READ = frozenset(f"{_READ} .dcm .dicom".split())
SUFFIXES = READ | {suffix for kind in _REFUSED for suffix in kind.suffixes.split()}


def without_gz(name: str) -> str:
    return name[:-3] if name.lower().endswith(".gz") else name


def suffix_of(name: str) -> str:
    return PurePosixPath(without_gz(name)).suffix.lower()


def start_of(file: IO[bytes], count: int = 1024) -> bytes:
    file.seek(0)
    start = file.read(count)
    file.seek(0)
    return start


def is_dicom(start: bytes) -> bool:
    """Some archives leave out the preamble. Such a file begins with a low group, and soon names a standard UID."""
    bare = start.startswith((b"DICM", b"\x02\0", b"\x08\0", b"\0\x08")) and b"1.2.840.10008." in start
    return bare or start[128:132] == b"DICM"


def is_tiff(start: bytes) -> bool:
    return start.startswith((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"))


def is_jpeg(start: bytes) -> bool:
    return start.startswith(b"\xff\xd8\xff")


def codestream_in(content: bytes) -> bytes:
    """JPEG 2000 data without the boxes that a JP2 file puts before it; empty if there is none."""
    start = content.find(b"\xff\x4f\xff\x51") if content.startswith((b"\xff\x4f", b"\0\0\0\x0cjP")) else -1
    return content[start:] if start >= 0 else b""


def begins_as_image(start: bytes) -> bool:
    return is_dicom(start) or is_tiff(start) or is_jpeg(start) or start.startswith(b"\x89PNG") or bool(_refused(start))


def why_unread(start: bytes, name: str) -> RetsegError:
    kinds = _refused(start) or [kind for kind in _REFUSED if suffix_of(name) in kind.suffixes.split()]
    other = "not an image that retseg reads (JPEG, PNG, TIFF, BMP, GIF, PPM, WebP, JPEG 2000 or DICOM)"
    return RetsegError(kinds[0].cause if kinds else other)


def is_raw(start: bytes, name: str) -> bool:
    return RAW in _refused(start) or suffix_of(name) in RAW.suffixes.split()


def _refused(start: bytes) -> list[Refused]:
    return [kind for kind in _REFUSED if re.match(kind.start, start, re.DOTALL)]
