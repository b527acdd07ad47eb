"""Where a photo's pixel size comes from: a table, an option, or the file itself, in that order."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from retseg._support.errors import RetsegError
from retseg._support.tables import PhotoTable
from retseg.analysis.pixel_size import PixelSize, parse_pixel_um
from retseg.batch.inputs import Input
from retseg.images.labels import describe
from retseg.images.search import pairing_key

_COLUMNS = ("pixel_size_um", "pixel_width_um", "pixel_height_um")


def with_pixel_sizes(inputs: list[Input], option: str | None, table: Path | None) -> list[Input]:
    """A table must list every photo, unless the option gives a size for the others."""
    if not option and not table:
        return inputs
    fallback = PixelSize(parse_pixel_um(option, "--pixel-size-um"), "option") if option else None
    rows = PhotoTable(table, _COLUMNS) if table else None
    sized, namesakes = [], Counter(pairing_key(one.path.name) for one in inputs)
    for one in inputs:
        size = fallback
        if rows and (row := rows.row(one.name, by_file_name=namesakes[pairing_key(one.path.name)] == 1)):
            text = row.get(_COLUMNS[0]) or "x".join(row.get(column, "") for column in _COLUMNS[1:])
            size = PixelSize(parse_pixel_um(text, f"{table}, for {one.name}"), "table")
        sized.append(replace(one, pixel_size=size))
    if rows and (missing := [one.name for one in sized if one.pixel_size is None]):
        raise RetsegError(
            f"{table} gives no pixel size for {len(missing)} of {len(inputs)} photos: {describe(missing)}; "
            "add them, or give the others' size with --pixel-size-um"
        )
    return sized
