"""A JPEG's segments (ITU-T T.81, annex B), and the damage that shows in them.

libjpeg reports only its first warning, so a harmless one would hide a grave one. It is therefore given a stream
without the metadata and stray bytes that it warns of.
"""

import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

from retseg._support.errors import RetsegError

APP0, APP1, APP2, _ADOBE = 0xE0, 0xE1, 0xE2, 0xEE
_HUFFMAN, _START, _END, _SCAN = 0xC4, 0xD8, 0xD9, 0xDA
_SEQUENTIAL, _PROGRESSIVE, _LOSSLESS, JPEG_LS = (0xC0, 0xC1, 0xC9), (0xC2, 0xCA), (0xC3, 0xCB), 0xF7
_FRAMES = (*_SEQUENTIAL, *_PROGRESSIVE, *_LOSSLESS, JPEG_LS)
_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd7\xff]")
_ZEROED = bytes(400)  # most of a disk's smallest sector


class Segment(NamedTuple):
    marker: int
    body: bytes
    coded: bytes = b""  # the picture data that follows a scan's header


def damaged() -> RetsegError:
    return RetsegError("its JPEG data is damaged or cut short; copy it again from its source")


class Stream:
    """The picture that begins at `start` in `content`."""

    def __init__(self, content: bytes, start: int = 0) -> None:
        self.segments: list[Segment] = []
        self.end = start + 2
        while (found := _MARKER.search(content, self.end)) and (marker := found[0][1]) not in (_START, _END):
            at = found.end()
            self.end = stop = at + max(2, int.from_bytes(content[at : at + 2]))
            if marker == _SCAN:
                self.end = following.start() if (following := _MARKER.search(content, stop)) else len(content)
            self.segments.append(Segment(marker, content[at + 2 : stop], content[stop : self.end]))
        self.process, frame, _ = next((one for one in self.segments if one.marker in _FRAMES), Segment(0, b""))
        self.bits, height, width = struct.unpack_from(">BHH", frame.ljust(5, b"\0"))
        self.size, self.channels, self.lossless = (width, height), frame[6::3], self.process in _LOSSLESS

    def notes(self, marker: int, name: bytes) -> list[bytes]:
        """The metadata segments of that name, without it."""
        return [one.body[len(name) :] for one in self.segments if one.marker == marker and one.body.startswith(name)]

    def says_ycc(self) -> bool:
        """Whether its markers say that colour is stored as brightness and two differences."""
        if self.lossless or len(self.channels) < 3:
            return False
        if len(self.channels) == 3 and self.notes(APP0, b"JFIF\0"):
            return True
        adobe = self.notes(_ADOBE, b"Adobe")
        return any(adobe[-1][6:7]) if adobe else len(self.channels) == 3 and self.channels != b"RGB"

    def tidy(self, ycc: bool, *, bits: int = 8, padded: bool = True) -> bytes:
        """With an end marker, and one marker of its own for the colours."""
        colours = Segment(_ADOBE, b"Adobe\0\x64\0\0\0\0" + bytes([ycc * (len(self.channels) - 2)]))
        parts = [b"\xff\xd8"]
        for marker, body, coded in (colours, *(one for one in self.segments if not APP0 <= one.marker <= 0xEF)):
            if marker == self.process:
                body = bytes([bits]) + body[1:]
            if marker == _SCAN and self.process in _SEQUENTIAL:  # Some phones write zeros for this fixed range.
                body = body[:-3] + b"\0\x3f\0"
            parts += [struct.pack(">BBH", 0xFF, marker, len(body) + 2), body, coded if padded else _unpadded(coded)]
        return b"".join([*parts, b"\xff\xd9"])

    def check(self) -> None:
        """libjpeg misses whole scans that are lost, and one zeroed sector in eight."""
        owed = {(channel, term) for channel in self.channels for term in range(64)}
        for scan, commonest in self._scans():
            channels, tables, (first, last, shift) = scan.body[1:-3:2], scan.body[2:-3:2], scan.body[-3:]
            if self.process not in _PROGRESSIVE:
                first, last, shift = 0, 63, 0
            if not shift & 15:
                owed -= {(channel, term) for channel in channels for term in range(first, last + 1)}
            # Zeros repeat a table's commonest symbol. That is a flat area if it ends a block, and otherwise no photo.
            rough = last and not self.lossless and any(any(commonest.get(16 + table % 16, b"")) for table in tables)
            if rough and _ZEROED in scan.coded.rstrip(b"\0"):
                raise damaged()
        if owed or not self.channels:
            raise damaged()

    def _scans(self) -> Iterator[tuple[Segment, dict[int, bytes]]]:
        """Each with the first symbol of every Huffman table that is then in force."""
        commonest = {}
        for segment in self.segments:
            tables = segment.body if segment.marker == _HUFFMAN else b""
            while tables:
                commonest[tables[0]], tables = tables[17:18], tables[17 + sum(tables[1:17]) :]
            if segment.marker == _SCAN and len(segment.body) >= 6:
                yield segment, commonest


def _unpadded(coded: bytes) -> bytes:
    """Without a run of one byte at its end, but for the start of it, which may be data."""
    return coded[: len(coded.rstrip(coded[-1:])) + 4]
