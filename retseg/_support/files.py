"""Files that are whole or absent, and tables that are safe to open in a spreadsheet."""

import csv
import io
import math
import os
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from retseg._support.errors import RetsegError

BYTE_ORDER_MARK = "\ufeff"
_PARTIAL = ".partial-"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden sibling to write, and move it onto `path` only if that succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # Keras and Pillow choose the format by suffix, so it stays.
    partial = path.with_name(f"{_PARTIAL}{uuid.uuid4().hex[:8]}{''.join(path.suffixes[-2:])[-16:]}")
    try:
        yield partial
        with partial.open("r+b") as file:  # After a power cut, a renamed file could otherwise be empty.
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def printable(text: str) -> str:
    """A file's name may hold bytes that are not text; these are spelled out."""
    return text.encode(errors="backslashreplace").decode()


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_bytes(printable(text).encode())


def cell(value: object) -> object:
    """A value as it stands in a table: NaN is empty, and text never starts a formula."""
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.6g}"
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")):
        return f"'{value}"
    return value


def table_text(rows: Iterable[Mapping[str, object]], columns: Sequence[str] = ()) -> str:
    """CSV with `columns` first, then any others that the rows have."""
    rows = list(rows)
    names = list(dict.fromkeys([*columns, *(name for row in rows for name in row)]))
    text = io.StringIO()
    csv.writer(text).writerows([map(cell, names), *([cell(row.get(name)) for name in names] for row in rows)])
    return printable(text.getvalue())


def write_table(path: Path, rows: Iterable[Mapping[str, object]], columns: Sequence[str] = ()) -> None:
    """Excel needs a byte order mark to read UTF-8. It trips some other readers, so plain ASCII goes without."""
    text = table_text(rows, columns)
    write_text(path, text if text.isascii() else BYTE_ORDER_MARK + text)


@contextmanager
def alone_in(folder: Path) -> Iterator[None]:
    """Refuse to work where another run does. The system lifts the lock when a run is killed."""
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".retseg.lock").acquire(blocking=False)
    except Timeout:
        raise RetsegError(f"another run is writing to {folder}; wait for it, or choose another --out") from None
    with lock:
        yield


def remove_partial_files(folder: Path, *, below: bool = True) -> None:
    """Those that a killed run left."""
    for path in folder.glob("**/" * below + f"{_PARTIAL}*"):
        if path.is_file():
            path.unlink()


def read_text(path: Path) -> str:
    """UTF-8, or what Windows and Excel save: UTF-16 and Windows-1252."""
    from ftfy import guess_bytes

    try:
        return guess_bytes(path.read_bytes())[0].removeprefix(BYTE_ORDER_MARK)
    except UnicodeDecodeError:
        raise RetsegError(f"{path} is not text; save it as UTF-8 (in Excel, 'CSV UTF-8')") from None
