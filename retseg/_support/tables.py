"""Users' tables with a row for each photo, as people and spreadsheets save them."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from retseg._support.errors import RetsegError
from retseg._support.files import read_text
from retseg.images.search import pairing_key


class PhotoTable:
    """A CSV file with the column `image`, and at least one of `columns`. Any others are passed over."""

    def __init__(self, path: Path, columns: Sequence[str]) -> None:
        self.path = path
        self._rows: dict[str, list[dict[str, str]]] = defaultdict(list)
        for cells in _records(path, columns):
            image = cells.get("image", "").replace("\\", "/").removeprefix("./")
            # retseg's own tables guard a name that would start a formula.
            image = re.sub(r"^'(?=[-=+@])", "", image)
            if image and (row := {name: cells[name] for name in columns if cells.get(name)}):
                for key in {image.casefold(), pairing_key(image)}:
                    self._rows[key].append(row)

    def row(self, name: str, split: str | None = None, *, by_file_name: bool = True) -> dict[str, str]:
        """The filled cells for a photo's relative path, which the table may give without suffix or folders."""
        part = f"{split}/" if split else ""
        paths = (f"{part}images/{name}", f"{part}{name}", name, PurePosixPath(name).name if by_file_name else name)
        keys = (key for path in paths for key in (path.casefold(), pairing_key(path)))
        first, *others = next((self._rows[key] for key in keys if key in self._rows), [{}])
        if other := next((row for row in others if str(row).casefold() != str(first).casefold()), None):
            values = " and ".join(", ".join(row.values()) for row in (first, other))
            raise RetsegError(f"{self.path.name} gives {name} two values: {values}")
        return first


def _records(path: Path, columns: Sequence[str]) -> list[dict[str, str]]:
    text = read_text(path)
    for delimiter in ",;\t|":
        rows = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
        try:
            for row in rows:  # A title may stand above the header.
                header = [re.sub(r"\W+", "_", name.replace("µ", "u").lower()).strip("_") for name in row]
                if "image" in header and set(header) & set(columns):
                    records = [[cell.strip() for cell in cells] for cells in rows]
                    if spilt := next((cells for cells in records if any(cells[len(header) :])), None):
                        raise RetsegError(f"{path}: the row {delimiter.join(spilt)} has more cells than the header")
                    return [dict(zip(header, cells, strict=False)) for cells in records]
        except csv.Error:
            continue
    raise RetsegError(f"{path} needs a header with the columns image and {columns[0]}")
