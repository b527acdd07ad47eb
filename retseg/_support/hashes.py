"""Short hashes, by which a later run knows what has changed."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

DIGEST_DIGITS = 24


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:DIGEST_DIGITS]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:DIGEST_DIGITS]


def files_digest(paths: Iterable[Path]) -> str:
    """Of their bytes, wherever they lie. Some may be absent."""

    def content(path: Path) -> str | None:
        with suppress(OSError):
            return file_digest(path) if path.is_file() else None
        return None

    return digest(*map(content, paths))


def status_digest(paths: Iterable[Path | str]) -> str:
    """While this stays, so do the files' bytes. A copy keeps the time of the last write, but not of the last change."""

    def status(path: Path | str) -> tuple[int, ...] | None:
        try:
            found = os.stat(path)  # noqa: PTH116 - making a Path takes longer
        except OSError:
            return None
        return found.st_size, found.st_mtime_ns, found.st_ctime_ns, found.st_ino

    return digest(*map(status, paths))
