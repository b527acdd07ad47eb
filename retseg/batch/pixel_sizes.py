"""Give each input the pixel size from the user's table, or else from their option."""

from pathlib import Path

from retseg._support.errors import RetsegError
from retseg._support.progress import say
from retseg.analysis.pixel_size import PixelSize, parse_pixel_um
from retseg.batch.inputs import Input
from retseg.batch.study_table import StudyTable
from retseg.images.labels import describe

_COLUMNS = ("pixel_size_um", "pixel_width_um", "pixel_height_um")


def assign_pixel_sizes(inputs: list[Input], option: str | None, table: Path | None) -> None:
    """A table must list every photo, unless the option gives a size for the others."""
    fallback = PixelSize(parse_pixel_um(option, "--pixel-size-um"), "option") if option else None
    for one in inputs:
        one.pixel_size = fallback
    if not table:
        return
    rows, missing, strays = StudyTable(table, _COLUMNS).join(one.name for one in inputs)
    for one in (one for one in inputs if one.name in rows):
        text = rows[one.name].get(_COLUMNS[0]) or "x".join(rows[one.name].get(column, "") for column in _COLUMNS[1:])
        one.pixel_size = PixelSize(parse_pixel_um(text, f"{table}, for {one.name}"), "table")
    unmatched = f"{table} has rows that match no photo: {describe(strays)}"
    lacking = f"no pixel size for {len(missing)} of {len(inputs)} photos: {describe(missing)}"
    if missing and strays:  # One may be a slip of the pen for the other.
        raise RetsegError(f"{unmatched}. It has {lacking}. Correct those rows, or remove them")
    if missing and not fallback:
        raise RetsegError(f"{table} gives {lacking}; add them, or give the others' size with --pixel-size-um")
    if strays:
        say(f"warning: {unmatched}")
