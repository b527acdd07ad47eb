"""Points, labels and scores in training: from a table's cells to targets, and how near a model comes to them."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from retseg._support.errors import RetsegError
from retseg._support.hashes import digest
from retseg._support.tables import PhotoTable
from retseg.datasets import Dataset
from retseg.images.search import child
from retseg.inference.outputs import Label, Point, Score

Valued = Point | Label | Score

_ABSENT = "none"  # The photo does not show the point.
_FAR = 0.1  # of the field's diameter


def assign_values(data: Dataset, root: Path, table: str | None, outputs: Sequence[Valued]) -> None:
    """Give each photo the values that its row holds. An empty cell gives none."""
    path = Path(table) if table else root / child(root, "labels.csv").name
    if not table and not path.is_file():
        return
    rows, samples = PhotoTable(path, [column for output in outputs for column in _columns(output)]), []
    for sample in data.samples:
        row, values = rows.row(sample.name, sample.split), {}
        for output in outputs:
            try:
                if any(cells := [row.get(column, "") for column in _columns(output)]):
                    values[output.name] = _parsed(output, cells)
            except RetsegError as error:
                data.findings.errors.append(f"{path} gives {sample.name} the {output.name} {cells}; expected {error}")
        samples.append(replace(sample, values=values, label_checksum=digest(values) if values else ""))
    data.samples = samples


def _columns(output: Valued) -> list[str]:
    name = re.sub(r"\W+", "_", output.name.lower()).strip("_")
    return [f"{name}_x_px", f"{name}_y_px"] if isinstance(output, Point) else [name]


def _parsed(output: Valued, cells: list[str]) -> Any:
    if isinstance(output, Label):
        if choice := next((one for one in output.choices if one.casefold() == cells[0].casefold()), None):
            return choice
        raise RetsegError(" or ".join(output.choices))
    try:
        numbers = tuple(float(cell.replace(",", ".")) for cell in cells)
    except ValueError:
        numbers = (math.nan,)
    if isinstance(output, Score):
        if 0 <= numbers[0] <= 1:
            return numbers[0]
        raise RetsegError("a number from 0 to 1")
    if (absent := cells[0].casefold() == _ABSENT) or np.isfinite(numbers).all():
        return None if absent else numbers
    raise RetsegError(f"x and y in pixels, or {_ABSENT}")


def levels(output: Label | Score, value: Any) -> list[float]:
    """The target of each of the output's planes, which is the same at every pixel; −1 if it is unknown."""
    if value is None:
        return [-1] * len(output.planes)
    return [choice == value for choice in output.choices] if isinstance(output, Label) else [value]


def merit(output: Valued, true: Any, found: Any, field_px: float) -> float:
    """From 0 to 1, which is right."""
    if true is None or found is None:
        return float(true is found)
    if isinstance(output, Point):
        return max(0, 1 - math.dist(true, found) / (_FAR * field_px))
    return float(true == found) if isinstance(output, Label) else 1 - abs(true - found)
