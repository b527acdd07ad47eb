"""Short hashes, by which a later run knows what has changed."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:24]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:24]


def status_digest(paths: Iterable[Path], *fields: str) -> str:
    """Of the files' sizes and times, and any more `fields` of their status."""

    def status(path: Path) -> list[int] | None:
        with suppress(OSError):
            found = path.stat()
            return [getattr(found, field) for field in ("st_size", "st_mtime_ns", *fields)]
        return None

    return digest(*map(status, paths))
