"""The cells of an Excel workbook, as text."""

import io
import re
import warnings
from collections.abc import Iterator
from datetime import datetime, time
from pathlib import Path
from typing import Any

from retseg._support.errors import RetsegError

SUFFIXES = (".xlsx", ".xlsm")
UNREAD_SUFFIXES = (".xls", ".xlsb", ".ods", ".numbers")


def sheets_in(path: Path) -> dict[str, list[list[str]]]:
    """The rows of each sheet that is not hidden, by its name."""
    content = path.read_bytes()
    results = _opened(content, path, data_only=True)
    formulas = _opened(content, path, data_only=False)
    shown = (sheet for sheet in results.worksheets if sheet.sheet_state == "visible")
    return {sheet.title: list(_rows(sheet, formulas[sheet.title], path)) for sheet in shown}


def _opened(content: bytes, path: Path, *, data_only: bool) -> Any:
    from openpyxl import load_workbook

    try:
        with warnings.catch_warnings(action="ignore"):  # They tell of styles that it would not save again.
            return load_workbook(io.BytesIO(content), data_only=data_only)
    except Exception:  # It raises all kinds on damaged files.
        raise RetsegError(
            f"{path} is damaged, has a password, or is no Excel workbook; save it again as .xlsx or 'CSV UTF-8'"
        ) from None


def _rows(sheet: Any, formulas: Any, path: Path) -> Iterator[list[str]]:
    """Only cells that the file holds are visited: a format in the last row would otherwise cost minutes."""
    texts = {place: _text(cell) for place, cell in sheet._cells.items() if cell.value is not None}
    for place, cell in formulas._cells.items():
        if cell.data_type == "f" and place not in texts and sheet._cells[place].data_type == "n":
            raise RetsegError(f"{path}: the formula in {cell.coordinate} has no result; open it in Excel, and save it")
    for merged in sheet.merged_cells.ranges:  # A person's cell often spans the rows of both eyes.
        if text := texts.get((merged.min_row, merged.min_col)):
            texts |= dict.fromkeys(merged.left, text)
    width = max((column for _, column in texts), default=0)
    for row in sorted({row for row, _ in texts}):
        yield [texts.get((row, column), "") for column in range(1, width + 1)]


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime):
        return str(value.date() if value.time() == time() else value)
    if isinstance(value, int | float):
        text = f"{value:.15g}"
        # An identifier is often a number that is shown with leading zeros.
        return text.zfill(len(cell.number_format)) if re.fullmatch("0+", cell.number_format) else text
    return str(value)
