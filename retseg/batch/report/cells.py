"""The table by columns, so that the page loads only those that it shows, and sorts by comparing numbers."""

import base64
import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

import numpy as np

_ROWS_AT_ONCE = 2000
_NUMBER = re.compile(r"[-+−]?(\d{1,30}([.,]\d*)?|[.,]\d+)([eE][-+]?\d{1,2})?")


class Cells:
    """One column: four bytes for each cell, and each different text once."""

    def __init__(self) -> None:
        self.words: dict[str, int] = {}
        self._parts: list[np.ndarray] = []  # numbers, or places among the words; NaN is empty

    def extend(self, cells: Sequence[Any]) -> None:
        if isinstance(next((cell for cell in cells if cell is not None), None), str):
            cells = [self.words.setdefault(cell, len(self.words)) if cell else None for cell in cells]
        self._parts.append(np.array(cells, "<f4"))

    @property
    def values(self) -> np.ndarray:
        return np.concatenate([np.empty(0, "<f4"), *self._parts])

    def encoded(self, *, ordered: bool = True) -> dict[str, Any]:
        """Words that mostly are numbers, as a manifest's ages, come with those. The rest, such as NA, stand last."""
        values = self.values
        words = list(self.words)
        more = {}
        if words and ordered:
            numbers = sorted(filter(_NUMBER.fullmatch, words), key=_number)
            if 2 * len(numbers) >= len(words):
                others = sorted((word for word in words if not _NUMBER.fullmatch(word)), key=as_people_sort)
                words = numbers + others
                more = {"numbers": list(map(_number, numbers))}
            else:
                words.sort(key=as_people_sort)
            ranks = np.argsort([self.words[word] for word in words])
            filled = np.isfinite(values)
            values[filled] = ranks[values[filled].astype(int)]
        return {"values": base64.b64encode(values.tobytes()).decode(), "words": words or None, **more}


def by_columns(rows: Iterable[Sequence[Any]], count: int) -> list[Cells]:
    columns = [Cells() for _ in range(count)]
    rows = iter(rows)
    while some := list(islice(rows, _ROWS_AT_ONCE)):
        for column, cells in zip(columns, zip(*some, strict=True), strict=True):
            column.extend(cells)
    return columns


def _number(word: str) -> float:
    return float(word.replace(",", ".").replace("−", "-"))


def as_people_sort(word: str) -> str:
    """2 before 10, and É beside e."""
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", word)).casefold()
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), plain)
