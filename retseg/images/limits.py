"""What is too large to be a photo. Each limit is checked before any pixel is decoded."""

from typing import IO

from retseg._support.errors import RetsegError

MAX_PIXELS = 150_000_000
MAX_SIDE_PX = 32_000
MAX_FILE_BYTES = 2 * 10**9
HUGE_PIXELS = 20_000_000  # A larger photo is reduced as it is read, whatever its format.


def too_large() -> RetsegError:
    return RetsegError(f"larger than the limit of {MAX_PIXELS // 10**6} megapixels, or {MAX_SIDE_PX:,} px a side")


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE_PX:
        raise too_large()


def check_bytes(count: int) -> None:
    if count > MAX_FILE_BYTES:
        raise RetsegError(f"larger than the limit of {MAX_FILE_BYTES // 10**9} GB")


def read_within_limit(file: IO[bytes]) -> bytes:
    """A zipped file's true length shows only as it is read."""
    file.seek(0)
    parts = []
    while part := file.read(2**24):
        parts.append(part)
        check_bytes(file.tell())
    return b"".join(parts)


def check_frames(count: int) -> None:
    if count > 1:
        raise RetsegError("holds several frames or channels; save each as its own file")
