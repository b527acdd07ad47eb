"""Files that are whole or absent, and tables that are safe to open in a spreadsheet."""

import csv
import io
import math
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from retseg.errors import RetsegError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden sibling to write, and move it onto `path` only if that succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # Keras and Pillow choose the format by suffix, so it stays.
    partial = path.with_name(f".partial-{uuid.uuid4().hex[:8]}{''.join(path.suffixes[-2:])[-16:]}")
    try:
        yield partial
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
    write_text(path, table_text(rows, columns))


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise RetsegError(f"{path} is not UTF-8 text; save it as UTF-8 (in Excel, 'CSV UTF-8')") from None
