"""Give each input the pixel size from the user's table, or else from their option."""

from collections.abc import Sequence
from pathlib import Path

from retseg._support.errors import RetsegError
from retseg._support.files import printable
from retseg.analysis.pixel_size import PixelSize, parse_pixel_um
from retseg.batch.inputs import Input
from retseg.batch.study_table import StudyTable
from retseg.images.labels import describe

_COLUMNS = ("pixel_size_um", "pixel_width_um", "pixel_height_um")


def assign_pixel_sizes(
    inputs: list[Input], option: str | None, table: Path | None, others: Sequence[str] = ()
) -> list[str]:
    """A table must list every input, unless the option gives a size for the rest. Returns its rows of no photo.

    `others` are the study's photos that are not given today.
    """
    fallback = PixelSize(parse_pixel_um(option, "--pixel-size-um"), "option") if option else None
    for one in inputs:
        one.pixel_size = fallback
    if not table:
        return []
    rows, _, strays = StudyTable(table, _COLUMNS).join_inputs(inputs, others)
    missing = []
    for one in inputs:
        if (row := rows.get(printable(one.name))) is None:
            missing.append(one.name)
            continue
        text = row.get(_COLUMNS[0]) or "x".join(row.get(column, "") for column in _COLUMNS[1:])
        one.pixel_size = PixelSize(parse_pixel_um(text, f"{table}, for {one.name}"), "table")
    unmatched = f"{table} has rows that match no photo: {describe(strays)}"
    lacking = f"no pixel size for {len(missing)} of {len(inputs)} photos: {describe(missing)}"
    if missing and strays:  # One may be a slip of the pen for the other.
        raise RetsegError(f"{unmatched}. It has {lacking}. Correct those rows, or remove them")
    if missing and not fallback:
        raise RetsegError(f"{table} gives {lacking}; add them, or give the others' size with --pixel-size-um")
    return strays
