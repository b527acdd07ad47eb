"""Which files of a results folder hold its review."""

import re
from collections.abc import Iterator
from pathlib import Path

_SURELY = re.compile(r"review([-_ (.\d].*)?\.csv", re.IGNORECASE)  # such as "review (1).csv"
_TABLES = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods", ".numbers")
_HEAD_BYTES = 4096  # results.csv may be large


def review_files(out: Path) -> list[Path]:
    """The oldest first."""
    return sorted(filter(_is_review, _tables(out)), key=lambda path: (path.stat().st_mtime, path.name))


def lookalikes(out: Path) -> list[Path]:
    """Tables that have a review's name, but are not read."""
    return [path for path in _tables(out) if _is_called_review(path) and not _is_review(path)]


def _tables(out: Path) -> Iterator[Path]:
    for path in sorted(out.glob("*")):
        is_helper = path.name.startswith((".", "~$"))  # of macOS, or of a spreadsheet that has the file open
        if path.suffix.lower() in _TABLES and not is_helper and path.is_file():
            yield path


def _is_called_review(path: Path) -> bool:
    return "review" in path.stem.lower()


def _is_review(path: Path) -> bool:
    """A manifest may have a column `decision` too, so that alone is not enough."""
    if _SURELY.fullmatch(path.name):
        return True
    if path.suffix.lower() != ".csv":
        return False
    with path.open("rb") as file:
        lines = file.read(_HEAD_BYTES).replace(b"\0", b"").lower().splitlines()  # UTF-16 has a zero in each letter.
    titles = {b"image", b"decision"} if _is_called_review(path) else {b"image", b"decision", b"fingerprint"}
    return any(titles <= set(re.findall(rb"\w+", line)) for line in lines)
