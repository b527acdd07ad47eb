"""The cells of a CSV file, from its header on. A stray quote never swallows the rows after it."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from retseg._support.errors import RetsegError
from retseg._support.files import read_text

# The delimiter is whatever stands next to the title `image`.
_BESIDE_IMAGE = re.compile(r'([,;\t|])[\s"]*?image[ \xa0":]*(?:\1|$)|^[\s"]*?image[ \xa0":]*([,;\t|])', re.IGNORECASE)


def tables_in_text(path: Path) -> Iterator[Iterator[list[str]]]:
    """The rows from each line on that may be the header, since a title may stand above that."""
    lines = io.StringIO(read_text(path), newline=None).readlines()
    for number, line in enumerate(lines):
        if beside := _BESIDE_IMAGE.search(line):
            yield _rows(path, lines, number, beside[1] or beside[2])


def _rows(path: Path, lines: list[str], header_at: int, delimiter: str) -> Iterator[list[str]]:
    lines = [*lines[header_at:], "\n"]  # A quote that is left open in the last row then spans lines too.
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    start = 0
    try:
        for cells in reader:
            spanned = lines[start : reader.line_num]
            if len(spanned) > 1:
                next(csv.reader(spanned, delimiter=delimiter, skipinitialspace=True, strict=True))
                if start and _are_two_rows(spanned[0], spanned[-1], lines[0], delimiter):
                    raise csv.Error
            yield cells
            start = reader.line_num
    except csv.Error:
        raise RetsegError(
            f'{path}: line {header_at + start + 1} opens a quote (") and does not close it: '
            f"{lines[start].strip()[:80]}. Close the quote, or remove it"
        ) from None


def _are_two_rows(first: str, last: str, header: str, delimiter: str) -> bool:
    """A stray quote may be closed by another, rows later. Each end is then a whole row, as no line of a note is."""
    titles = [title.strip('": \n').lower() for title in header.split(delimiter)]
    rows = [line.split(delimiter) for line in (first, last)]
    if "image" not in titles or any(len(row) < len(titles) for row in rows):
        return False
    return len({PurePosixPath(row[titles.index("image")].strip('" \n')).suffix.lower() for row in rows}) == 1
