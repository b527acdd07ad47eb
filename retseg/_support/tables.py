"""Users' tables with a row for each photo, as people and spreadsheets save them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath

from retseg._support import workbooks
from retseg._support.delimited import tables_in_text
from retseg._support.errors import RetsegError
from retseg.images.search import folded, pairing_key

Records = tuple[dict[str, str], list[dict[str, str]]]  # the titles by their keys, and the rows


class PhotoTable:
    """A CSV or Excel file with the column `image`, and at least one of `columns`. Any others are passed over.

    With no `columns`, all are read. `titles` has each as the file spells it.
    """

    def __init__(self, path: Path, columns: Sequence[str] = ()) -> None:
        self.path = path
        self.rows: dict[str, list[dict[str, str]]] = defaultdict(list)
        self.titles, records = read_records(path, columns)
        for cells in records:
            image = cells.get("image", "").replace("\\", "/").removeprefix("./")
            # retseg's own tables guard a name that would start a formula.
            image = re.sub(r"(?:^|(?<=;))'(?=[-=+@])", "", image)
            if image and (row := {name: cells[name] for name in self.titles if cells.get(name)}):
                for key in self.keys_of(image):
                    self.rows[key].append(row)

    @staticmethod
    def keys_of(image: str) -> set[str]:
        """A data set's table may name a photo by its mask, which has another suffix."""
        return {folded(image), pairing_key(image)}

    def key(self, *paths: str) -> str | None:
        """Of the first of a photo's paths that the table has, with its suffix or without."""
        return next((key for path in paths for key in (folded(path), pairing_key(path)) if key in self.rows), None)

    def row(self, name: str, split: str | None = None) -> dict[str, str]:
        """The filled cells for a photo's relative path, which the table may give without its folders."""
        in_split = (f"{split}/images/{name}", f"{split}/{name}") if split else ()
        key = self.key(*in_split, name, f"images/{name}", PurePosixPath(name).name)
        first, *others = self.rows[key] if key else [{}]
        if other := next((row for row in others if str(row).casefold() != str(first).casefold()), None):
            values = " and ".join(", ".join(row.values()) for row in (first, other))
            raise RetsegError(f"{self.path.name} gives {name} two values: {values}")
        return first


def read_records(path: Path, columns: Sequence[str]) -> Records:
    """The titles of those `columns` that the file has, and its rows in order."""
    if path.suffix.lower() in workbooks.UNREAD_SUFFIXES:
        raise RetsegError(f"{path} is a kind of spreadsheet that is not read; save it as .xlsx or 'CSV UTF-8'")
    if path.suffix.lower() in workbooks.SUFFIXES:
        found = _in_workbook(path, columns)
    else:
        found = _first_with_header(tables_in_text(path), columns, path)
    if not found:
        more = columns[0] if columns else "at least one more"
        raise RetsegError(f"{path} needs a header with the columns image and {more}")
    return found


def _in_workbook(path: Path, columns: Sequence[str]) -> Records | None:
    found = {}
    for name, rows in workbooks.sheets_in(path).items():
        tables = (iter(rows[number:]) for number, row in enumerate(rows) if "image" in map(_plain, row))
        if records := _first_with_header(tables, columns, path):
            found[name] = records
    if len(found) > 1:
        raise RetsegError(f"{path} has such a table in the sheets {' and '.join(found)}; hide all but the one to read")
    return next(iter(found.values()), None)


def _first_with_header(tables: Iterable[Iterator[list[str]]], columns: Sequence[str], path: Path) -> Records | None:
    for rows in tables:
        titles = [title.strip() for title in next(rows)]
        header = _keys(titles, columns)
        wanted = [name for name in columns or header if name in header and name not in ("", "image")]
        if "image" not in header or not wanted:
            continue
        if twice := [name for name in ("image", *wanted) if header.count(name) > 1]:
            raise RetsegError(f"{path} has two columns called {twice[0]}")
        records = [[cell.strip() for cell in cells] for cells in rows]
        if spilt := next((cells for cells in records if any(cells[len(header) :])), None):
            raise RetsegError(f"{path}: the row {', '.join(spilt)} has more cells than the header")
        spelt = {name: titles[header.index(name)] for name in wanted}
        return spelt, [dict(zip(header, cells, strict=False)) for cells in records]
    return None


def _keys(titles: list[str], columns: Sequence[str]) -> list[str]:
    """Signs play no part, unless they are all that tells a title from another, as in `#` or `CD4+` beside `CD4-`."""
    names = [_plain(title) for title in titles]
    return [
        name if name in columns or (name and names.count(name) == 1) else title.casefold()
        for name, title in zip(names, titles, strict=True)
    ]


def _plain(title: str) -> str:
    """`Pixel size (µm)` gives `pixel_size_um`."""
    return re.sub(r"\W+", "_", re.sub("[µμ]", "u", title).lower()).strip("_")
