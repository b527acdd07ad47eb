"""Tables that are safe to open in a spreadsheet."""

import csv
import math
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace

from retseg._support.files import printable, replacing

_NUMBER = re.compile(r"[-+](\d+([.,]\d+)*[.,]?|[.,]\d+)([eE][-+]?\d+)?%?")
# Where Excel expects semicolons, it begins a new cell at each, and a new row at a line break.
_FORMULA = re.compile(r"^(?=[=+\-@\t\r])|(?<=[;\r\n])(?=[=+\-@])")
_GUARD = re.compile(r"(?:^|(?<=[;\r\n]))'(?=[=+\-@\t\r])")
Rows = Iterable[Mapping[str, object]]


def _cell(value: object) -> object:
    """NaN is empty, and text never starts a formula."""
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.6g}"
    if isinstance(value, str) and not _NUMBER.fullmatch(value):
        return _FORMULA.sub("'", value)
    return value


def unguarded(cell: str) -> str:
    """The text that was written as this cell."""
    return _GUARD.sub("", cell)


def table_lines(rows: Rows, columns: Sequence[str] = ()) -> Iterator[str]:
    """With `columns`, or else with all that the rows have."""
    if not columns:
        rows = list(rows)
        columns = list(dict.fromkeys(name for row in rows for name in row))
    line = csv.writer(SimpleNamespace(write=printable)).writerow
    yield line(map(_cell, columns))
    yield from (line(map(_cell, map(row.get, columns))) for row in rows)


def write_table(path: Path, rows: Rows, columns: Sequence[str] = ()) -> None:
    """Excel needs a byte order mark to read UTF-8. It trips some other readers, so plain ASCII goes without."""
    with replacing(path) as partial, tempfile.TemporaryFile() as lines, partial.open("wb") as file:
        plain = True
        for line in table_lines(rows, columns):
            plain &= line.isascii()
            lines.write(line.encode())
        lines.seek(0)
        file.write("".encode("utf-8" if plain else "utf-8-sig"))
        shutil.copyfileobj(lines, file)
